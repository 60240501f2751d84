#include "sources/sde/loader.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/own_io.h"

#define SONAME "libsde.so.1"

/* Where libsde came with the program, as it does from libsde.a. The reference also has the linker
 * export an executable's copy. */
extern const struct sde_bridge linked_bridge __asm__(SDE_BRIDGE_SYMBOL) __attribute__((weak));

static const struct sde_bridge *_Atomic bridge = &linked_bridge;

/* Its failures are not the application's, so none is left for dlerror. */
static bool try_library(const char *name, int flags)
{
    struct own_io_section section;
    own_io_begin(&section);
    void *library = dlopen(name, RTLD_NOW | flags);
    own_io_end(&section);
    const struct sde_bridge *found = library ? dlsym(library, SDE_BRIDGE_SYMBOL) : NULL;
    if (found)
        bridge = found;
    else
        dlerror();
    if (library)
        dlclose(library); /* libsde is linked so as never to be unloaded */
    return library != NULL;
}

static int is_libsde(struct dl_phdr_info *module, size_t size, void *path)
{
    (void)size;
    const char *slash = strrchr(module->dlpi_name, '/');
    if (!slash || strncmp(slash + 1, "libsde.so", strlen("libsde.so")) != 0)
        return 0;
    snprintf(path, PATH_MAX, "%s", module->dlpi_name);
    return 1;
}

/* It may be private to a plugin, where a search for the symbol would miss it. */
static bool try_loaded(char path[PATH_MAX])
{
    return dl_iterate_phdr(is_libsde, path) && try_library(path, RTLD_NOLOAD);
}

static void try_installed(char path[PATH_MAX])
{
    Dl_info own;
    const char *slash = dladdr((const void *)&bridge, &own) ? strrchr(own.dli_fname, '/') : NULL;
    int folder_length = slash ? (int)(slash + 1 - own.dli_fname) : 0;
    snprintf(path, PATH_MAX, "%.*s" SONAME, folder_length, slash ? own.dli_fname : "");
    try_library(path, RTLD_LOCAL);
}

const struct sde_bridge *loader_find(void)
{
    char path[PATH_MAX];
    if (!bridge)
        try_loaded(path);
    return bridge;
}

const struct sde_bridge *loader_load(void)
{
    char path[PATH_MAX];
    if (bridge)
        return bridge;
    if (try_loaded(path)) {
        if (!bridge)
            error_set(PAPI_ENOEVNT, "the program's libsde is not this version of Papillon's: %s",
                      path);
        return bridge;
    }
    try_installed(path);
    if (!bridge)
        error_set(PAPI_ENOEVNT, "the program has not loaded libsde, and Papillon's is not at %s",
                  path);
    return bridge;
}
