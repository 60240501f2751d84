#include "sources/nvidia/gpus.h"

#include <string.h>

#include "base/error.h"
#include "base/lock.h"
#include "sources/nvidia/cuda/driver.h"
#include "sources/nvidia/nvml/boards.h"
#include "util/text.h"

enum { MOST_NAMED = 256, UID_DIGITS = 2 * sizeof(unsigned long) };

static const struct {
    PAPI_dev_attr_e ours;
    int drivers;
} attributes[] = {
#define ATTRIBUTE(ours, drivers, number) {PAPI_DEV_ATTR__CUDA_UINT_##ours, number},
    DRIVER_ATTRIBUTES(ATTRIBUTE)};

/* Callers keep the pointer. */
static int name_by_cuda(const struct driver_functions *driver, int device, const char **name)
{
    static char names[MOST_NAMED][NVML_TEXT_SIZE];
    if (device >= MOST_NAMED)
        return error_set(PAPI_ENOSUPP, "only the first %d GPUs can be named", MOST_NAMED);
    lock_take(LOCK_NVIDIA);
    int status = *names[device] ? DRIVER_OK : driver->name(names[device], sizeof *names, device);
    lock_release(LOCK_NVIDIA);
    *name = names[device];
    return driver_check(status, "cannot name the GPU");
}

/* The first half of the UUID. */
static int uid_by_cuda(const struct driver_functions *driver, int device, unsigned long *uid)
{
    struct driver_uuid uuid = {0};
    int status = driver->uuid(&uuid, device);
    *uid = 0;
    for (size_t i = 0; i < sizeof *uid; i++)
        *uid = *uid << 8 | uuid.bytes[i];
    return driver_check(status, "cannot identify the GPU");
}

static int attribute_by_cuda(const struct driver_functions *driver, int device,
                             PAPI_dev_attr_e attribute, void *value)
{
    if (attribute == PAPI_DEV_ATTR__CUDA_CHAR_DEVICE_NAME)
        return name_by_cuda(driver, device, value);
    if (attribute == PAPI_DEV_ATTR__CUDA_ULONG_UID)
        return uid_by_cuda(driver, device, value);
    size_t i = 0;
    while (i < COUNT_OF(attributes) && attributes[i].ours != attribute)
        i++;
    if (i == COUNT_OF(attributes))
        return error_set(PAPI_ENOSUPP, "%d is not an attribute of NVIDIA's GPUs", attribute);
    return driver_check(driver->attribute(value, attributes[i].drivers, device),
                        "cannot describe the GPU");
}

/* The same, from text such as "GPU-96ab329d-7a1f-73a8-a9b7-18b4b2855f92". */
static bool uid_by_nvml(const struct board *board, unsigned long *uid)
{
    char digits[UID_DIGITS];
    size_t count = 0;
    uint64_t number;
    for (const char *at = strchr(board->uuid, '-'); at && *at && count < sizeof digits; at++)
        if (*at != '-')
            digits[count++] = *at;
    if (!text_to_hexadecimal((struct text){digits, count}, &number))
        return false;
    *uid = number;
    return true;
}

static int attribute_by_nvml(int device, PAPI_dev_attr_e attribute, void *value)
{
    struct boards boards;
    if (boards_find(&boards) != PAPI_OK)
        return error_code();
    const struct board *board = &boards.items[device];
    if (board->status != NVML_OK)
        return error_set(PAPI_ECLOST, "GPU %d cannot be read: %s", device,
                         boards_explain(board->status));
    if (attribute == PAPI_DEV_ATTR__CUDA_CHAR_DEVICE_NAME)
        *(const char **)value = board->name;
    else if (attribute == PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MAJOR && board->major)
        *(int *)value = board->major;
    else if (attribute == PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MINOR && board->major)
        *(int *)value = board->minor;
    else if (attribute != PAPI_DEV_ATTR__CUDA_ULONG_UID || !uid_by_nvml(board, value))
        return error_set(PAPI_ENOSUPP, "attribute %d needs CUDA's driver, libcuda.so.1", attribute);
    return PAPI_OK;
}

int gpus_count(void)
{
    struct boards boards;
    if (driver_load())
        return driver_start();
    return boards_find(&boards) == PAPI_OK ? (int)boards.count : error_code();
}

int gpus_attribute(int device, PAPI_dev_attr_e attribute, void *value)
{
    struct failure earlier;
    error_save(&earlier);
    int count = gpus_count();
    if (count < 0)
        return count;
    const struct driver_functions *driver = driver_load();
    error_restore(&earlier);
    if (device < 0 || device >= count)
        return error_set(PAPI_EINVAL, "there is no GPU %d; the last is %d", device, count - 1);
    return driver ? attribute_by_cuda(driver, device, attribute, value)
                  : attribute_by_nvml(device, attribute, value);
}
