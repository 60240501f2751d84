#include "machine/processor.h"

#include <stdio.h>
#include <string.h>

#include "util/text.h"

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
    text_copy(info->vendor_string, sizeof info->vendor_string, cpuinfo->vendor);
    text_copy(info->model_string, sizeof info->model_string, cpuinfo->name);
    info->revision = (float)cpuinfo->stepping;
    for (size_t i = 0; i < COUNT_OF(x86_vendors); i++)
        if (strcmp(cpuinfo->vendor, x86_vendors[i].name) == 0)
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

void processor_identify(const struct cpuinfo *cpuinfo, PAPI_hw_info_t *info)
{
    info->cpuid_family = cpuinfo->family;
    info->cpuid_model = info->model = cpuinfo->model;
    info->cpuid_stepping = cpuinfo->stepping;
    if (cpuinfo->implementer)
        identify_arm(cpuinfo, info);
    else
        identify_x86(cpuinfo, info);
}
