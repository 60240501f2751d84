#include "papillon/commands/record/recorder.h"

#include "papillon/commands/record/producer.h"
#include "papillon/sampling/memory_timeline.h"
#include "papillon/support/terminal.h"

/* Each task comes round after a fraction of the time so far: a short run is seen in detail, and a
 * long one stays small. */
struct pace {
    long long fraction, least_ms, most_ms;
};

static const struct pace polling = {100, 10, 250}, writing = {20, 100, 5000};

struct recorder {
    const struct sampled_event *event;
    struct target target;
    struct sample_stream stream;
    struct producer producer;
    struct memory_timeline memory;
    struct recorded_thread *threads; /* as last written, one for each task */
    size_t thread_count;
    papillon_origin_t origin;
    struct recorder_outcome outcome;
};

static long long next_time(struct pace pace, long long now_ms)
{
    long long wait = now_ms / pace.fraction;
    return now_ms + (wait < pace.least_ms  ? pace.least_ms
                     : wait > pace.most_ms ? pace.most_ms
                                           : wait);
}

static void write_head(struct recorder *recorder)
{
    const struct sampled_event *event = recorder->event;
    struct recording_head head = {.run = target_describe(&recorder->target),
                                  .event = intern(event->info.symbol),
                                  .unit = intern(event->info.units),
                                  .period = event->period,
                                  .origin = recorder->origin,
                                  .uses_engine = recorder->producer.uses_engine};
    recording_file_write_head(&head);
    free(head.run.command.items);
}

static void note_thread(struct recorder *recorder, const struct task *task)
{
    struct task_count count = producer_count(&recorder->producer, task);
    recorder->origin.flags |= count.flags;
    struct recording_batch *batch = &recorder->stream.batch;
    struct recorded_thread *written = TASK_ITEM(recorder->threads, recorder->thread_count, task);
    struct recorded_thread now = {(long long)task->id, task->process->pid, task->tid,
                                  intern(task->name), .counted = count.value};
    if (written->name != now.name || written->counted != now.counted)
        *ARRAY_ADD(batch->threads, batch->thread_count) = *written = now;
}

static void write_batch(struct recorder *recorder, long long now_ms)
{
    struct recording_batch *batch = &recorder->stream.batch;
    for (size_t i = 0; i < recorder->producer.tasks->count; i++)
        note_thread(recorder, recorder->producer.tasks->all[i]);
    memory_timeline_close_batch(&recorder->memory, batch);
    batch->elapsed_ms = now_ms;
    batch->lost = recorder->stream.lost;
    batch->is_polled = recorder->stream.is_polled;
    batch->origin = recorder->origin;
    recording_file_write_batch(batch);
    recording_batch_free(batch);
}

/* A reading of memory can wait a little for the producer's step. */
static long long wake_time(long long step_ns, long long poll_ms)
{
    enum { PATIENCE_MS = 8 };
    return step_ns <= (poll_ms + PATIENCE_MS) * NS_PER_MS ? step_ns : poll_ms * NS_PER_MS;
}

static void follow(struct recorder *recorder)
{
    long long step_ns = NS_PER_MS, poll_ms = 1, write_ms = writing.least_ms;
    while (!target_wait(&recorder->target, producer_descriptor(&recorder->producer),
                        wake_time(step_ns, poll_ms))) {
        long long now_ns = target_elapsed_ns(&recorder->target), now_ms = now_ns / NS_PER_MS;
        step_ns = producer_step(&recorder->producer, now_ns);
        if (now_ms >= poll_ms) {
            memory_timeline_poll(&recorder->memory, recorder->producer.tasks, now_ms,
                                 &recorder->stream.batch);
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
    struct target *target = &recorder->target;
    struct recording_batch *batch = &recorder->stream.batch;
    struct recorder_outcome *outcome = &recorder->outcome;
    long long elapsed_ms = target_elapsed_ns(target) / NS_PER_MS;
    long long unseen =
        producer_finish(&recorder->producer, target, &outcome->status, &outcome->problems);
    const struct rusage *usage = target->is_running ? NULL : &target->launch.usage;
    if (unseen)
        *ARRAY_ADD(batch->threads, batch->thread_count) =
            (struct recorded_thread){.id = (long long)recorder->producer.tasks->count,
                                     .name = intern("[unseen]"),
                                     .counted = unseen};
    struct recording_end end = {usage ? launch_exit_status(outcome->status) : 0,
                                usage ? usage->ru_maxrss * 1024LL : recorder->memory.peak,
                                outcome->problems};
    batch->end = &end;
    write_batch(recorder, elapsed_ms);
    outcome->file = recording_file_close();
    if (recorder->stream.lost)
        strings_add(&outcome->problems,
                    intern_print("%s samples came too fast and were lost; try a longer --period",
                                 terminal_integer(recorder->stream.lost).text));
    outcome->samples = recorder->stream.samples;
}

static void start(struct recorder *recorder, int pid, char **command, const char *path)
{
    recording_file_claim(path);
    recorder->target =
        producer_open(&recorder->producer, &recorder->stream, recorder->event, pid, command);
    write_head(recorder);
    target_release(&recorder->target);
    recording_file_publish();
}

struct recorder_outcome recorder_run(int pid, char **command, const struct sampled_event *event,
                                     const char *path)
{
    static struct recorder recorder; /* it is large */
    recorder.event = event;
    recorder.origin = event->origin;
    start(&recorder, pid, command, path);
    follow(&recorder);
    finish(&recorder);
    producer_close(&recorder.producer);
    sample_stream_free(&recorder.stream);
    free(recorder.memory.processes);
    free(recorder.threads);
    return recorder.outcome;
}
