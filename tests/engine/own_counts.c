/* own_counts [ROUNDS]: prints what libpapi counts in many ways, all of which are the same in every
 * run. It does ROUNDS times 1000 additions in a region, and 9000 more elsewhere. */
#include <papi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/assembly.h"

#define CHECK(call) ((call) == PAPI_OK ? (void)0 : exit(__LINE__))

ASSEMBLY(thousand, "mov ecx, 1000; 1: addsd xmm0, xmm1; dec ecx; jnz 1b; ret");

SHARED_WITH_ASSEMBLY _Alignas(4096) char lines[100 * 64];
ASSEMBLY(load_lines,
         "lea rax, [rip + lines]; mov ecx, 100; 1: mov edx, [rax]; add rax, 64; loop 1b; ret");

static int set_of(int first, int second, int inherits)
{
    int set = PAPI_NULL;
    CHECK(PAPI_create_eventset(&set));
    CHECK(PAPI_assign_eventset_component(set, 0));
    CHECK(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, inherits}}));
    CHECK(PAPI_add_events(set, (int[]){first, second}, 2));
    return set;
}

static void on_signal(int signal)
{
    (void)signal;
    thousand(); // NOLINT(bugprone-signal-handler): it only adds.
}

static void count_exactly(long rounds)
{
    long long before[2], after[2];
    int set = set_of(PAPI_TOT_INS, PAPI_LD_INS, 0);
    signal(SIGUSR1, on_signal);
    CHECK(PAPI_start(set));
    CHECK(PAPI_read(set, before));
    for (long i = 0; i < rounds; i++)
        thousand();
    CHECK(PAPI_state(set, &(int){0}));
    raise(SIGUSR1);
    CHECK(PAPI_stop(set, after));
    printf("exact: %lld %lld %lld %lld\n", before[0], before[1], after[0], after[1]);
}

/* The model starts empty, whatever came before, and keeps its contents. */
static void count_misses(void)
{
    long long values[2];
    int set = set_of(PAPI_L1_DCM, PAPI_BR_CN, 0);
    load_lines();
    for (int run = 0; run < 2; run++) {
        CHECK(PAPI_start(set));
        load_lines();
        CHECK(PAPI_stop(set, values));
        printf("hundreds of misses: %lld, branches: %lld\n", values[0] / 100, values[1]);
    }
}

static volatile int overflows, strays;

static void on_overflow(int set, void *address, long long vector, void *context)
{
    (void)set, (void)vector, (void)context;
    overflows++;
    strays += address < (void *)thousand || address >= (const void *)thousand_end;
}

static void count_overflows(void)
{
    long long values[2];
    int set = set_of(PAPI_DP_OPS, PAPI_TOT_INS, 0);
    CHECK(PAPI_overflow(set, PAPI_DP_OPS, 90, 0, on_overflow));
    CHECK(PAPI_start(set));
    thousand();
    CHECK(PAPI_stop(set, values));
    printf("overflows: %d, %d stray, %lld %lld\n", overflows, strays, values[0], values[1]);
}

static void *work(void *unused)
{
    thousand();
    return unused;
}

static void count_children(const char *self)
{
    long long values[2], own[2];
    pthread_t thread;
    char command[4200];
    int set = set_of(PAPI_DP_OPS, PAPI_L1_DCA, PAPI_INHERIT_ALL);
    int alone = set_of(PAPI_DP_OPS, PAPI_SP_OPS, 0);
    snprintf(command, sizeof command, "'%s'; '%s'", self, self);
    CHECK(PAPI_start(set));
    CHECK(PAPI_start(alone));
    thousand();
    CHECK(pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL));
    if (fork() == 0) {
        thousand();
        _exit(0);
    }
    wait(NULL);
    if (vfork() == 0) { // NOLINT(*): this is the behaviour under test.
        thousand();     // NOLINT(*)
        _exit(0);
    }
    wait(NULL);
    CHECK(system(command)); // NOLINT(cert-env33-c): so is this.
    CHECK(PAPI_stop(alone, own));
    CHECK(PAPI_stop(set, values));
    printf("inherited: %lld, own: %lld\n", values[0], own[0]);
}

int main(int count, char **arguments)
{
    if (count < 2) {
        thousand();
        return 0;
    }
    CHECK(PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT);
    thousand();
    count_exactly(strtol(arguments[1], NULL, 10));
    count_misses();
    count_overflows();
    count_children(arguments[0]);
    return 0;
}
