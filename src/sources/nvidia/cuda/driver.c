#include "sources/nvidia/cuda/driver.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/own_io.h"
#include "base/settings.h"

#define SONAME "libcuda.so.1"

/* Under LOCK_NVIDIA, until it is loaded. */
static struct driver_functions driver;
static bool is_loaded;

static int load(void)
{
    static const struct library_function functions[] = {DRIVER_FUNCTIONS(LIBRARY_FUNCTION){0}};
    void *library = library_open(SONAME, 0);
    if (!library)
        return error_set(PAPI_ENOSUPP, "there is no NVIDIA driver (%s)", error_reason());
    const char *missing = library_bind(library, functions, &driver);
    return missing ? error_set(PAPI_ENOSUPP, SONAME " is too old: it lacks %s", missing) : PAPI_OK;
}

const struct driver_functions *driver_load(void)
{
    lock_take(LOCK_NVIDIA);
    bool is_there = is_loaded = is_loaded || load() == PAPI_OK;
    lock_release(LOCK_NVIDIA);
    return is_there ? &driver : NULL;
}

int driver_check(int status, const char *what)
{
    const char *words = NULL;
    if (status == DRIVER_OK)
        return PAPI_OK;
    driver.explain(status, &words);
    return error_set(PAPI_ECMP, "%s: %s (CUDA's error %d)", what, words ? words : "it failed",
                     status);
}

int driver_start(void)
{
    struct own_io_section section;
    int count = 0;
    if (!driver_load())
        return error_code();
    own_io_begin(&section);
    int status = driver.init(0);
    own_io_end(&section);
    if (status == DRIVER_OK)
        status = driver.count(&count);
    if (count > 0)
        return count;
    if (status == DRIVER_OK || status == DRIVER_NO_DEVICE)
        return error_set(PAPI_ENOSUPP, "CUDA finds no GPU%s",
                         settings_is_set(SETTING_VISIBLE_GPUS) ? " in CUDA_VISIBLE_DEVICES" : "");
    driver_check(status, "CUDA does not start");
    return error_set(PAPI_ENOSUPP, "%s", error_reason());
}
