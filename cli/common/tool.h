/* The frame of a utility or a command. It parses the options, initialises the library, runs the
 * utility and makes sure that the output was written. */
#ifndef COMMON_TOOL_H
#define COMMON_TOOL_H

#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <papillon.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Every utility's options start with these. */
#define TOOL_LETTERS "h"
#define TOOL_WORDS                                                                                 \
    {                                                                                              \
        "help", no_argument, NULL, 'h'                                                             \
    }

struct tool {
    const char *synopsis; /* what follows the name in the usage line */
    const char *help;
    const char *letters;        /* for getopt; may be NULL */
    const struct option *words; /* for getopt; may be NULL */
    bool one_dash_words;
    bool has_operands;
    void (*take_option)(int option, const char *argument);
    int (*run)(char **operands); /* `operands` ends in NULL; returns the exit status */
};

/* Each of PAPI's utilities defines this, and utility_main.c runs it. */
extern const struct tool tool;

/* `arguments[0]` is passed over. Returns the exit status. */
int tool_run(const struct tool *self, const char *own_name, int count, char **arguments);

/* As in messages, such as "papillon stat". */
const char *tool_name(void);

#define TOOL_FORMAT(position) __attribute__((format(printf, position, (position) + 1)))

/* Writes a line to stderr, after the utility's name. */
void tool_complain(const char *format, ...) TOOL_FORMAT(1);
/* Complains and exits with status 1. */
_Noreturn void tool_fail(const char *format, ...) TOOL_FORMAT(1);
/* Complains about the command line and exits with status 2. */
_Noreturn void tool_refuse(const char *format, ...) TOOL_FORMAT(1);
/* Fails with "cannot <action>" and the library's reason. */
_Noreturn void tool_fail_call(const char *action);

/* Returns a call's result, unless it is an error. */
static inline int tool_need(int result, const char *action)
{
    if (result < 0)
        tool_fail_call(action);
    return result;
}

/* The argument of an option as a whole number from `least` to `most`. */
int tool_number(int option, const char *argument, int least, int most);
int tool_named_number(const char *option, const char *argument, int least, int most);

/* A new string; never NULL. */
char *tool_print(const char *format, ...) TOOL_FORMAT(1);

/* Zeroed memory; never NULL. */
void *tool_allocate(size_t count, size_t size);

/* A stream into a new string, which is in `*text` once the stream has been closed. */
FILE *tool_open_string(char **text, size_t *size);
void tool_close_string(FILE *stream);

/* Prints a line of `width` times `character`. */
void tool_rule(char character, int width);

#endif
