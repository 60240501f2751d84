#include "machine/hypervisor.h"

#include <stdio.h>
#include <string.h>

#include "util/text.h"

#define PRODUCT_NAME "/sys/class/dmi/id/product_name"

enum { HYPERVISOR_BIT = 31 };

/* Where CPUID keeps a version, as two 16-bit halves. KVM and VMware give none. */
static const struct {
    const char *signature;
    uint32_t leaf;
    bool in_ebx;
} versions[] = {
    {"XenVMMXenVMM", CPUID_HYPERVISOR + 1, false},
    {"Microsoft Hv", CPUID_HYPERVISOR + 2, true},
};

/* Only signs that no physical machine shows: a cloud's name is also on its bare-metal servers. */
static const struct {
    const char *path;
    const char *prefix;
    const char *vendor;
} signs[] = {
    {"/sys/hypervisor/type", "xen", "Xen"},
    {PRODUCT_NAME, "KVM", "KVM"},
    {PRODUCT_NAME, "QEMU", "QEMU"},
    {PRODUCT_NAME, "VMware", "VMware"},
    {PRODUCT_NAME, "VirtualBox", "VirtualBox"},
    {PRODUCT_NAME, "Virtual Machine", "Microsoft"},
    {"/sys/firmware/devicetree/base/compatible", "linux,dummy-virt", ""},
};

static void set_version(PAPI_hw_info_t *info, long long major, long long minor)
{
    if (major)
        snprintf(info->virtual_vendor_version, sizeof info->virtual_vendor_version, "%lld.%lld",
                 major, minor);
}

void hypervisor_from_cpuid(cpuid_function *cpuid, PAPI_hw_info_t *info)
{
    if (!cpuid_bits(cpuid(1, 0).ecx, HYPERVISOR_BIT, 1))
        return;
    struct cpuid_registers answer = cpuid(CPUID_HYPERVISOR, 0);
    uint32_t letters[] = {answer.ebx, answer.ecx, answer.edx, 0};
    info->virtualized = 1;
    memcpy(info->virtual_vendor_string, letters, sizeof letters);
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        if (strcmp(info->virtual_vendor_string, versions[i].signature) == 0) {
            answer = cpuid_leaf(cpuid, versions[i].leaf);
            uint32_t version = versions[i].in_ebx ? answer.ebx : answer.eax;
            set_version(info, cpuid_bits(version, 16, 16), cpuid_bits(version, 0, 16));
        }
    }
}

void hypervisor_from_files(struct survey *survey, PAPI_hw_info_t *info)
{
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        char text[32];
        survey_text(survey, text, sizeof text, "%s", signs[i].path);
        if (strncmp(text, signs[i].prefix, strlen(signs[i].prefix)) == 0) {
            info->virtualized = 1;
            text_copy(info->virtual_vendor_string, PAPI_MAX_STR_LEN, signs[i].vendor);
            set_version(info, survey_number(survey, "/sys/hypervisor/version/major"),
                        survey_number(survey, "/sys/hypervisor/version/minor"));
            return;
        }
    }
}
