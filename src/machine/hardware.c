#include "machine/hardware.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/lock.h"
#include "machine/caches.h"
#include "machine/cpuinfo.h"
#include "machine/frequency.h"
#include "machine/processor.h"
#include "machine/topology.h"
#include "util/text.h"

/* Each value is written under LOCK_HARDWARE, and never again once its flag is set. */
static struct {
    atomic_bool has_nominal_khz;
    atomic_bool has_info;
    int64_t nominal_khz;
    PAPI_hw_info_t info;
} known;

#define PRODUCT_NAME "/sys/class/dmi/id/product_name"

/* Signs of a hypervisor: only those that no physical machine shows. A cloud's name is also on its
 * bare-metal servers. */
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

static void read_hypervisor_version(struct survey *survey, PAPI_hw_info_t *info)
{
    long long major = survey_number(survey, "/sys/hypervisor/version/major");
    long long minor = survey_number(survey, "/sys/hypervisor/version/minor");
    if (major)
        snprintf(info->virtual_vendor_version, sizeof info->virtual_vendor_version, "%lld.%lld",
                 major, minor);
}

static void find_hypervisor(struct survey *survey, PAPI_hw_info_t *info)
{
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        char text[32];
        survey_text(survey, text, sizeof text, "%s", signs[i].path);
        if (strncmp(text, signs[i].prefix, strlen(signs[i].prefix)) == 0) {
            info->virtualized = 1;
            text_copy(info->virtual_vendor_string, PAPI_MAX_STR_LEN, signs[i].vendor);
            read_hypervisor_version(survey, info);
            return;
        }
    }
}

static bool learn_nominal_khz(void)
{
    struct survey survey = survey_begin();
    known.nominal_khz = frequency_nominal_khz(&survey);
    return !survey.spoilt;
}

/* Runs `learn` unless it has already succeeded. */
static bool learn_once(atomic_bool *done, bool (*learn)(void))
{
    if (atomic_load_explicit(done, memory_order_acquire))
        return true;
    lock_take(LOCK_HARDWARE);
    bool learnt = atomic_load(done) || learn();
    atomic_store(done, learnt);
    lock_release(LOCK_HARDWARE);
    return learnt;
}

static bool learn_info(void)
{
    PAPI_hw_info_t *info = memset(&known.info, 0, sizeof known.info);
    struct survey survey = survey_begin();
    struct cpuinfo cpuinfo;
    cpuinfo_read(&survey, &cpuinfo);
    cpuinfo_identify(&cpuinfo, info);
    topology_read(&survey, info);
    frequency_read(&survey, known.nominal_khz, info);
    caches_read(&survey, &info->mem_hierarchy);
    processor_describe(survey.cpu, info);
    if (!info->virtualized)
        find_hypervisor(&survey, info);
    info->virtualized |= cpuinfo.hypervisor;
    return !survey.spoilt;
}

const PAPI_hw_info_t *hardware_info(void)
{
    bool learnt = learn_once(&known.has_nominal_khz, learn_nominal_khz) &&
                  learn_once(&known.has_info, learn_info);
    return learnt ? &known.info : NULL;
}

int64_t hardware_nominal_khz(void)
{
    return learn_once(&known.has_nominal_khz, learn_nominal_khz) ? known.nominal_khz : 0;
}

void hardware_forget(void)
{
    atomic_store(&known.has_nominal_khz, false);
    atomic_store(&known.has_info, false);
}
