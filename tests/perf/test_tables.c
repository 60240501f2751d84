/* Every preset of every table in data/processors/. */
#include <string.h>

#include "perf/machines.h"
#include "sources/perf/tables.h"
#include "util/formula.h"

enum {
    INTEL = PAPI_VENDOR_INTEL,
    AMD = PAPI_VENDOR_AMD,
    ATOM = -1,
    LOW_POWER = -2,
    NEHALEM = 0x1a,
    UNKNOWN_MODEL = 0xfe
};

/* The tables again, as a list of the models and one of the presets, each after its family. */
static const struct entry {
    const char *family, *parent, *libpfm, *sum;
    int vendor, line, model, revision, preset;
} entries[] = {
#define FAMILY(id, name, parent_id) {.family = (id), .parent = (parent_id)},
#define X86(maker, number, first, last)                                                            \
    {.vendor = (maker), .line = (number), .model = (first)},                                       \
        {.vendor = (maker), .line = (number), .model = (last)},
#define X86_ATOM(number)      {.vendor = ATOM, .line = 6, .model = (number)},
#define X86_LOW_POWER(number) {.vendor = LOW_POWER, .line = 6, .model = (number)},
#define ARM_SINCE(implementer, part, first)                                                        \
    {.vendor = (implementer), .model = (part), .revision = (first)},
#define ARM(implementer, part) {.vendor = (implementer), .model = (part)},
#define LIBPFM(name)           {.libpfm = (name)},
#define EVENT(name, config)
#define EVENT_WITH(name, config, config1)
#define PRESET(name, text)    {.preset = PAPI_##name, .sum = (text)},
#define WITHOUT(name, reason) {.preset = PAPI_##name},
#define TOPDOWN(quantity, sum)
#define NO_TOPDOWN(quantity)
#define TOPDOWN_NEEDS_WHOLE_CORE()
#include "processors.def"
    {.family = ""},
};

#define EACH_OF(entry, family)                                                                     \
    for (const struct entry *(entry) = (family) + 1; !(entry)->family; (entry)++)

static const struct entry *family_named(const char *id)
{
    const struct entry *entry = entries;
    while (!entry->family || (*entry->family && strcmp(entry->family, id) != 0))
        entry++;
    return *entry->family ? entry : NULL;
}

static const struct entry *deciding_row(const struct entry *family, int preset)
{
    for (; family; family = family_named(family->parent))
        EACH_OF(entry, family)
    if (entry->preset == preset)
        return entry;
    return NULL;
}

static void become(const struct entry *model)
{
    PAPI_shutdown();
    fake_reset();
    run_program((char *[]){"rm", "-rf", "sys", NULL});
    if (model->line == 0) {
        machine_arm_revision(model->vendor, model->model, model->revision);
    } else if (model->vendor < 0) {
        machine_small_cores(model->line, model->model,
                            model->vendor == ATOM ? "cpu_atom" : "cpu_lowpower");
        /* An alias would hide the generic event of the same name. */
        run_program((char *[]){"rm", "-rf", DEVICES "cpu_atom/events",
                               DEVICES "cpu_lowpower/events", NULL});
    } else {
        machine_x86(model->vendor == AMD ? "AuthenticAMD" : "GenuineIntel", model->line,
                    model->model);
    }
}

static uint64_t rate_by_encoding(const struct fake_pmu *pmu, const struct perf_event_attr *event,
                                 int cpu)
{
    (void)pmu, (void)cpu;
    return (event->config * 31 + event->config1 * 17 + event->type) % 1009 + 1;
}

static long long count_of(const char *name)
{
    long long value;
    int set = set_of(name);
    assert_ok(PAPI_start(set));
    assert_ok(PAPI_reset(set));
    fake_run(1);
    assert_ok(PAPI_stop(set, &value));
    destroy_set(set);
    return value;
}

/* It fits the PMU, and counts what its description says, term by term. */
static void check_preset(int preset, const char *sum)
{
    PAPI_event_info_t info;
    struct formula formula;
    long long terms[PAPI_MAX_INFO_TERMS], expected;
    assert_ok(PAPI_query_event(preset));
    assert_ok(PAPI_get_event_info(preset, &info));
    for (size_t i = 0; i < info.count; i++) {
        char event[PAPI_2MAX_STR_LEN];
        if (sscanf(info.name[i], "%*[^/]/%255[^/]", event) == 1 ||
            sscanf(info.name[i], "%255s", event) == 1)
            assert_contains(sum, event);
        assert_int_equal(info.code[i], (unsigned)code_of(info.name[i]));
        terms[i] = count_of(info.name[i]);
    }
    assert_ok(formula_from_postfix(text_of(*info.postfix ? info.postfix : "N0|"), info.count,
                                   &formula, &(struct failure){0}));
    assert_true(formula_evaluate(&formula, terms, 0, &expected));
    assert_int_equal(count_of(info.symbol), expected > 0 ? expected : 0);
}

