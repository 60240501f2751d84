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

static void write_bytes(struct json_stream *stream, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        putc_unlocked(bytes[i], stream->file);
}

static void new_line(struct json_stream *stream)
{
    if (stream->layout == JSON_STREAM_ONE_LINE)
        return;
    putc_unlocked('\n', stream->file);
    for (int i = 0; i < INDENT * stream->depth; i++)
        putc_unlocked(' ', stream->file);
}

/* Jansson hands over each line break by itself. */
static int write_indented(const char *piece, size_t size, void *stream)
{
    if (size == 1 && *piece == '\n')
        new_line(stream);
    else
        write_bytes(stream, piece, size);
    return 0;
}

static void write_value(struct json_stream *stream, json_t *value)
{
    static const size_t formats[] = {
        [JSON_STREAM_INDENTED] = JSON_INDENT(INDENT) | JSON_COMPACT,
        [JSON_STREAM_SPACED] = JSON_INDENT(INDENT) | JSON_REAL_PRECISION(15),
        [JSON_STREAM_ONE_LINE] = JSON_COMPACT,
    };
    size_t format = formats[stream->layout] | JSON_ENCODE_ANY;
    if (!value || json_dump_callback(value, write_indented, stream, format) != 0)
        stream->has_failed = true;
    json_decref(value);
}

/* Nearly every text needs no escape, and a call of Jansson costs many times its writing. */
static void write_text(struct json_stream *stream, const char *text)
{
    size_t plain = 0;
    while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' && text[plain] != '\\')
        plain++;
    if (text[plain]) {
        write_value(stream, json_stream_text(text));
        return;
    }
    putc_unlocked('"', stream->file);
    write_bytes(stream, text, plain);
    putc_unlocked('"', stream->file);
}

static void begin_value(struct json_stream *stream, const char *key)
{
    if (stream->needs_comma)
        putc_unlocked(',', stream->file);
    if (stream->depth)
        new_line(stream);
    if (key) {
        write_text(stream, key);
        write_bytes(stream, ": ", stream->layout == JSON_STREAM_SPACED ? 2 : 1);
    }
    stream->needs_comma = true;
}

static void open_with(struct json_stream *stream, const char *key, char bracket)
{
    begin_value(stream, key);
    putc_unlocked(bracket, stream->file);
    stream->depth++;
    stream->needs_comma = false;
}

static void close_with(struct json_stream *stream, char bracket)
{
    stream->depth--;
    if (stream->needs_comma)
        new_line(stream);
    putc_unlocked(bracket, stream->file);
    if (!stream->depth)
        new_line(stream);
    stream->needs_comma = true;
}

void json_stream_open(struct json_stream *stream, const char *key)
{
    open_with(stream, key, '{');
}

void json_stream_close(struct json_stream *stream)
{
    close_with(stream, '}');
}

void json_stream_open_array(struct json_stream *stream, const char *key)
{
    open_with(stream, key, '[');
}

void json_stream_close_array(struct json_stream *stream)
{
    close_with(stream, ']');
}

void json_stream_string(struct json_stream *stream, const char *key, const char *text)
{
    begin_value(stream, key);
    if (text)
        write_text(stream, text);
    else
        fputs("null", stream->file);
}

void json_stream_integer(struct json_stream *stream, const char *key, long long number)
{
    begin_value(stream, key);
    fprintf(stream->file, "%lld", number);
}

void json_stream_boolean(struct json_stream *stream, const char *key, bool truth)
{
    begin_value(stream, key);
    fputs(truth ? "true" : "false", stream->file);
}

void json_stream_put(struct json_stream *stream, const char *key, json_t *value)
{
    begin_value(stream, key);
    write_value(stream, value);
}

void json_stream_put_encoded(struct json_stream *stream, const char *key, const char *encoded)
{
    begin_value(stream, key);
    for (; *encoded; encoded++)
        if (*encoded != '\n')
            putc_unlocked(*encoded, stream->file);
        else if (encoded[1])
            new_line(stream);
}
