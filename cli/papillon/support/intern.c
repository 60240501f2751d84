#include "papillon/support/intern.h"

#include <string.h>

#include "papillon/support/containers.h"
#include "util/json_stream.h"

static struct index interned;

/* FNV-1a. */
static unsigned hash_of(const char *text)
{
    unsigned hash = 2166136261U;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 16777619U;
    return hash ^ hash >> 16;
}

static const char *find(const char *text)
{
    const char *known;
    unsigned hash = hash_of(text);
    for (size_t probe = 0; (known = index_find(&interned, hash, &probe));)
        if (strcmp(known, text) == 0)
            return known;
    return NULL;
}

static const char *add(const char *valid)
{
    char *copy = strdup(valid);
    if (!copy || !index_add(&interned, hash_of(copy), copy))
        tool_fail("out of memory");
    return copy;
}

const char *intern(const char *text)
{
    const char *known = text ? find(text) : NULL;
    if (known || !text)
        return known;
    char *valid = json_stream_spell(text);
    if (!valid)
        tool_fail("out of memory");
    if (!(known = find(valid)))
        known = add(valid);
    free(valid);
    return known;
}

const char *intern_print_list(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        tool_fail("out of memory");
    const char *kept = intern(text);
    free(text);
    return kept;
}

const char *intern_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *kept = intern_print_list(format, arguments);
    va_end(arguments);
    return kept;
}

void strings_add(struct strings *strings, const char *text)
{
    *ARRAY_ADD(strings->items, strings->count) = intern(text);
}

void strings_add_once(struct strings *strings, const char *text)
{
    text = intern(text);
    for (size_t i = 0; i < strings->count; i++)
        if (strings->items[i] == text)
            return;
    strings_add(strings, text);
}

char *strings_join(struct strings strings, const char *separator)
{
    size_t size = 1;
    for (size_t i = 0; i < strings.count; i++)
        size += strlen(separator) + strlen(strings.items[i]);
    char *joined = tool_allocate(size, 1), *end = joined;
    for (size_t i = 0; i < strings.count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), strings.items[i]);
    return joined;
}
