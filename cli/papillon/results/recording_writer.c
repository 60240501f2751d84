#include "papillon/results/recording_writer.h"

#include <errno.h>

#include "papillon/results/fields.h"

void recording_batch_free(struct recording_batch *batch)
{
    free(batch->modules);
    free(batch->frames);
    free(batch->threads);
    MAP_FREE(batch->sums);
    free(batch->memory);
    *batch = (struct recording_batch){0};
}

static struct json_stream begin_line(FILE *file)
{
    struct json_stream json = {.file = file, .layout = JSON_STREAM_ONE_LINE};
    json_stream_open(&json, NULL);
    return json;
}

static int end_line(struct json_stream *json)
{
    json_stream_close(json);
    fputc('\n', json->file);
    if (fflush(json->file) != 0 || ferror(json->file))
        return errno ? errno : EIO;
    return json->has_failed ? ENOMEM : 0;
}

int recording_write_head(FILE *file, const struct recording_head *head)
{
    struct json_stream json = begin_line(file);
    fields_write_format(&json, RECORDING_FORMAT, RECORDING_VERSION);
    fields_write_run(&json, &head->run);
    json_stream_open(&json, "event");
    json_stream_string(&json, "name", head->event);
    json_stream_string(&json, "unit", head->unit);
    json_stream_integer(&json, "period", head->period);
    fields_write_origin(&json, head->origin);
    json_stream_close(&json);
    json_stream_boolean(&json, "uses_engine", head->uses_engine);
    return end_line(&json);
}

static void write_numbers(struct json_stream *json, const uint64_t *numbers, size_t count)
{
    json_stream_open_array(json, NULL);
    for (size_t i = 0; i < count; i++)
        json_stream_integer(json, NULL, (long long)numbers[i]);
    json_stream_close_array(json);
}

static void write_module(struct json_stream *json, const struct recording_batch *batch, size_t row)
{
    const struct recorded_module *module = &batch->modules[row];
    json_stream_open(json, NULL);
    json_stream_string(json, "path", module->path);
    json_stream_string(json, "build_id", module->build_id);
    json_stream_integer(json, "size", module->size);
    json_stream_integer(json, "modified_ns", module->modified_ns);
    json_stream_close(json);
}

static void write_frame(struct json_stream *json, const struct recording_batch *batch, size_t row)
{
    const struct recorded_frame *frame = &batch->frames[row];
    const uint64_t numbers[] = {frame->caller, frame->module, frame->address};
    write_numbers(json, numbers, LENGTH(numbers));
}

static void write_thread(struct json_stream *json, const struct recording_batch *batch, size_t row)
{
    const struct recorded_thread *thread = &batch->threads[row];
    json_stream_open_array(json, NULL);
    json_stream_integer(json, NULL, thread->id);
    json_stream_integer(json, NULL, thread->pid);
    json_stream_integer(json, NULL, thread->tid);
    json_stream_string(json, NULL, thread->name);
    json_stream_integer(json, NULL, thread->counted);
    json_stream_close_array(json);
}

static void write_sum(struct json_stream *json, const struct recording_batch *batch, size_t row)
{
    const struct sample_sum *sum = &batch->sums.items[row];
    const uint64_t numbers[] = {sum->key.thread, sum->key.frame, sum->samples, sum->periods};
    write_numbers(json, numbers, LENGTH(numbers));
}

static void write_memory(struct json_stream *json, const struct recording_batch *batch, size_t row)
{
    const struct memory_reading *reading = &batch->memory[row];
    const uint64_t numbers[] = {reading->thread, (uint64_t)reading->point.ms,
                                (uint64_t)reading->point.bytes};
    write_numbers(json, numbers, LENGTH(numbers));
}

/* An empty list is left out. */
static void write_lists(struct json_stream *json, const struct recording_batch *batch)
{
    const struct {
        const char *key;
        size_t count;
        void (*write)(struct json_stream *, const struct recording_batch *, size_t row);
    } lists[] = {{"modules", batch->module_count, write_module},
                 {"frames", batch->frame_count, write_frame},
                 {"threads", batch->thread_count, write_thread},
                 {"samples", batch->sums.count, write_sum},
                 {"memory", batch->memory_count, write_memory}};
    for (size_t i = 0; i < LENGTH(lists); i++) {
        if (!lists[i].count)
            continue;
        json_stream_open_array(json, lists[i].key);
        for (size_t row = 0; row < lists[i].count; row++)
            lists[i].write(json, batch, row);
        json_stream_close_array(json);
    }
}

static void write_end(struct json_stream *json, const struct recording_end *end)
{
    json_stream_open(json, "end");
    json_stream_integer(json, "exit_status", end->exit_status);
    json_stream_integer(json, "peak_memory", end->peak_memory);
    fields_write_strings(json, "problems", end->problems);
    json_stream_close(json);
}

int recording_write_batch(FILE *file, const struct recording_batch *batch)
{
    struct json_stream json = begin_line(file);
    write_lists(&json, batch);
    if (batch->end)
        write_end(&json, batch->end);
    json_stream_integer(&json, "ms", batch->elapsed_ms);
    json_stream_integer(&json, "lost", batch->lost);
    json_stream_boolean(&json, "polled", batch->is_polled);
    fields_write_origin(&json, batch->origin);
    return end_line(&json);
}
