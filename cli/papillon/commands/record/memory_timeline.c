#include "papillon/commands/record/memory_timeline.h"

#include <string.h>
#include <unistd.h>

#include "papillon/launch/shared_counts.h"

static FILE *open_entry(int pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return fopen(path, "re");
}

/* 0 once it has ended. */
static long long resident_bytes(int pid)
{
    char line[256], *rest;
    FILE *file = open_entry(pid, "statm");
    bool is_read = file && fgets(line, sizeof line, file);
    if (file)
        fclose(file);
    return is_read && (rest = strchr(line, ' ')) ? strtoll(rest, NULL, 10) * sysconf(_SC_PAGESIZE)
                                                 : 0;
}

/* The id may have gone to another process by now, or be that of another namespace. */
static bool has_agent(int pid, const struct board *shared)
{
    char line[2 * PATH_MAX];
    bool is_found = false;
    FILE *file = open_entry(pid, "maps");
    while (file && !is_found && fgets(line, sizeof line, file))
        is_found = strstr(line, shared->job);
    if (file)
        fclose(file);
    return is_found;
}

static void add_point(struct followed_process *process, struct recording_batch *batch)
{
    if (process->bytes && !process->is_written)
        *ARRAY_ADD(batch->memory, batch->memory_count) =
            (struct memory_reading){process->slot, {process->seen_ms, process->bytes}};
    process->is_written = true;
}

static void forget(struct memory_timeline *timeline, size_t position, struct recording_batch *batch)
{
    add_point(&timeline->processes[position], batch);
    timeline->processes[position] = timeline->processes[--timeline->count];
}

/* A process that runs a new program starts a new series. */
static void find_new_processes(struct memory_timeline *timeline, struct board *shared,
                               struct recording_batch *batch)
{
    size_t settled = timeline->slots_taken;
    timeline->slots_taken = shared_counts_slots(shared);
    for (; timeline->slots_seen < timeline->slots_taken; timeline->slots_seen++) {
        const struct slot *slot = board_slot(shared, timeline->slots_seen);
        if (slot->state == SLOT_UNUSED && timeline->slots_seen >= settled)
            break; /* it may yet be filled in */
        if (!shared_counts_thread(shared, timeline->slots_seen) || slot->tid != slot->pid)
            continue;
        for (size_t i = timeline->count; i-- > 0;)
            if (timeline->processes[i].pid == slot->pid)
                forget(timeline, i, batch);
        if (has_agent(slot->pid, shared))
            *ARRAY_ADD(timeline->processes, timeline->count) =
                (struct followed_process){.slot = timeline->slots_seen, .pid = slot->pid};
    }
}

void memory_timeline_poll(struct memory_timeline *timeline, struct board *shared, long long now_ms,
                          struct recording_batch *batch)
{
    find_new_processes(timeline, shared, batch);
    for (size_t i = timeline->count; i-- > 0;) {
        struct followed_process *process = &timeline->processes[i];
        long long bytes = resident_bytes(process->pid);
        if (!bytes) {
            forget(timeline, i, batch);
            continue;
        }
        bool has_changed = bytes != process->bytes;
        if (has_changed)
            add_point(process, batch);
        *process = (struct followed_process){process->slot, process->pid, bytes, now_ms, false};
        if (has_changed)
            add_point(process, batch);
    }
}

void memory_timeline_close_batch(struct memory_timeline *timeline, struct recording_batch *batch)
{
    for (size_t i = 0; i < timeline->count; i++)
        add_point(&timeline->processes[i], batch);
}
