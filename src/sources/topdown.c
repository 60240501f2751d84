#include "sources/topdown.h"

#include "base/error.h"
#include "sources/perf/names/presets.h"
#include "sources/perf/pmu.h"
#include "sources/perf/pool.h"
#include "sources/perf/tables.h"
#include "sources/sources.h"

#define METHOD "the top-down method"

/* The percentages have PAPI's names. The counts are what they are worked out from, and unlike them
 * can be added up over threads and intervals. */
static const struct topdown_event {
    const char *name;
    enum topdown_quantity quantity;
    bool is_percentage;
    const char *description;
} events[] = {
#define PERCENTAGE(name, text)                                                                     \
    {                                                                                              \
        "TOPDOWN_" #name "_PERC", TOPDOWN_##name, true, "Percentage of slots " text                \
    }
#define COUNT(name, text)                                                                          \
    {                                                                                              \
        "TOPDOWN_" #name "_COUNT", TOPDOWN_##name, false, text                                     \
    }
    PERCENTAGE(RETIRING, "whose operations retired"),
    PERCENTAGE(BAD_SPEC, "lost to wrong speculation"),
    PERCENTAGE(FE_BOUND, "for which the front end had no operation"),
    PERCENTAGE(BE_BOUND, "in which the back end could take no operation"),
    PERCENTAGE(SMT_CONTENTION, "that went to the core's other thread"),
    PERCENTAGE(HEAVY_OPS, "that retired instructions of several operations"),
    PERCENTAGE(LIGHT_OPS, "that retired instructions of one operation"),
    PERCENTAGE(BR_MISPREDICT, "lost to mispredicted branches"),
    PERCENTAGE(MACHINE_CLEARS, "lost to other flushes of the pipeline"),
    PERCENTAGE(FETCH_LAT, "in cycles in which the front end supplied nothing"),
    PERCENTAGE(FETCH_BAND, "left over in cycles in which the front end supplied too little"),
    PERCENTAGE(MEM_BOUND, "in which the back end waited for memory"),
    PERCENTAGE(CORE_BOUND, "in which the back end waited for anything but memory"),
    COUNT(SLOTS, "Slots: the operations that the core could have issued"),
    COUNT(RETIRING, "Slots whose operations retired"),
    COUNT(BAD_SPEC, "Slots lost to wrong speculation"),
    COUNT(FE_BOUND, "Slots for which the front end had no operation"),
    COUNT(BE_BOUND, "Slots in which the back end could take no operation"),
    COUNT(SMT_CONTENTION, "Slots that went to the core's other thread"),
    COUNT(USED, "Slots in which an operation was issued"),
    COUNT(RECOVERY, "Slots left empty while the core recovered from wrong speculation"),
    COUNT(OPS_ISSUED, "Operations issued"),
    COUNT(OPS_RETIRED, "Operations retired"),
};

/* A percentage of the quantities N0, N1 and so on. */
struct recipe {
    const char *formula;
    enum topdown_quantity quantities[MOST_RATIO_TERMS]; /* until a 0 */
};

static int find_quantity(enum topdown_quantity quantity, const char *name, struct counter *counter)
{
    return perf_presets_find((int)quantity, name, counter, &(bool){false});
}

static int find_method(struct counter *slots, struct counter *front_end)
{
    const char *absence;
    int result = pmu_choose(&absence);
    if (result == PAPI_OK && absence)
        return error_set(PAPI_ENOEVNT, METHOD " needs hardware counters, but %s", absence);
    if (result == PAPI_OK)
        result = find_quantity(TOPDOWN_FE_BOUND, METHOD, front_end);
    return result == PAPI_OK ? find_quantity(TOPDOWN_SLOTS, METHOD, slots) : result;
}

/* A guest's host may filter the events. */
static int check(const struct family *self)
{
    (void)self;
    struct counter slots, front_end;
    int result = find_method(&slots, &front_end);
    if (result == PAPI_OK)
        result = sources_find_native(&slots, false);
    return result == PAPI_OK ? sources_find_native(&front_end, false) : result;
}

/* Arm's cores do not count the slots that retire, but the operations. */
static struct recipe recipe_for(enum topdown_quantity quantity)
{
    bool has_operations = find_quantity(TOPDOWN_USED, METHOD, &(struct counter){0}) == PAPI_OK;
    if (has_operations && quantity == TOPDOWN_RETIRING)
        return (struct recipe){
            "100 * N1 * N2 / N3 / N0",
            {TOPDOWN_SLOTS, TOPDOWN_USED, TOPDOWN_OPS_RETIRED, TOPDOWN_OPS_ISSUED}};
    if (has_operations && quantity == TOPDOWN_BAD_SPEC)
        return (struct recipe){"100 * (N1 * (1 - N2 / N3) + N4) / N0",
                               {TOPDOWN_SLOTS, TOPDOWN_USED, TOPDOWN_OPS_RETIRED,
                                TOPDOWN_OPS_ISSUED, TOPDOWN_RECOVERY}};
    return (struct recipe){"100 * N1 / N0", {TOPDOWN_SLOTS, quantity}};
}

static int find_percentage(const struct topdown_event *event, struct native *native)
{
    const struct recipe recipe = recipe_for(event->quantity);
    struct ratio ratio = {0};
    for (; ratio.count < MOST_RATIO_TERMS && recipe.quantities[ratio.count]; ratio.count++)
        if (find_quantity(recipe.quantities[ratio.count], event->name,
                          &ratio.counters[ratio.count]) != PAPI_OK)
            return error_code();
    struct failure failure;
    if (formula_from_infix(text_of(recipe.formula), ratio.count, &ratio.formula, &failure) !=
        PAPI_OK)
        return error_restore(&failure);
    ratio.counters[0].is_double = true;
    ratio.counters[0].unit = "%";
    native->counter = ratio.counters[0];
    return (native->ratio = pool_copy(&ratio, sizeof ratio)) ? PAPI_OK : error_code();
}

static int find(const struct family *self, struct text name, struct native *native)
{
    (void)self;
    const struct topdown_event *event = events;
    while (event < events + COUNT_OF(events) && !text_is(name, event->name))
        event++;
    if (event == events + COUNT_OF(events))
        return error_set(PAPI_ENOEVNT, "there is no event named \"topdown:::%.*s\"",
                         TEXT_ARGUMENT(name));
    struct failure earlier;
    error_save(&earlier);
    *native =
        (struct native){.description = event->description, .listed_at = (size_t)(event - events)};
    int result = find_method(&(struct counter){0}, &(struct counter){0});
    if (result == PAPI_OK)
        result = event->is_percentage
                     ? find_percentage(event, native)
                     : find_quantity(event->quantity, event->name, &native->counter);
    if (result == PAPI_OK)
        error_restore(&earlier);
    return result;
}

static bool list(const struct family *self, size_t index, char name[PAPI_HUGE_STR_LEN])
{
    (void)self;
    if (index >= COUNT_OF(events))
        return false;
    text_copy(name, PAPI_HUGE_STR_LEN, events[index].name);
    return true;
}

static void describe(const struct family *self, PAPI_component_info_t *info)
{
    (void)self;
    info->attach = info->cpu = info->inherit = info->kernel_multiplex = true;
}

const struct family topdown_family = {
    .has_fixed_list = true,
    .find = find,
    .list = list,
    .check = check,
    .describe = describe,
};
