#include "scaling.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>

#include "fail.h"
#include "timing.h"
#include "workloads/workloads.h"

enum { MOST_THREADS = 2 };

/* Long enough for the scheduler to have spread the threads. */
static const double shortest_run_ns = 1.5e8;

struct team {
    const struct workload *workload;
    uint64_t checksum;
    enum mode mode;
    pthread_barrier_t warm;
};

struct worker {
    struct team *team;
    pthread_t thread;
    int runs;
    double start_ns, end_ns;
};

static void run_checked(const struct team *team, int set)
{
    mode_start(set);
    uint64_t checksum = team->workload->run();
    mode_stop(set);
    workload_verify(team->workload, mode_name(team->mode), checksum, team->checksum);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    int set = mode_create_set(worker->team->mode);
    run_checked(worker->team, set);
    pthread_barrier_wait(&worker->team->warm);

    worker->start_ns = timing_wall_ns();
    do {
        run_checked(worker->team, set);
        worker->runs++;
        worker->end_ns = timing_wall_ns();
    } while (worker->end_ns - worker->start_ns < shortest_run_ns);
    mode_destroy_set(set);
    return NULL;
}

/* Runs in a nanosecond of real time, since a thread's own time would hide its waiting. */
static double throughput(struct team *team, unsigned threads)
{
    struct worker workers[MOST_THREADS] = {0};
    pthread_barrier_init(&team->warm, NULL, threads);
    for (unsigned i = 0; i < threads; i++) {
        workers[i].team = team;
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            fail("cannot start a thread");
    }

    double first_start_ns = INFINITY, total = 0;
    for (unsigned i = 0; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        first_start_ns = fmin(first_start_ns, workers[i].start_ns);
    }
    for (unsigned i = 0; i < threads; i++)
        total += workers[i].runs / (workers[i].end_ns - first_start_ns);
    pthread_barrier_destroy(&team->warm);
    return total;
}

static double median_gain(struct team *team, int rounds)
{
    double gains[MOST_ROUNDS];
    for (int round = 0; round < rounds; round++) {
        double alone = throughput(team, 1);
        gains[round] = throughput(team, MOST_THREADS) / alone;
    }
    return timing_median(gains, rounds);
}

void scaling_report(const struct plan *plan)
{
    static const enum mode compared[] = {NATIVE, COUNTED, WHOLE_MODEL};
    struct team team = {.workload = workload_named("deflate")};
    workload_prepare(team.workload);
    team.checksum = team.workload->run();

    printf("\nThroughput of two threads against one, on %s\n", team.workload->name);
    for (size_t i = 0; i < sizeof compared / sizeof *compared; i++) {
        team.mode = compared[i];
        if (plan->modes[team.mode])
            printf("%-16s %10.2f\n", mode_name(team.mode), median_gain(&team, plan->rounds));
    }
}
