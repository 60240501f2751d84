#include "sources/perf/names/presets.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "base/lock.h"
#include "machine/hardware.h"
#include "sources/perf/names/generic.h"
#include "sources/perf/pool.h"
#include "sources/perf/tables.h"

/* Under LOCK_PMU_EVENTS. */
static struct {
    const struct row *families[MOST_CORE_KINDS];
    const struct counter *counters[PAPI_END_idx + TOPDOWN_END];
} known;

/* One kind of core, whose definition is being looked for. */
struct search {
    const struct cores *cores;
    const struct device *kind;
    const struct row *family;
    struct draft_sum *draft;
    bool *is_unadvertised;
};

static int64_t vector_factor(void)
{
    int setting = prctl(PR_SVE_GET_VL);
    return setting > 0 ? (setting & PR_SVE_VL_LEN_MASK) / 16 : 1;
}

static int append_term(const struct search *search, struct text name, int64_t weight)
{
    struct part part;
    uint64_t config[CONFIG_WORDS];
    uint32_t type = PERF_TYPE_RAW;
    bool is_generic = text_skip_prefix(&name, "perf::");
    if (is_generic ? !generic_find_hardware(name, &type, config)
                   : !tables_find_event(search->family, name, config))
        return error_set(PAPI_EBUG, "the table for %s has no event %.*s",
                         tables_name(search->family), TEXT_ARGUMENT(name));
    part = sum_core_part(search->cores, search->kind, type, config[0]);
    part.config[1] = is_generic ? 0 : config[1];
    part.weight = weight;
    /* An emulator advertises stalls too, and has none to count. */
    bool is_basic = config[0] == ARM_INST_RETIRED || config[0] == ARM_CPU_CYCLES;
    bool is_hidden = !is_generic && !search->kind->is_arm && sum_is_metric(config[0]) &&
                     !search->kind->has_slots;
    if (part.is_absent || is_hidden || (device_is_imitation(search->kind) && !is_basic))
        return PAPI_ENOEVNT;
    part.name = is_generic && !search->cores->is_hybrid
                    ? pool_print("perf::%.*s", TEXT_ARGUMENT(name))
                    : pool_print("%s/%.*s/", search->kind->name, TEXT_ARGUMENT(name));
    return part.name ? sum_append(search->draft, part) : error_code();
}

/* "A + 2 * B - C", with its spaces. */
static int append_sum(const struct search *search, const char *sum, int sign)
{
    size_t earlier = search->draft->count;
    int64_t weight = sign;
    int result = PAPI_OK;
    for (struct text rest = text_of(sum); result == PAPI_OK && rest.length;) {
        struct text word = text_split(&rest, ' ');
        uint64_t factor;
        if (text_is(word, "+") || text_is(word, "-"))
            weight = text_is(word, "+") ? sign : -sign;
        else if (text_is(word, "V"))
            weight *= vector_factor();
        else if (text_is(word, "S"))
            result = (weight *= search->kind->slots_per_cycle) ? PAPI_OK : PAPI_ENOEVNT;
        else if (text_to_number(word, &factor))
            weight *= (int64_t)factor;
        else if (!text_is(word, "*"))
            result = append_term(search, word, weight);
    }
    if (result != PAPI_OK)
        search->draft->count = earlier;
    return result;
}

/* The nearest family that mentions the key decides. */
static const struct row *deciding_row(const struct search *search, int key)
{
    const struct row *row = NULL;
    for (const struct row *family = search->family; family && !row; family = tables_parent(family))
        row = tables_next_for_key(family, key);
    return row;
}

static int check_whole_core(const char *name, const char *core)
{
    const PAPI_hw_info_t *machine = hardware_info();
    if (!machine)
        return error_code();
    return machine->threads > 1
               ? error_set(PAPI_ENOEVNT,
                           "%s cannot be counted on %s while hyper-threading is on: a core's two "
                           "threads share its slots, and no event tells how",
                           name, core)
               : PAPI_OK;
}

