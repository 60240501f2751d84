/* Text in columns that are as wide as their cells. A column with only a title is left out. */
#ifndef RENDER_TABLE_H
#define RENDER_TABLE_H

#include <jansson.h>

#include "papillon/support/terminal.h"

enum { TABLE_MOST_COLUMNS = 10 };

struct table_column {
    const char *title;
    bool is_right_aligned;
};

struct table_row {
    enum style style;
    bool is_heading; /* its one cell runs across the columns */
    int indent;
    char *cells[TABLE_MOST_COLUMNS];
};

/* Starts with only its columns. */
struct table {
    const struct table_column *columns;
    size_t column_count;
    struct table_row *rows;
    size_t row_count;
};

/* `cells` has a string or NULL for each column. `depth` is the level in a tree. */
void table_add(struct table *table, enum style style, size_t depth, const char *const *cells);
void table_add_heading(struct table *table, size_t depth, const char *text);

/* Prints the table and frees it. */
void table_finish(struct table *table, FILE *file);

/* A JSON number, with as many decimals as its size calls for; "" for anything else. */
struct numeral table_number(const json_t *number);

#endif
