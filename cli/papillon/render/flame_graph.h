/* A profile's call stacks, as flame graphs want them: folded for other tools, nested for the page.
 */
#ifndef RENDER_FLAME_GRAPH_H
#define RENDER_FLAME_GRAPH_H

#include "papillon/analysis/profile.h"

/* A line for each stack with a cost of its own: its functions, outermost first and separated by
 * semicolons, and that cost. */
void flame_graph_write_folded(const struct profile *profile, FILE *file);

/* Objects of `name`, `value` and `children`, under one that is named "all". */
void flame_graph_write_tree(const struct profile *profile, struct json_stream *json,
                            const char *key);

#endif
