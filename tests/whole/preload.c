/* Counts the whole of any program that loads it through LD_PRELOAD, threads included.
 *
 * WHOLE_EVENTS names the events, separated by spaces. Each process makes a file PROGRAM.PID in the
 * directory WHOLE_REPORTS, and at exit writes to it a line "EVENT COUNT" for each event, or
 * "error REASON". A file that stays empty shows a process that never got that far. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <papillon.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_EVENTS = 8 };

static struct {
    pid_t process; /* that is being counted, or 0 */
    int report, set, event_count;
    char list[256];
    const char *names[MOST_EVENTS];
} run;

static bool succeeds(int result)
{
    if (result < 0)
        dprintf(run.report, "error %s: %s\n", PAPI_strerror(result), papillon_last_reason());
    return result >= 0;
}

/* It is opened now because a program may give up the right to open files, as xz does. */
static bool open_report(const char *directory)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.%d", directory, program_invocation_short_name, getpid());
    run.report = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (run.report < 0)
        perror(path);
    return run.report >= 0;
}

static bool create_inheriting_set(void)
{
    run.set = PAPI_NULL;
    if (!succeeds(PAPI_create_eventset(&run.set)) ||
        !succeeds(PAPI_assign_eventset_component(run.set, 0)))
        return false;
    PAPI_option_t option = {.inherit = {.eventset = run.set, .inherit = PAPI_INHERIT_ALL}};
    return succeeds(PAPI_set_opt(PAPI_INHERIT, &option));
}

static bool add_events(const char *events)
{
    snprintf(run.list, sizeof run.list, "%s", events);
    char *rest = run.list;
    while (rest && run.event_count < MOST_EVENTS) {
        const char *name = strsep(&rest, " ");
        if (!succeeds(PAPI_add_named_event(run.set, name)))
            return false;
        run.names[run.event_count++] = name;
    }
    if (rest)
        dprintf(run.report, "error WHOLE_EVENTS has more than %d events\n", MOST_EVENTS);
    return !rest;
}

static __attribute__((constructor)) void start_counting(void)
{
    const char *events = getenv("WHOLE_EVENTS"), *directory = getenv("WHOLE_REPORTS");
    if (events && directory && open_report(directory) &&
        succeeds(PAPI_library_init(PAPI_VER_CURRENT)) && create_inheriting_set() &&
        add_events(events) && succeeds(PAPI_start(run.set)))
        run.process = getpid();
}

static __attribute__((destructor)) void report_counts(void)
{
    long long values[MOST_EVENTS];
    /* A forked child comes here too, but its counts belong in its parent's report. */
    if (run.process != getpid() || !succeeds(PAPI_stop(run.set, values)))
        return;
    for (int i = 0; i < run.event_count; i++)
        dprintf(run.report, "%s %lld\n", run.names[i], values[i]);
}
