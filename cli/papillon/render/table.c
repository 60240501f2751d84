#include "papillon/render/table.h"

#include <math.h>

#include "papillon/support/containers.h"

/* Deeper levels, and wider cells, do not push the other rows aside. */
enum { MOST_INDENTED_LEVELS = 16, MOST_WIDTH = 72 };

static struct table_row *add_row(struct table *table, enum style style, size_t depth)
{
    struct table_row *row = ARRAY_ADD(table->rows, table->row_count);
    row->style = style;
    row->indent = 2 * (int)(depth < MOST_INDENTED_LEVELS ? depth : MOST_INDENTED_LEVELS);
    return row;
}

void table_add(struct table *table, enum style style, size_t depth, const char *const *cells)
{
    struct table_row *row = add_row(table, style, depth);
    for (size_t i = 0; i < table->column_count; i++)
        if (cells[i] && *cells[i])
            row->cells[i] = tool_print("%*s%s", i ? 0 : row->indent, "", cells[i]);
}

void table_add_heading(struct table *table, size_t depth, const char *text)
{
    struct table_row *row = add_row(table, STYLE_HEADING, depth);
    row->is_heading = true;
    row->cells[0] = tool_print("%*s%s", row->indent, "", text);
}

static int width_of(const char *text)
{
    int characters = 0;
    for (; text && *text && characters < MOST_WIDTH; text++)
        characters += (*text & 0xC0) != 0x80;
    return characters;
}

static void print_cells(const struct table *table, const int *widths, enum style style,
                        const char *const *cells, FILE *file)
{
    int blanks = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (!widths[i])
            continue;
        int spare = widths[i] - width_of(cells[i]);
        int before = table->columns[i].is_right_aligned ? spare : 0;
        blanks += before;
        if (cells[i] && *cells[i]) {
            terminal_print(file, style, "%*s%s", blanks, "", cells[i]);
            blanks = 0;
        }
        blanks += spare - before + 2;
    }
    fputc('\n', file);
}

void table_finish(struct table *table, FILE *file)
{
    int widths[TABLE_MOST_COLUMNS] = {0};
    const char *titles[TABLE_MOST_COLUMNS] = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        for (size_t j = 0; j < table->row_count; j++)
            if (!table->rows[j].is_heading && width_of(table->rows[j].cells[i]) > widths[i])
                widths[i] = width_of(table->rows[j].cells[i]);
        titles[i] = table->columns[i].title;
        if (widths[i] && width_of(titles[i]) > widths[i])
            widths[i] = width_of(titles[i]);
    }
    if (table->row_count)
        print_cells(table, widths, STYLE_FAINT, titles, file);
    for (size_t i = 0; i < table->row_count; i++) {
        struct table_row *row = &table->rows[i];
        if (row->is_heading)
            terminal_print(file, row->style, i ? "\n%s\n" : "%s\n", row->cells[0]);
        else
            print_cells(table, widths, row->style, (const char *const *)row->cells, file);
        for (size_t j = 0; j < table->column_count; j++)
            free(row->cells[j]);
    }
    free(table->rows);
}

struct numeral table_number(const json_t *number)
{
    if (json_is_integer(number))
        return terminal_integer(json_integer_value(number));
    struct numeral numeral = {""};
    double value = json_real_value(number), size = fabs(value);
    if (size >= 0.01)
        return terminal_real(value, size >= 1000 ? 0 : size >= 10 ? 1 : size >= 1 ? 2 : 3);
    if (json_is_real(number))
        snprintf(numeral.text, sizeof numeral.text, "%.2g", value);
    return numeral;
}
