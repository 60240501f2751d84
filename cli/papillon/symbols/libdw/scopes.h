/* Names a C++ function that has no mangled name, as an inlined lambda or a local one has not. */
#ifndef LIBDW_SCOPES_H
#define LIBDW_SCOPES_H

#include <elfutils/libdw.h>
#include <jansson.h>

/* `name` with its namespaces, classes and functions in front; in another language, `name` itself.
 * The text is kept in the object `known`. */
const char *scopes_qualify(json_t *known, Dwarf_Die *function, const char *name);

#endif
