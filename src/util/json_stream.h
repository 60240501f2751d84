/* Writes JSON a member at a time, so that a report of millions of calls is never in memory at once.
 * It uses no JSON library: libpapi could keep only a static one apart from a program's own
 * functions, and Red Hat and conda-forge ship none. */
#ifndef UTIL_JSON_STREAM_H
#define UTIL_JSON_STREAM_H

#include <stdbool.h>
#include <stdio.h>

enum { JSON_STREAM_INDENT = 2, JSON_STREAM_SPACED_DIGITS = 15 };

enum json_stream_layout {
    JSON_STREAM_INDENTED, /* as PAPI's region reports are */
    JSON_STREAM_SPACED,   /* also with a space after each colon, and reals of fewer digits */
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

/* What is not finite is null. The locale's decimal point must be a full stop. */
void json_stream_real(struct json_stream *stream, const char *key, double number);

/* A value that another stream of the same layout has written. */
void json_stream_put_encoded(struct json_stream *stream, const char *key, const char *encoded);

/* Keys and texts may hold any bytes: one that is not part of valid UTF-8 is spelt \xNN. This
 * gives a text as a reader gets it back: a new string, or NULL if there is no memory. */
char *json_stream_spell(const char *text);

#endif
