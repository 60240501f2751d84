#include "engine/runtime/call_filter.h"

static bool must_see(const struct call_filter *filter, enum call_kind kind)
{
    bool is_ending = kind == CALL_EXEC || kind == CALL_EXIT_THREAD || kind == CALL_EXIT_PROCESS;
    return is_ending ? filter->stops_at_endings : kind != CALL_OTHER;
}

void call_filter_set(struct call_filter *filter, bool all)
{
    filter->stops_at_all = all;
    for (size_t number = 0; number < CALL_NUMBERS; number++)
        filter->stops[number] = all || must_see(filter, arch_call_kinds[number]);
}

void call_filter_run_hook(struct call_filter *filter)
{
    if (!filter->stops_at_all)
        return;
    if (filter->hook)
        filter->hook();
    filter->hook = NULL;
    call_filter_set(filter, false);
}
