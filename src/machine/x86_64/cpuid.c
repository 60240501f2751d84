#include "machine/x86_64/cpuid.h"

#include <cpuid.h>
#include <stdio.h>
#include <string.h>

#include "base/settings.h"
#include "util/text.h"

#define LEAF_NAME (CPUID_EXTENDED + 2)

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

static struct cpuid_registers execute(uint32_t leaf, uint32_t subleaf)
{
    struct cpuid_registers answer;
    __cpuid_count(leaf, subleaf, answer.eax, answer.ebx, answer.ecx, answer.edx);
    return answer;
}

cpuid_function *cpuid_of_machine(void)
{
    return settings_text(SETTING_SYSROOT) ? NULL : execute;
}

struct cpuid_registers cpuid_leaf(cpuid_function *cpuid, uint32_t leaf)
{
    uint32_t last = cpuid(leaf & (CPUID_HYPERVISOR | CPUID_EXTENDED), 0).eax;
    return leaf <= last ? cpuid(leaf, 0) : (struct cpuid_registers){0};
}

void cpuid_vendor(cpuid_function *cpuid, char name[CPUID_NAME_SIZE])
{
    struct cpuid_registers answer = cpuid(0, 0);
    uint32_t letters[] = {answer.ebx, answer.edx, answer.ecx, 0};
    memcpy(name, letters, CPUID_NAME_SIZE);
}

void cpuid_identify(cpuid_function *cpuid, struct processor_model *model)
{
    struct cpuid_registers name[4] = {{0}};
    for (uint32_t part = 0; part < 3; part++)
        name[part] = cpuid_leaf(cpuid, LEAF_NAME + part);
    snprintf(model->name, sizeof model->name, "%.*s",
             TEXT_ARGUMENT(text_trim(text_of((const char *)name))));
    cpuid_vendor(cpuid, model->vendor);

    uint32_t signature = cpuid_leaf(cpuid, 1).eax;
    model->stepping = (int)cpuid_bits(signature, 0, 4);
    model->model = (int)cpuid_bits(signature, 4, 4);
    model->family = (int)cpuid_bits(signature, 8, 4);
    if (model->family == 15)
        model->family += (int)cpuid_bits(signature, 20, 8);
    if (model->family >= 6)
        model->model += 16 * (int)cpuid_bits(signature, 16, 4);
}

void cpuid_find_hypervisor(cpuid_function *cpuid, PAPI_hw_info_t *info)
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
            if (cpuid_bits(version, 16, 16))
                snprintf(info->virtual_vendor_version, sizeof info->virtual_vendor_version, "%u.%u",
                         cpuid_bits(version, 16, 16), cpuid_bits(version, 0, 16));
        }
    }
}
