/* Numbers names, each under a parent, in the order of their first appearance. A parent's number is
 * below its children's. With TREE_TOP as every parent it is a plain index of names. */
#ifndef RESULTS_PATH_TREE_H
#define RESULTS_PATH_TREE_H

#include <jansson.h>
#include <stdint.h>

#define TREE_TOP SIZE_MAX

struct tree_node {
    json_t *name;
    size_t parent, depth;
    json_t *children; /* their numbers, by name */
};

/* Starts zeroed. */
struct tree {
    struct tree_node *nodes;
    size_t count;
    json_t *tops;
};

/* Adds the node if it is new. `name` is valid UTF-8. */
size_t tree_find(struct tree *tree, size_t parent, const char *name);
const char *tree_name(const struct tree *tree, size_t node);

/* A new array of all the numbers, depth first. */
size_t *tree_order(const struct tree *tree);

void tree_free(struct tree *tree);

#endif
