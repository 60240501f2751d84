/* Text as people type it, compared in ASCII whatever the application's locale. */
#ifndef UTIL_TEXT_H
#define UTIL_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Part of a string; not terminated. */
struct text {
    const char *start;
    size_t length;
};

struct text text_of(const char *string);

/* Without the white space around it, or a byte-order mark before it. */
struct text text_trim(struct text text);

/* Returns what precedes the first `separator`, and leaves what follows it in `*rest`. */
struct text text_split(struct text *rest, char separator);

/* The same, for a list of events that are separated by commas. */
struct text text_split_event(struct text *rest);

/* The same for a line, trimmed. It may end in LF, CRLF or CR. */
struct text text_next_line(struct text *rest);

/* These three ignore letter case. */
unsigned text_hash(struct text text);
bool text_is(struct text text, const char *word);
bool text_skip_prefix(struct text *text, const char *prefix);

/* A whole number, decimal or after 0x, with nothing else but blanks. */
bool text_to_number(struct text text, uint64_t *number);
bool text_to_hexadecimal(struct text digits, uint64_t *number);

/* Takes the next range from a list of the kernel's such as "0-3,8". False at its end. */
bool text_next_range(const char **list, int *first, int *last);
bool text_ranges_hold(const char *list, int number);

/* For "%.*s". */
#define TEXT_ARGUMENT(text) (int)(text).length, (text).start

/* Copies as much as fits, and always terminates. */
void text_copy(char *to, size_t size, const char *from);

#endif
