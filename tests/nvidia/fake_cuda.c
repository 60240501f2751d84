/* A stand-in for libcuda.so.1, with two GPUs. An attribute is its number, plus 1000 on the second.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum { NOT_INITIALIZED = 3, NO_DEVICE = 100 };

static bool has_started;

int cuInit(unsigned flags)
{
    (void)flags;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    has_started = !visible || *visible;
    return has_started ? 0 : NO_DEVICE;
}

int cuGetErrorString(int status, const char **words)
{
    *words = status ? "the stand-in refuses" : "no error";
    return 0;
}

int cuDeviceGetCount(int *count)
{
    if (has_started)
        *count = 2;
    return has_started ? 0 : NOT_INITIALIZED;
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, (size_t)size, "Stand-in %d", device);
    return 0;
}

int cuDeviceGetUuid(char uuid[16], int device)
{
    for (int i = 0; i < 16; i++)
        uuid[i] = (char)(device + i);
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = 1000 * device + attribute;
    return 0;
}
