#include "sources/nvidia/library.h"

#include <dlfcn.h>
#include <string.h>

#include "base/error.h"
#include "base/own_io.h"

void *library_open(const char *name, int flags)
{
    struct own_io_section section;
    own_io_begin(&section);
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | flags);
    own_io_end(&section);
    const char *failure = library ? NULL : dlerror();
    if (!library)
        error_set(PAPI_ENOSUPP, "%s", failure ? failure : "it is not loaded");
    return library;
}

const char *library_bind(void *library, const struct library_function *functions, void *members)
{
    const char *missing = NULL;
    for (size_t i = 0; functions[i].symbol; i++) {
        void *address = dlsym(library, functions[i].symbol);
        memcpy((char *)members + i * sizeof address, (void *)&address, sizeof address);
        if (!address)
            dlerror();
        if (!address && !missing && functions[i].need == LIBRARY_REQUIRED)
            missing = functions[i].symbol;
    }
    return missing;
}
