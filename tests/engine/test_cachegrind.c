/* Modelled misses against Cachegrind's, given the same caches. */
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/assembly.h"
#include "support/measure.h"
#include "support/process.h"
#include "support/scratch.h"

#define CACHE "sys/devices/system/cpu/cpu0/cache/index%d/"

enum { SIDE = 512, WORDS = 1 << 20 };

static _Alignas(4096) volatile double matrix[SIDE][SIDE];
static _Alignas(4096) volatile long table[WORDS];
static volatile double sink;

static void sum_rows_and_columns(void)
{
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            matrix[i][j] = matrix[j][i] + 1;
}

static void look_up_at_random(void)
{
    uint64_t state = 1;
    for (int i = 0; i < 400000; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        table[state >> (i % 2 ? 44 : 52)] += 1;
    }
}

static void load_across_lines(void)
{
    for (int round = 0; round < 3; round++) {
        for (size_t offset = 0; offset < sizeof table - 8; offset += 124) {
            long word;
            memcpy(&word, (const char *)table + offset, sizeof word);
            sink = (double)word;
        }
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

/* The distance from the items to qsort's buffer moves the misses by as much as 0.5%. With both on
 * the heap, it is the same in every run. */
static void sort(void)
{
    enum { ITEMS = 400 * 512 };
    mallopt(M_MMAP_MAX, 0);
    long *items = aligned_alloc(4096, ITEMS * sizeof *items);
    for (long i = 0; i < ITEMS; i++)
        items[i] = i * 2654435761 % 1000003;
    qsort(items, ITEMS, sizeof *items, compare);
    free(items);
}

ASSEMBLY(run_long_code,
         "mov ecx, 40\n 1:\n .rept 20000\n lea rax, [rax + 1000]\n .endr\n dec ecx; jnz 1b; ret");

ASSEMBLY(run_longer_code,
         "mov ecx, 10\n 1:\n .rept 200000\n lea rax, [rax + 1000]\n .endr\n dec ecx; jnz 1b; ret");

/* The data pushes the code out of the last level, and the code pushes itself out of the first. */
ASSEMBLY(run_middling_code, ".rept 16000\n lea rax, [rax + 1000]\n .endr\n ret");

static void alternate_code_and_data(void)
{
    for (int round = 0; round < 100; round++) {
        run_middling_code();
        for (size_t i = 0; i < WORDS / 5; i += 8)
            (void)table[i];
    }
}

static void (*const workloads[])(void) = {
    only_return, sum_rows_and_columns, look_up_at_random, load_across_lines,
    sort,        run_long_code,        run_longer_code,   alternate_code_and_data};
enum { NOTHING, MATRIX, RANDOM, STRADDLING, SORT, LONG_CODE, LONGER_CODE, CODE_AND_DATA };

struct misses {
    long long first_code, first_data, last;
};

struct shape {
    int kilobytes, ways;
};

static const struct shape first_code = {32, 8}, first_data = {48, 12}, last = {1280, 20};

static struct misses run_cachegrind(int workload)
{
    char self[4096] = "", command[8192], line[256];
    assert_true(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    setenv("TEST_PROGRAM", self, 1);
    snprintf(command, sizeof command,
             "valgrind --tool=cachegrind --cache-sim=yes --I1=%d,%d,64 --D1=%d,%d,64 --LL=%d,%d,64 "
             "--log-file=/dev/null --cachegrind-out-file=/dev/stdout \"$TEST_PROGRAM\" %d",
             first_code.kilobytes * 1024, first_code.ways, first_data.kilobytes * 1024,
             first_data.ways, last.kilobytes * 1024, last.ways, workload);
    FILE *output = popen(command, "r");
    struct misses misses = {-1, -1, -1};
    while (fgets(line, sizeof line, output)) {
        long long n[9]; /* fetches, reads and writes: each with its L1 and last-level misses */
        if (sscanf(line, "summary: %lld %lld %lld %lld %lld %lld %lld %lld %lld", n, n + 1, n + 2,
                   n + 3, n + 4, n + 5, n + 6, n + 7, n + 8) == 9)
            misses = (struct misses){n[1], n[4] + n[7], n[2] + n[5] + n[8]};
    }
    int status = pclose(output);
    if (WEXITSTATUS(status) == 127)
        skip_because("valgrind is not installed");
    assert_true(status == 0 && misses.last > 0);
    return misses;
}

static void put_number(int number, const char *suffix, int index, const char *name)
{
    char text[32];
    snprintf(text, sizeof text, "%d%s", number, suffix);
    scratch_put(text, CACHE "%s", index, name);
}

static void describe_cache(int index, int level, const char *type, struct shape shape)
{
    scratch_put(type, CACHE "type", index);
    put_number(level, "", index, "level");
    put_number(shape.kilobytes, "K", index, "size");
    put_number(shape.ways, "", index, "ways_of_associativity");
    put_number(64, "", index, "coherency_line_size");
}

static void model_in_child(int workload, const char *events, long long *values)
{
    pid_t child = fork_test();
    if (child == 0) {
        start_library(NULL);
        measure(set_of(events), workloads[workload], values);
        _exit(0);
    }
    assert_child_succeeds(child);
}

/* The figures of the docs, in per cent. */
#define AGREEMENT                 0.3
#define AGREEMENT_OF_CHEAPER_CODE 0.51

static void assert_close(const char *what, long long modelled, long long reference, double percent)
{
    double difference = 100.0 * (double)(modelled - reference) / (double)reference;
    print_message("%s: %lld modelled, %lld by Cachegrind, %+.3f%%\n", what, modelled, reference,
                  difference);
    assert_true(reference > 10000);
    assert_true(fabs(difference) <= percent);
}

/* Cachegrind has two levels, so its second is compared with an L2, and then with an L3 that stands
 * behind a small L2. */
static void assert_like_cachegrind(int workload)
{
    if (IS_SANITIZED)
        skip_because("Valgrind cannot run a sanitized program");
    struct misses start_up = run_cachegrind(NOTHING), whole = run_cachegrind(workload);
    long long *values = shared_memory(3 * sizeof *values);
    scratch_put("0", "sys/devices/system/cpu/online");
    describe_cache(0, 1, "Data", first_data);
    describe_cache(1, 1, "Instruction", first_code);
    describe_cache(2, 2, "Unified", last);
    model_in_child(workload, "PAPI_L1_ICM PAPI_L1_DCM PAPI_L2_TCM", values);
    if (workload == LONG_CODE) {
        assert_close("L1 instructions", values[0], whole.first_code - start_up.first_code,
                     AGREEMENT);
        return;
    }
    if (workload != LONGER_CODE)
        assert_close("L1 data", values[1], whole.first_data - start_up.first_data, AGREEMENT);
    assert_close("L2", values[2], whole.last - start_up.last, AGREEMENT);
    model_in_child(workload, "PAPI_L2_TCM", values);
    assert_close("L2 alone", values[0], whole.last - start_up.last,
                 workload == CODE_AND_DATA ? AGREEMENT_OF_CHEAPER_CODE : AGREEMENT);

    describe_cache(2, 2, "Unified", (struct shape){64, 4});
    describe_cache(3, 3, "Unified", last);
    model_in_child(workload, "PAPI_L1_ICM PAPI_L1_DCM PAPI_L3_TCM", values);
    assert_close("L3", values[2], whole.last - start_up.last, AGREEMENT);
}

TEST(strided_accesses_miss_as_in_cachegrind)
{
    assert_like_cachegrind(MATRIX);
}
TEST(random_accesses_miss_as_in_cachegrind)
{
    assert_like_cachegrind(RANDOM);
}
TEST(accesses_across_lines_miss_as_in_cachegrind)
{
    assert_like_cachegrind(STRADDLING);
}
TEST(qsort_misses_as_in_cachegrind)
{
    assert_like_cachegrind(SORT);
}
TEST(instruction_fetches_miss_as_in_cachegrind)
{
    assert_like_cachegrind(LONG_CODE);
}

TEST(code_that_is_larger_than_l2_misses_as_in_cachegrind)
{
    assert_like_cachegrind(LONGER_CODE);
}
TEST(code_that_data_evicts_misses_as_in_cachegrind)
{
    assert_like_cachegrind(CODE_AND_DATA);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        workloads[argv[1][0] - '0']();
        _exit(0); /* the usual way out would miss what the workload has evicted */
    }
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(strided_accesses_miss_as_in_cachegrind),
        MACHINE_TEST(random_accesses_miss_as_in_cachegrind),
        MACHINE_TEST(accesses_across_lines_miss_as_in_cachegrind),
        MACHINE_TEST(qsort_misses_as_in_cachegrind),
        MACHINE_TEST(instruction_fetches_miss_as_in_cachegrind),
        MACHINE_TEST(code_that_is_larger_than_l2_misses_as_in_cachegrind),
        MACHINE_TEST(code_that_data_evicts_misses_as_in_cachegrind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