static int append_rows(const struct search *search, int key, const char *name, int sign)
{
    const struct row *row = deciding_row(search, key);
    const char *core = search->cores->is_hybrid ? search->kind->name : tables_name(search->family);
    const char *cure = IS_PRESET(key) ? "; PAPILLON_SOURCE=software may count it" : "";
    if (!row)
        return error_set(PAPI_ENOEVNT, "%s has no definition for the PMU of %s%s", name, core,
                         cure);
    if (row->kind == ROW_WITHOUT)
        return error_set(PAPI_ENOEVNT, "%s cannot be counted on %s: %s%s", name, core, row->text,
                         cure);
    if (!IS_PRESET(key) && tables_need_whole_core(search->family) &&
        check_whole_core(name, core) != PAPI_OK)
        return error_code();
    for (; row; row = tables_next_for_key(row, key)) {
        int result = append_sum(search, row->text, sign);
        if (result != PAPI_ENOEVNT)
            return result;
    }
    *search->is_unadvertised = true;
    return error_set(PAPI_ENOEVNT, "the PMU %s does not implement the events for %s%s",
                     search->kind->name, name, cure);
}

static int append_definition(const struct search *search, int preset, const char *name)
{
    static const struct {
        int preset, first, second, sign;
    } rules[] = {
#define SUM(preset, first, second)        {PAPI_##preset, PAPI_##first, PAPI_##second, 1},
#define DIFFERENCE(preset, first, second) {PAPI_##preset, PAPI_##first, PAPI_##second, -1},
#include "derived_presets.def"
    };
    size_t rule = 0, earlier = search->draft->count;
    while (rule < COUNT_OF(rules) && rules[rule].preset != preset)
        rule++;
    if (rule == COUNT_OF(rules) || deciding_row(search, preset))
        return append_rows(search, preset, name, 1);
    int result = append_rows(search, rules[rule].first, name, 1);
    if (result == PAPI_OK)
        result = append_rows(search, rules[rule].second, name, rules[rule].sign);
    if (result != PAPI_OK)
        search->draft->count = earlier;
    return result;
}

/* On x86 the events for the last level count whichever level that is. */
static int check_level(const char *name, const struct cores *cores)
{
    if (!strstr(name, "_L3_") || cores->kinds[0]->is_arm)
        return PAPI_OK;
    const PAPI_hw_info_t *machine = hardware_info();
    if (!machine)
        return error_code();
    const PAPI_mh_level_t *levels = machine->mem_hierarchy.level;
    if (levels[0].cache[0].size > 0 && levels[2].cache[0].size == 0)
        return error_set(PAPI_ENOEVNT, "%s cannot be counted: this machine has no level 3 cache",
                         name);
    return PAPI_OK;
}

static int define(int preset, const char *name, struct counter *counter, bool *is_unadvertised)
{
    struct draft_sum draft = {0};
    const struct cores *cores = devices_cores();
    int result = cores ? check_level(name, cores) : error_code();
    for (size_t i = 0; result == PAPI_OK && i < cores->count; i++) {
        if (!known.families[i])
            known.families[i] = tables_family_of(cores, cores->kinds[i]);
        struct search search = {cores, cores->kinds[i], known.families[i], &draft, is_unadvertised};
        result = search.family ? append_definition(&search, preset, name) : error_code();
        if (result == PAPI_ENOEVNT && cores->is_hybrid)
            result = (draft.lack = pool_print("%s", error_reason())) ? PAPI_OK : error_code();
    }
    if (result == PAPI_OK && draft.count == 0)
        result = PAPI_ENOEVNT;
    *counter = (struct counter){.name = name, .unit = ""};
    return sum_finish(&draft, result, -1, counter);
}

int perf_presets_find(int preset, const char *name, struct counter *counter, bool *is_unadvertised)
{
    bool lacks_events = false;
    const struct counter **kept =
        &known.counters[IS_PRESET(preset) ? preset & PAPI_PRESET_AND_MASK : PAPI_END_idx + preset];
    struct failure earlier;
    error_save(&earlier);
    lock_take(LOCK_PMU_EVENTS);
    if (!*kept && define(preset, name, counter, &lacks_events) == PAPI_OK)
        *kept = pool_copy(counter, sizeof *counter);
    if (*kept) {
        *counter = **kept;
        counter->name = name;
    }
    int result = *kept ? PAPI_OK : error_code();
    if (result == PAPI_OK)
        error_restore(&earlier);
    else
        *is_unadvertised |= lacks_events;
    lock_release(LOCK_PMU_EVENTS);
    return result;
}

void perf_presets_forget(void)
{
    memset(&known, 0, sizeof known);
}
