#include "runtime/process.h"

#include <string.h>

#include "engine/system.h"

struct process process;

bool process_is_counted(void)
{
    return process.shared.header && !process.is_released && !shared_is_over(&process.shared);
}

void host_note_read(long result)
{
    if (!process.shared.header)
        return;
    process.shared.header->own_bytes_read += result > 0 ? (uint64_t)result : 0;
    process.shared.header->own_reads++;
}

void process_note_gap(const char *reason)
{
    if (process_is_counted())
        shared_note_gap(&process.shared, NULL, reason);
}

void process_note_obstacle(const char *obstacle)
{
    char reason[GAP_REASON_SIZE] = "went on natively, because ";
    size_t length = strlen(reason);
    memcpy(reason + length, obstacle, strnlen(obstacle, sizeof reason - 1 - length));
    process_note_gap(reason);
}

static void say(const char *text)
{
    system_call(SYS_write, 2, (uintptr_t)text, strlen(text), 0);
}

void process_fail(const char *reason)
{
    enum { CANNOT_RUN = 126 };
    process_note_gap("could not be loaded");
    say("papillon: ");
    say(reason);
    say("\n");
    for (;;)
        system_call(SYS_exit_group, CANNOT_RUN, 0, 0, 0);
}
