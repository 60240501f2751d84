/* Sums a matrix by rows and by columns, and prints what each way costs and where the numbers came
 * from. */
#include <papillon.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 4000 };

static double matrix[SIDE][SIDE];

static double sum_by_rows(void)
{
    double sum = 0;
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            sum += matrix[row][column];
    return sum;
}

static double sum_by_columns(void)
{
    double sum = 0;
    for (int column = 0; column < SIDE; column++)
        for (int row = 0; row < SIDE; row++)
            sum += matrix[row][column];
    return sum;
}

static void check(int result, const char *what)
{
    if (result < 0) {
        PAPI_perror(what);
        exit(EXIT_FAILURE);
    }
}

/* The second of two runs, so that it does not matter what the caches held before. */
static long long count(int set, double (*sum)(void))
{
    long long value = 0;
    for (int run = 0; run < 2; run++) {
        check(PAPI_start(set), "PAPI_start");
        volatile double result = sum();
        check(PAPI_stop(set, &value), "PAPI_stop");
        if (result != (double)SIDE * SIDE)
            exit(EXIT_FAILURE);
    }
    return value;
}

/* Each event has runs of its own, so that any PMU has room for it. */
static void report(const char *event)
{
    int set = PAPI_NULL;
    check(PAPI_create_eventset(&set), "PAPI_create_eventset");
    if (PAPI_add_named_event(set, event) != PAPI_OK) {
        printf("%-13s %s\n", event, papillon_last_reason());
        return;
    }
    long long by_rows = count(set, sum_by_rows);
    long long by_columns = count(set, sum_by_columns);
    papillon_origin_t origin;
    check(papillon_value_origin(set, 0, &origin), "papillon_value_origin");
    printf("%-13s %12lld %12lld   %s\n", event, by_rows, by_columns, papillon_origin_text(origin));
}

int main(void)
{
    static const char *const events[] = {"PAPI_TOT_INS", "PAPI_TOT_CYC", "PAPI_L1_DCM",
                                         "PAPI_L2_TCM", "PAPI_L3_TCM"};
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            matrix[row][column] = 1;

    check(PAPI_library_init(PAPI_VER_CURRENT), "PAPI_library_init");
    printf("Summing %d x %d doubles\n%-13s %12s %12s   %s\n", SIDE, SIDE, "", "by rows",
           "by columns", "provenance");
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        report(events[i]);
    PAPI_shutdown();
    return EXIT_SUCCESS;
}
