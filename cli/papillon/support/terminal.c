#include "papillon/support/terminal.h"

#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char *const codes[] = {[STYLE_HEADING] = "1",
                                    [STYLE_FAINT] = "2",
                                    [STYLE_GOOD] = "32",
                                    [STYLE_WARNING] = "33",
                                    [STYLE_BAD] = "31"};

static bool is_capable(FILE *stream)
{
    const char *kind = getenv("TERM");
    return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

/* A table may have millions of cells, so each standard stream is asked once. */
static bool takes_colour(FILE *stream)
{
    static bool is_known[2], answers[2];
    if (stream != stdout && stream != stderr)
        return false;
    size_t which = stream == stderr;
    if (!is_known[which]) {
        const char *no_colour = getenv("NO_COLOR");
        answers[which] = !(no_colour && *no_colour) && is_capable(stream);
        is_known[which] = true;
    }
    return answers[which];
}

static size_t count_newlines(const char *text, const char *end)
{
    size_t count = 0;
    for (; text < end; text++)
        count += *text == '\n';
    return count;
}

/* The bytes of the control character that `text` starts with, or 0. */
static size_t control_length(const char *text)
{
    bool is_c1 = text[0] == '\xC2' && (text[1] & 0xE0) == 0x80; /* U+0080 to U+009F */
    return is_c1 ? 2 : (unsigned char)*text < ' ' || *text == '\x7F';
}

static void write_styled(FILE *stream, enum style style, int blanks, const char *text)
{
    if (style != STYLE_PLAIN && takes_colour(stream)) {
        fprintf(stream, "\033[%sm%*s%s\033[0m", codes[style], blanks, "", text);
        return;
    }
    static const char spaces[] = "                                ";
    for (int size = sizeof spaces - 1; blanks > 0; blanks -= size)
        fwrite(spaces, 1, (size_t)(blanks < size ? blanks : size), stream);
    fputs(text, stream);
}

void terminal_print(FILE *stream, enum style style, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        tool_fail("out of memory");
    /* If an argument has brought newlines, only those at the format's two ends are surely its own.
     */
    size_t size = strlen(format), leading = strspn(format, "\n");
    bool are_own = count_newlines(text, text + length) == count_newlines(format, format + size);
    for (size_t i = leading; i < (size_t)length; i++) {
        bool is_last = i + 1 == (size_t)length && format[size - 1] == '\n';
        if (!(text[i] == '\n' && (are_own || is_last)))
            memset(text + i, '?', control_length(text + i));
    }
    write_styled(stream, style, 0, text);
    free(text);
}

void terminal_put(FILE *stream, enum style style, int blanks, const char *text)
{
    const char *place = text;
    while (!control_length(place))
        place++;
    if (*place)
        terminal_print(stream, style, "%*s%s", blanks, "", text);
    else
        write_styled(stream, style, blanks, text);
}

char *terminal_shorten(const char *name)
{
    enum { LONGEST_NAME = 120 };
    size_t length = strnlen(name, LONGEST_NAME);
    while (length && (name[length] & 0xC0) == 0x80)
        length--;
    return tool_print("%.*s%s", (int)length, name, name[length] ? "..." : "");
}

static struct numeral grouped(const char *plain)
{
    struct numeral numeral = {{0}};
    char *to = numeral.text;
    if (*plain == '-')
        *to++ = *plain++;
    for (size_t digits = strspn(plain, "0123456789"); digits; digits--) {
        *to++ = *plain++;
        if (digits % 3 == 1 && digits > 1)
            *to++ = ',';
    }
    memcpy(to, plain, strlen(plain) + 1);
    return numeral;
}

struct numeral terminal_integer(long long value)
{
    char plain[32];
    snprintf(plain, sizeof plain, "%lld", value);
    return grouped(plain);
}

struct numeral terminal_real(double value, int decimals)
{
    char plain[32];
    snprintf(plain, sizeof plain, value > 1e20 || value < -1e20 ? "%.*e" : "%.*f", decimals, value);
    return grouped(plain);
}

static struct {
    double next;
    bool is_shown;
} progress;

void terminal_progress(const char *what, size_t done, size_t total)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    double now = (double)time.tv_sec + (double)time.tv_nsec / 1e9;
    if (progress.next == 0)
        progress.next = now + 0.5;
    if (now < progress.next)
        return;
    progress.next = now + 0.2;
    if ((progress.is_shown = is_capable(stderr)))
        fprintf(stderr, "\r%s: %s of %s\033[K", what, terminal_integer((long long)done).text,
                terminal_integer((long long)total).text);
}

void terminal_end_progress(void)
{
    if (progress.is_shown)
        fputs("\r\033[K", stderr);
    progress.is_shown = false;
    progress.next = 0;
}
