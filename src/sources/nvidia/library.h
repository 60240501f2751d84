/* NVIDIA's libraries are loaded when they are first needed, and stay loaded. */
#ifndef SOURCES_NVIDIA_LIBRARY_H
#define SOURCES_NVIDIA_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

/* A list of functions has rows of X(need, member, symbol, parameters). Each returns a status. */
enum library_need { LIBRARY_OPTIONAL, LIBRARY_REQUIRED };

struct library_function {
    enum library_need need;
    const char *symbol;
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration
#define LIBRARY_MEMBER(need, member, symbol, parameters)   int(*member) parameters;
#define LIBRARY_FUNCTION(need, member, symbol, parameters) {LIBRARY_##need, #symbol},

/* As dlopen. On failure it records PAPI_ENOSUPP with the dynamic linker's words, and leaves nothing
 * for the application's dlerror. */
void *library_open(const char *name, int flags);

/* Fills a struct of the list's members; one that the library lacks is NULL. `functions` ends in a
 * row of zeros. Returns the first required symbol that is missing, or NULL. */
const char *library_bind(void *library, const struct library_function *functions, void *members);

#endif
