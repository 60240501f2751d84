#include "papillon/commands/record/recorder.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "papillon/commands/record/batch.h"
#include "papillon/commands/record/memory_timeline.h"
#include "papillon/commands/record/sample_buffer.h"
#include "papillon/launch/ranks.h"
#include "papillon/launch/shared_counts.h"
#include "papillon/results/format.h"
#include "papillon/results/measurement.h"
#include "papillon/support/containers.h"
#include "papillon/support/output.h"
#include "papillon/support/terminal.h"

/* A chore comes round after a fraction of the time so far: a short run is seen in detail, and a
 * long one stays small. */
struct pace {
    long long fraction, least_ms, most_ms;
};

static const struct pace collecting = {50, 10, 50}, looking = {100, 10, 250},
                         writing = {20, 100, 5000};

struct recorder {
    const struct sampled_event *event;
    struct board *board;
    struct launch launch;
    struct stacks stacks;
    struct memory_watch memory;
    struct written_thread {
        bool is_written;
        long long count;
        char name[BOARD_NAME_SIZE + 1];
    } * threads; /* one for each slot */
    size_t thread_count;
    papillon_origin_t origin;
    FILE *file;
    json_t *batch;
    struct outcome outcome;
};

static long long next_time(struct pace pace, long long now_ms)
{
    long long wait = now_ms / pace.fraction;
    return now_ms + (wait < pace.least_ms  ? pace.least_ms
                     : wait > pace.most_ms ? pace.most_ms
                                           : wait);
}

/* A full disk must not cost the command its run. Takes over `line`. */
static void write_line(struct recorder *recorder, json_t *line)
{
    FILE *file = recorder->file;
    if (!recorder->outcome.write_error && (json_dumpf(line, file, JSON_COMPACT) != 0 ||
                                           fputc('\n', file) == EOF || fflush(file) != 0))
        recorder->outcome.write_error = errno ? errno : EIO;
    json_decref(line);
}

static void write_head(struct recorder *recorder)
{
    const struct sampled_event *event = recorder->event;
    json_t *head =
        json_pack("{ss si}", "format", RECORDING_FORMAT, "format_version", RECORDING_VERSION);
    ranks_describe(head, recorder->launch.command);
    json_t *described = json_pack("{so so si}", "name", output_text(event->info.symbol), "unit",
                                  output_text(event->info.units), "period", event->period);
    quantity_set_origin(described, recorder->origin);
    json_object_set_new(head, "event", described);
    json_object_set_new(head, "uses_engine", json_boolean(event->needs_engine));
    write_line(recorder, head);
}

static void note_thread(struct recorder *recorder, size_t index)
{
    const struct slot *slot = board_slot(recorder->board, index);
    struct written_thread *written = &recorder->threads[index],
                          now = {true, slot->counts[0].value, ""};
    memcpy(now.name, slot->name, BOARD_NAME_SIZE);
    if (slot->counts[0].provenance)
        recorder->origin =
            quantity_merge(recorder->origin,
                           (papillon_origin_t){slot->counts[0].provenance, slot->counts[0].flags});
    if (written->is_written && written->count == now.count && strcmp(written->name, now.name) == 0)
        return;
    *written = now;
    batch_add(recorder->batch, "threads",
              json_pack("[IiioI]", (json_int_t)index, slot->pid, slot->tid, output_text(now.name),
                        now.count));
}

