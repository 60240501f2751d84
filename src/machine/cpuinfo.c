#include "machine/cpuinfo.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "util/text.h"

#define LEAF_NAME (CPUID_EXTENDED + 2)

/* Values run to the end of their line, so they are terminated. */
typedef void parse_function(const char *value, void *field);
static parse_function parse_text, parse_integer, parse_thousandths, parse_flags;

static const struct {
    const char *key;
    parse_function *parse;
    size_t offset;
} fields[] = {
    {"vendor_id", parse_text, offsetof(struct cpuinfo, vendor)},
    {"model name", parse_text, offsetof(struct cpuinfo, name)},
    {"cpu family", parse_integer, offsetof(struct cpuinfo, family)},
    {"model", parse_integer, offsetof(struct cpuinfo, model)},
    {"stepping", parse_integer, offsetof(struct cpuinfo, stepping)},
    {"cpu MHz", parse_thousandths, offsetof(struct cpuinfo, current_khz)},
    {"bogomips", parse_thousandths, offsetof(struct cpuinfo, bogomips_thousandths)},
    {"flags", parse_flags, 0},
    {"CPU implementer", parse_integer, offsetof(struct cpuinfo, implementer)},
    {"CPU architecture", parse_integer, offsetof(struct cpuinfo, family)},
    {"CPU part", parse_integer, offsetof(struct cpuinfo, model)},
    {"CPU variant", parse_integer, offsetof(struct cpuinfo, stepping)},
    {"CPU revision", parse_integer, offsetof(struct cpuinfo, revision)},
};

static void parse_text(const char *value, void *field)
{
    struct text text = text_trim(text_of(value));
    snprintf(field, PAPI_MAX_STR_LEN, "%.*s", (int)text.length, text.start);
}

static void parse_integer(const char *value, void *field)
{
    long number = strtol(value, NULL, 0);
    *(int *)field = number > 0 && number <= INT_MAX ? (int)number : 0;
}

/* A decimal number times 1000. By hand, because strtod expects the locale's decimal point. */
static int64_t thousandths(const char *text, char **end)
{
    int64_t whole = strtoll(text, end, 10);
    if (whole < 0 || whole > INT_MAX)
        return 0;
    int64_t number = whole * 1000;
    if (**end != '.')
        return number;
    char *digit = *end + 1;
    for (int64_t place = 100; *digit >= '0' && *digit <= '9'; place /= 10)
        number += (*digit++ - '0') * place;
    *end = digit;
    return number;
}

static void parse_thousandths(const char *value, void *field)
{
    char *end;
    *(int64_t *)field = thousandths(value, &end);
}

static void parse_flags(const char *value, void *field)
{
    struct cpuinfo *cpuinfo = field;
    for (struct text rest = text_of(value); rest.length;) {
        struct text flag = text_split(&rest, ' ');
        cpuinfo->constant_tsc |= text_is(flag, "constant_tsc");
        cpuinfo->hypervisor |= text_is(flag, "hypervisor");
    }
}

static int64_t khz_in_name(const char *name)
{
    const char *at = strrchr(name, '@');
    if (!at)
        return 0;
    char *end;
    int64_t number = thousandths(at + 1, &end);
    struct text unit = text_trim(text_of(end));
    if (text_skip_prefix(&unit, "GHz"))
        return number * 1000;
    return text_skip_prefix(&unit, "MHz") ? number : 0;
}

static bool take_line(char *line, void *cpuinfo)
{
    struct text value = text_of(line);
    struct text key = text_trim(text_split(&value, ':'));
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (text_is(key, fields[i].key))
            fields[i].parse(value.start, (char *)cpuinfo + fields[i].offset);
    return line[0] != '\0';
}

void cpuinfo_read(struct survey *survey, struct cpuinfo *cpuinfo)
{
    static const char path[] = "/proc/cpuinfo";
    /* This may cut the flags short, but the two that matter are among the first hundred. */
    char line[2048];
    *cpuinfo = (struct cpuinfo){0};
    if (!file_each_line(path, line, sizeof line, take_line, cpuinfo))
        survey_note_failure(survey, path);
    cpuid_function *cpuid = cpuid_of_machine();
    if (cpuid && !cpuinfo->vendor[0] && !survey->spoilt)
        cpuinfo_from_cpuid(cpuid, cpuinfo);
    cpuinfo->name_khz = khz_in_name(cpuinfo->name);
}

void cpuinfo_from_cpuid(cpuid_function *cpuid, struct cpuinfo *cpuinfo)
{
    struct cpuid_registers name[4] = {{0}};
    for (uint32_t part = 0; part < 3; part++)
        name[part] = cpuid_leaf(cpuid, LEAF_NAME + part);
    parse_text((const char *)name, cpuinfo->name);
    cpuid_vendor(cpuid, cpuinfo->vendor);

    uint32_t signature = cpuid_leaf(cpuid, 1).eax;
    cpuinfo->stepping = (int)cpuid_bits(signature, 0, 4);
    cpuinfo->model = (int)cpuid_bits(signature, 4, 4);
    cpuinfo->family = (int)cpuid_bits(signature, 8, 4);
    if (cpuinfo->family == 15)
        cpuinfo->family += (int)cpuid_bits(signature, 20, 8);
    if (cpuinfo->family >= 6)
        cpuinfo->model += 16 * (int)cpuid_bits(signature, 16, 4);
}
