/* A `stat` result as text, and as CSV. */
#ifndef RENDER_PRINT_STAT_H
#define RENDER_PRINT_STAT_H

#include <jansson.h>
#include <stdio.h>

#define EACH(item, object, key)                                                                    \
    for (size_t item##_at = 0; ((item) = json_array_get(json_object_get(object, key), item##_at)); \
         item##_at++)

/* On stderr, since stdout is the command's. */
void show_text(const json_t *result);
void show_interval(const json_t *interval);

void show_csv(const json_t *result, FILE *file);

#endif
