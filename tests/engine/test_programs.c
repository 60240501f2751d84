/* Threads, children, libraries and rewritten code, inside counted regions. */
#include <asm/prctl.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fenv.h>
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/assembly.h"
#include "support/measure.h"
#include "support/process.h"

static const char *const modes[] = {COUNTING, MODELLING};

ASSEMBLY(million, "mov ecx, 499999; 1: dec ecx; jnz 1b; ret");

enum { THREADS = 16 };

static pthread_barrier_t gate;

static void *count_own_work(void *slot)
{
    long long *millions = slot;
    long long before = 0, after = 0;
    int set = set_of(modes[*millions % 2]);
    long long values[2];
    assert_ok(PAPI_start(set));
    pthread_barrier_wait(&gate);
    PAPI_read(set, values);
    before = values[0];
    for (int i = 0; i < *millions; i++)
        million();
    PAPI_read(set, values);
    after = values[0];
    pthread_barrier_wait(&gate);
    assert_ok(PAPI_stop(set, values));
    *millions = after - before;
    return NULL;
}

TEST(threads_are_translated_at_once_and_counted_apart)
{
    pthread_t threads[THREADS];
    long long counts[THREADS];
    pthread_barrier_init(&gate, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        counts[i] = i + 1;
        assert_int_equal(pthread_create(&threads[i], NULL, count_own_work, &counts[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_in_range(counts[i], (i + 1) * 1000000LL, (i + 1) * 1000000LL + 1000);
    }
}

static void *run_million(void *unused)
{
    unsigned long base = 1;
    syscall(SYS_arch_prctl, ARCH_GET_GS, &base);
    assert_int_equal(base, 0);
    million();
    return unused;
}

static void start_children(void)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run_million, NULL), 0);
    pthread_join(thread, NULL);

    pid_t child = fork();
    if (child == 0)
        _exit(net_count(COUNTING, million) != 1000000);
    assert_child_succeeds(child);

    char *const arguments[] = {"sh", "-c", "exit 0", NULL};
    assert_int_equal(posix_spawnp(&child, "sh", NULL, NULL, arguments, environ), 0);
    assert_child_succeeds(child);
    million();
}

TEST(children_run_natively_and_the_parent_counts_on)
{
    start_children();
    for (int mode = 0; mode < 2; mode++)
        assert_in_range(net_count(modes[mode], start_children), 1000000,
                        IS_SANITIZED ? 1999999 : 1100000);
}

static void *count_and_leave(void *set)
{
    assert_ok(PAPI_start(*(int *)set));
    million();
    pthread_barrier_wait(&gate);
    pthread_barrier_wait(&gate);
    million();
    return NULL;
}

TEST(another_thread_can_read_a_set_while_it_runs_and_after_its_thread_ends)
{
    for (int mode = 0; mode < 2; mode++) {
        pthread_t thread;
        long long values[2];
        int set = set_of(modes[mode]);
        pthread_barrier_init(&gate, NULL, 2);
        pthread_create(&thread, NULL, count_and_leave, &set);
        pthread_barrier_wait(&gate);
        assert_ok(PAPI_read(set, values));
        assert_in_range(values[0], 1000000, 1100000);
        pthread_barrier_wait(&gate);
        pthread_join(thread, NULL);
        assert_ok(PAPI_stop(set, values));
        assert_in_range(values[0], 2000000, 2100000);
    }
}

TEST(shutdown_while_another_thread_counts_harms_neither)
{
    pthread_t thread;
    int set = set_of(MODELLING);
    pthread_barrier_init(&gate, NULL, 2);
    pthread_create(&thread, NULL, count_and_leave, &set);
    pthread_barrier_wait(&gate);
    restart_library("software");
    pthread_barrier_wait(&gate);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(net_count(COUNTING, million), 1000000);
}

ASSEMBLY(constant_template, "mov eax, 0x12345678; ret");

static uint8_t *generated;
static int protection_to_run;

static void generate_and_run(void)
{
    for (int i = 0; i < 3000; i++) {
        if (i == 0 || !(protection_to_run & PROT_WRITE))
            mprotect(generated, 4096, PROT_READ | PROT_WRITE);
        memcpy(generated, (const void *)constant_template, 6);
        memcpy(generated + 1, &i, sizeof i);
        if (i == 0 || !(protection_to_run & PROT_WRITE))
            mprotect(generated, 4096, protection_to_run);
        assert_int_equal(((int (*)(void))generated)(), i);
    }
}

