#include "papillon/results/path_tree.h"

size_t path_tree_find(path_tree *tree, size_t parent, const char *name)
{
    size_t path = MAP_NUMBER(*tree, key, parent, name);
    tree->items[path].depth = parent == TREE_TOP ? 0 : tree->items[parent].depth + 1;
    return path;
}

size_t *path_tree_order(const path_tree *tree)
{
    return array_tree_order(tree->items, tree->count, sizeof *tree->items,
                            offsetof(struct path, key.parent));
}
