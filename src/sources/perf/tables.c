#include "sources/perf/tables.h"

#include <stdio.h>
#include <string.h>

#include "base/settings.h"
#include "machine/cpuinfo.h"

#define MODEL(family, model) ((uint64_t)(family) << 16 | (model))
#define MODELS(first, last)  ((uint64_t)(first) << 32 | (last))
#define INTEL(event, umask)  ((uint64_t)(event) | (uint64_t)(umask) << 8)
#define AMD(event, umask)    (INTEL((event)&0xff, umask) | (uint64_t)(event) >> 8 << 32)
#define UMASK2(mask)         ((uint64_t)(mask) << X86_SECOND_MASK_SHIFT)
#define EDGE                 (UINT64_C(1) << 18)
#define INVERT               (UINT64_C(1) << 23)
#define CMASK(count)         ((uint64_t)(count) << 24)

static const struct row rows[] = {
#define FAMILY(id, name, parent)                                                                   \
    {ROW_FAMILY, 0, 0, id}, {ROW_NAME, 0, 0, name}, {ROW_PARENT, 0, 0, parent},
#define X86(vendor, family, first, last)                                                           \
    {ROW_MODELS, PAPI_VENDOR_##vendor, MODELS(MODEL(family, first), MODEL(family, last)), NULL},
#define X86_ATOM(model)                                                                            \
    {ROW_ATOM, PAPI_VENDOR_INTEL, MODELS(MODEL(6, model), MODEL(6, model)), NULL},
#define X86_LOW_POWER(model)                                                                       \
    {ROW_LOW_POWER, PAPI_VENDOR_INTEL, MODELS(MODEL(6, model), MODEL(6, model)), NULL},
#define ARM_SINCE(implementer, part, revision)                                                     \
    {ROW_MODELS, implementer, MODELS(MODEL(part, revision), MODEL(part, 0xff)), NULL},
#define ARM(implementer, part) ARM_SINCE(implementer, part, 0)
#define LIBPFM(name)           {ROW_LIBPFM, 0, 0, name},
#define EVENT(name, config)    {ROW_EVENT, 0, config, name},
#define EVENT_WITH(name, config, config1)                                                          \
    {ROW_EVENT, 0, config, name}, {ROW_SECOND_WORD, 0, config1, NULL},
#define PRESET(preset, sum)        {ROW_PRESET, (uint32_t)PAPI_##preset, 0, sum},
#define WITHOUT(preset, reason)    {ROW_WITHOUT, (uint32_t)PAPI_##preset, 0, reason},
#define TOPDOWN(quantity, sum)     {ROW_PRESET, TOPDOWN_##quantity, 0, sum},
#define NO_TOPDOWN(quantity)       {ROW_WITHOUT, TOPDOWN_##quantity, 0, "its formulas do without that"},
#define TOPDOWN_NEEDS_WHOLE_CORE() {ROW_WHOLE_CORE, 0, 0, NULL},
#include "processors.def"
    {ROW_FAMILY, 0, 0, ""},
};

static const struct row *const end = rows + COUNT_OF(rows) - 1;

static const struct row *family_around(const struct row *row)
{
    while (row->kind != ROW_FAMILY)
        row--;
    return row;
}

static const struct row *family_by_text(enum row_kind kind, struct text text)
{
    for (const struct row *row = rows; row < end; row++)
        if (row->kind == kind && text_is(text, row->text))
            return family_around(row);
    return NULL;
}

/* Of two ranges that hold the model, the one that starts later. */
static const struct row *family_by_model(enum row_kind kind, int vendor, uint64_t model,
                                         const char *otherwise)
{
    const struct row *found = NULL;
    for (const struct row *row = rows; row < end; row++)
        if (row->kind == kind && row->key == (uint32_t)vendor && model >= row->value >> 32 &&
            model <= (uint32_t)row->value && (!found || row->value > found->value))
            found = row;
    return found ? family_around(found) : family_by_text(ROW_FAMILY, text_of(otherwise));
}

/* Only an online processor shows its identity. */
static uint64_t read_midr(struct survey *survey, const char *cpus)
{
    char text[32];
    uint64_t midr;
    for (int cpu, last; text_next_range(&cpus, &cpu, &last);)
        for (; cpu <= last; cpu++)
            if (survey_text(survey, text, sizeof text,
                            SURVEY_CPUS "/cpu%d/regs/identification/midr_el1", cpu) &&
                text_to_number(text_of(text), &midr))
                return midr;
    return 0;
}

/* The family for a model that has no table. Intel's numbers do not tell its two lines apart, but a
 * kernel that knows the model does: only large cores have slots. */
static const char *line_of(const PAPI_hw_info_t *info, const struct cores *cores,
                           const struct device *kind)
{
    enum { FIRST_ZEN = 0x17, PENTIUM_4 = 0xf, ROCKET_LAKE = 0xa7 };
    char alias[64];
    if (info->vendor == PAPI_VENDOR_AMD)
        return info->cpuid_family >= FIRST_ZEN ? "amd_zen_recent" : "amd";
    if (info->vendor != PAPI_VENDOR_INTEL)
        return "generic";
    if (info->cpuid_family == 6 ? info->cpuid_model <= ROCKET_LAKE
                                : info->cpuid_family <= PENTIUM_4)
        return "intel";
    if (kind->has_slots || strcmp(kind->name, "cpu_core") == 0)
        return "intel_cove";
    return cores->is_hybrid || device_read(kind, "events", "topdown-retiring", alias, sizeof alias)
               ? "intel_mont"
               : "intel_recent";
}

static const struct row *identify(struct survey *survey, const struct cores *cores,
                                  const struct device *kind)
{
    struct cpuinfo cpuinfo;
    PAPI_hw_info_t info = {0};
    if (kind->is_arm) {
        uint64_t midr = read_midr(survey, kind->cpus);
        uint64_t revision = (midr >> 16 & 0xf0) | (midr & 0xf);
        return family_by_model(ROW_MODELS, (int)(midr >> 24 & 0xff),
                               MODEL(midr >> 4 & 0xfff, revision), "arm");
    }
    cpuinfo_read(survey, &cpuinfo);
    cpuinfo_identify(&cpuinfo, &info);
    bool is_main = !cores->is_hybrid || strcmp(kind->name, "cpu_core") == 0;
    enum row_kind row = is_main                               ? ROW_MODELS
                        : strcmp(kind->name, "cpu_atom") == 0 ? ROW_ATOM
                                                              : ROW_LOW_POWER;
    return family_by_model(row, info.vendor, MODEL(info.cpuid_family, info.cpuid_model),
                           line_of(&info, cores, kind));
}

const struct row *tables_family_of(const struct cores *cores, const struct device *kind)
{
    const char *forced = cores->is_hybrid ? NULL : settings_text(SETTING_FORCED_PMU);
    struct text rest = text_of(forced ? forced : "");
    const struct row *family = family_by_text(ROW_LIBPFM, text_trim(text_split(&rest, ',')));
    struct survey survey = {0};
    if (!family)
        family = identify(&survey, cores, kind);
    return survey.spoilt ? NULL : family;
}

const char *tables_name(const struct row *family)
{
    return family[ROW_NAME].text;
}

const struct row *tables_parent(const struct row *family)
{
    return family_by_text(ROW_FAMILY, text_of(family[ROW_PARENT].text));
}

const struct row *tables_next_for_key(const struct row *row, int key)
{
    for (row++; row->kind != ROW_FAMILY; row++)
        if ((row->kind == ROW_PRESET || row->kind == ROW_WITHOUT) && row->key == (uint32_t)key)
            return row;
    return NULL;
}

bool tables_need_whole_core(const struct row *family)
{
    for (; family; family = tables_parent(family))
        for (const struct row *row = family + 1; row->kind != ROW_FAMILY; row++)
            if (row->kind == ROW_WHOLE_CORE)
                return true;
    return false;
}

bool tables_find_event(const struct row *family, struct text name, uint64_t config[CONFIG_WORDS])
{
    for (; family; family = tables_parent(family)) {
        for (const struct row *row = family + 1; row->kind != ROW_FAMILY; row++) {
            if (row->kind == ROW_EVENT && text_is(name, row->text)) {
                config[0] = row->value;
                config[1] = row[1].kind == ROW_SECOND_WORD ? row[1].value : 0;
                config[2] = 0;
                return true;
            }
        }
    }
    return false;
}
