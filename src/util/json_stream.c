#include "util/json_stream.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ESCAPE_LENGTH = 4 };

/* 0 if `text` does not start with a valid character. The rows are those of RFC 3629, section 4. */
static size_t character_length(const char *text)
{
    static const struct {
        unsigned char last_lead, least_second, most_second, length;
    } forms[] = {
        {0x7f, 0, 0, 1},       {0xc1, 0, 0, 0},       {0xdf, 0x80, 0xbf, 2}, {0xe0, 0xa0, 0xbf, 3},
        {0xec, 0x80, 0xbf, 3}, {0xed, 0x80, 0x9f, 3}, {0xef, 0x80, 0xbf, 3}, {0xf0, 0x90, 0xbf, 4},
        {0xf3, 0x80, 0xbf, 4}, {0xf4, 0x80, 0x8f, 4}, {0xff, 0, 0, 0},
    };
    const unsigned char *bytes = (const unsigned char *)text;
    size_t row = 0;
    while (bytes[0] > forms[row].last_lead)
        row++;
    for (size_t i = 1; i < forms[row].length; i++)
        if (bytes[i] < (i == 1 ? forms[row].least_second : 0x80) ||
            bytes[i] > (i == 1 ? forms[row].most_second : 0xbf))
            return 0;
    return forms[row].length;
}

char *json_stream_spell(const char *text)
{
    char *spelt = malloc(ESCAPE_LENGTH * strlen(text) + 1), *end = spelt;
    if (!spelt)
        return NULL;
    while (*text) {
        size_t length = character_length(text);
        if (length)
            end = mempcpy(end, text, length);
        else
            end += snprintf(end, ESCAPE_LENGTH + 1, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
    *end = '\0';
    return spelt;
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
    for (int i = 0; i < JSON_STREAM_INDENT * stream->depth; i++)
        putc_unlocked(' ', stream->file);
}

/* Returns how many bytes of `text` it has taken. */
static size_t write_special(struct json_stream *stream, const char *text)
{
    static const char named[] = "\"\\\b\f\n\r\t", names[] = "\"\\bfnrt";
    const char *found = strchr(named, *text);
    unsigned char first = (unsigned char)*text;
    size_t length = character_length(text);
    if (found)
        fprintf(stream->file, "\\%c", names[found - named]);
    else if (first < ' ')
        fprintf(stream->file, "\\u%04X", first);
    else if (length)
        write_bytes(stream, text, length);
    else
        fprintf(stream->file, "\\\\x%02x", first);
    return length ? length : 1;
}

static void write_text(struct json_stream *stream, const char *text)
{
    putc_unlocked('"', stream->file);
    while (*text)
        if (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
            putc_unlocked(*text++, stream->file);
        else
            text += write_special(stream, text);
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

/* Readers tell a real from an integer by its point or its exponent. */
void json_stream_real(struct json_stream *stream, const char *key, double number)
{
    if (!isfinite(number)) {
        json_stream_string(stream, key, NULL);
        return;
    }
    char text[32];
    int digits = stream->layout == JSON_STREAM_SPACED ? JSON_STREAM_SPACED_DIGITS : DBL_DECIMAL_DIG;
    snprintf(text, sizeof text, "%.*g", digits, number);
    begin_value(stream, key);
    fprintf(stream->file, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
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
