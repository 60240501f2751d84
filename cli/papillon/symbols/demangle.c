#include "papillon/symbols/demangle.h"

#include <dlfcn.h>
#include <string.h>

#include "common/tool.h"

static const char in_module[] = "_MOD_", outlined[] = "._omp_fn.";

typedef char *demangler(const char *symbol, char *buffer, size_t *size, int *status);

/* Loaded on first need, so that building needs no C++, and other commands do not carry it. */
static demangler *find_demangler(void)
{
    static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1"};
    static demangler *function;
    static size_t tried;
    for (; !function && tried < LENGTH(libraries); tried++) {
        void *library = dlopen(libraries[tried], RTLD_LAZY);
        function = library ? (demangler *)dlsym(library, "__cxa_demangle") : NULL;
    }
    return function;
}

static bool is_of_cpp(const char *symbol)
{
    return strncmp(symbol, "_Z", 2) == 0;
}

static bool is_of_module(const char *symbol)
{
    return strncmp(symbol, "__", 2) == 0 && strstr(symbol + 2, in_module);
}

bool demangle_is_needed(const char *symbol)
{
    return is_of_cpp(symbol) || is_of_module(symbol);
}

/* NULL if it cannot be done. */
static char *demangle_stem(const char *stem)
{
    int status;
    if (is_of_cpp(stem))
        return find_demangler() ? find_demangler()(stem, NULL, NULL, &status) : NULL;
    if (!is_of_module(stem))
        return NULL;
    const char *module = stem + 2, *end = strstr(module, in_module);
    return tool_print("%.*s::%s", (int)(end - module), module, end + strlen(in_module));
}

/* A version follows an @, and the mark of a compiler's clone a dot. Only the body of an OpenMP
 * construct is a function of its own to the reader. */
char *demangle(const char *symbol)
{
    int length = (int)strcspn(symbol, demangle_is_needed(symbol) ? ".@" : "@");
    char *stem = tool_print("%.*s", length, symbol), *plain = demangle_stem(stem);
    if (!plain)
        return stem;
    const char *construct = strstr(symbol, outlined);
    char *name = tool_print("%s%s", plain, construct ? construct : "");
    free(plain);
    free(stem);
    return name;
}
