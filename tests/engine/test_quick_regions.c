/* Starts, stops and reads in quick succession. */
#include <asm/prctl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "engine/assembly.h"
#include "engine/scenario.h"

enum { REGIONS = 3000, AROUND_A_CALL = 50 };

ASSEMBLY(hundred, "mov ecx, 33; 1: mov rax, [rsp]; dec ecx; jnz 1b; ret");

static void count_many_regions(int set)
{
    long long first[2], values[2];
    measure(set, hundred, first);
    measure(set, hundred, first);
    for (int i = 0; i < REGIONS; i++) {
        measure(set, hundred, values);
        assert_int_equal(values[0], first[0]);
    }
    assert_in_range(first[0], 101, 101 + AROUND_A_CALL);
}

/* The x87 unit keeps the address of its latest instruction, which the engine cannot hide. */
ASSEMBLY(note_own_address,
         "noted: fld1; lea rdi, [rip + environment]; fnstenv [rdi]; fldenv [rdi]; fstp st(0); ret");
extern const char noted[];
SHARED_WITH_ASSEMBLY uint32_t environment[7];

static bool runs_natively(void)
{
    for (int tries = 0; tries < 3; tries++) { /* some processors lose it in a switch of tasks */
        note_own_address();
        if (environment[3] == (uint32_t)(uintptr_t)noted)
            return true;
    }
    return false;
}

static void go_native_at_once(const char *events)
{
    int set = set_of(events);
    assert_true(runs_natively());
    for (int i = 0; i < REGIONS; i++) {
        long long values[2];
        measure(set, hundred, values);
        assert_true(runs_natively());
    }

    count_many_regions(set);
    uintptr_t base = 1;
    assert_int_equal(syscall(SYS_arch_prctl, ARCH_GET_GS, &base), 0);
    assert_int_equal(base, 0);
    assert_true(runs_natively());
}

TEST(each_region_is_exact_and_the_thread_is_native_between_them)
{
    in_each_mode(go_native_at_once);
}

static void time_after_regions(const char *events)
{
    int set = set_of(events), clock = set_of("PAPI_TOT_CYC");
    count_many_regions(set);
    assert_ok(PAPI_start(clock));
    assert_true(runs_natively());
    assert_ok(PAPI_stop(clock, NULL));
    assert_string_equal(origin_at(clock, 0), "estimated");
}

TEST(a_set_that_measures_time_after_them_is_not_perturbed)
{
    in_each_mode(time_after_regions);
}

static atomic_bool is_installed;

static void handle_at_length(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
    run_a_million();
}

static void *install_after_a_while(void *unused)
{
    usleep(5000);
    install_handler(SIGUSR2, handle_at_length, 0);
    is_installed = true;
    return unused;
}

static void raise_second_signal(void)
{
    raise(SIGUSR2);
}

static void raise_just_after_an_installation(const char *events)
{
    long long values[2];
    pthread_t installer;
    int set = set_of(events);
    assert_int_equal(pthread_create(&installer, NULL, install_after_a_while, NULL), 0);
    while (!is_installed) { /* the region in which it comes may be lost */
        assert_ok(PAPI_start(set));
        hundred();
        int result = PAPI_stop(set, values);
        assert_true(result == PAPI_OK || result == PAPI_ECLOST);
    }
    measure(set, raise_second_signal, values);
    assert_in_range(values[0], 1000000, 1010000);
    assert_int_equal(pthread_join(installer, NULL), 0);
}

TEST(a_handler_that_another_thread_installs_between_them_is_counted)
{
    in_each_mode(raise_just_after_an_installation);
}

static void *count_and_end(void *events)
{
    count_many_regions(set_of(events));
    return NULL;
}

static void leave_in_every_way(const char *events)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, count_and_end, (void *)events), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);

    int set = set_of(events);
    count_many_regions(set);
    pid_t child = fork_test();
    count_many_regions(set);
    if (child == 0)
        _exit(0);
    assert_child_succeeds(child);
    count_many_regions(set);
    restart_library("software");
    count_many_regions(set_of(events));
}

TEST(a_thread_may_end_fork_or_shut_the_library_down_after_them)
{
    in_each_mode(leave_in_every_way);
}

TEST(sets_that_take_turns_each_count_as_they_do_alone)
{
    static const char *const names[] = {"PAPI_TOT_INS", "PAPI_LD_INS", "PAPI_BR_TKN",
                                        "PAPI_L1_DCA",  "PAPI_L1_DCW", "PAPI_BR_PRC PAPI_BR_MSP"};
    enum { SETS = sizeof names / sizeof *names };
    long long alone[SETS][2] = {{0}};
    int sets[SETS];
    for (int i = 0; i < SETS; i++) {
        sets[i] = set_of(names[i]);
        for (int again = 0; again < 2; again++) {
            usleep(5000);
            measure(sets[i], hundred, alone[i]);
        }
    }
    for (int turn = 0; turn < REGIONS; turn++) {
        long long values[2] = {0};
        measure(sets[turn % SETS], hundred, values);
        assert_int_equal(values[0] + values[1], alone[turn % SETS][0] + alone[turn % SETS][1]);
    }
}

