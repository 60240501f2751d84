#include "common/tool.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static const char *name = "papillon";

const char *tool_name(void)
{
    return name;
}

static void complain(const char *format, va_list arguments)
{
    fflush(stdout);
    fprintf(stderr, "%s: ", name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void tool_complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
}

void tool_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

static _Noreturn void point_to_help(void)
{
    fprintf(stderr, "Try `%s --help`.\n", name);
    exit(EXIT_USAGE);
}

void tool_refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    point_to_help();
}

void tool_fail_call(const char *action)
{
    tool_fail("cannot %s: %s", action, papillon_last_reason());
}

int tool_named_number(const char *option, const char *argument, int least, int most)
{
    char *end;
    long number = strtol(argument, &end, 10);
    bool has_digits = end != argument;
    while (isspace((unsigned char)*end))
        end++;
    if (!has_digits || *end || number < least || number > most)
        tool_refuse("%s takes a whole number from %d to %d, not `%s`", option, least, most,
                    argument);
    return (int)number;
}

int tool_number(int option, const char *argument, int least, int most)
{
    return tool_named_number((char[]){'-', (char)option, '\0'}, argument, least, most);
}

char *tool_print(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        tool_fail("out of memory");
    va_end(arguments);
    return text;
}

void *tool_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        tool_fail("out of memory");
    return memory;
}

FILE *tool_open_string(char **text, size_t *size)
{
    FILE *stream = open_memstream(text, size);
    if (!stream)
        tool_fail("out of memory");
    return stream;
}

void tool_close_string(FILE *stream)
{
    if (ferror(stream) || fclose(stream) != 0)
        tool_fail("out of memory");
}

void tool_rule(char character, int width)
{
    for (int i = 0; i < width; i++)
        putchar(character);
    putchar('\n');
}

static int finish_output(int status)
{
    bool failed_before = ferror(stdout);
    if (fflush(stdout) != 0)
        tool_fail("cannot write the output: %s", strerror(errno));
    if (failed_before)
        tool_fail("cannot write the output");
    return status;
}

static int next_option(const struct tool *self, int count, char **arguments)
{
    static const struct option only_help[] = {TOOL_WORDS, {0}};
    const char *letters = self->letters ? self->letters : TOOL_LETTERS;
    const struct option *words = self->words ? self->words : only_help;
    return (self->one_dash_words ? getopt_long_only : getopt_long)(count, arguments, letters, words,
                                                                   NULL);
}

int tool_run(const struct tool *self, const char *own_name, int count, char **arguments)
{
    name = arguments[0] = (char *)own_name;
    for (int option; (option = next_option(self, count, arguments)) != -1;) {
        if (option == '?')
            point_to_help();
        if (option == 'h') {
            printf("Usage: %s %s\n\n%s", name, self->synopsis ? self->synopsis : "[-h]",
                   self->help);
            return finish_output(EXIT_SUCCESS);
        }
        self->take_option(option, optarg);
    }
    if (optind < count && !self->has_operands)
        tool_refuse("unexpected argument `%s`", arguments[optind]);

    tool_need(PAPI_library_init(PAPI_VER_CURRENT), "initialise the library");
    int status = self->run(arguments + optind);
    PAPI_shutdown();
    return finish_output(status);
}
