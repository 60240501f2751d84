/* What the stream writes piece by piece must be what Jansson writes of the same tree at once. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"
#include "util/json_stream.h"

static const char *const texts[] = {"", "plain", "\"", "a\\b", "\n\x01\x7f", "caf\xc3\xa9", "</"};

static json_t *make_tree(void)
{
    json_t *strings = json_array();
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        json_array_append_new(strings, json_string(texts[i]));
    return json_pack("{so s{} s[] s[I I b n {s[f f]}] ss}", "texts", strings, "k\"ey", "none",
                     "mixed", LLONG_MIN, LLONG_MAX, true, "reals", 0.1, 3e100, "bytes", "a\\xffz");
}

static void write_tree(struct json_stream *stream, const char *key)
{
    json_stream_open(stream, key);
    json_stream_open_array(stream, "texts");
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        json_stream_string(stream, NULL, texts[i]);
    json_stream_close_array(stream);
    json_stream_open(stream, "k\"ey");
    json_stream_close(stream);
    json_stream_open_array(stream, "none");
    json_stream_close_array(stream);
    json_stream_open_array(stream, "mixed");
    json_stream_integer(stream, NULL, LLONG_MIN);
    json_stream_integer(stream, NULL, LLONG_MAX);
    json_stream_boolean(stream, NULL, true);
    json_stream_string(stream, NULL, NULL);
    json_stream_put(stream, NULL, json_pack("{s[f f]}", "reals", 0.1, 3e100));
    json_stream_close_array(stream);
    json_stream_string(stream, "bytes", "a\xffz");
    json_stream_close(stream);
}

/* A new string: the tree, or if `inner` is given an object with that and the tree in it. */
static char *written(enum json_stream_layout layout, const char *inner)
{
    char *text;
    size_t size;
    struct json_stream stream = {.file = open_memstream(&text, &size), .layout = layout};
    if (inner) {
        json_stream_open(&stream, NULL);
        json_stream_put_encoded(&stream, "copy", inner);
    }
    write_tree(&stream, inner ? "own" : NULL);
    if (inner)
        json_stream_close(&stream);
    assert_false(stream.has_failed);
    assert_int_equal(fclose(stream.file), 0);
    return text;
}

static void assert_dump(const char *text, json_t *tree, size_t format, const char *end)
{
    char *expected = json_dumps(tree, format);
    assert_true(strlen(text) >= strlen(expected));
    assert_memory_equal(text, expected, strlen(expected));
    assert_string_equal(text + strlen(expected), end);
    free(expected);
    json_decref(tree);
}

static void check_layout(enum json_stream_layout layout, size_t format, const char *end)
{
    char *alone = written(layout, NULL), *nested = written(layout, alone);
    assert_dump(alone, make_tree(), format, end);
    assert_dump(nested, json_pack("{so so}", "copy", make_tree(), "own", make_tree()), format, end);
    free(nested);
    free(alone);
}

TEST(every_layout_is_janssons)
{
    check_layout(JSON_STREAM_INDENTED, JSON_INDENT(2) | JSON_COMPACT, "\n");
    check_layout(JSON_STREAM_SPACED, JSON_INDENT(2) | JSON_REAL_PRECISION(15), "\n");
    check_layout(JSON_STREAM_ONE_LINE, JSON_COMPACT, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_layout_is_janssons)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
