#include "papillon/render/flame_graph.h"

#include <ctype.h>

static const char *name_of(const struct call_graph *graph, size_t call)
{
    return graph->functions[graph->calls[call].function].name;
}

/* The format has no escapes. */
static void write_folded_name(const char *name, FILE *file)
{
    for (; *name; name++)
        fputc(*name == ';' ? ':' : iscntrl((unsigned char)*name) ? '?' : *name, file);
}

void flame_graph_write_folded(const struct profile *profile, FILE *file)
{
    const struct call_graph *graph = &profile->graph;
    const char **names = tool_allocate(graph->call_count, sizeof *names);
    for (size_t i = 0; i < graph->call_count; i++) {
        long long self = graph->calls[i].cost.self;
        size_t depth = 0;
        for (size_t call = i; call != TREE_TOP && self; call = graph->calls[call].caller)
            names[depth++] = name_of(graph, call);
        while (depth--) {
            write_folded_name(names[depth], file);
            fprintf(file, depth ? ";" : " %lld\n", self);
        }
    }
    free(names);
}

static void open_node(struct json_stream *json, const char *key, const char *name, long long value)
{
    json_stream_open(json, key);
    json_stream_string(json, "name", name);
    json_stream_integer(json, "value", value);
    json_stream_open_array(json, "children");
}

static void close_node(struct json_stream *json)
{
    json_stream_close_array(json);
    json_stream_close(json);
}

/* With inlining a stack may be many thousands deep, so this does not recurse. */
void flame_graph_write_tree(const struct profile *profile, struct json_stream *json,
                            const char *key)
{
    const struct call_graph *graph = &profile->graph;
    size_t *order = array_tree_order(graph->calls, graph->call_count, sizeof *graph->calls,
                                     offsetof(struct call, caller));
    size_t innermost = TREE_TOP; /* of the nodes that are open */
    open_node(json, key, "all", profile_total(profile));
    for (size_t i = 0; i < graph->call_count; i++) {
        const struct call *call = &graph->calls[order[i]];
        for (; innermost != call->caller; innermost = graph->calls[innermost].caller)
            close_node(json);
        innermost = order[i];
        open_node(json, NULL, name_of(graph, innermost), call->cost.total);
    }
    for (; innermost != TREE_TOP; innermost = graph->calls[innermost].caller)
        close_node(json);
    close_node(json);
    free(order);
}