ASSEMBLY(many_blocks, "xor eax, eax\n .rept 5000\n jnz 1f\n 1: mov rcx, [rsp]\n .endr\n ret");
ASSEMBLY(long_run, "mov ecx, 50000000; 1: dec ecx; jnz 1b; ret");

static void assert_gains(int set, void (*work)(void), long long instructions, long long loads)
{
    long long before[3], after[3];
    assert_ok(PAPI_read(set, before));
    work();
    assert_ok(PAPI_read(set, after));
    assert_in_range(after[0] - before[0], instructions, instructions + AROUND_A_CALL);
    assert_in_range(after[1] - before[1], loads, loads + AROUND_A_CALL / 2);
}

TEST(counts_stay_exact_as_reads_become_frequent_and_rare_again)
{
    long long values[3];
    int set = set_of("PAPI_TOT_INS PAPI_LD_INS PAPI_BR_NTK");
    assert_ok(PAPI_start(set));
    assert_ok(PAPI_read(set, values));
    assert_ok(PAPI_read(set, values));
    for (int phase = 0; phase < 2; phase++) {
        assert_gains(set, many_blocks, 10002, 5001);
        for (int i = 0; i < 100; i++)
            assert_gains(set, hundred, 101, 34);
        assert_gains(set, many_blocks, 10002, 5001);
        assert_gains(set, long_run, 100000002, 1);
    }
    assert_ok(PAPI_stop(set, values));
}

enum { SMALL_STACK = 6 << 10, UNTOUCHED = 0x5a };

static int coroutine_set, coroutine_result;

static void read_in_coroutine(void)
{
    long long values[2];
    many_blocks();
    coroutine_result = PAPI_read(coroutine_set, values);
}

TEST(a_read_that_runs_the_models_fits_a_small_stack)
{
    static char memory[64 << 10];
    ucontext_t caller, coroutine;
    if (IS_SANITIZED)
        skip_because("a sanitizer does not follow a stack that is switched");
    coroutine_set = set_of("PAPI_TOT_INS PAPI_L1_TCM");
    assert_ok(PAPI_start(coroutine_set));
    read_in_coroutine(); /* binds the call, where that is lazy */
    memset(memory, UNTOUCHED, sizeof memory);
    getcontext(&coroutine);
    coroutine.uc_stack =
        (stack_t){.ss_sp = memory + sizeof memory - SMALL_STACK, .ss_size = SMALL_STACK};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, read_in_coroutine, 0);
    swapcontext(&caller, &coroutine);
    assert_ok(coroutine_result);
    for (size_t i = 0; i < sizeof memory - SMALL_STACK; i++)
        assert_int_equal(memory[i], UNTOUCHED);
}

enum { SIGNALS = 3000 };

static pthread_t receiver;
static atomic_int received, misdelivered;

static void receive_once(int signal, siginfo_t *info, void *context)
{
    (void)context;
    misdelivered += info->si_code != SI_QUEUE || info->si_value.sival_int != received;
    install_handler(signal, receive_once, (int)SA_RESETHAND);
    received++;
}

static void *send_one_at_a_time(void *unused)
{
    for (int i = 0; i < SIGNALS; i++) {
        pthread_sigqueue(receiver, SIGUSR1, (union sigval){.sival_int = i});
        while (received == i)
            usleep(1);
    }
    return unused;
}

static void receive_while_reading(const char *events)
{
    long long values[2];
    pthread_t sender;
    sigset_t mask;
    int set = set_of(events);
    receiver = pthread_self();
    install_handler(SIGUSR1, receive_once, (int)SA_RESETHAND);
    assert_ok(PAPI_start(set));
    assert_int_equal(pthread_create(&sender, NULL, send_one_at_a_time, NULL), 0);
    while (received < SIGNALS)
        assert_ok(PAPI_read(set, values));
    assert_int_equal(pthread_join(sender, NULL), 0);
    assert_int_equal(misdelivered, 0);
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    assert_false(sigismember(&mask, SIGUSR1) || sigismember(&mask, SIGTERM));
}

TEST(a_signal_during_a_read_arrives_once_and_whole)
{
    in_each_mode(receive_while_reading);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(each_region_is_exact_and_the_thread_is_native_between_them),
        LIBRARY_TEST(a_set_that_measures_time_after_them_is_not_perturbed),
        LIBRARY_TEST(a_handler_that_another_thread_installs_between_them_is_counted),
        LIBRARY_TEST(a_thread_may_end_fork_or_shut_the_library_down_after_them),
        LIBRARY_TEST(a_signal_during_a_read_arrives_once_and_whole),
        LIBRARY_TEST(sets_that_take_turns_each_count_as_they_do_alone),
        LIBRARY_TEST(counts_stay_exact_as_reads_become_frequent_and_rare_again),
        LIBRARY_TEST(a_read_that_runs_the_models_fits_a_small_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
