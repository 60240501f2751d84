/* Text for people: colour on a terminal only, numbers, names and progress. */
#ifndef SUPPORT_TERMINAL_H
#define SUPPORT_TERMINAL_H

#include <stdio.h>

#include "common/tool.h"

enum style { STYLE_PLAIN, STYLE_HEADING, STYLE_FAINT, STYLE_GOOD, STYLE_WARNING, STYLE_BAD };

/* As fprintf. Control characters, which a user's names may hold, come out as '?', except newlines
 * in `format` itself. */
void terminal_print(FILE *stream, enum style style, const char *format, ...) TOOL_FORMAT(3);

/* The same for one text after so many blanks, and much faster. */
void terminal_put(FILE *stream, enum style style, int blanks, const char *text);

/* A new string that fits a line: templates make names of any length. `name` is valid UTF-8. */
char *terminal_shorten(const char *name);

struct numeral {
    char text[48];
};

/* With commas between the thousands. */
struct numeral terminal_integer(long long value);
struct numeral terminal_real(double value, int decimals);

/* Rewrites one line on stderr, a few times a second, if that is a terminal and the work has lasted.
 */
void terminal_progress(const char *what, size_t done, size_t total);
void terminal_end_progress(void);

#endif
