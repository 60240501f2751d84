#include "util/json_stream.h"

#include <stdlib.h>
#include <string.h>

enum { INDENT = 2, ESCAPE_LENGTH = 4, LONGEST_CHARACTER = 4 };

/* 0 if `text` does not start with a valid character. */
static size_t character_length(const char *text)
{
    for (size_t length = 1; length <= LONGEST_CHARACTER && text[length - 1]; length++) {
        json_t *valid = json_stringn(text, length);
        if (valid) {
            json_decref(valid);
            return length;
        }
    }
    return 0;
}

json_t *json_stream_text(const char *text)
{
    json_t *string = json_string(text);
    char *spelt = string ? NULL : malloc(ESCAPE_LENGTH * strlen(text) + 1);
    if (!spelt)
        return string;
    char *end = spelt;
    while (*text) {
        size_t length = character_length(text);
        if (length)
            end = mempcpy(end, text, length);
        else
            end += snprintf(end, ESCAPE_LENGTH + 1, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
    string = json_stringn(spelt, (size_t)(end - spelt));
    free(spelt);
    return string;
}

static void new_line(struct json_stream *stream)
{
    fprintf(stream->file, "\n%*s", INDENT * stream->depth, "");
}

/* Jansson hands over each line break by itself. */
static int write_indented(const char *piece, size_t size, void *context)
{
    struct json_stream *stream = context;
    if (size == 1 && *piece == '\n')
        new_line(stream);
    else
        fwrite(piece, 1, size, stream->file);
    return 0;
}

static void write_value(struct json_stream *stream, json_t *value)
{
    size_t format = JSON_INDENT(INDENT) | JSON_COMPACT | JSON_ENCODE_ANY;
    if (!value || json_dump_callback(value, write_indented, stream, format) != 0)
        stream->has_failed = true;
    json_decref(value);
}

static void write_key(struct json_stream *stream, const char *key)
{
    if (stream->needs_comma)
        fputc(',', stream->file);
    new_line(stream);
    write_value(stream, json_stream_text(key));
    fputc(':', stream->file);
}

void json_stream_open(struct json_stream *stream, const char *key)
{
    if (key)
        write_key(stream, key);
    fputc('{', stream->file);
    stream->depth++;
    stream->needs_comma = false;
}

void json_stream_close(struct json_stream *stream)
{
    stream->depth--;
    if (stream->needs_comma)
        new_line(stream);
    fputs(stream->depth ? "}" : "}\n", stream->file);
    stream->needs_comma = true;
}

void json_stream_put(struct json_stream *stream, const char *key, json_t *value)
{
    write_key(stream, key);
    write_value(stream, value);
    stream->needs_comma = true;
}
