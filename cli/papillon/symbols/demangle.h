/* Turns a symbol into the name that its source gave it. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#include <stdbool.h>

/* Whether it is mangled: by C++'s rules, or as gfortran names a module's procedures. */
bool demangle_is_needed(const char *symbol);

/* A new string. C++ names stay mangled on a machine that has no C++ library. */
char *demangle(const char *symbol);

#endif
