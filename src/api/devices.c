/* The device queries. The processors are one device, and each of NVIDIA's GPUs is one. */
#include <string.h>

#include "api/api.h"
#include "base/lock.h"
#include "events/components.h"
#include "machine/hardware.h"
#include "machine/topology.h"
#include "sources/nvidia/gpus.h"

#define READY "Device Initialized"

/* A handle is the address of a row. */
static const struct kind {
    const char *vendor, *status;
} kinds[PAPI_DEV_TYPE_ID__MAX_NUM] = {
    [PAPI_DEV_TYPE_ID__CPU] = {NULL, READY},
    [PAPI_DEV_TYPE_ID__CUDA] = {"NVIDIA", READY},
    [PAPI_DEV_TYPE_ID__ROCM] = {"AMD/ATI",
                                "ROCm not configured: Papillon does not read AMD's GPUs"},
};

static int devices_ready(void)
{
    API_TRY(api_ready());
    API_TRY(components_check_enabled(COMPONENT_DEVICES));
    return hardware_info() ? PAPI_OK : error_code();
}

/* Returns a PAPI_DEV_TYPE_ID__, or an error. */
static int kind_of(const void *handle, const void *value)
{
    API_TRY(devices_ready());
    API_NEED(handle);
    API_NEED(value);
    for (int id = 0; id < PAPI_DEV_TYPE_ID__MAX_NUM; id++)
        if (handle == &kinds[id])
            return id;
    return error_set(PAPI_EINVAL, "the handle is not one that PAPI_enum_dev_type gave");
}

int PAPI_enum_dev_type(int wanted, void **handle)
{
    static _Thread_local unsigned char next;
    API_TRY(devices_ready());
    API_NEED(handle);
    if (wanted == PAPI_DEV_TYPE_ENUM__FIRST) {
        next = 0;
        wanted = PAPI_DEV_TYPE_ENUM__ALL;
    }
    while (next < PAPI_DEV_TYPE_ID__MAX_NUM && !(wanted >> next & 1))
        next++;
    if (next == PAPI_DEV_TYPE_ID__MAX_NUM) {
        next = 0;
        return error_set(PAPI_EINVAL, "there are no more kinds of device");
    }
    *handle = (void *)&kinds[next++];
    return PAPI_OK;
}

/* To have no GPU is no failure. */
static int count_devices(int id, const char **status)
{
    static char absence[FAILURE_REASON_SIZE];
    *status = kinds[id].status;
    if (id != PAPI_DEV_TYPE_ID__CUDA)
        return id == PAPI_DEV_TYPE_ID__CPU;
    struct failure earlier;
    error_save(&earlier);
    int count = gpus_count();
    if (count < 0) {
        lock_take(LOCK_HARDWARE);
        if (strcmp(absence, error_reason()) != 0) /* other threads may be reading it */
            text_copy(absence, sizeof absence, error_reason());
        lock_release(LOCK_HARDWARE);
        *status = absence;
    }
    error_restore(&earlier);
    return count < 0 ? 0 : count;
}

int PAPI_get_dev_type_attr(void *handle, PAPI_dev_type_attr_e attribute, void *value)
{
    int id = kind_of(handle, value);
    API_TRY(id);
    bool is_cpu = id == PAPI_DEV_TYPE_ID__CPU;
    switch (attribute) {
    case PAPI_DEV_TYPE_ATTR__INT_PAPI_ID:
        *(int *)value = id;
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID:
        *(int *)value = is_cpu ? hardware_info()->vendor : PAPI_VENDOR_UNKNOWN;
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__INT_COUNT:
        *(int *)value = count_devices(id, &(const char *){NULL});
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__CHAR_NAME:
        *(const char **)value = is_cpu ? hardware_info()->vendor_string : kinds[id].vendor;
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__CHAR_STATUS:
        count_devices(id, value);
        return PAPI_OK;
    }
    return error_set(PAPI_ENOSUPP, "%d is not an attribute of a kind of device", attribute);
}

/* These attributes come in fours: L1 instructions, L1 data, L2, L3. */
static int cache_attribute(const PAPI_hw_info_t *machine, int attribute)
{
    int which = (attribute - PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE) % 4;
    const PAPI_mh_level_t *level = &machine->mem_hierarchy.level[which ? which - 1 : 0];
    for (const PAPI_mh_cache_info_t *cache = level->cache;
         cache < level->cache + PAPI_MH_MAX_LEVELS; cache++)
        if (cache->type & (which ? PAPI_MH_TYPE_DATA : PAPI_MH_TYPE_INST))
            return (int[]){
                cache->size, cache->line_size, cache->num_lines,
                cache->associativity}[(attribute - PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE) / 4];
    return 0;
}

/* `index` is a node's or a processor's, for the attributes that have one. */
static int processor_attribute(const PAPI_hw_info_t *machine, int attribute, int index)
{
    if (attribute >= PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE &&
        attribute <= PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC)
        return cache_attribute(machine, attribute);
    switch (attribute) {
    case PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT:
        return machine->sockets;
    case PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT:
        return machine->cores;
    case PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT:
        return machine->totalcpus;
    case PAPI_DEV_ATTR__CPU_UINT_FAMILY:
        return machine->cpuid_family;
    case PAPI_DEV_ATTR__CPU_UINT_MODEL:
        return machine->cpuid_model;
    case PAPI_DEV_ATTR__CPU_UINT_STEPPING:
        return machine->cpuid_stepping;
    case PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT:
        return topology_node_count();
    case PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE:
        return topology_node_megabytes(index);
    case PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY:
        return topology_node_of(index);
    case PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA:
        return topology_node_processors(index);
    default:
        return error_set(PAPI_ENOSUPP, "%d is not an attribute of a processor", attribute);
    }
}

int PAPI_get_dev_attr(void *handle, int device, PAPI_dev_attr_e attribute, void *value)
{
    int id = kind_of(handle, value);
    API_TRY(id);
    if (id == PAPI_DEV_TYPE_ID__CUDA)
        return gpus_attribute(device, attribute, value);
    if (id != PAPI_DEV_TYPE_ID__CPU)
        return error_set(PAPI_ENOSUPP, "%s", kinds[id].status);
    if (attribute == PAPI_DEV_ATTR__CPU_CHAR_NAME) {
        *(const char **)value = hardware_info()->model_string;
        return PAPI_OK;
    }
    int number = processor_attribute(hardware_info(), (int)attribute, device);
    API_TRY(number);
    *(unsigned *)value = (unsigned)number;
    return PAPI_OK;
}
