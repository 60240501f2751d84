/* What `papillon run` preloads for the programs that open PAPI by its path, or by a name that is
 * not a soname. */
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

typedef void *opener(const char *file, int mode);

static bool is_version_of(const char *file, const char *library)
{
    const char *slash = strrchr(file, '/'), *name = slash ? slash + 1 : file;
    size_t length = strlen(library);
    return strncmp(name, library, length) == 0 && (!name[length] || name[length] == '.');
}

/* Any version is replaced: another PAPI's calls to itself would reach ours anyway, and
 * PAPI_library_init says so if it cannot serve the caller. */
static const char *substitute(const char *file)
{
    if (file && is_version_of(file, "libpapi.so"))
        return PAPI_SONAME;
    return file && is_version_of(file, "libsde.so") ? SDE_SONAME : file;
}

/* The dynamic linker takes the search path from its caller, so the last call must become a jump. */
void *dlopen(const char *file, int mode)
{
    static opener *_Atomic real;
    if (!real)
        real = (opener *)dlsym(RTLD_NEXT, "dlopen");
    return real(substitute(file), mode);
}
