/* A profile's call stacks, as flame graphs want them: folded for other tools, nested for the page.
 */
#include <ctype.h>

#include "common/tool.h"
#include "papillon/analysis/profile_forms.h"
#include "papillon/render/html/html.h"

static json_t *member_of(const json_t *list, const json_t *number)
{
    return json_is_integer(number) ? json_array_get(list, (size_t)json_integer_value(number))
                                   : NULL;
}

static json_t *name_of(const json_t *report, const json_t *call)
{
    return json_object_get(
        member_of(json_object_get(report, "functions"), json_object_get(call, "function")), "name");
}

/* The format has no escapes. */
static void write_name(const char *name, FILE *file)
{
    for (; *name; name++)
        fputc(*name == ';' ? ':' : iscntrl((unsigned char)*name) ? '?' : *name, file);
}

void profile_write_folded(const json_t *report, FILE *file)
{
    const json_t *calls = json_object_get(report, "calls");
    const char **names = tool_allocate(json_array_size(calls), sizeof *names);
    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *call = json_array_get(calls, i);
        long long self = json_integer_value(json_object_get(call, "self"));
        size_t depth = 0;
        for (; call && self; call = member_of(calls, json_object_get(call, "caller")))
            names[depth++] = json_string_value(name_of(report, call));
        while (depth--) {
            write_name(names[depth], file);
            fprintf(file, depth ? ";" : " %lld\n", self);
        }
    }
    free(names);
}

static json_t *make_flame(const json_t *report)
{
    const json_t *calls = json_object_get(report, "calls");
    json_t *nodes = json_array();
    json_t *root =
        json_pack("{ss sO s[]}", "name", "all", "value",
                  json_object_get(json_object_get(report, "event"), "value"), "children");
    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *call = json_array_get(calls, i),
                     *caller = member_of(nodes, json_object_get(call, "caller"));
        json_t *node = json_pack("{sO sO s[]}", "name", name_of(report, call), "value",
                                 json_object_get(call, "total"), "children");
        if (json_array_append(json_object_get(caller ? caller : root, "children"), node) != 0 ||
            json_array_append_new(nodes, node) != 0)
            tool_fail("out of memory");
    }
    json_decref(nodes);
    return root;
}

void profile_write_html(const json_t *report, FILE *file)
{
    json_t *page = json_copy((json_t *)report);
    json_object_del(page, "calls");
    json_object_set_new(page, "flame", make_flame(report));
    html_write(page, file);
    json_decref(page);
}