TEST(code_that_is_rewritten_runs_as_it_now_is)
{
    generated = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 4; i++) {
        protection_to_run = PROT_READ | PROT_EXEC | (i / 2 ? PROT_WRITE : 0);
        net_count(modes[i % 2], generate_and_run);
    }
    munmap(generated, 4096);
}

static int (*plugin_value)(void);
static int expected_value;

static void *load_plugin(int number)
{
    void *plugin = dlopen(number == 1 ? PLUGIN_1 : PLUGIN_2, RTLD_LAZY);
    assert_non_null(plugin);
    *(void **)&plugin_value = dlsym(plugin, "plugin_value");
    expected_value = number;
    return plugin;
}

static void call_plugin(void)
{
    assert_int_equal(plugin_value(), expected_value);
}

static void swap_plugins(void)
{
    for (int i = 0; i < 4; i++) {
        void *plugin = load_plugin(1 + i % 2);
        call_plugin();
        dlclose(plugin);
    }
}

TEST(a_library_that_takes_anothers_place_is_translated_anew)
{
    net_count(COUNTING, swap_plugins);
    for (int i = 0; i < 4; i++) {
        void *plugin = load_plugin(1 + i % 2);
        net_count(COUNTING, call_plugin);
        dlclose(plugin);
    }
}

/* Enough blocks for each of the engine's tables to move several times. */
ASSEMBLY(sprawl, "xor eax, eax\n .rept 600000\n jnz 1f\n 1:\n .endr\n ret");

TEST(counts_survive_the_growth_of_the_code_cache)
{
    for (int mode = 0; mode < 2; mode++)
        assert_int_equal(net_count(modes[mode], sprawl), 600002);
}

static int depth;

static void observe_surroundings(void)
{
    void *frames[64];
    depth = backtrace(frames, 64);
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    errno = 1234;
    sprawl();
    assert_int_equal(errno, 1234);
    assert_int_equal(fegetround(), FE_UPWARD);
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
    fesetround(FE_TONEAREST);
}

TEST(backtraces_errno_and_the_floating_point_environment_are_untouched)
{
    long long values[2];
    measure(set_of("perf::TASK-CLOCK"), observe_surroundings, values);
    int native_depth = depth;
    measure(set_of(MODELLING), observe_surroundings, values);
    assert_int_equal(depth, native_depth);
}

static void return_far(void)
{
    __asm__ volatile("lea -128(%%rsp), %%rsp; mov %%cs, %%eax; push %%rax; lea 1f(%%rip), %%rax;"
                     "push %%rax; lretq; 1: lea 128(%%rsp), %%rsp"
                     :
                     :
                     : "rax", "memory");
}

static void meet_an_obstacle(void)
{
    long long value;
    int set = set_of(COUNTING);
    assert_ok(PAPI_start(set));
    return_far();
    assert_fails(PAPI_read(set, &value), PAPI_ECLOST, "far jump");
    assert_fails(PAPI_stop(set, &value), PAPI_ECLOST, "far jump");
    assert_int_equal(net_count(COUNTING, million), 1000000);
}

TEST(what_the_engine_cannot_run_goes_on_natively_and_fails_the_read)
{
    in_child(meet_an_obstacle);
}

TEST(sets_that_need_different_modes_overlap)
{
    long long outer, inner[2];
    int counting = set_of(COUNTING), modelling = set_of(MODELLING);
    assert_ok(PAPI_start(counting));
    million();
    assert_ok(PAPI_start(modelling));
    million();
    assert_ok(PAPI_stop(counting, &outer));
    million();
    million();
    assert_ok(PAPI_stop(modelling, inner));
    assert_in_range(outer, 2000000, 2005000);
    assert_in_range(inner[0], 3000000, 3005000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(threads_are_translated_at_once_and_counted_apart),
        LIBRARY_TEST(children_run_natively_and_the_parent_counts_on),
        LIBRARY_TEST(another_thread_can_read_a_set_while_it_runs_and_after_its_thread_ends),
        LIBRARY_TEST(shutdown_while_another_thread_counts_harms_neither),
        LIBRARY_TEST(code_that_is_rewritten_runs_as_it_now_is),
        LIBRARY_TEST(a_library_that_takes_anothers_place_is_translated_anew),
        LIBRARY_TEST(counts_survive_the_growth_of_the_code_cache),
        LIBRARY_TEST(backtraces_errno_and_the_floating_point_environment_are_untouched),
        LIBRARY_TEST(what_the_engine_cannot_run_goes_on_natively_and_fails_the_read),
        LIBRARY_TEST(sets_that_need_different_modes_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
