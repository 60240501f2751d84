/* What we use of NVML's binary interface. tests/nvidia/declarations.cpp compares it with NVIDIA's
 * header. Nothing here changes a device. */
#ifndef SOURCES_NVIDIA_NVML_INTERFACE_H
#define SOURCES_NVIDIA_NVML_INTERFACE_H

#include "sources/nvidia/library.h"

enum nvml_status {
    NVML_OK = 0,
    NVML_BAD_ARGUMENT = 2,
    NVML_UNSUPPORTED = 3,
    NVML_FORBIDDEN = 4,
    NVML_NO_DRIVER = 9,
    NVML_NO_FUNCTION = 13,
    NVML_LOST = 15,
    NVML_NEEDS_RESET = 16,
    NVML_BLOCKED = 17,
    NVML_WRONG_VERSION = 18,
    NVML_NO_DATA = 21,
    NVML_NO_VIRTUAL_ECC = 22,
};

enum { NVML_TEXT_SIZE = 96, NVML_DIE_SENSOR = 0, NVML_NO_STATE = 32 };
enum { NVML_GRAPHICS_CLOCK, NVML_SM_CLOCK, NVML_MEMORY_CLOCK };
enum { NVML_CORRECTED, NVML_UNCORRECTED };
enum { NVML_SINCE_DRIVER_LOADED = 0 };
enum { NVML_IN_L1, NVML_IN_L2, NVML_IN_MEMORY, NVML_IN_REGISTERS };
enum { NVML_MEAN_POWER = 185, NVML_INSTANT_POWER = 186 };
enum { NVML_OF_GPU = 0, NVML_OF_MEMORY = 2 };
enum { NVML_IS_UNSIGNED = 1 };

struct nvml_handle;

struct nvml_utilization {
    unsigned gpu, memory;
};

/* `used` includes what the driver reserves. */
struct nvml_memory_1 {
    unsigned long long total, free, used;
};

struct nvml_memory_2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

#define NVML_MEMORY_2 ((unsigned)sizeof(struct nvml_memory_2) | 2U << 24)

struct nvml_field {
    unsigned id, scope;
    long long time, latency;
    int type, status;
    union {
        unsigned narrow;
        unsigned long long wide;
    } value;
};

// clang-format off
#define NVML_FUNCTIONS(X)                                                                          \
    X(REQUIRED, init, nvmlInit_v2, (void))                                                         \
    X(REQUIRED, shut_down, nvmlShutdown, (void))                                                   \
    X(REQUIRED, count, nvmlDeviceGetCount_v2, (unsigned *))                                        \
    X(REQUIRED, handle, nvmlDeviceGetHandleByIndex_v2, (unsigned, struct nvml_handle **))          \
    X(REQUIRED, name, nvmlDeviceGetName, (struct nvml_handle *, char *, unsigned))                 \
    X(OPTIONAL, uuid, nvmlDeviceGetUUID, (struct nvml_handle *, char *, unsigned))                 \
    X(OPTIONAL, generation, nvmlDeviceGetCudaComputeCapability,                                    \
      (struct nvml_handle *, int *, int *))                                                        \
    X(OPTIONAL, power, nvmlDeviceGetPowerUsage, (struct nvml_handle *, unsigned *))                \
    X(OPTIONAL, power_limit, nvmlDeviceGetPowerManagementLimit,                                    \
      (struct nvml_handle *, unsigned *))                                                          \
    X(OPTIONAL, power_range, nvmlDeviceGetPowerManagementLimitConstraints,                         \
      (struct nvml_handle *, unsigned *, unsigned *))                                              \
    X(OPTIONAL, energy, nvmlDeviceGetTotalEnergyConsumption,                                       \
      (struct nvml_handle *, unsigned long long *))                                                \
    X(OPTIONAL, fields, nvmlDeviceGetFieldValues,                                                  \
      (struct nvml_handle *, int, struct nvml_field *))                                            \
    X(OPTIONAL, temperature, nvmlDeviceGetTemperature, (struct nvml_handle *, int, unsigned *))    \
    X(OPTIONAL, fan, nvmlDeviceGetFanSpeed, (struct nvml_handle *, unsigned *))                    \
    X(OPTIONAL, state, nvmlDeviceGetPerformanceState, (struct nvml_handle *, unsigned *))          \
    X(OPTIONAL, clock, nvmlDeviceGetClockInfo, (struct nvml_handle *, int, unsigned *))            \
    X(OPTIONAL, top_clock, nvmlDeviceGetMaxClockInfo, (struct nvml_handle *, int, unsigned *))     \
    X(OPTIONAL, utilization, nvmlDeviceGetUtilizationRates,                                        \
      (struct nvml_handle *, struct nvml_utilization *))                                           \
    X(OPTIONAL, memory_1, nvmlDeviceGetMemoryInfo, (struct nvml_handle *, struct nvml_memory_1 *)) \
    X(OPTIONAL, memory_2, nvmlDeviceGetMemoryInfo_v2,                                              \
      (struct nvml_handle *, struct nvml_memory_2 *))                                              \
    X(OPTIONAL, errors, nvmlDeviceGetTotalEccErrors,                                               \
      (struct nvml_handle *, int, int, unsigned long long *))                                      \
    X(OPTIONAL, errors_in, nvmlDeviceGetMemoryErrorCounter,                                        \
      (struct nvml_handle *, int, int, int, unsigned long long *))
// clang-format on

struct nvml_functions {
    NVML_FUNCTIONS(LIBRARY_MEMBER)
};

#endif
