/* The call paths of regions: each is a name under a parent. They are numbered in the order of their
 * first appearance, so a parent's number is below its children's. */
#ifndef RESULTS_PATH_TREE_H
#define RESULTS_PATH_TREE_H

#include "papillon/support/containers.h"

struct path {
    struct {
        size_t parent; /* or TREE_TOP */
        const char *name;
    } key;
    size_t depth;
};

/* Starts zeroed, and is freed with MAP_FREE. */
typedef MAP_OF(struct path) path_tree;

/* Adds the path if it is new. `name` is interned. */
size_t path_tree_find(path_tree *tree, size_t parent, const char *name);

/* A new array of all the numbers, depth first. */
size_t *path_tree_order(const path_tree *tree);

#endif
