/* Writes a JSON object a member at a time, so that a report of millions of calls is never in memory
 * at once. Jansson encodes each key and value. */
#ifndef UTIL_JSON_STREAM_H
#define UTIL_JSON_STREAM_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct json_stream {
    FILE *file;
    int depth;
    bool needs_comma;
    bool has_failed;
};

/* Opens an object: the outermost if `key` is NULL. */
void json_stream_open(struct json_stream *stream, const char *key);
void json_stream_close(struct json_stream *stream);

/* Takes over `value`, which is NULL if there was no memory for it. */
void json_stream_put(struct json_stream *stream, const char *key, json_t *value);

/* Keys and texts may hold any bytes: one that is not part of valid UTF-8 is spelt \xNN. */
json_t *json_stream_text(const char *text);

#endif
