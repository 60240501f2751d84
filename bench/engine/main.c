/* What the engine costs: on whole workloads, with two threads, and for each call of the library. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cycles.h"
#include "fail.h"
#include "ratios.h"
#include "reads.h"
#include "runs.h"
#include "scaling.h"
#include "starts.h"
#include "timing.h"

enum { DEFAULT_ROUNDS = 5 };

static const struct option options[] = {
    {"rounds", required_argument, NULL, 'r'},
    {"modes", required_argument, NULL, 'm'},
    {"calls", no_argument, NULL, 'c'},
    {"cycles", no_argument, NULL, 'y'},
    {"help", no_argument, NULL, 'h'},
    /* The program gives these to its own children. */
    {"serve", required_argument, NULL, 's'},
    {"first-start", required_argument, NULL, 'f'},
    {0},
};

struct request {
    struct plan plan;
    bool only_calls, only_cycles;
};

static void print_help(void)
{
    printf("Usage: engine_bench [OPTION]... [WORKLOAD]...\n"
           "Times the workloads. If none is named, times all, and starts, threads and reads.\n\n"
           "  --rounds N    take each median over N rounds (default %d)\n"
           "  --modes LIST  use only these modes, separated by commas\n"
           "  --calls       time only starts and reads\n"
           "  --cycles      give only the error of cycles\n\nModes:\n",
           DEFAULT_ROUNDS);
    for (enum mode mode = 0; mode < MODE_COUNT; mode++)
        printf("  %-12s %s\n", mode_name(mode), mode_description(mode));
    puts("\nWorkloads:");
    for (int i = 0; i < workload_count; i++)
        printf("  %-12s %s\n", workloads[i].name, workloads[i].description);
}

static int parse_rounds(const char *text)
{
    char *end;
    long rounds = strtol(text, &end, 10);
    if (*end || rounds < 1 || rounds > MOST_ROUNDS)
        fail("--rounds takes a number from 1 to %d", MOST_ROUNDS);
    return (int)rounds;
}

static void parse_modes(char *list, struct plan *plan)
{
    memset(plan->modes, 0, sizeof plan->modes);
    while (list)
        plan->modes[mode_named(strsep(&list, ","))] = true;
}

static void apply_option(int option, struct request *request)
{
    switch (option) {
    case 'r':
        request->plan.rounds = parse_rounds(optarg);
        return;
    case 'm':
        parse_modes(optarg, &request->plan);
        return;
    case 'c':
        request->only_calls = true;
        return;
    case 'y':
        request->only_cycles = true;
        return;
    case 'h':
        print_help();
        exit(EXIT_SUCCESS);
    case 's':
        run_serve(workload_named(optarg));
        exit(EXIT_SUCCESS);
    case 'f':
        starts_answer_first(mode_named(optarg));
        exit(EXIT_SUCCESS);
    default:
        fail("--help lists the options");
    }
}

static struct request parse_options(int argc, char **argv)
{
    struct request request = {.plan.rounds = DEFAULT_ROUNDS};
    for (enum mode mode = 0; mode < MODE_COUNT; mode++)
        request.plan.modes[mode] = true;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        apply_option(option, &request);
    if (request.only_calls && optind < argc)
        fail("--calls runs no workload");
    return request;
}

typedef void workload_report(const struct plan *plan, const struct workload *const *chosen,
                             int count);

static void report_workloads(workload_report *report, const struct plan *plan, char **names,
                             int named)
{
    int count = named ? named : workload_count;
    const struct workload **chosen = allocate((size_t)count, sizeof(const struct workload *));
    for (int i = 0; i < count; i++)
        chosen[i] = named ? workload_named(names[i]) : &workloads[i];
    report(plan, chosen, count);
    free(chosen);
}

int main(int argc, char **argv)
{
    struct request request = parse_options(argc, argv);
    int named = argc - optind;
    setvbuf(stdout, NULL, _IOLBF, 0);
    modes_start_library();

    if (named || request.only_cycles) {
        report_workloads(request.only_cycles ? cycles_report : ratios_report, &request.plan,
                         argv + optind, named);
        return EXIT_SUCCESS;
    }
    /* Starts come first and reads last, so that neither the workloads' translations nor the
     * reads' many blocks are part of another figure. */
    starts_report(&request.plan);
    if (!request.only_calls) {
        report_workloads(ratios_report, &request.plan, NULL, 0);
        report_workloads(cycles_report, &request.plan, NULL, 0);
        scaling_report(&request.plan);
    }
    reads_report(&request.plan);
    return EXIT_SUCCESS;
}
