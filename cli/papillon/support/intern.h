/* Interned strings: each is kept once, and lasts as long as the process. So a struct that holds one
 * need not free it, and two are equal only if they are the same pointer. They are valid UTF-8,
 * whatever bytes they were made from: one that is not is spelt \xNN. */
#ifndef SUPPORT_INTERN_H
#define SUPPORT_INTERN_H

#include <stdarg.h>

#include "common/tool.h"

/* NULL gives NULL. */
const char *intern(const char *text);

const char *intern_print(const char *format, ...) TOOL_FORMAT(1);
const char *intern_print_list(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0)));

/* A list of interned strings. It starts zeroed, and the owner frees `items`. */
struct strings {
    const char **items;
    size_t count;
};

/* Both intern `text`. The second does nothing if it is in the list. */
void strings_add(struct strings *strings, const char *text);
void strings_add_once(struct strings *strings, const char *text);

/* A new string, which is not interned. */
char *strings_join(struct strings strings, const char *separator);

#endif
