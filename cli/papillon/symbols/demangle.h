/* Turns a symbol into the name that its source gave it. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#include <stdbool.h>

/* By C++'s rules, or as gfortran names a module's procedures. */
bool names_is_mangled(const char *symbol);

/* A new string. C++ names stay mangled on a machine that has no C++ library. */
char *names_demangle(const char *symbol);

/* A new string that fits a line: templates make names of any length. `name` is valid UTF-8. */
char *names_shorten(const char *name);

#endif
