#include "papillon/symbols/libdw/scopes.h"

#include <dwarf.h>

#include "common/tool.h"
#include "papillon/support/output.h"

enum { MOST_REFERENCES = 8 };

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

static json_t *qualified(Dwarf_Die scope, Dwarf_Off offset, const char *name)
{
    char *prefix = tool_print("%s", "");
    while (step_towards(&scope, offset) && dwarf_dieoffset(&scope) < offset) {
        char *label = label_of(&scope), *before = prefix;
        prefix = tool_print("%s%s%s", before, label ? label : "", label ? "::" : "");
        free(label);
        free(before);
    }
    char *whole = tool_print("%s%s", prefix, name);
    json_t *text = output_text(whole);
    free(whole);
    free(prefix);
    return text;
}

const char *scopes_qualify(json_t *known, Dwarf_Die *function, const char *name)
{
    Dwarf_Die entry = declaration_of(*function), unit;
    char key[32];
    if (!dwarf_diecu(&entry, &unit, NULL, NULL) || !is_cpp(&unit))
        return name;
    snprintf(key, sizeof key, "%p", entry.addr);
    if (!json_object_get(known, key))
        json_object_set_new(known, key, qualified(unit, dwarf_dieoffset(&entry), name));
    return json_string_value(json_object_get(known, key));
}
