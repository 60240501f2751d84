#include "engine/differential/runner.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/assembly.h"
#include "engine/differential/forms.h"
#include "engine/differential/stepper.h"
#include "support/measure.h"
#include "support/process.h"

enum { STEPPED_ROUNDS = 2, TIMED_ROUNDS = 100, TICK_MICROSECONDS = 83, PATIENCE_SECONDS = 10 };
enum { MOST_VALUES = COUNTS + 8 };

#define WHOLE_MODEL " PAPI_L1_DCM PAPI_L1_ICM PAPI_L2_TCM PAPI_L3_TCM PAPI_TLB_DM PAPI_TLB_IM"

static const struct mode {
    const char *events, *needs;
    int counts; /* how many of enum count it has */
    int sampled_event, threshold;
} modes[] = {
    {COUNT_EVENTS, "PAPI_TOT_INS", COUNTS, 0, 0},
    {"PAPI_TOT_INS", "PAPI_TOT_INS", 1, 0, 0},
    {COUNT_EVENTS " PAPI_BR_MSP", "PAPI_BR_MSP", COUNTS, 0, 0},
    {COUNT_EVENTS " PAPI_L1_DCM", "PAPI_L1_DCM", COUNTS, 0, 0},
    {COUNT_EVENTS WHOLE_MODEL, "PAPI_L3_TCM", COUNTS, 0, 0},
    {COUNT_EVENTS, "PAPI_TOT_INS", COUNTS, PAPI_TOT_INS, 1009},
    {COUNT_EVENTS " PAPI_L1_DCA", "PAPI_L1_DCA", COUNTS, PAPI_L1_DCA, 503},
};
enum { MODES = sizeof modes / sizeof *modes };

/* Shared with the children that do the runs. */
struct trial {
    const struct program *program;
    struct snapshot start, native, found;
    long long counts[COUNTS];
    bool has_counts, has_timer;
};

SHARED_WITH_ASSEMBLY long ticks;

ASSEMBLY(count_tick, "inc qword ptr [rip + ticks]; ret");

/* With libc's two instructions that return from a handler. */
static const long long counts_of_a_tick[COUNTS] = {
    [INSTRUCTIONS] = 4, [LOADING] = 2, [STORING] = 1, [UNCONDITIONAL] = 1};
static const long long counts_of_a_return[COUNTS] = {
    [INSTRUCTIONS] = 1, [LOADING] = 1, [UNCONDITIONAL] = 1};

static void (*chosen)(void);
static struct itimerval period;

static void call_chosen(void)
{
    static const struct itimerval off;
    setitimer(ITIMER_REAL, &period, NULL);
    chosen();
    setitimer(ITIMER_REAL, &off, NULL);
}

static void choose(const struct trial *trial, uintptr_t offset, long microseconds)
{
    chosen = (void (*)(void))(trial->program->placement->code + offset);
    period = (struct itimerval){{0, microseconds}, {0, microseconds}};
    ticks = 0;
    snapshot_load(&trial->start, trial->program->placement);
}

static void ignore_sample(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
}

static bool counts_match(struct trial *trial, const struct mode *mode, const long long *values,
                         const long long *empty)
{
    static const char *const names[COUNTS] = {"instructions", "loads",     "stores",
                                              "taken",        "not taken", "unconditional"};
    bool match = true;
    for (int i = 0; i < mode->counts; i++) {
        long long count =
            values[i] - empty[i] + counts_of_a_return[i] - ticks * counts_of_a_tick[i];
        if (!trial->has_counts)
            trial->counts[i] = count;
        if (count != trial->counts[i]) {
            print_error("%s: %lld, not %lld\n", names[i], count, trial->counts[i]);
            match = false;
        }
    }
    trial->has_counts = true;
    return match;
}

