#include "engine/remote/attach/sleep.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/remote/attach/inspect.h"
#include "util/clock.h"

/* Gives when it last ran. The file has that in milliseconds, with six decimals. */
static bool read_statistics(int tid, int64_t *ran_ns, long *switches)
{
    char text[4096], *point;
    inspect_file(tid, "sched", text, sizeof text);
    *ran_ns = strtoll(inspect_field(text, "se.exec_start"), &point, 10) * 1000000;
    *ran_ns += *point == '.' ? strtol(point + 1, NULL, 10) : 0;
    *switches = strtol(inspect_field(text, "nr_voluntary_switches"), NULL, 10);
    return *ran_ns > 0;
}

struct sleep sleep_observe(int tid)
{
    enum { FIELDS_TO_PROCESSOR = 37 };
    struct sleep sleep = {0};
    char text[1024];
    if (!read_statistics(tid, &sleep.since_ns, &sleep.switches) ||
        !inspect_file(tid, "stat", text, sizeof text))
        return sleep;
    const char *field = strrchr(text, ')');
    bool is_asleep = field && strncmp(field, ") S", 3) == 0;
    for (int i = 0; field && i < FIELDS_TO_PROCESSOR; i++)
        field = strchr(field + 1, ' ');
    sleep.processor = field ? (int)strtol(field, NULL, 10) : 0;
    sleep.is_known = is_asleep && field && sleep.processor < CPU_SETSIZE;
    return sleep;
}

/* The stop is one switch. After any more, the thread is in another sleep. */
void sleep_confirm(struct sleep *sleep, int tid)
{
    int64_t ran_ns;
    long switches;
    sleep->is_known = sleep->is_known && read_statistics(tid, &ran_ns, &switches) &&
                      switches == sleep->switches + 1;
}

/* Each processor's clock leaves out its own interrupts and stolen time, so it is read there. */
int64_t sleep_length_ns(const struct sleep *sleep)
{
    cpu_set_t before, only;
    int64_t now_ns;
    long switches;
    if (!sleep->is_known)
        return 0;
    CPU_ZERO(&only);
    CPU_SET((size_t)sleep->processor, &only);
    if (sched_getaffinity(0, sizeof before, &before) != 0 ||
        sched_setaffinity(0, sizeof only, &only) != 0)
        return 0;
    clock_thread_ns(); /* which brings the statistics up to date */
    bool is_read = read_statistics(gettid(), &now_ns, &switches);
    sched_setaffinity(0, sizeof before, &before);
    return is_read && now_ns > sleep->since_ns ? now_ns - sleep->since_ns : 0;
}