/* That a thread has when hyper-threading is on. */
static int counters_of(const char *family)
{
    if (strstr(family, "knights"))
        return 2;
    return strstr(family, "well") || strstr(family, "skylake") || strstr(family, "bridge") ? 4 : 6;
}

static int check_family(const struct entry *family, const struct entry *model)
{
    int checked = 0;
    become(model);
    fake.pmus[0].counters = counters_of(family->family);
    fake.rate = rate_by_encoding;
    for (int preset = PAPI_PRESET_MASK; preset < PAPI_END; preset++) {
        const struct entry *row = deciding_row(family, preset);
        if (row && row->sum)
            check_preset(preset, row->sum);
        else if (PAPI_query_event(preset) != PAPI_OK)
            assert_contains(papillon_last_reason(), "PAPILLON_SOURCE=software");
        checked += row && row->sum;
    }
    return checked;
}

TEST(every_preset_of_every_table_is_encoded)
{
    int checked = 0;
    for (const struct entry *family = entries; !family->family || *family->family; family++) {
        if (!family->family)
            continue;
        bool is_first = true;
        EACH_OF(entry, family)
        {
            if (entry->vendor && (is_first || entry->vendor < 0))
                checked += check_family(family, entry);
            is_first &= !entry->vendor;
        }
    }
    assert_true(checked > 1000);
}

TEST(each_model_gets_its_own_family)
{
    const struct entry *family = entries;
    for (const struct entry *entry = entries; entry < entries + COUNT_OF(entries); entry++) {
        family = entry->family ? entry : family;
        if (!entry->vendor)
            continue;
        become(entry);
        const struct cores *cores = devices_cores();
        assert_string_equal(tables_family_of(cores, cores->kinds[0])->text, family->family);
    }
}

static const char *family_in_use(void)
{
    const struct cores *cores = devices_cores();
    return tables_family_of(cores, cores->kinds[0])->text;
}

TEST(a_newer_model_has_the_presets_of_its_line)
{
    static const struct {
        struct entry model;
        const char *family;
        int presets;
    } lines[] = {
        {{.vendor = INTEL, .line = 6, .model = UNKNOWN_MODEL}, "intel_recent", 17},
        {{.vendor = INTEL, .line = 0x14, .model = 1}, "intel_recent", 17},
        {{.vendor = ATOM, .line = 0x12, .model = 1}, "intel_mont", 24},
        {{.vendor = AMD, .line = 0x1a, .model = 0xb0}, "amd_zen_recent", 34},
        {{.vendor = AMD, .line = 0x1b, .model = 1}, "amd_zen_recent", 34},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_true(check_family(family_named(lines[i].family), &lines[i].model) >=
                    lines[i].presets);
        assert_string_equal(family_in_use(), lines[i].family);
    }
    scratch_put("event=0x00,umask=0x80", DEVICES "cpu/events/topdown-retiring");
    machine_x86("GenuineIntel", 6, UNKNOWN_MODEL);
    assert_string_equal(family_in_use(), "intel_mont");
    scratch_put("event=0x00,umask=0x4", DEVICES "cpu/events/slots");
    machine_x86("GenuineIntel", 6, UNKNOWN_MODEL);
    assert_string_equal(family_in_use(), "intel_cove");
    assert_ok(PAPI_query_event(PAPI_DP_OPS));
}

/* Linux before 6.11 clears the second unit mask, and would count only some of the branches. */
TEST(an_event_is_refused_if_the_kernel_would_drop_part_of_its_code)
{
    machine_x86("GenuineIntel", 6, 0xbd);
    int set = set_of("PAPI_BR_CN");
    assert_int_equal(fake_event(0)->config, 0x100000011c4);
    destroy_set(set);
    scratch_put("config:8-15", DEVICES "cpu/format/umask");
    restart_library("auto");
    assert_fails(PAPI_query_event(PAPI_BR_CN), PAPI_ENOEVNT, "does not implement");
    assert_ok(PAPI_query_event(PAPI_BR_NTK));
}

TEST(an_unknown_model_has_the_presets_of_its_vendor)
{
    assert_true(check_family(family_named("intel"),
                             &(struct entry){.vendor = INTEL, .line = 6, .model = NEHALEM}) >= 10);
    assert_string_equal(family_in_use(), "intel");
    assert_true(check_family(family_named("amd"),
                             &(struct entry){.vendor = AMD, .line = 0x15, .model = 1}) >= 5);
    assert_string_equal(family_in_use(), "amd");
    assert_true(check_family(family_named("arm"),
                             &(struct entry){.vendor = 0x99, .model = UNKNOWN_MODEL}) >= 20);
    run_program((char *[]){"rm", "-r", "sys", NULL});
    fake_reset();
    machine_x86("Unheard-of", 1, 1);
    assert_counts(count_of("PAPI_TOT_INS"), RATE(PERF_COUNT_HW_INSTRUCTIONS), 1);
}