/* The first run translates as it goes, and the second finds everything linked. */
static bool mode_agrees(struct trial *trial, const struct mode *mode)
{
    long long empty[MOST_VALUES], values[MOST_VALUES];
    int set = set_of(mode->events);
    if (mode->threshold)
        assert_ok(PAPI_overflow(set, mode->sampled_event, mode->threshold, 0, ignore_sample));
    choose(trial, PROGRAM_NOTHING, 0);
    measure(set, call_chosen, empty); /* binds the calls, where that is lazy */
    measure(set, call_chosen, empty);
    for (int run = 1; run <= 2; run++) {
        choose(trial, PROGRAM_ENTRY, trial->has_timer && trial->has_counts ? TICK_MICROSECONDS : 0);
        measure(set, call_chosen, values);
        snapshot_take(&trial->found, trial->program->placement);
        if (!snapshot_matches(&trial->found, &trial->native) ||
            !counts_match(trial, mode, values, empty)) {
            print_error("in run %d, with %ld timer signals\n", run, ticks);
            return false;
        }
    }
    return true;
}

/* A run that goes astray may well go on for ever. */
static pid_t fork_to_run(const struct trial *trial, enum backing backing)
{
    pid_t child = fork_test();
    if (child == 0) {
        struct sigaction action = {.sa_handler = (void (*)(int))count_tick, .sa_flags = SA_ONSTACK};
        sigaction(SIGALRM, &action, NULL);
        setrlimit(RLIMIT_CPU, &(struct rlimit){PATIENCE_SECONDS, PATIENCE_SECONDS});
        program_install(trial->program, backing);
    }
    return child;
}

static bool succeeds(pid_t child)
{
    int status = -1;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status))
        print_error("the run ended with: %s\n", strsignal(WTERMSIG(status)));
    return status == 0;
}

/* Otherwise the program, and not the engine, would be to blame for a difference. */
static bool ignores_the_timer(struct trial *trial)
{
    choose(trial, PROGRAM_ENTRY, TICK_MICROSECONDS);
    call_chosen();
    snapshot_take(&trial->found, trial->program->placement);
    return snapshot_matches(&trial->found, &trial->native);
}

static bool runs_natively(struct trial *trial)
{
    pid_t child = fork_to_run(trial, IN_A_FILE);
    if (child == 0) {
        choose(trial, PROGRAM_ENTRY, 0);
        chosen();
        snapshot_take(&trial->native, trial->program->placement);
        _exit(trial->has_timer && !ignores_the_timer(trial));
    }
    if (succeeds(child))
        return true;
    print_error("when run natively\n");
    return false;
}

static bool steps_as_it_runs(struct trial *trial)
{
    snapshot_load(&trial->start, trial->program->placement);
    stepper_run(trial->program, &trial->found, trial->counts, NULL);
    trial->has_counts = true;
    if (snapshot_matches(&trial->found, &trial->native))
        return true;
    print_error("when stepped\n");
    return false;
}

/* A sample is a signal, which needs a stack whatever counts it. */
static bool can_run(const struct program *program, const struct mode *mode)
{
    return PAPI_query_named_event(mode->needs) == PAPI_OK &&
           !(mode->threshold && (program->features & WITH_BAD_STACKS));
}

static bool translations_agree(struct trial *trial)
{
    for (int i = 0; i < BACKINGS * MODES; i++) {
        const struct mode *mode = &modes[i % MODES];
        enum backing backing = (enum backing)(i / MODES);
        if (!can_run(trial->program, mode))
            continue;
        pid_t child = fork_to_run(trial, backing);
        if (child == 0)
            _exit(!mode_agrees(trial, mode));
        if (!succeeds(child)) {
            print_error("when %s %s, with the code in %s\n",
                        mode->threshold ? "sampling" : "counting", mode->events,
                        backing == IN_A_FILE ? "a file" : "writable memory");
            return false;
        }
    }
    return true;
}

static bool agrees(const struct program *program, uint64_t seed, bool has_timer)
{
    struct trial *trial = shared_memory(sizeof *trial);
    trial->program = program;
    trial->has_timer = has_timer;
    snapshot_invent(&trial->start, seed, has_timer ? TIMED_ROUNDS : STEPPED_ROUNDS);
    bool all_agree =
        runs_natively(trial) && (has_timer || steps_as_it_runs(trial)) && translations_agree(trial);
    munmap(trial, sizeof *trial);
    return all_agree;
}

bool runner_agrees_with_stepping(const struct program *program, uint64_t seed)
{
    return agrees(program, seed, false);
}

bool runner_agrees_under_a_timer(const struct program *program, uint64_t seed)
{
    return agrees(program, seed, true);
}
