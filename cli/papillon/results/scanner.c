#include "papillon/results/scanner.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

void scanner_fail(struct scanner *scanner, const char *format, ...)
{
    if (scanner->failure)
        return;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&scanner->failure, format, arguments) < 0)
        tool_fail("out of memory");
    va_end(arguments);
}

static int take(struct scanner *scanner)
{
    scanner->latest = getc_unlocked(scanner->file);
    scanner->newlines += scanner->latest == '\n';
    if (scanner->latest == EOF && ferror(scanner->file))
        scanner_fail(scanner, "%s", strerror(errno));
    return scanner->latest;
}

static void put_back(struct scanner *scanner)
{
    scanner->newlines -= scanner->latest == '\n';
    ungetc(scanner->latest, scanner->file);
}

static int peek(struct scanner *scanner)
{
    int byte;
    do
        byte = take(scanner);
    while (byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t');
    put_back(scanner);
    return byte;
}

static bool accept(struct scanner *scanner, int byte)
{
    return !scanner->failure && peek(scanner) == byte && take(scanner) == byte;
}

static void fail_syntax(struct scanner *scanner, const char *cause)
{
    if (scanner->latest == EOF)
        scanner_fail(scanner, "it is truncated at line %ld", scanner->newlines + 1);
    else
        scanner_fail(scanner, "its JSON is damaged at line %ld: %s", scanner->newlines + 1, cause);
}

void scanner_begin(struct scanner *scanner)
{
    for (const char *mark = "\xEF\xBB\xBF"; *mark && accept(scanner, (unsigned char)*mark);)
        mark++;
    int first = peek(scanner);
    if (first == EOF)
        scanner_fail(scanner, "it is empty");
    else if (first == 0xFF || first == 0xFE)
        scanner_fail(scanner, "it is not JSON in UTF-8; if it is in UTF-16, save it as UTF-8");
    else if (!scanner_enter(scanner))
        scanner_fail(scanner, "it is not a JSON object, so it is neither a region report nor a "
                              "result of `papillon stat --json`");
}

void scanner_end(struct scanner *scanner)
{
    if (peek(scanner) != EOF)
        fail_syntax(scanner, "more follows the end");
}

bool scanner_enter(struct scanner *scanner)
{
    if (accept(scanner, '{'))
        return scanner->is_at_first_member = true;
    return false;
}

bool scanner_next(struct scanner *scanner, json_t **key)
{
    bool is_first = scanner->is_at_first_member;
    scanner->is_at_first_member = false;
    json_decref(*key);
    *key = NULL;
    if (accept(scanner, '}'))
        return false;
    if (!is_first && !accept(scanner, ','))
        fail_syntax(scanner, "',' or '}' expected");
    json_t *found = scanner_value(scanner);
    if (json_is_string(found) && accept(scanner, ':')) {
        *key = found;
        return true;
    }
    fail_syntax(scanner, "a key and ':' expected");
    json_decref(found);
    return false;
}

/* One byte at a time, or Jansson would keep what follows the value. */
static size_t supply(void *buffer, size_t size, void *context)
{
    (void)size;
    struct scanner *scanner = context;
    int byte = take(scanner);
    *(char *)buffer = (char)byte;
    if (token_limit_take(&scanner->token, byte))
        return byte != EOF;
    scanner_fail(scanner, "it has a %s " TOKEN_LIMIT_TEXT ", at line %ld",
                 scanner->token.is_string ? "string" : "value", scanner->newlines + 1);
    return 0;
}

json_t *scanner_value(struct scanner *scanner)
{
    if (scanner->failure)
        return NULL;
    json_error_t error;
    scanner->token = (struct token_limit){0};
    json_t *value =
        json_load_callback(supply, scanner, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error);
    if (!value)
        fail_syntax(scanner, error.text);
    else if (!json_is_object(value) && !json_is_array(value) && !json_is_string(value))
        put_back(scanner); /* the byte that ended a number or a word */
    return value;
}
