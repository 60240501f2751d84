#include "papillon/symbols/libdw/debug_info.h"

#include <dwarf.h>

#include "papillon/symbols/demangle.h"

enum { DEEPEST_ENTRY = 256, MOST_REFERENCES = 8 };

/* Returns whether it has any. */
static bool add_ranges(struct address_ranges *ranges, Dwarf_Die *entry, size_t item)
{
    size_t before = ranges->count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        address_ranges_add(ranges, (struct address_range){start, end, item, 0});
    return ranges->count > before;
}

/* Clang writes no .debug_aranges, so each unit is asked. */
void debug_info_open(struct debug_info *info, Dwarf *dwarf)
{
    Dwarf_Die top, split;
    uint8_t kind;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, &kind, &top, &split) == 0;)
        if ((kind == DW_UT_compile || kind == DW_UT_skeleton) &&
            add_ranges(&info->ranges, &top, info->unit_count))
            *ARRAY_ADD(info->units, info->unit_count) = (struct unit){
                .lines = top, .tree = kind == DW_UT_skeleton && split.addr ? split : top};
    address_ranges_sort(&info->ranges);
}

/* Functions are found inside namespaces, modules, classes and other functions. */
static void index_functions(struct unit *unit)
{
    Dwarf_Die path[DEEPEST_ENTRY];
    for (int depth = dwarf_child(&unit->tree, path) == 0 ? 0 : -1; depth >= 0;) {
        Dwarf_Die *entry = &path[depth];
        int tag = dwarf_tag(entry);
        if (tag == DW_TAG_subprogram && add_ranges(&unit->ranges, entry, unit->function_count))
            *ARRAY_ADD(unit->functions, unit->function_count) = *entry;
        if (tag != DW_TAG_inlined_subroutine && depth + 1 < DEEPEST_ENTRY &&
            dwarf_child(entry, entry + 1) == 0)
            depth++;
        else
            while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
                depth--;
    }
    address_ranges_sort(&unit->ranges);
    unit->is_indexed = true;
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

/* libdw's dwarf_decl_file takes file 0 for none, but since DWARF 5 it is the unit's own. */
static const char *declaring_file(Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Die top;
    Dwarf_Files *files;
    Dwarf_Half version;
    if (dwarf_formudata(dwarf_attr_integrate(entry, DW_AT_decl_file, &attribute), &number) != 0 ||
        !dwarf_cu_die(attribute.cu, &top, &version, NULL, NULL, NULL, NULL, NULL) ||
        (number == 0 && version < 5) || dwarf_getsrcfiles(&top, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, number, NULL, NULL);
}

static bool is_cpp(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

/* The entry that stands inside the function's scope. */
static Dwarf_Die declaration_of(Dwarf_Die entry)
{
    Dwarf_Attribute reference;
    for (int i = 0; i < MOST_REFERENCES; i++)
        if ((!dwarf_attr(&entry, DW_AT_abstract_origin, &reference) &&
             !dwarf_attr(&entry, DW_AT_specification, &reference)) ||
            !dwarf_formref_die(&reference, &entry))
            break;
    return entry;
}

/* Moves to the child that is, or holds, the entry at `offset`. */
static bool step_towards(Dwarf_Die *scope, Dwarf_Off offset)
{
    Dwarf_Die next;
    if (dwarf_child(scope, scope) != 0)
        return false;
    while (dwarf_siblingof(scope, &next) == 0 && dwarf_dieoffset(&next) <= offset)
        *scope = next;
    return true;
}

/* A lambda's class has no name. NULL for a mere block. */
static char *label_of(Dwarf_Die *scope)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(scope, DW_AT_name, &attribute));
    int tag = dwarf_tag(scope), line = 0, column = 0;
    if (tag == DW_TAG_lexical_block)
        return NULL;
    if (name || tag == DW_TAG_namespace)
        return tool_print("%s", name ? name : "(anonymous namespace)");
    dwarf_decl_line(scope, &line);
    dwarf_decl_column(scope, &column);
    return line ? tool_print("{at %d:%d}", line, column) : tool_print("{unnamed}");
}

static const char *qualified(Dwarf_Die scope, Dwarf_Off offset, const char *name)
{
    char *prefix = tool_print("%s", "");
    while (step_towards(&scope, offset) && dwarf_dieoffset(&scope) < offset) {
        char *label = label_of(&scope), *before = prefix;
        prefix = tool_print("%s%s%s", before, label ? label : "", label ? "::" : "");
        free(label);
        free(before);
    }
    const char *whole = intern_print("%s%s", prefix, name);
    free(prefix);
    return whole;
}

/* A C++ function with no mangled name, such as an inlined lambda or a local one, gets its
 * namespaces, classes and functions in front of `name`. */
static const char *qualify(struct debug_info *info, Dwarf_Die *function, const char *name)
{
    Dwarf_Die entry = declaration_of(*function), unit;
    if (!dwarf_diecu(&entry, &unit, NULL, NULL) || !is_cpp(&unit))
        return name;
    struct qualified_name *known = MAP_ITEM(info->names, entry, entry.addr);
    if (!known->name)
        known->name = qualified(unit, dwarf_dieoffset(&entry), name);
    return known->name;
}

/* A mangled name has the scope and the parameters. Otherwise the source's own is best, since a
 * symbol may be an alias or a clone's. */
static void describe(struct debug_info *info, Dwarf_Die *entry, struct located_function *function)
{
    const char *linked = text_of(entry, DW_AT_linkage_name), *plain = text_of(entry, DW_AT_name);
    if (!linked)
        linked = text_of(entry, DW_AT_MIPS_linkage_name);
    if (linked && demangle_is_needed(linked))
        function->name = linked;
    else if (plain && !(function->name && demangle_is_needed(function->name)))
        function->name = qualify(info, entry, plain);
    function->file = declaring_file(entry);
    dwarf_decl_line(entry, &function->line);
}

/* Moves to the block or inlined function in `scope` that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int result = dwarf_child(scope, &child); result == 0;
         result = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) != DW_TAG_subprogram && dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    }
    return false;
}

static void find_functions(struct debug_info *info, struct unit *unit, uint64_t address,
                           struct location *location)
{
    if (!unit->is_indexed)
        index_functions(unit);
    const struct address_range *range = address_ranges_find(&unit->ranges, address);
    if (!range)
        return;
    Dwarf_Die scope = unit->functions[range->item];
    describe(info, &scope, location->functions);
    while (descend(&scope, address)) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        /* With no more room, the innermost is the one to keep. */
        location->count += location->count < MOST_INLINED;
        struct located_function *function = &location->functions[location->count - 1];
        *function = (struct located_function){.start = location->functions[0].start};
        describe(info, &scope, function);
    }
}

void debug_info_locate(struct debug_info *info, uint64_t address, struct location *location)
{
    const struct address_range *range = address_ranges_find(&info->ranges, address);
    if (!range)
        return;
    struct unit *unit = &info->units[range->item];
    location->folder = text_of(&unit->lines, DW_AT_comp_dir);
    Dwarf_Line *line = dwarf_getsrc_die(&unit->lines, address);
    if (line && dwarf_lineno(line, &location->line) == 0 && location->line > 0)
        location->file = dwarf_linesrc(line, NULL, NULL);
    find_functions(info, unit, address, location);
}

void debug_info_close(struct debug_info *info)
{
    for (size_t i = 0; i < info->unit_count; i++) {
        free(info->units[i].ranges.all);
        free(info->units[i].functions);
    }
    MAP_FREE(info->names);
    free(info->units);
    free(info->ranges.all);
}
