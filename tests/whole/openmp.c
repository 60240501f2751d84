/* openmp ROOTS: takes exactly that many square roots in a team of threads, with the usual
 * constructs, and prints sums that do not depend on the schedule. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, REGIONS = 20, TASKS = 64, DIGITS = 10 };

static long sum_roots(long *roots, long first, long count)
{
    long sum = 0;
#pragma omp parallel for num_threads(THREADS) schedule(static) reduction(+ : sum)
    for (long i = first; i < first + count; i++) {
        roots[i] = (long)sqrt((double)i);
        sum += roots[i];
    }
    return sum;
}

static void tally_last_digits(const long *roots, long count, long *tallies)
{
#pragma omp parallel for num_threads(THREADS) schedule(dynamic, 1000)
    for (long i = 0; i < count; i += 7) {
#pragma omp atomic
        tallies[roots[i] % DIGITS]++;
    }
}

static long sum_by_tasks(const long *roots, long count)
{
    long sum = 0;
#pragma omp parallel num_threads(THREADS)
#pragma omp single
    for (long task = 0; task < TASKS; task++) {
#pragma omp task
        {
            long part = 0;
            for (long i = task; i < count; i += TASKS)
                part += roots[i] ^ i;
#pragma omp critical
            sum += part;
        }
    }
    return sum;
}

int main(int argc, char **argv)
{
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0, tallies[DIGITS] = {0};
    long *roots = count > 0 && count % REGIONS == 0 ? calloc((size_t)count, sizeof *roots) : NULL;
    if (!roots) {
        fprintf(stderr, "Give a number of roots that is a multiple of %d.\n", REGIONS);
        return EXIT_FAILURE;
    }
    for (long first = 0; first < count; first += count / REGIONS)
        printf("%ld\n", sum_roots(roots, first, count / REGIONS));
    tally_last_digits(roots, count, tallies);
    for (int digit = 0; digit < DIGITS; digit++)
        printf("%d: %ld\n", digit, tallies[digit]);
    printf("%ld\n", sum_by_tasks(roots, count));
    free(roots);
    return EXIT_SUCCESS;
}