TEST(an_arm_pmu_is_asked_only_for_events_that_it_advertises)
{
    enum { L1D_CACHE_REFILL = 0x03, INST_RETIRED = 0x08, CPU_CYCLES = 0x11, BR_PRED = 0x12 };
    machine_arm(0x41, 0xd0c, 1U << INST_RETIRED | 1U << CPU_CYCLES);
    assert_ok(PAPI_query_event(PAPI_TOT_CYC));
    assert_fails(PAPI_query_event(PAPI_L1_DCM), PAPI_ENOEVNT, "does not implement");
    assert_fails(PAPI_query_event(PAPI_LD_INS), PAPI_ENOEVNT, "does not implement");
    assert_fails(PAPI_query_named_event("L1-dcache-loads"), PAPI_ENOEVNT, "does not implement");
    assert_ok(PAPI_query_named_event("r03"));
    machine_arm(0x99, UNKNOWN_MODEL, 1U << L1D_CACHE_REFILL | 1U << BR_PRED);
    assert_int_equal(count_of("PAPI_BR_INS"), RATE(BR_PRED));
}

TEST(level_3_presets_need_a_level_3)
{
    static const char *const files[][2] = {{"level", "1"}, {"type", "Data"}, {"size", "32K"}};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        scratch_put(files[i][1], "sys/devices/system/cpu/cpu0/cache/index0/%s", files[i][0]);
    machine_x86("GenuineIntel", 6, UNKNOWN_MODEL);
    assert_fails(PAPI_query_event(PAPI_L3_TCM), PAPI_ENOEVNT, "no level 3");
}

static const struct {
    const char *model, *presets;
} offers[] = {
#define OFFERS(model, presets) {model, presets},
#include "perf/papi_7_2_amd_arm.def"
#include "perf/papi_7_2_intel.def"
};

static const struct entry *model_forced_by(const char *libpfm)
{
    const struct entry *model = NULL, *entry = entries;
    for (; !entry->libpfm || strcmp(entry->libpfm, libpfm) != 0; entry++) {
        assert_true(entry < entries + COUNT_OF(entries) - 1);
        model = entry->vendor ? entry : model;
    }
    return model;
}

/* The page's table of presets that are left out has a row for this one. */
static bool is_explained(const char *preset)
{
    char line[1024];
    bool is_in_section = false, found = false;
    FILE *page = fopen(DIFFERENCES_PAGE, "r");
    assert_non_null(page);
    while (fgets(line, sizeof line, page)) {
        is_in_section =
            *line == '|' && (is_in_section || strstr(line, "Why PAPI's definition is wrong"));
        found |=
            is_in_section && strstr(line, preset) && strstr(line, preset) < strchr(line + 1, '|');
    }
    fclose(page);
    return found;
}

TEST(each_preset_of_papis_is_offered_or_explained)
{
    for (size_t i = 0; i < COUNT_OF(offers); i++) {
        struct entry unknown = *model_forced_by(offers[i].model);
        unknown.model = UNKNOWN_MODEL;
        setenv("LIBPFM_FORCE_PMU", offers[i].model, 1);
        become(&unknown);
        fake.pmus[0].counters = 6;
        for (struct text rest = text_of(offers[i].presets); rest.length;) {
            char name[PAPI_MAX_STR_LEN];
            struct text preset = text_split(&rest, ' ');
            snprintf(name, sizeof name, "PAPI_%.*s", TEXT_ARGUMENT(preset));
            if (PAPI_query_named_event(name) != PAPI_OK &&
                !(strstr(papillon_last_reason(), "cannot be counted on") && is_explained(name)))
                fail_msg("%s: %s", offers[i].model, papillon_last_reason());
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(every_preset_of_every_table_is_encoded),
        FAKE_TEST(each_model_gets_its_own_family),
        FAKE_TEST(a_newer_model_has_the_presets_of_its_line),
        FAKE_TEST(an_event_is_refused_if_the_kernel_would_drop_part_of_its_code),
        FAKE_TEST(an_unknown_model_has_the_presets_of_its_vendor),
        FAKE_TEST(an_arm_pmu_is_asked_only_for_events_that_it_advertises),
        FAKE_TEST(level_3_presets_need_a_level_3),
        FAKE_TEST(each_preset_of_papis_is_offered_or_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
