#include "papillon/support/output.h"

#include <errno.h>
#include <string.h>

#include "common/tool.h"
#include "util/json_stream.h"

FILE *output_open(const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
    if (!file)
        tool_fail("cannot write %s: %s", path, strerror(errno));
    return file;
}

void output_close(FILE *file, const char *path)
{
    if (fflush(file) != 0 || ferror(file) || (file != stdout && fclose(file) != 0))
        tool_fail("cannot write %s: %s", path, strerror(errno));
}

void output_json(const json_t *document, const char *path)
{
    FILE *file = output_open(path);
    if (json_dumpf(document, file, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) != 0 && !ferror(file))
        tool_fail("out of memory");
    fputc('\n', file);
    output_close(file, path);
}

json_t *output_text(const char *text)
{
    return json_stream_text(text);
}

static void write_csv_text(FILE *file, const char *text)
{
    bool is_formula = *text && strchr("=+-@\t\r", *text);
    bool needs_quotes = is_formula || strpbrk(text, ",;\"\r\n");
    fputs(is_formula ? "\"'" : needs_quotes ? "\"" : "", file);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    fputs(needs_quotes ? "\"" : "", file);
}

void output_csv_row(FILE *file, json_t *cells)
{
    for (size_t i = 0; i < json_array_size(cells); i++) {
        const json_t *cell = json_array_get(cells, i);
        fputs(i ? "," : "", file);
        if (json_is_string(cell))
            write_csv_text(file, json_string_value(cell));
        else if (json_is_number(cell))
            json_dumpf(cell, file, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    }
    fputc('\n', file);
    json_decref(cells);
}
