/* Source lines and inlined functions, from DWARF. */
#ifndef LIBDW_DEBUG_INFO_H
#define LIBDW_DEBUG_INFO_H

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "papillon/symbols/libdw/address_ranges.h"
#include "papillon/symbols/symbols.h"

struct qualified_name {
    const void *entry; /* that declares the function */
    const char *name;
};

/* Starts zeroed. */
struct debug_info {
    struct address_ranges ranges; /* of the units */
    struct unit {
        Dwarf_Die lines, tree; /* they differ if the unit is split */
        bool is_indexed;
        struct address_ranges ranges; /* of the functions */
        Dwarf_Die *functions;
        size_t function_count;
    } * units;
    size_t unit_count;
    MAP_OF(struct qualified_name) names;
};

void debug_info_open(struct debug_info *info, Dwarf *dwarf);

/* Improves on what the symbol table has put in `location`. */
void debug_info_locate(struct debug_info *info, uint64_t address, struct location *location);

void debug_info_close(struct debug_info *info);

#endif
