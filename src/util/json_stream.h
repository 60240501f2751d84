/* Writes JSON a member at a time, so that a report of millions of calls is never in memory at once.
 * Jansson encodes whatever does not stand for itself. */
#ifndef UTIL_JSON_STREAM_H
#define UTIL_JSON_STREAM_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

enum json_stream_layout {
    JSON_STREAM_INDENTED, /* as PAPI's region reports are */
    JSON_STREAM_SPACED,   /* also with a space after each colon, and reals of 15 digits */
    JSON_STREAM_ONE_LINE, /* with no line break, even at the end */
};

/* Starts with only its file and its layout. No other thread may use the file meanwhile. A failed
 * write is left in the file, for ferror to tell. */
struct json_stream {
    FILE *file;
    enum json_stream_layout layout;
    int depth;
    bool needs_comma;
    bool has_failed; /* for lack of memory */
};

/* In all of these, `key` is NULL for the outermost value and for an element of an array. */
void json_stream_open(struct json_stream *stream, const char *key);
void json_stream_close(struct json_stream *stream);
void json_stream_open_array(struct json_stream *stream, const char *key);
void json_stream_close_array(struct json_stream *stream);

/* A `text` of NULL is null. */
void json_stream_string(struct json_stream *stream, const char *key, const char *text);
void json_stream_integer(struct json_stream *stream, const char *key, long long number);
void json_stream_boolean(struct json_stream *stream, const char *key, bool truth);

/* Takes over `value`, which is NULL if there was no memory for it. */
void json_stream_put(struct json_stream *stream, const char *key, json_t *value);

/* A value that another stream of the same layout has written. */
void json_stream_put_encoded(struct json_stream *stream, const char *key, const char *encoded);

/* Keys and texts may hold any bytes: one that is not part of valid UTF-8 is spelt \xNN. */
json_t *json_stream_text(const char *text);

#endif
