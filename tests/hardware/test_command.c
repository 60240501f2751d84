/* The papillon command on a PMU. What it measures is this program, given an argument. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hardware/rig.h"

#define SHARE (100 * MILLION)

static void *take_a_share(void *unused)
{
    run_instructions(SHARE);
    return unused;
}

/* A share each in this thread, another, and a child. */
static int work(void)
{
    pthread_t thread;
    pid_t child = fork();
    take_a_share(NULL);
    if (child == 0)
        _exit(0);
    assert_child_succeeds(child);
    return pthread_create(&thread, NULL, take_a_share, NULL) || pthread_join(thread, NULL);
}

/* Returns what the command line prints. In it, $1 is papillon and $2 this program. */
static const char *output_of(const char *command)
{
    static char text[1 << 18];
    char *line;
    need(!IS_SANITIZED, "a sanitizer has threads and instructions of its own");
    assert_true(asprintf(&line, "set -- '%s' /proc/%d/exe; %s", PAPILLON, getpid(), command) > 0);
    FILE *output = popen(line, "r"); // NOLINT(cert-env33-c)
    text[fread(text, 1, sizeof text - 1, output)] = '\0';
    assert_int_equal(pclose(output), 0);
    free(line);
    return text;
}

#define stat_with(options) output_of("\"$1\" stat --csv - " options " -- $2 work")

/* The next row of instructions must have this many shares, with a program's start, and this label.
 */
static void assert_row(const char **rows, int shares, const char *label)
{
    char *end;
    assert_non_null(*rows = strstr(*rows, "\nPAPI_TOT_INS,"));
    long long value = strtoll(strchr(*rows, ',') + 1, &end, 10);
    assert_between(value, shares * SHARE * 99 / 100, shares * SHARE * 103 / 100);
    const char *hardware = ",,hardware,";
    assert_memory_equal(end, hardware, strlen(hardware));
    end += strlen(hardware);
    /* Some kernels make a thread wait for its own counters, and its start is then extrapolated. */
    if (strcmp(label, ",thread,") == 0 && strncmp(end, "scaled", strlen("scaled")) == 0)
        end += strlen("scaled");
    assert_memory_equal(end, label, strlen(label));
    *rows = end;
}

PMU_TEST(stat_counts_threads_and_children_on_the_pmu)
{
    const char *rows = stat_with("");
    assert_contains(rows, "\nIPC,");
    assert_null(strstr(rows, "perturbed"));
    assert_row(&rows, 3, ",event,");
}

PMU_TEST(stat_gives_each_threads_share_on_the_pmu)
{
    const char *rows = stat_with("-e PAPI_TOT_INS,PAPI_TOT_CYC --per-thread");
    assert_row(&rows, 3, ",event,");
    for (int thread = 0; thread < 3; thread++)
        assert_row(&rows, 1, ",thread,");
}

static long long number_after(const char *text, const char *key)
{
    assert_contains(text, key);
    return strtoll(strstr(text, key) + strlen(key), NULL, 10);
}

PMU_TEST(record_takes_a_sample_for_each_period_of_cycles)
{
    const char *report =
        output_of("file=${TMPDIR:-/tmp}/papillon-$$.rec; "
                  "\"$1\" record -e PAPI_TOT_CYC -p 1000003 -o $file -- $2 work && "
                  "\"$1\" report $file --json && rm $file");
    const char *event = strstr(report, "\"event\":");
    assert_non_null(event);
    long long periods = number_after(event, "\"value\":") / 1000003;
    assert_true(periods > 50);
    assert_between(number_after(event, "\"samples\":"), periods * 9 / 10, periods + 3);
}

/* The programs of the command's own tests lie beside this one. */
#define RECORD_BESIDE(program)                                                                     \
    "file=${TMPDIR:-/tmp}/papillon-$$.rec; \"$1\" record -o $file -- \"$(dirname \"$(readlink "    \
    "$2)\")\"/" program " >&2 && \"$1\" report $file --folded 2>/dev/null && rm $file"

/* The greatest number of frames in a stack that reaches the program's start. */
static int deepest_whole_stack(const char *folded)
{
    int deepest = 0;
    for (const char *line = folded; *line; line = strchr(line, '\n') + 1) {
        int depth = *line != '[';
        for (const char *at = line; depth && *at != '\n'; at++)
            depth += *at == ';';
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

static void unwind_from_a_handler(void)
{
    assert_between(deepest_whole_stack(output_of(RECORD_BESIDE("record_workload handler"))), 11,
                   30);
}

static void stop_delicate_calls(void)
{
    refuse_perf_events();
    unwind_from_a_handler();
    output_of(RECORD_BESIDE("record_delicate devices 1000"));
    output_of(RECORD_BESIDE("record_delicate transfers 1000"));
    output_of(RECORD_BESIDE("record_delicate waits 1000"));
}

/* Registers and system calls differ with the processor, and only these tests run on another. */
PMU_TEST(record_unwinds_samples_and_stops_threads_unnoticed)
{
    unwind_from_a_handler();
    in_child(stop_delicate_calls);
}

int main(int count, char **arguments)
{
    (void)arguments;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stat_counts_threads_and_children_on_the_pmu),
        cmocka_unit_test(stat_gives_each_threads_share_on_the_pmu),
        cmocka_unit_test(record_takes_a_sample_for_each_period_of_cycles),
        cmocka_unit_test(record_unwinds_samples_and_stops_threads_unnoticed),
    };
    return count > 1 ? work() : cmocka_run_group_tests(tests, NULL, NULL);
}
