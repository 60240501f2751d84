#include "util/process_stat.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Numbered as in proc(5). */
enum {
    FIELD_STATE = 3,
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_START = 22,
    FIELD_STACK_START = 28
};

enum { FLAG_EXITING = 0x4, FLAG_FORKED = 0x40 };

static bool parse(char *line, struct process_stat *stat)
{
    char *name = strchr(line, '('), *rest = strrchr(line, ')');
    if (!name || !rest || rest[1] != ' ' || !rest[2])
        return false;
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(rest - name - 1), name + 1);
    stat->state = rest[2];
    rest += strlen(") S");
    unsigned long long fields[FIELD_STACK_START + 1];
    for (int i = FIELD_STATE + 1; i <= FIELD_STACK_START; i++)
        fields[i] = strtoull(rest, &rest, 10);
    stat->is_exiting = fields[FIELD_FLAGS] & FLAG_EXITING;
    stat->is_forked = fields[FIELD_FLAGS] & FLAG_FORKED;
    stat->start_ticks = fields[FIELD_START];
    stat->pid = (pid_t)strtol(line, NULL, 10);
    stat->parent = (pid_t)fields[FIELD_PARENT];
    stat->stack_start = fields[FIELD_STACK_START];
    return *rest == ' ';
}

bool process_stat_read(pid_t pid, struct process_stat *stat)
{
    char path[32] = "/proc/self/stat", line[1024] = "";
    if (pid != PROCESS_STAT_SELF)
        snprintf(path, sizeof path, "/proc/%d/stat", pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_read = read(file, line, sizeof line - 1) > 0;
    close(file);
    return is_read && parse(line, stat);
}
