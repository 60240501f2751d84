/* What the stream writes piece by piece must be what Jansson writes of the same tree at once. */
#include <float.h>
#include <jansson.h>
#include <limits.h>
#include <math.h>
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
                     "mixed", LLONG_MIN, LLONG_MAX, true, "reals", 0.1, -3.0, "bytes", "a\\xffz");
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
    json_stream_open(stream, NULL);
    json_stream_open_array(stream, "reals");
    json_stream_real(stream, NULL, 0.1);
    json_stream_real(stream, NULL, -3.0);
    json_stream_close_array(stream);
    json_stream_close(stream);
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
    check_layout(JSON_STREAM_INDENTED, JSON_INDENT(2) | JSON_COMPACT | JSON_REAL_PRECISION(17),
                 "\n");
    check_layout(JSON_STREAM_SPACED, JSON_INDENT(2) | JSON_REAL_PRECISION(15), "\n");
    check_layout(JSON_STREAM_ONE_LINE, JSON_COMPACT | JSON_REAL_PRECISION(17), "");
}

/* What Jansson reads back of a text, or else of a real. */
static json_t *read_back(const char *text, double real)
{
    char encoded[128];
    struct json_stream stream = {.file = fmemopen(encoded, sizeof encoded, "w")};
    if (text)
        json_stream_string(&stream, NULL, text);
    else
        json_stream_real(&stream, NULL, real);
    assert_int_equal(fclose(stream.file), 0);
    json_t *value = json_loads(encoded, JSON_DECODE_ANY, NULL);
    assert_non_null(value);
    return value;
}

static void check_text(const char *text)
{
    json_t *read = read_back(text, 0), *valid = json_string(text);
    char *spelt = json_stream_spell(text);
    assert_string_equal(json_string_value(read), spelt);
    assert_int_equal(strcmp(spelt, text) == 0, valid != NULL);
    free(spelt);
    json_decref(valid);
    json_decref(read);
}

TEST(a_text_is_respelt_only_if_jansson_refuses_it)
{
    static const unsigned char edges[] = {0, '"', 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0};
    enum { EDGES = sizeof edges };
    for (int first = 1; first <= UCHAR_MAX; first++)
        for (int rest = 0; rest < (first < 0xe0 ? EDGES : EDGES * EDGES * EDGES); rest++)
            check_text((const char *)(unsigned char[]){(unsigned char)first, edges[rest % EDGES],
                                                       edges[rest / EDGES % EDGES],
                                                       edges[rest / EDGES / EDGES], 0});
}

TEST(a_real_is_read_back_as_the_same_real)
{
    const double reals[] = {0,     -0.0,    1,        1e16,    1e17,
                            3e100, 1.0 / 3, -DBL_MAX, DBL_MIN, DBL_TRUE_MIN};
    for (size_t i = 0; i < sizeof reals / sizeof *reals; i++) {
        json_t *read = read_back(NULL, reals[i]);
        assert_true(json_is_real(read) && json_real_value(read) == reals[i]);
        json_decref(read);
    }
    assert_true(json_is_null(read_back(NULL, NAN)) && json_is_null(read_back(NULL, -INFINITY)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_is_janssons),
        cmocka_unit_test(a_text_is_respelt_only_if_jansson_refuses_it),
        cmocka_unit_test(a_real_is_read_back_as_the_same_real),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
