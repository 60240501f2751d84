#include "papillon/symbols/libdw/debug_info.h"

#include <dwarf.h>

#include "papillon/support/containers.h"
#include "papillon/symbols/demangle.h"
#include "papillon/symbols/libdw/scopes.h"

enum { DEEPEST_ENTRY = 256 };

/* Returns whether it has any. */
static bool add_ranges(struct spans *spans, Dwarf_Die *entry, size_t item)
{
    size_t before = spans->count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        spans_add(spans, (struct span){start, end, item, 0});
    return spans->count > before;
}

/* Clang writes no .debug_aranges, so each unit is asked. */
void debug_info_open(struct debug_info *info, Dwarf *dwarf)
{
    Dwarf_Die top, split;
    uint8_t kind;
    info->names = json_object();
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, &kind, &top, &split) == 0;)
        if ((kind == DW_UT_compile || kind == DW_UT_skeleton) &&
            add_ranges(&info->spans, &top, info->unit_count))
            *ARRAY_ADD(info->units, info->unit_count) = (struct unit){
                .lines = top, .tree = kind == DW_UT_skeleton && split.addr ? split : top};
    spans_sort(&info->spans);
}

/* Functions are found inside namespaces, modules, classes and other functions. */
static void index_functions(struct unit *unit)
{
    Dwarf_Die path[DEEPEST_ENTRY];
    for (int depth = dwarf_child(&unit->tree, path) == 0 ? 0 : -1; depth >= 0;) {
        Dwarf_Die *entry = &path[depth];
        int tag = dwarf_tag(entry);
        if (tag == DW_TAG_subprogram && add_ranges(&unit->spans, entry, unit->function_count))
            *ARRAY_ADD(unit->functions, unit->function_count) = *entry;
        if (tag != DW_TAG_inlined_subroutine && depth + 1 < DEEPEST_ENTRY &&
            dwarf_child(entry, entry + 1) == 0)
            depth++;
        else
            while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
                depth--;
    }
    spans_sort(&unit->spans);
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

/* A mangled name has the scope and the parameters. Otherwise the source's own is best, since a
 * symbol may be an alias or a clone's. */
static void describe(struct debug_info *info, Dwarf_Die *entry, struct located_function *function)
{
    const char *linked = text_of(entry, DW_AT_linkage_name), *plain = text_of(entry, DW_AT_name);
    if (!linked)
        linked = text_of(entry, DW_AT_MIPS_linkage_name);
    if (linked && names_is_mangled(linked))
        function->name = linked;
    else if (plain && !(function->name && names_is_mangled(function->name)))
        function->name = scopes_qualify(info->names, entry, plain);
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
    const struct span *span = spans_find(&unit->spans, address);
    if (!span)
        return;
    Dwarf_Die scope = unit->functions[span->item];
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
    const struct span *span = spans_find(&info->spans, address);
    if (!span)
        return;
    struct unit *unit = &info->units[span->item];
    location->folder = text_of(&unit->lines, DW_AT_comp_dir);
    Dwarf_Line *line = dwarf_getsrc_die(&unit->lines, address);
    if (line && dwarf_lineno(line, &location->line) == 0 && location->line > 0)
        location->file = dwarf_linesrc(line, NULL, NULL);
    find_functions(info, unit, address, location);
}

void debug_info_close(struct debug_info *info)
{
    for (size_t i = 0; i < info->unit_count; i++) {
        free(info->units[i].spans.all);
        free(info->units[i].functions);
    }
    json_decref(info->names);
    free(info->units);
    free(info->spans.all);
}
