/* A stand-in for libnvidia-ml.so.1. Its GPUs are the folders gpus/0, gpus/1 and so on, which have a
 * file for each number; a query with no file is not supported. If gpus/status or gpus/N/status is
 * there, every call gives that. With OLD_DRIVER it lacks the newer functions.
 *
 * It has its own declarations, so that it checks the library's. */
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum { UNINITIALIZED = 1, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, VERSION_MISMATCH = 25 };

typedef unsigned long long wide;

_Atomic int fake_nvml_users;

/* A handle is the GPU's index plus one. */
static bool read_line(uintptr_t device, const char *file, char *line, unsigned size)
{
    char path[64];
    if (device)
        snprintf(path, sizeof path, "gpus/%d/%s", (int)device - 1, file);
    else
        snprintf(path, sizeof path, "gpus/%s", file);
    FILE *stream = fopen(path, "re");
    bool is_read = stream && fgets(line, (int)size, stream);
    if (stream)
        fclose(stream);
    if (is_read)
        line[strcspn(line, "\n")] = '\0';
    return is_read;
}

static int status_of(uintptr_t device)
{
    char line[16];
    return read_line(device, "status", line, sizeof line) ? (int)strtol(line, NULL, 10) : 0;
}

static int get_text(uintptr_t device, const char *file, char *text, unsigned size)
{
    int status = fake_nvml_users ? status_of(device) : UNINITIALIZED;
    return status ? status : read_line(device, file, text, size) ? 0 : NOT_SUPPORTED;
}

static int get_wide(uintptr_t device, const char *file, wide *number)
{
    char line[32];
    int status = get_text(device, file, line, sizeof line);
    if (status == 0)
        *number = strtoull(line, NULL, 10);
    return status;
}

/* From the file NAME_FIRST_SECOND. */
static int get_indexed(uintptr_t device, const char *name, int first, int second, wide *number)
{
    char file[48];
    snprintf(file, sizeof file, "%s_%d_%d", name, first, second);
    return get_wide(device, file, number);
}

static int get(uintptr_t device, const char *file, unsigned *number)
{
    wide value = 0;
    int status = get_wide(device, file, &value);
    if (status == 0)
        *number = (unsigned)value;
    return status;
}

int nvmlInit_v2(void)
{
    int status = status_of(0);
    fake_nvml_users += status == 0;
    return status;
}

int nvmlShutdown(void)
{
    return fake_nvml_users-- > 0 ? 0 : UNINITIALIZED;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    char name[96];
    for (*count = 0; read_line(*count + 1, "name", name, sizeof name);)
        ++*count;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, uintptr_t *device)
{
    *device = index + 1;
    return status_of(*device);
}

int nvmlDeviceGetName(uintptr_t device, char *name, unsigned size)
{
    return get_text(device, "name", name, size);
}

int nvmlDeviceGetUUID(uintptr_t device, char *uuid, unsigned size)
{
    return get_text(device, "uuid", uuid, size);
}

int nvmlDeviceGetCudaComputeCapability(uintptr_t device, unsigned *major, unsigned *minor)
{
    get(device, "minor", minor);
    return get(device, "major", major);
}

int nvmlDeviceGetPowerUsage(uintptr_t device, unsigned *power)
{
    return get(device, "power", power);
}

int nvmlDeviceGetPowerManagementLimit(uintptr_t device, unsigned *limit)
{
    return get(device, "limit", limit);
}

int nvmlDeviceGetPowerManagementLimitConstraints(uintptr_t device, unsigned *least, unsigned *most)
{
    get(device, "least_limit", least);
    return get(device, "most_limit", most);
}

int nvmlDeviceGetTemperature(uintptr_t device, int sensor, unsigned *degrees)
{
    return sensor ? INVALID_ARGUMENT : get(device, "temperature", degrees);
}

int nvmlDeviceGetFanSpeed(uintptr_t device, unsigned *speed)
{
    return get(device, "fan", speed);
}

int nvmlDeviceGetPerformanceState(uintptr_t device, unsigned *state)
{
    return get(device, "state", state);
}

int nvmlDeviceGetClockInfo(uintptr_t device, int type, unsigned *clock)
{
    return get(device, (const char *[]){"graphics", "sm", "memory_clock"}[type], clock);
}

int nvmlDeviceGetMaxClockInfo(uintptr_t device, int type, unsigned *clock)
{
    return get(device, (const char *[]){"top_graphics", "top_sm", "top_memory"}[type], clock);
}

int nvmlDeviceGetUtilizationRates(uintptr_t device, unsigned rates[2])
{
    get(device, "memory_busy", &rates[1]);
    return get(device, "busy", &rates[0]);
}

int nvmlDeviceGetMemoryInfo(uintptr_t device, wide memory[3])
{
    get_wide(device, "total", &memory[0]);
    int status = get_wide(device, "free", &memory[1]);
    memory[2] = memory[0] - memory[1];
    return status;
}

int nvmlDeviceGetTotalEccErrors(uintptr_t device, int type, int period, wide *count)
{
    return get_indexed(device, "all_errors", type, period, count);
}

int nvmlDeviceGetMemoryErrorCounter(uintptr_t device, int type, int period, int place, wide *count)
{
    return period ? NOT_SUPPORTED : get_indexed(device, "errors", type, place, count);
}

#ifndef OLD_DRIVER
int nvmlDeviceGetTotalEnergyConsumption(uintptr_t device, wide *energy)
{
    return get_wide(device, "energy", energy);
}

struct memory {
    unsigned version;
    wide total, reserved, free, used;
};

int nvmlDeviceGetMemoryInfo_v2(uintptr_t device, struct memory *memory)
{
    if (memory->version != 0x02000028)
        return VERSION_MISMATCH;
    get_wide(device, "total", &memory->total);
    get_wide(device, "reserved", &memory->reserved);
    int status = get_wide(device, "free", &memory->free);
    memory->used = memory->total - memory->reserved - memory->free;
    return status;
}

struct field {
    int id, scope;
    long long time, latency;
    int type, status;
    wide value;
};

int nvmlDeviceGetFieldValues(uintptr_t device, int count, struct field *fields)
{
    for (struct field *field = fields; field < fields + count; field++) {
        field->type = 1;
        field->status = get_indexed(device, "field", field->id, field->scope, &field->value);
    }
    return 0;
}
#endif
