#include "runs.h"

#include <papi.h>
#include <stdio.h>

#include "fail.h"
#include "modes.h"
#include "timing.h"

static struct run run_once(const struct workload *workload, int set)
{
    double start = timing_thread_ns();
    mode_start(set);
    uint64_t checksum = workload->run();
    mode_stop(set);
    return (struct run){timing_thread_ns() - start, checksum};
}

struct run run_warm(const struct workload *workload, int set)
{
    /* A change of mode makes the engine translate again, which the first run pays for. */
    struct run cold = run_once(workload, set);
    struct run warm = run_once(workload, set);
    if (cold.checksum != warm.checksum)
        fail("two runs of %s in a row gave different checksums", workload->name);
    return warm;
}

struct child run_start_cachegrind(const struct workload *workload)
{
    /* Even with --quiet, Valgrind remarks on every cache whose geometry it has to round. */
    char *command[] = {"valgrind",
                       "--tool=cachegrind",
                       "--cache-sim=yes",
                       "--cachegrind-out-file=/dev/null",
                       "--log-file=/dev/null",
                       child_program(),
                       "--serve",
                       (char *)workload->name,
                       NULL};
    struct child child = child_start(command);
    /* Its start-up would otherwise compete with the runs that are timed here. */
    char ready;
    child_receive(child, &ready, sizeof ready);
    return child;
}

struct run run_in_child(struct child child)
{
    struct run run;
    child_request(child);
    child_receive(child, &run, sizeof run);
    return run;
}

void run_serve(const struct workload *workload)
{
    workload_prepare(workload);
    child_answer("\n", 1);
    while (getchar() != EOF) {
        struct run run = run_warm(workload, PAPI_NULL);
        child_answer(&run, sizeof run);
    }
}
