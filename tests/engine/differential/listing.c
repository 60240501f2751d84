#include "engine/differential/listing.h"

#include <string.h>

#include "support/check.h"

static unsigned traits_of(const char *letters)
{
    unsigned traits = 0;
    for (int i = 0; letters && TRAIT_LETTERS[i]; i++)
        traits |= strchr(letters, TRAIT_LETTERS[i]) ? 1U << i : 0;
    return traits;
}

static void add_statement(FILE *listing, const char *statement)
{
    if (statement[0] == '.' || strchr(statement, '\0')[-1] == ':') {
        fprintf(listing, "%s\n", statement);
        return;
    }
    fprintf(listing, "8: %s\n9: .section .traits; .long 8b - start; .short 9b - 8b, %u; .text\n",
            statement, traits_of(strchr(statement, '#')));
}

void listing_add(FILE *listing, const char *format, ...)
{
    char text[1024];
    va_list values;
    va_start(values, format);
    int length = vsnprintf(text, sizeof text, format, values);
    va_end(values);
    assert_in_range(length, 0, sizeof text - 1);
    for (char *rest = text, *statement; (statement = strsep(&rest, ";"));) {
        statement += strspn(statement, " ");
        if (*statement)
            add_statement(listing, statement);
    }
}
