#include "machine/cpuinfo.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "util/text.h"

/* Values run to the end of their line, so they are terminated. */
typedef void parse_function(const char *value, void *field);
static parse_function parse_text, parse_integer, parse_thousandths, parse_flags;

static const struct {
    const char *key;
    parse_function *parse;
    size_t offset;
} fields[] = {
    {"vendor_id", parse_text, offsetof(struct cpuinfo, id.vendor)},
    {"model name", parse_text, offsetof(struct cpuinfo, id.name)},
    {"cpu family", parse_integer, offsetof(struct cpuinfo, id.family)},
    {"model", parse_integer, offsetof(struct cpuinfo, id.model)},
    {"stepping", parse_integer, offsetof(struct cpuinfo, id.stepping)},
    {"cpu MHz", parse_thousandths, offsetof(struct cpuinfo, current_khz)},
    {"bogomips", parse_thousandths, offsetof(struct cpuinfo, bogomips_thousandths)},
    {"flags", parse_flags, 0},
    {"CPU implementer", parse_integer, offsetof(struct cpuinfo, implementer)},
    {"CPU architecture", parse_integer, offsetof(struct cpuinfo, id.family)},
    {"CPU part", parse_integer, offsetof(struct cpuinfo, id.model)},
    {"CPU variant", parse_integer, offsetof(struct cpuinfo, id.stepping)},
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
    if (!cpuinfo->id.vendor[0] && !survey->spoilt)
        processor_identify(&cpuinfo->id);
    cpuinfo->name_khz = khz_in_name(cpuinfo->id.name);
}

enum { NVIDIA = 0x4e, APPLE = 0x61, AMPERE = 0xc0 };

static const struct {
    const char *name;
    int vendor;
} x86_vendors[] = {{"GenuineIntel", PAPI_VENDOR_INTEL}, {"AuthenticAMD", PAPI_VENDOR_AMD}};

/* PAPI's number for an Arm vendor is the implementer code itself. */
static const struct {
    int implementer;
    const char *name;
} arm_vendors[] = {
    {PAPI_VENDOR_ARM_ARM, "ARM_ARM"},
    {PAPI_VENDOR_ARM_BROADCOM, "ARM_BROADCOM"},
    {PAPI_VENDOR_ARM_CAVIUM, "ARM_CAVIUM"},
    {PAPI_VENDOR_ARM_FUJITSU, "ARM_FUJITSU"},
    {PAPI_VENDOR_ARM_HISILICON, "ARM_HISILICON"},
    {PAPI_VENDOR_ARM_APM, "ARM_APM"},
    {PAPI_VENDOR_ARM_QUALCOMM, "ARM_QUALCOMM"},
    {NVIDIA, "ARM_NVIDIA"},
    {APPLE, "ARM_APPLE"},
    {AMPERE, "ARM_AMPERE"},
};

/* An AArch64 kernel gives no model name. */
static const struct {
    int implementer;
    int part;
    const char *name;
} arm_parts[] = {
    {PAPI_VENDOR_ARM_ARM, 0xd03, "Cortex-A53"},        {PAPI_VENDOR_ARM_ARM, 0xd05, "Cortex-A55"},
    {PAPI_VENDOR_ARM_ARM, 0xd07, "Cortex-A57"},        {PAPI_VENDOR_ARM_ARM, 0xd08, "Cortex-A72"},
    {PAPI_VENDOR_ARM_ARM, 0xd0b, "Cortex-A76"},        {PAPI_VENDOR_ARM_ARM, 0xd0c, "Neoverse-N1"},
    {PAPI_VENDOR_ARM_ARM, 0xd40, "Neoverse-V1"},       {PAPI_VENDOR_ARM_ARM, 0xd41, "Cortex-A78"},
    {PAPI_VENDOR_ARM_ARM, 0xd49, "Neoverse-N2"},       {PAPI_VENDOR_ARM_ARM, 0xd4f, "Neoverse-V2"},
    {PAPI_VENDOR_ARM_CAVIUM, 0x0af, "ThunderX2-99xx"}, {PAPI_VENDOR_ARM_FUJITSU, 0x001, "A64FX"},
    {PAPI_VENDOR_ARM_HISILICON, 0xd01, "Kunpeng-920"},
};

static void identify_x86(const struct cpuinfo *cpuinfo, PAPI_hw_info_t *info)
{
    text_copy(info->vendor_string, sizeof info->vendor_string, cpuinfo->id.vendor);
    text_copy(info->model_string, sizeof info->model_string, cpuinfo->id.name);
    info->revision = (float)cpuinfo->id.stepping;
    for (size_t i = 0; i < COUNT_OF(x86_vendors); i++)
        if (strcmp(cpuinfo->id.vendor, x86_vendors[i].name) == 0)
            info->vendor = x86_vendors[i].vendor;
}

static void identify_arm(const struct cpuinfo *cpuinfo, PAPI_hw_info_t *info)
{
    info->vendor = cpuinfo->implementer;
    info->revision = (float)cpuinfo->revision;

    snprintf(info->vendor_string, sizeof info->vendor_string, "implementer 0x%02x", info->vendor);
    for (size_t i = 0; i < COUNT_OF(arm_vendors); i++)
        if (arm_vendors[i].implementer == info->vendor)
            text_copy(info->vendor_string, sizeof info->vendor_string, arm_vendors[i].name);

    snprintf(info->model_string, sizeof info->model_string, "part 0x%03x", info->model);
    for (size_t i = 0; i < COUNT_OF(arm_parts); i++)
        if (arm_parts[i].implementer == info->vendor && arm_parts[i].part == info->model)
            text_copy(info->model_string, sizeof info->model_string, arm_parts[i].name);
}

void cpuinfo_identify(const struct cpuinfo *cpuinfo, PAPI_hw_info_t *info)
{
    info->cpuid_family = cpuinfo->id.family;
    info->cpuid_model = info->model = cpuinfo->id.model;
    info->cpuid_stepping = cpuinfo->id.stepping;
    if (cpuinfo->implementer)
        identify_arm(cpuinfo, info);
    else
        identify_x86(cpuinfo, info);
}
