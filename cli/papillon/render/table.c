#include "papillon/render/table.h"

/* Deeper levels, and wider cells, do not push the other rows aside. */
enum { MOST_INDENTED_LEVELS = 16, MOST_WIDTH = 72, GAP = 2 };

static int indent_for(size_t depth)
{
    return 2 * (int)(depth < MOST_INDENTED_LEVELS ? depth : MOST_INDENTED_LEVELS);
}

/* In characters. An empty cell has no indent. */
static int width_of(const char *text, int indent)
{
    int characters = text && *text ? indent : 0;
    for (; text && *text && characters < MOST_WIDTH; text++)
        characters += (*text & 0xC0) != 0x80;
    return characters;
}

static void widen(struct table *table, size_t column, int width)
{
    if (width > table->widths[column])
        table->widths[column] = width;
}

static void print_cells(const struct table *table, enum style style, int indent,
                        const char *const *cells)
{
    int blanks = 0;
    for (size_t i = 0; i < table->column_count; i++, indent = 0) {
        if (!table->widths[i])
            continue;
        int spare = table->widths[i] - width_of(cells[i], indent);
        int before = table->columns[i].is_right_aligned ? spare : 0;
        blanks += before;
        if (cells[i] && *cells[i]) {
            terminal_put(table->file, style, blanks + indent, cells[i]);
            blanks = 0;
        }
        blanks += spare - before + GAP;
    }
    fputc('\n', table->file);
}

static void print_titles(struct table *table)
{
    const char *titles[TABLE_MOST_COLUMNS] = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        titles[i] = table->columns[i].title;
        if (table->widths[i])
            widen(table, i, width_of(titles[i], 0));
    }
    print_cells(table, STYLE_FAINT, 0, titles);
}

bool table_next_pass(struct table *table)
{
    if (table->pass == TABLE_NEW) {
        table->pass = TABLE_MEASURING;
        return true;
    }
    if (table->pass == TABLE_PRINTING || !table->row_count)
        return false;
    print_titles(table);
    table->pass = TABLE_PRINTING;
    table->row_count = 0;
    return true;
}

void table_add(struct table *table, enum style style, size_t depth, const char *const *cells)
{
    if (table->pass == TABLE_PRINTING)
        print_cells(table, style, indent_for(depth), cells);
    else
        for (size_t i = 0; i < table->column_count; i++)
            widen(table, i, width_of(cells[i], i ? 0 : indent_for(depth)));
    table->row_count++;
}

void table_add_heading(struct table *table, size_t depth, const char *text)
{
    if (table->pass == TABLE_PRINTING)
        terminal_print(table->file, STYLE_HEADING, table->row_count ? "\n%*s%s\n" : "%*s%s\n",
                       indent_for(depth), "", text);
    table->row_count++;
}

struct numeral table_number(struct number number)
{
    if (number.kind == NUMBER_INTEGER)
        return terminal_integer((long long)number.value);
    struct numeral numeral = {""};
    double value = (double)number.value, size = fabs(value);
    if (size >= 0.01)
        return terminal_real(value, size >= 1000 ? 0 : size >= 10 ? 1 : size >= 1 ? 2 : 3);
    if (number.kind == NUMBER_REAL)
        snprintf(numeral.text, sizeof numeral.text, "%.2g", value);
    return numeral;
}