static void write_batch(struct recorder *recorder, long long now_ms)
{
    json_t *batch = recorder->batch;
    while (recorder->thread_count < boards_slot_count(recorder->board))
        (void)ARRAY_ADD(recorder->threads, recorder->thread_count);
    for (size_t i = 0; i < recorder->thread_count; i++)
        if (boards_is_thread(board_slot(recorder->board, i)))
            note_thread(recorder, i);
    for (size_t i = 0; i < recorder->stacks.places.count; i++)
        recorder->outcome.samples += (long long)recorder->stacks.sums[i].samples;
    stacks_close_batch(&recorder->stacks, batch);
    memory_close_batch(&recorder->memory, batch);
    const struct spool *spool = recorder->stacks.spool;
    json_object_update_new(batch, json_pack("{sI sI sb}", "ms", now_ms, "lost",
                                            (json_int_t)spool->lost_samples, "polled",
                                            (int)spool->is_polled));
    quantity_set_origin(batch, recorder->origin);
    write_line(recorder, batch);
    recorder->batch = json_object();
}

static void follow(struct recorder *recorder)
{
    long long collect_ms = 1, look_ms = 0, write_ms = writing.least_ms;
    while (!launch_wait(&recorder->launch, collect_ms * NS_PER_MS)) {
        long long now_ms = recorder->launch.elapsed_ns / NS_PER_MS;
        bool is_busy = stacks_collect(&recorder->stacks, recorder->batch);
        collect_ms = is_busy ? now_ms + 1 : next_time(collecting, now_ms);
        if (now_ms >= look_ms) {
            memory_look(&recorder->memory, recorder->board, now_ms, recorder->batch);
            look_ms = next_time(looking, now_ms);
        }
        if (now_ms >= write_ms) {
            write_batch(recorder, now_ms);
            write_ms = next_time(writing, now_ms);
        }
    }
}

static void finish(struct recorder *recorder)
{
    struct board *board = recorder->board;
    const struct launch *launch = &recorder->launch;
    json_t *problems = recorder->outcome.problems = json_array();
    stacks_collect(&recorder->stacks, recorder->batch);
    if (boards_was_entered(board) || *board->failure)
        boards_explain_gaps(board, launch, board->event_count - 1, problems);
    else
        json_array_append_new(
            problems, json_string("the command did not load the agent, so nothing was sampled"));
    json_object_set_new(recorder->batch, "end",
                        json_pack("{si sI so}", "exit_status", launch_exit_status(launch->status),
                                  "peak_memory", launch->usage.ru_maxrss * (json_int_t)1024,
                                  "problems", json_deep_copy(problems)));
    write_batch(recorder, launch->elapsed_ns / NS_PER_MS);
    if (recorder->file && fclose(recorder->file) != 0 && !recorder->outcome.write_error)
        recorder->outcome.write_error = errno;
    if (recorder->stacks.spool->lost_samples)
        json_array_append_new(
            problems,
            json_sprintf("%s samples came too fast and were lost; try a longer --period",
                         terminal_integer((long long)recorder->stacks.spool->lost_samples).text));
    recorder->outcome.status = launch->status;
}

/* The file is opened last, so that a command which cannot be run leaves an earlier one as it was.
 */
static void start(struct recorder *recorder, char **command, const char *path)
{
    const char *names[] = {recorder->event->info.symbol, TASK_CLOCK};
    recorder->board = boards_create("record.so", names, strcmp(names[0], TASK_CLOCK) ? 2 : 1, false,
                                    recorder->event->period);
    recorder->stacks.spool = boards_add_job_file(recorder->board, sizeof(struct spool));
    recorder->launch = launch_prepare(command, recorder->board);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    launch_release(&recorder->launch);
    if (!(recorder->file = fopen(path, "we")))
        recorder->outcome.write_error = errno;
    write_head(recorder);
}

struct outcome recorder_run(char **command, const struct sampled_event *event, const char *path)
{
    struct recorder recorder = {
        .event = event, .origin = {event->provenance, 0}, .batch = json_object()};
    start(&recorder, command, path);
    follow(&recorder);
    finish(&recorder);
    munmap(recorder.stacks.spool, sizeof(struct spool));
    boards_destroy(recorder.board);
    stacks_free(&recorder.stacks);
    free(recorder.memory.processes);
    free(recorder.threads);
    json_decref(recorder.batch);
    return recorder.outcome;
}
