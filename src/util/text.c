#include "util/text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static int lower_case(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool is_blank(char letter)
{
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

static struct text after(struct text text, size_t count)
{
    return (struct text){text.start + count, text.length - count};
}

struct text text_of(const char *string)
{
    return (struct text){string, strlen(string)};
}

struct text text_trim(struct text text)
{
    text_skip_prefix(&text, "\xef\xbb\xbf");
    while (text.length && is_blank(text.start[0]))
        text = after(text, 1);
    while (text.length && is_blank(text.start[text.length - 1]))
        text.length--;
    return text;
}

struct text text_split(struct text *rest, char separator)
{
    const char *found = memchr(rest->start, separator, rest->length);
    struct text first = {rest->start, found ? (size_t)(found - rest->start) : rest->length};
    *rest = after(*rest, first.length + (found != NULL));
    return first;
}

/* The commas of "pmu/event=1,umask=2/" are its own. A breakpoint has a slash too, after a colon. */
struct text text_split_event(struct text *rest)
{
    struct text later = *rest, name = text_split(&later, ',');
    struct text terms = name, pmu = text_trim(text_split(&terms, '/'));
    const char *prefix_end = memmem(pmu.start, pmu.length, ":::", 3);
    if (prefix_end)
        pmu = after(pmu, (size_t)(prefix_end + 3 - pmu.start));
    const char *end = rest->start + rest->length;
    const char *closing = terms.length && !memchr(pmu.start, ':', pmu.length)
                              ? memchr(terms.start, '/', (size_t)(end - terms.start))
                              : NULL;
    if (closing) {
        later = (struct text){closing, (size_t)(end - closing)};
        name.length = (size_t)(closing - name.start) + text_split(&later, ',').length;
    }
    *rest = later;
    return name;
}

struct text text_next_line(struct text *rest)
{
    struct text line = {rest->start, 0};
    while (line.length < rest->length && line.start[line.length] != '\n' &&
           line.start[line.length] != '\r')
        line.length++;
    *rest = (struct text){line.start + line.length, rest->length - line.length};
    text_skip_prefix(rest, "\r");
    text_skip_prefix(rest, "\n");
    return text_trim(line);
}

/* FNV-1a */
unsigned text_hash(struct text text)
{
    unsigned hash = 2166136261U;
    for (size_t i = 0; i < text.length; i++)
        hash = (hash ^ (unsigned char)lower_case(text.start[i])) * 16777619U;
    return hash;
}

bool text_is(struct text text, const char *word)
{
    return text_skip_prefix(&text, word) && text.length == 0;
}

bool text_skip_prefix(struct text *text, const char *prefix)
{
    size_t length = 0;
    for (; prefix[length]; length++)
        if (length == text->length || lower_case(text->start[length]) != lower_case(prefix[length]))
            return false;
    *text = after(*text, length);
    return true;
}

static bool to_number(struct text digits, int base, uint64_t *number)
{
    char copy[64], *end;
    if (digits.length == 0 || digits.length >= sizeof copy)
        return false;
    *(char *)mempcpy(copy, digits.start, digits.length) = '\0';
    errno = 0;
    *number = strtoull(copy, &end, base);
    return strspn(copy, "0123456789abcdefABCDEF") == digits.length && !*end && errno == 0;
}

bool text_to_number(struct text text, uint64_t *number)
{
    text = text_trim(text);
    int base = text_skip_prefix(&text, "0x") ? 16 : 10;
    return to_number(text, base, number);
}

bool text_to_hexadecimal(struct text digits, uint64_t *number)
{
    text_skip_prefix(&digits, "0x");
    return to_number(digits, 16, number);
}

bool text_next_range(const char **list, int *first, int *last)
{
    if (**list < '0' || **list > '9')
        return false;
    char *end;
    long from = strtol(*list, &end, 10);
    long to = *end == '-' ? strtol(end + 1, &end, 10) : from;
    *list = end + (*end == ',');
    *first = (int)from;
    *last = (int)to;
    return from <= to && to < INT_MAX;
}

bool text_ranges_hold(const char *list, int number)
{
    for (int first, last; text_next_range(&list, &first, &last);)
        if (number >= first && number <= last)
            return true;
    return false;
}

void text_copy(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size - 1);
    memcpy(to, from, length);
    to[length] = '\0';
}
