#include "papillon/sampling/memory_timeline.h"

#include "papillon/sampling/procfs.h"

static void add_point(struct memory_timeline *timeline, size_t id, struct recording_batch *batch)
{
    struct memory_series_end *end = &timeline->processes[id];
    if (end->is_held)
        *ARRAY_ADD(batch->memory, batch->memory_count) = (struct memory_reading){id, end->point};
    end->is_held = false;
}

void memory_timeline_poll(struct memory_timeline *timeline, const struct tasks *tasks,
                          long long now_ms, struct recording_batch *batch)
{
    for (size_t i = 0; i < tasks->living_count; i++) {
        const struct process *process = tasks->living[i]->process;
        struct memory_series_end *end = TASK_ITEM(timeline->processes, timeline->count, process);
        bool is_read = end->point.bytes && end->point.ms == now_ms;
        long long bytes = is_read || process->is_foreign
                              ? 0
                              : procfs_resident_bytes(process->pid, tasks->living[i]->tid);
        if (!bytes)
            continue;
        bool has_changed = bytes != end->point.bytes;
        if (has_changed)
            add_point(timeline, process->id, batch);
        *end = (struct memory_series_end){{now_ms, bytes}, true};
        if (has_changed)
            add_point(timeline, process->id, batch);
        timeline->peak = bytes > timeline->peak ? bytes : timeline->peak;
    }
}

void memory_timeline_close_batch(struct memory_timeline *timeline, struct recording_batch *batch)
{
    for (size_t id = 0; id < timeline->count; id++)
        add_point(timeline, id, batch);
}
