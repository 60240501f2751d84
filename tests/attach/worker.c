#include "worker.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAUSE_US = 200, MOST_PAUSES = 100000, MOST_VALUES = 8 };

struct channel channel_open(void)
{
    struct channel channel;
    assert_int_equal(pipe(channel.requests), 0);
    assert_int_equal(pipe(channel.answers), 0);
    return channel;
}

void channel_serve(const struct channel *channel)
{
    routine_serve(channel->requests[0], channel->answers[1]);
}

void channel_ask(const struct channel *channel, pid_t tid, uint64_t rounds)
{
    assert_int_equal(write(channel->requests[1], &rounds, sizeof rounds), sizeof rounds);
    assert_int_equal(read(channel->answers[0], &rounds, sizeof rounds), sizeof rounds);
    await_call(tid, SYS_read);
}

void channel_dismiss(const struct channel *channel)
{
    assert_int_equal(write(channel->requests[1], &(uint64_t){0}, 8), 8);
}

pid_t fork_worker(void)
{
    pid_t child = fork_test();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    }
    return child;
}

pid_t start_worker(const struct channel *channel)
{
    pid_t child = fork_worker();
    if (child == 0) {
        channel_serve(channel);
        _exit(0);
    }
    channel_ask(channel, child, 1);
    return child;
}

static FILE *open_file(pid_t tid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", tid, tid, name);
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    return file;
}

static void await_text(pid_t tid, const char *name, const char *wanted, bool at_start)
{
    char line[1024] = "";
    for (int pauses = 0; at_start ? strstr(line, wanted) != line : !strstr(line, wanted);
         pauses++) {
        assert_true(pauses < MOST_PAUSES);
        usleep(pauses ? PAUSE_US : 0);
        FILE *file = open_file(tid, name);
        if (!fgets(line, sizeof line, file))
            *line = '\0';
        fclose(file);
    }
}

void await_call(pid_t tid, long number)
{
    char wanted[24];
    snprintf(wanted, sizeof wanted, "%ld ", number);
    await_text(tid, "syscall", wanted, true);
}

void await_state(pid_t tid, char letter)
{
    await_text(tid, "stat", (char[]){')', ' ', letter, '\0'}, false);
}

int inheriting_set(const char *names)
{
    int set = set_of(names);
    assert_ok(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, PAPI_INHERIT_ALL}}));
    return set;
}

int start_attached(int set, pid_t tid)
{
    assert_ok(PAPI_attach(set, (unsigned long)tid));
    assert_ok(PAPI_start(set));
    return set;
}

long long read_first(int set)
{
    long long values[MOST_VALUES];
    assert_ok(PAPI_read(set, values));
    return *values;
}

long long stop_first(int set)
{
    long long values[MOST_VALUES];
    assert_ok(PAPI_stop(set, values));
    return *values;
}

static void copy_lines(FILE *to, pid_t pid, const char *name, const char *prefixes[])
{
    char line[4096];
    FILE *file = open_file(pid, name);
    while (fgets(line, sizeof line, file))
        for (const char **prefix = prefixes; *prefix; prefix++)
            if (strncmp(line, *prefix, strlen(*prefix)) == 0)
                fputs(line, to);
    fclose(file);
}

char *describe_process(pid_t pid)
{
    char *text, path[64];
    size_t size;
    FILE *file = open_memstream(&text, &size);
    copy_lines(file, pid, "maps", (const char *[]){"", NULL});
    copy_lines(file, pid, "limits", (const char *[]){"", NULL});
    copy_lines(file, pid, "status",
               (const char *[]){"SigPnd", "ShdPnd", "SigBlk", "SigIgn", "SigCgt", "TracerPid",
                                "Threads", "Cpus_allowed:", "VmLck", NULL});
    for (int descriptor = 0; descriptor < 256; descriptor++) {
        snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, descriptor);
        fputc(access(path, F_OK) == 0 ? '1' : '0', file);
    }
    fclose(file);
    return text;
}

void assert_process_is(pid_t pid, char *description)
{
    char *now = describe_process(pid);
    assert_string_equal(now, description);
    free(now);
    free(description);
}

bool is_translated(pid_t pid)
{
    char *text = describe_process(pid);
    bool has_counts = strstr(text, "/SYSV");
    free(text);
    return has_counts;
}
