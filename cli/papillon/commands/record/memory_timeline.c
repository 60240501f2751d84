#include "papillon/commands/record/memory_timeline.h"

#include <unistd.h>

#include "papillon/commands/record/batch.h"
#include "papillon/launch/shared_counts.h"
#include "papillon/support/containers.h"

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
static bool has_agent(int pid, const struct board *board)
{
    char line[2 * PATH_MAX];
    bool is_found = false;
    FILE *file = open_entry(pid, "maps");
    while (file && !is_found && fgets(line, sizeof line, file))
        is_found = strstr(line, board->job);
    if (file)
        fclose(file);
    return is_found;
}

static void write_point(struct watched_process *process, json_t *batch)
{
    if (process->bytes && !process->is_written)
        batch_add(batch, "memory",
                  json_pack("[III]", (json_int_t)process->slot, process->seen_ms, process->bytes));
    process->is_written = true;
}

static void forget(struct memory_watch *watch, size_t position, json_t *batch)
{
    write_point(&watch->processes[position], batch);
    watch->processes[position] = watch->processes[--watch->count];
}

/* A process that runs a new program starts a new series. */
static void find_new_processes(struct memory_watch *watch, struct board *board, json_t *batch)
{
    size_t settled = watch->slots_taken;
    watch->slots_taken = boards_slot_count(board);
    for (; watch->slots_seen < watch->slots_taken; watch->slots_seen++) {
        const struct slot *slot = board_slot(board, watch->slots_seen);
        if (slot->state == SLOT_UNUSED && watch->slots_seen >= settled)
            break; /* it may yet be filled in */
        if (!boards_is_thread(slot) || slot->tid != slot->pid)
            continue;
        for (size_t i = watch->count; i-- > 0;)
            if (watch->processes[i].pid == slot->pid)
                forget(watch, i, batch);
        if (has_agent(slot->pid, board))
            *ARRAY_ADD(watch->processes, watch->count) =
                (struct watched_process){.slot = watch->slots_seen, .pid = slot->pid};
    }
}

void memory_look(struct memory_watch *watch, struct board *board, long long now_ms, json_t *batch)
{
    find_new_processes(watch, board, batch);
    for (size_t i = watch->count; i-- > 0;) {
        struct watched_process *process = &watch->processes[i];
        long long bytes = resident_bytes(process->pid);
        if (!bytes) {
            forget(watch, i, batch);
            continue;
        }
        bool has_changed = bytes != process->bytes;
        if (has_changed)
            write_point(process, batch);
        *process = (struct watched_process){process->slot, process->pid, bytes, now_ms, false};
        if (has_changed)
            write_point(process, batch);
    }
}

void memory_close_batch(struct memory_watch *watch, json_t *batch)
{
    for (size_t i = 0; i < watch->count; i++)
        write_point(&watch->processes[i], batch);
}
