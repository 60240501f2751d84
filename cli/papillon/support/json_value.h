/* Writes a value that Jansson has read into a JSON stream. */
#ifndef PAPILLON_SUPPORT_JSON_VALUE_H
#define PAPILLON_SUPPORT_JSON_VALUE_H

#include <jansson.h>

#include "util/json_stream.h"

/* Takes over `value`, which is NULL if there was no memory for it. */
void json_value_put(struct json_stream *stream, const char *key, json_t *value);

#endif
