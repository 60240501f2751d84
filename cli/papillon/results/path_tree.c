#include "papillon/results/path_tree.h"

#include "papillon/support/containers.h"

size_t tree_find(struct tree *tree, size_t parent, const char *name)
{
    json_t **siblings = parent == TREE_TOP ? &tree->tops : &tree->nodes[parent].children;
    const json_t *known = json_object_get(*siblings, name);
    if (known)
        return (size_t)json_integer_value(known);
    if (!*siblings)
        *siblings = json_object();
    if (json_object_set_new(*siblings, name, json_integer((json_int_t)tree->count)) != 0)
        tool_fail("out of memory");
    size_t depth = parent == TREE_TOP ? 0 : tree->nodes[parent].depth + 1;
    struct tree_node *node = ARRAY_ADD(tree->nodes, tree->count);
    *node = (struct tree_node){json_string(name), parent, depth, NULL};
    return tree->count - 1;
}

const char *tree_name(const struct tree *tree, size_t node)
{
    return json_string_value(tree->nodes[node].name);
}

size_t *tree_order(const struct tree *tree)
{
    size_t *order = tool_allocate(tree->count, sizeof *order);
    struct {
        size_t descendants, next_place;
    } *spans = tool_allocate(tree->count, sizeof *spans);
    for (size_t i = tree->count; i-- > 0;)
        if (tree->nodes[i].parent != TREE_TOP)
            spans[tree->nodes[i].parent].descendants += 1 + spans[i].descendants;
    size_t next_top = 0;
    for (size_t i = 0; i < tree->count; i++) {
        size_t parent = tree->nodes[i].parent;
        size_t *place = parent == TREE_TOP ? &next_top : &spans[parent].next_place;
        order[*place] = i;
        spans[i].next_place = *place + 1;
        *place += 1 + spans[i].descendants;
    }
    free(spans);
    return order;
}

void tree_free(struct tree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        json_decref(tree->nodes[i].name);
        json_decref(tree->nodes[i].children);
    }
    json_decref(tree->tops);
    free(tree->nodes);
    *tree = (struct tree){0};
}
