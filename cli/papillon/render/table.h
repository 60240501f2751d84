/* Text in columns that are as wide as their cells. A column with only a title is left out.
 *
 * No row is kept, so they are all given twice: to be measured, and to be printed.
 *
 *     while (table_next_pass(&table))
 *         add_rows(&table);
 */
#ifndef RENDER_TABLE_H
#define RENDER_TABLE_H

#include "papillon/results/measurement.h"
#include "papillon/support/terminal.h"

enum { TABLE_MOST_COLUMNS = 10 };

struct table_column {
    const char *title;
    bool is_right_aligned;
};

/* Starts with only its file and its columns. */
struct table {
    FILE *file;
    const struct table_column *columns;
    size_t column_count;
    enum { TABLE_NEW, TABLE_MEASURING, TABLE_PRINTING } pass;
    size_t row_count; /* in this pass */
    int widths[TABLE_MOST_COLUMNS];
};

bool table_next_pass(struct table *table);

/* `cells` has a string or NULL for each column. `depth` is the level in a tree. */
void table_add(struct table *table, enum style style, size_t depth, const char *const *cells);

/* A line that runs across the columns. */
void table_add_heading(struct table *table, size_t depth, const char *text);

/* With as many decimals as its size calls for; "" if it is absent. */
struct numeral table_number(struct number number);

#endif
