#include "papillon/launch/engine_event.h"

#include <papillon.h>

#include "papillon/launch/caches.h"
#include "papillon/results/origin.h"

/* A generic event that software counts has its preset as its one term. */
static engine_mask counters_of(int code)
{
    static PAPI_event_info_t info;
    if (IS_NATIVE(code) && PAPI_get_event_info(code, &info) == PAPI_OK)
        code = (int)info.code[0];
    return IS_PRESET(code) ? plan_counters_of(code) : 0;
}

struct engine_event engine_event_of(const PAPI_event_info_t *info)
{
    struct engine_event event = {0};
    bool has_formula = *info->postfix, is_engines = false;
    unsigned count = has_formula ? info->count : 1;
    for (unsigned i = 0; i < count; i++) {
        /* A native event is its own term, and so is a preset without a formula. */
        int code = (int)(IS_NATIVE(info->event_code) ? info->event_code : info->code[i]);
        papillon_origin_t origin = {0};
        papillon_event_origin(code, &origin);
        event.terms[i] =
            (struct engine_term){code, origin_is_engine(origin.provenance) ? counters_of(code) : 0};
        is_engines |= event.terms[i].counters || (origin.provenance == PAPILLON_ESTIMATED &&
                                                  (unsigned)code != info->event_code);
    }
    struct failure failure;
    if (is_engines && formula_from_postfix(text_of(has_formula ? info->postfix : "N0|"), count,
                                           &event.formula, &failure) == PAPI_OK)
        event.term_count = count;
    return event;
}

engine_mask engine_event_counters(const struct engine_event *event)
{
    engine_mask counters = 0;
    for (unsigned i = 0; i < event->term_count; i++)
        counters |= event->terms[i].counters;
    return counters;
}

void engine_event_add_to_order(const struct engine_event *event, struct order *order)
{
    if (engine_event_counters(event) & (ENGINE_CACHE_MASK | ENGINE_TLB_MASK))
        caches_get(&order->geometry);
    for (unsigned i = 0; i < event->term_count; i++)
        plan_add(order, event->terms[i].counters);
}

bool engine_event_value(const struct engine_event *event, const struct totals *totals,
                        long long terms[PAPI_MAX_INFO_TERMS], long long *value)
{
    static const struct totals none;
    for (unsigned i = 0; i < event->term_count; i++)
        if (event->terms[i].counters)
            terms[i] = plan_gain(event->terms[i].counters, totals->of, none.of);
    return formula_evaluate(&event->formula, terms, (int64_t)(PAPI_get_hardware_info()->mhz * 1e6),
                            value);
}
