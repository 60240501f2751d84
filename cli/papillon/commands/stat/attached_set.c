#include "papillon/commands/stat/attached_set.h"

#include <string.h>

#include "common/events.h"
#include "common/tool.h"

static int add_quietly(int set, int code)
{
    bool was_set = getenv("PAPILLON_QUIET") != NULL;
    setenv("PAPILLON_QUIET", "1", false);
    int result = PAPI_add_event(set, code);
    if (!was_set)
        unsetenv("PAPILLON_QUIET");
    return result;
}

static int make_attached(pid_t command)
{
    int set = set_of((char *[]){NULL});
    PAPI_option_t inherit = {.inherit = {set, PAPI_INHERIT_ALL}};
    tool_need(PAPI_assign_eventset_component(set, 0), "make an event set");
    tool_need(PAPI_attach(set, (unsigned long)command), "attach to the command");
    tool_need(PAPI_set_opt(PAPI_INHERIT, &inherit), "follow the command's children");
    return set;
}

int attached_set_start_clock(pid_t command)
{
    int set = make_attached(command);
    if (PAPI_add_named_event(set, TASK_CLOCK) != PAPI_OK || PAPI_start(set) != PAPI_OK)
        set_stop_and_discard(&set);
    return set;
}

void attached_set_start(struct attached_set *attached, const struct event_list *list,
                        const bool *wanted, pid_t command)
{
    int set = attached->set = make_attached(command), count = 0;
    if (list->is_multiplexed)
        tool_need(PAPI_set_multiplex(set), "multiplex the events");
    for (int i = 0; i < list->count; i++) {
        bool is_added =
            wanted[i] && add_quietly(set, (int)list->events[i].info.event_code) == PAPI_OK;
        attached->positions[i] = is_added ? count++ : -1;
        snprintf(attached->reasons[i], sizeof *attached->reasons, "%s",
                 wanted[i] && !is_added ? papillon_last_reason() : "");
    }
    if (count)
        tool_need(PAPI_start(set), "start counting");
}

void attached_set_read(struct attached_set *attached, const struct event_list *list,
                       struct count *counts)
{
    long long values[MOST_EVENTS];
    bool is_read = PAPI_read(attached->set, values) == PAPI_OK;
    for (int i = 0; i < list->count; i++) {
        int position = attached->positions[i];
        if (position < 0)
            continue;
        counts[i] = (struct count){.is_known = is_read, .value = is_read ? values[position] : 0};
        if (is_read)
            papillon_value_origin(attached->set, position, &counts[i].origin);
        else
            snprintf(attached->reasons[i], sizeof *attached->reasons, "%s", papillon_last_reason());
    }
}

static long long nanoseconds_of(struct timeval time)
{
    return time.tv_sec * 1000000000LL + time.tv_usec * 1000LL;
}

long long usage_processor_ns(const struct rusage *usage)
{
    return nanoseconds_of(usage->ru_utime) + nanoseconds_of(usage->ru_stime);
}

struct count usage_count(const struct listed_event *event, const struct rusage *usage)
{
    long long user = nanoseconds_of(usage->ru_utime), system = nanoseconds_of(usage->ru_stime);
    const struct {
        const char *names;
        long long value;
    } figures[] = {
        {" TASK-CLOCK CPU-CLOCK PERF_COUNT_SW_TASK_CLOCK PERF_COUNT_SW_CPU_CLOCK ", user + system},
        {" USER_TIME ", user},
        {" SYSTEM_TIME ", system},
        {" PAGE-FAULTS FAULTS PERF_COUNT_SW_PAGE_FAULTS ", usage->ru_minflt + usage->ru_majflt},
        {" MINOR-FAULTS PERF_COUNT_SW_PAGE_FAULTS_MIN ", usage->ru_minflt},
        {" MAJOR-FAULTS PERF_COUNT_SW_PAGE_FAULTS_MAJ ", usage->ru_majflt},
        {" CONTEXT-SWITCHES CS PERF_COUNT_SW_CONTEXT_SWITCHES ",
         usage->ru_nvcsw + usage->ru_nivcsw},
        {" mem:::resident mem:::high_water_mark ", usage->ru_maxrss},
    };
    const char *symbol = event->info.symbol;
    struct count count = {.origin = {event->provenance, 0}};
    papillon_term_t clock;
    if (event->clock == CLOCK_CYCLES &&
        papillon_event_terms((int)event->info.event_code, &clock, 1) == 1) {
        count.value = (long long)((double)(user + system) * clock.weight);
        count.is_known = true;
    }
    char *word = tool_print(" %s ", strncasecmp(symbol, "perf::", 6) == 0 ? symbol + 6 : symbol);
    for (size_t i = 0; IS_NATIVE(event->info.event_code) && i < LENGTH(figures); i++) {
        if (strcasestr(figures[i].names, word)) {
            count.value = figures[i].value;
            count.is_known = true;
        }
    }
    free(word);
    return count;
}
