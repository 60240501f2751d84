/* SQLite in memory: fill a table of orders, index it, and query it. */
#include <sqlite3.h>
#include <stdio.h>

#include "fail.h"
#include "numbers.h"
#include "workloads.h"

enum { ORDERS = 8000, CUSTOMERS = 1000, PRODUCTS = 200 };

static void expect(sqlite3 *database, int result, int expected)
{
    if (result != expected)
        fail("SQLite: %s", sqlite3_errmsg(database));
}

static void execute(sqlite3 *database, const char *text)
{
    expect(database, sqlite3_exec(database, text, NULL, NULL, NULL), SQLITE_OK);
}

static sqlite3_stmt *compile(sqlite3 *database, const char *text)
{
    sqlite3_stmt *statement;
    expect(database, sqlite3_prepare_v2(database, text, -1, &statement, NULL), SQLITE_OK);
    return statement;
}

/* Runs the statement to its end, and adds every cell to the checksum. */
static uint64_t add_rows(uint64_t checksum, sqlite3_stmt *statement)
{
    int result;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW)
        for (int column = 0; column < sqlite3_column_count(statement); column++)
            checksum = checksum_add(checksum, (uint64_t)sqlite3_column_int64(statement, column));
    expect(sqlite3_db_handle(statement), result, SQLITE_DONE);
    sqlite3_reset(statement);
    return checksum;
}

static void insert_orders(sqlite3 *database)
{
    sqlite3_stmt *insert = compile(database, "INSERT INTO orders VALUES (NULL, ?, ?, ?)");
    uint64_t seed = 12;
    for (int i = 0; i < ORDERS; i++) {
        char product[32];
        snprintf(product, sizeof product, "product %u", random_below(&seed, PRODUCTS));
        sqlite3_bind_int64(insert, 1, random_below(&seed, CUSTOMERS));
        sqlite3_bind_text(insert, 2, product, -1, SQLITE_TRANSIENT);
        sqlite3_bind_int64(insert, 3, random_below(&seed, 10000));
        add_rows(0, insert);
    }
    sqlite3_finalize(insert);
}

/* Runs the query with each parameter below the limit. */
static uint64_t add_queries(uint64_t checksum, sqlite3 *database, const char *text, int limit)
{
    sqlite3_stmt *query = compile(database, text);
    for (int parameter = 0; parameter < limit; parameter++) {
        sqlite3_bind_int(query, 1, parameter);
        checksum = add_rows(checksum, query);
    }
    sqlite3_finalize(query);
    return checksum;
}

uint64_t sqlite_run(void)
{
    sqlite3 *database;
    if (sqlite3_open(":memory:", &database) != SQLITE_OK)
        fail("SQLite could not open a database");
    execute(database, "CREATE TABLE orders (id INTEGER PRIMARY KEY, customer, product, price);"
                      "BEGIN");
    insert_orders(database);
    execute(database, "COMMIT; CREATE INDEX by_customer ON orders (customer)");

    uint64_t checksum = add_queries(
        0, database, "SELECT id, price FROM orders WHERE customer = ? ORDER BY price, id",
        CUSTOMERS);
    checksum = add_queries(checksum, database,
                           "SELECT count(*), sum(price) FROM orders WHERE product LIKE '%' || ? "
                           "|| '%' GROUP BY product ORDER BY 2, 1",
                           3);
    sqlite3_close(database);
    return checksum;
}
