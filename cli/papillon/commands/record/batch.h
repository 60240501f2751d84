/* A batch: one line of a recording, with what has happened since the line before. */
#ifndef RECORD_BATCH_H
#define RECORD_BATCH_H

#include <jansson.h>

#include "common/tool.h"

/* Appends `row`, which it takes over, to the list with that name. */
static inline void batch_add(json_t *batch, const char *list, json_t *row)
{
    if (!json_object_get(batch, list))
        json_object_set_new(batch, list, json_array());
    if (json_array_append_new(json_object_get(batch, list), row) != 0)
        tool_fail("out of memory");
}

#endif
