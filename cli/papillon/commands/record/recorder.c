#include "papillon/commands/record/recorder.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "papillon/commands/record/memory_timeline.h"
#include "papillon/commands/record/sample_buffer.h"
#include "papillon/launch/ranks.h"
#include "papillon/launch/shared_counts.h"
#include "papillon/support/terminal.h"

/* Each task comes round after a fraction of the time so far: a short run is seen in detail, and a
 * long one stays small. */
struct pace {
    long long fraction, least_ms, most_ms;
};

static const struct pace collecting = {50, 10, 50}, polling = {100, 10, 250},
                         writing = {20, 100, 5000};

struct recorder {
    const struct sampled_event *event;
    struct board *shared;
    struct launch launch;
    struct sample_buffer samples;
    struct memory_timeline memory;
    struct recorded_thread *threads; /* as last written, one for each slot */
    size_t thread_count;
    papillon_origin_t origin;
    FILE *file;
    struct recording_batch batch;
    struct recorder_outcome outcome;
};

static long long next_time(struct pace pace, long long now_ms)
{
    long long wait = now_ms / pace.fraction;
    return now_ms + (wait < pace.least_ms  ? pace.least_ms
                     : wait > pace.most_ms ? pace.most_ms
                                           : wait);
}

/* A full disk must not cost the command its run, so after an error nothing more is written. */
static void write_head(struct recorder *recorder)
{
    const struct sampled_event *event = recorder->event;
    struct recording_head head = {.run = ranks_describe_run(recorder->launch.command),
                                  .event = intern(event->info.symbol),
                                  .unit = intern(event->info.units),
                                  .period = event->period,
                                  .origin = recorder->origin,
                                  .uses_engine = event->needs_engine};
    if (!recorder->outcome.write_error)
        recorder->outcome.write_error = recording_write_head(recorder->file, &head);
    free(head.run.command.items);
}

static void note_thread(struct recorder *recorder, size_t index, const struct slot *slot)
{
    struct recorded_thread *written = &recorder->threads[index];
    struct recorded_thread now = {(long long)index, slot->pid, slot->tid, shared_counts_name(slot),
                                  .counted = slot->counts[0].value};
    if (slot->counts[0].provenance)
        recorder->origin =
            origin_merge(recorder->origin,
                         (papillon_origin_t){slot->counts[0].provenance, slot->counts[0].flags});
    if (written->name != now.name || written->counted != now.counted)
        *ARRAY_ADD(recorder->batch.threads, recorder->batch.thread_count) = *written = now;
}

static void write_batch(struct recorder *recorder, long long now_ms)
{
    struct recording_batch *batch = &recorder->batch;
    while (recorder->thread_count < shared_counts_slots(recorder->shared))
        (void)ARRAY_ADD(recorder->threads, recorder->thread_count);
    for (size_t i = 0; i < recorder->thread_count; i++) {
        const struct slot *slot = shared_counts_thread(recorder->shared, i);
        if (slot)
            note_thread(recorder, i, slot);
    }
    for (size_t i = 0; i < batch->sums.count; i++)
        recorder->outcome.samples += (long long)batch->sums.items[i].samples;
    memory_timeline_close_batch(&recorder->memory, batch);
    batch->elapsed_ms = now_ms;
    batch->lost = (long long)recorder->samples.file->lost_samples;
    batch->is_polled = recorder->samples.file->is_polled;
    batch->origin = recorder->origin;
    if (!recorder->outcome.write_error)
        recorder->outcome.write_error = recording_write_batch(recorder->file, batch);
    recording_batch_free(batch);
}

static void follow(struct recorder *recorder)
{
    long long collect_ms = 1, poll_ms = 0, write_ms = writing.least_ms;
    while (!launch_wait(&recorder->launch, collect_ms * NS_PER_MS)) {
        long long now_ms = recorder->launch.elapsed_ns / NS_PER_MS;
        bool is_busy = sample_buffer_collect(&recorder->samples, &recorder->batch);
        collect_ms = is_busy ? now_ms + 1 : next_time(collecting, now_ms);
        if (now_ms >= poll_ms) {
            memory_timeline_poll(&recorder->memory, recorder->shared, now_ms, &recorder->batch);
            poll_ms = next_time(polling, now_ms);
        }
        if (now_ms >= write_ms) {
            write_batch(recorder, now_ms);
            write_ms = next_time(writing, now_ms);
        }
    }
}

static void finish(struct recorder *recorder)
{
    struct board *shared = recorder->shared;
    const struct launch *launch = &recorder->launch;
    struct strings *problems = &recorder->outcome.problems;
    sample_buffer_collect(&recorder->samples, &recorder->batch);
    if (shared_counts_agent_ran(shared) || *shared->failure)
        shared_counts_explain_gaps(shared, launch, shared->event_count - 1, problems);
    else
        strings_add(problems, "the command did not load the agent, so nothing was sampled");
    struct recording_end end = {launch_exit_status(launch->status),
                                launch->usage.ru_maxrss * 1024LL, *problems};
    recorder->batch.end = &end;
    write_batch(recorder, launch->elapsed_ns / NS_PER_MS);
    if (recorder->file && fclose(recorder->file) != 0 && !recorder->outcome.write_error)
        recorder->outcome.write_error = errno;
    if (recorder->samples.file->lost_samples)
        strings_add(
            problems,
            intern_print("%s samples came too fast and were lost; try a longer --period",
                         terminal_integer((long long)recorder->samples.file->lost_samples).text));
    recorder->outcome.status = launch->status;
}

/* The file is opened last, so that a command which cannot be run leaves an earlier one as it was.
 */
static void start(struct recorder *recorder, char **command, const char *path)
{
    const char *names[] = {recorder->event->info.symbol, TASK_CLOCK};
    recorder->shared = shared_counts_create(
        "record.so", names, strcmp(names[0], TASK_CLOCK) ? 2 : 1, false, recorder->event->period);
    recorder->samples.file = shared_counts_add_file(recorder->shared, sizeof(struct spool));
    recorder->launch = launch_prepare(command, recorder->shared);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    launch_release(&recorder->launch);
    if (!(recorder->file = fopen(path, "we")))
        recorder->outcome.write_error = errno;
    write_head(recorder);
}

struct recorder_outcome recorder_run(char **command, const struct sampled_event *event,
                                     const char *path)
{
    struct recorder recorder = {.event = event, .origin = {event->provenance, 0}};
    start(&recorder, command, path);
    follow(&recorder);
    finish(&recorder);
    munmap(recorder.samples.file, sizeof(struct spool));
    shared_counts_destroy(recorder.shared);
    sample_buffer_free(&recorder.samples);
    free(recorder.memory.processes);
    free(recorder.threads);
    return recorder.outcome;
}
