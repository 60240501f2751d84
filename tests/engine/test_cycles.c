/* Estimated cycles, on work whose true number is known. Each figure is the least of several, since
 * a neighbour can only add to it. `make bench-engine` has the errors on real workloads. */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/assembly.h"
#include "support/measure.h"
#include "support/process.h"

enum { TRIES = 9, KNOWN_CYCLES = 24 * 1000000 };

/* Eight dependent multiplications take 24 cycles. The loads beside them take none, but give the
 * models several times as much to do. */
SHARED_WITH_ASSEMBLY char lines[1 << 17];
ASSEMBLY(known_loop, "mov ecx, 1000000; lea rsi, [rip + lines]; xor edi, edi\n"
                     "1: .rept 8; imul eax, eax; .endr\n"
                     ".rept 4; add edi, 4160; and edi, 0x1ffc0; mov rdx, [rsi + rdi]; .endr\n"
                     "dec ecx; jnz 1b; ret");

static double least_share(int set, void (*work)(void), double of)
{
    long long values[8], least = LLONG_MAX;
    for (int i = 0; i < TRIES; i++) {
        measure(set, work, values);
        least = values[0] < least ? values[0] : least;
    }
    destroy_set(set);
    return (double)least / of;
}

static void assert_percent(int set, void (*work)(void), int least, int most)
{
    assert_in_range(100 * least_share(set, work, KNOWN_CYCLES), least, most);
}

#define WITH_MODELS "PAPI_TOT_CYC PAPI_L2_TCM PAPI_TLB_DM PAPI_BR_MSP"

/* A neighbour can also slow the measuring of the speed, which makes one estimate too low. */
static double second_least_percent(const char *names)
{
    long long values[8], least = LLONG_MAX, second = LLONG_MAX;
    int set = set_of(names);
    for (int i = 0; i <= TRIES; i++) {
        measure(set, known_loop, values);
        second = values[0] < least ? least : values[0] < second ? values[0] : second;
        least = values[0] < least ? values[0] : least;
    }
    destroy_set(set);
    return 100.0 * (double)second / KNOWN_CYCLES;
}

TEST(cycles_tick_at_the_real_speed)
{
    assert_in_range(second_least_percent("PAPI_TOT_CYC"), 85, 115);
    assert_in_range(second_least_percent("PAPI_TOT_CYC PAPI_TOT_INS"), 80, 120);
}

TEST(the_models_time_is_taken_off)
{
    assert_percent(set_of(WITH_MODELS), known_loop, 33, 170);
}

static int polled_set;
static atomic_bool is_over;

static void *poll_set(void *unused)
{
    for (long long values[8]; !is_over; usleep(3000))
        PAPI_read(polled_set, values);
    return unused;
}

TEST(reads_from_another_thread_add_nothing)
{
    long long values[8], least = LLONG_MAX;
    for (int i = 0; i < TRIES; i++) {
        pthread_t reader;
        is_over = false;
        polled_set = set_of(WITH_MODELS);
        assert_ok(PAPI_start(polled_set));
        pthread_create(&reader, NULL, poll_set, NULL);
        known_loop();
        is_over = true;
        pthread_join(reader, NULL);
        assert_ok(PAPI_stop(polled_set, values));
        least = values[0] < least ? values[0] : least;
        destroy_set(polled_set);
    }
    assert_in_range(100 * least / KNOWN_CYCLES, 33, 170);
}

/* 4,800 cycles, which is less than a read of the models takes. */
ASSEMBLY(brief_loop, "mov ecx, 200; 1: .rept 8; imul eax, eax; .endr; dec ecx; jnz 1b; ret");

static void read_between_brief_loops(void)
{
    long long values[8];
    for (int i = 0; i < KNOWN_CYCLES / 4800; i++) {
        brief_loop();
        PAPI_read(polled_set, values);
    }
}

TEST(a_threads_own_reads_add_little)
{
    if (IS_SANITIZED)
        skip_because("a sanitizer makes each call dear");
    assert_percent(polled_set = set_of(WITH_MODELS), read_between_brief_loops, 50, 150);
}

static void *run_known_loop(void *unused)
{
    known_loop();
    return unused;
}

static void in_a_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run_known_loop, NULL);
    pthread_join(thread, NULL);
}

static void in_a_process(void)
{
    pid_t child = fork();
    if (child == 0) {
        known_loop();
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static int inheriting_set(void)
{
    int set = set_of(WITH_MODELS);
    assert_ok(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, PAPI_INHERIT_ALL}}));
    return set;
}

TEST(it_is_taken_off_the_cycles_of_heirs_too)
{
    if (!perf_events_work() || IS_SANITIZED)
        skip_because(IS_SANITIZED ? "a sanitizer makes a new task dear"
                                  : "perf events are refused");
    assert_percent(inheriting_set(), in_a_thread, 33, 250);
    assert_percent(inheriting_set(), in_a_process, 33, 250);
}

static __attribute__((no_sanitize("address"))) void work_in_the_kernel(void)
{
    static char zeros[1 << 20];
    int file = open("/dev/zero", O_RDONLY);
    for (long long end = thread_ns() + 100000000; thread_ns() < end;)
        assert_int_equal(pread(file, zeros, sizeof zeros, 0), sizeof zeros);
    close(file);
}

TEST(the_kernels_time_counts_only_in_its_domain)
{
    long long user[2], all[2];
    int set = set_of("PAPI_TOT_CYC PAPI_REF_CYC");
    measure(set, work_in_the_kernel, user);
    assert_ok(PAPI_set_opt(PAPI_DOMAIN,
                           &(PAPI_option_t){.domain = {.eventset = set, .domain = PAPI_DOM_ALL}}));
    measure(set, work_in_the_kernel, all);
    assert_in_range(user[0], 0, all[0] / 2);
    assert_in_range(user[1], 0, all[1] / 2);
    long long nominal = 100LL * 1000 * PAPI_get_hardware_info()->clock_mhz;
    assert_in_range(all[1], nominal * 99 / 100, nominal * 3 / 2);
}

/* Returns, at which the engine's cost is greatest. */
ASSEMBLY(many_calls, "mov ecx, 1000000; 1: call 2f; dec ecx; jnz 1b; 2: ret");

static void compute_and_call_the_kernel(void)
{
    for (int i = 0; i < 4; i++)
        known_loop();
    for (int i = 0; i < 12; i++)
        many_calls();
    work_in_the_kernel();
}

static __attribute__((no_sanitize("address", "thread"))) void compute_and_map(void)
{
    enum { SIZE = 16 << 20 };
    for (int i = 0; i < 4; i++)
        known_loop();
    for (long long end = thread_ns() + 100000000; thread_ns() < end;)
        munmap(mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
                    -1, 0),
               SIZE);
}

/* The kernel's ticks are a sample, so this asks only that some try has not lost most of them. */
static void assert_keeps_cycles_and_time(void (*work)(void))
{
    long long values[3], cycles = 0, ns = 0;
    int set = set_of("PAPI_TOT_CYC perf::TASK-CLOCK PAPI_TOT_INS");
    for (int i = 0; i < 3; i++) {
        measure(set, work, values);
        cycles = values[0] > cycles ? values[0] : cycles;
        ns = values[1] > ns ? values[1] : ns;
    }
    assert_true(cycles > 2L * KNOWN_CYCLES);
    assert_true(ns > 100000000);
}

TEST(the_kernels_time_is_taken_off_only_once)
{
    assert_keeps_cycles_and_time(compute_and_call_the_kernel);
}

TEST(a_call_that_the_engine_makes_for_the_program_takes_the_programs_time)
{
    assert_keeps_cycles_and_time(compute_and_map);
}

static long long cycles_of_known_loop(int set)
{
    long long before[8], after[8];
    assert_ok(PAPI_read(set, before));
    known_loop();
    assert_ok(PAPI_stop(set, after));
    return after[0] - before[0];
}

TEST(another_threads_reads_leave_out_the_kernel_too)
{
    pthread_t reader;
    is_over = false;
    polled_set = set_of("PAPI_TOT_CYC");
    assert_ok(PAPI_start(polled_set));
    pthread_create(&reader, NULL, poll_set, NULL);
    for (int i = 0; i < 3; i++)
        work_in_the_kernel();
    is_over = true;
    pthread_join(reader, NULL);
    for (int i = 0; i < 3; i++) /* which make up for any ticks that fell amiss */
        known_loop();
    assert_true(cycles_of_known_loop(polled_set) > KNOWN_CYCLES / 2);
}

/* Few instructions in much time. */
ASSEMBLY(slow_loop, "mov ecx, 2000000; 1: .rept 4; sqrtsd xmm0, xmm0; .endr; dec ecx; jnz 1b; ret");

TEST(later_work_does_not_lower_the_earlier_cycles_of_an_inheriting_set)
{
    if (!perf_events_work())
        skip_because("perf events are refused");
    int set = inheriting_set();
    assert_ok(PAPI_start(set));
    slow_loop();
    assert_ok(PAPI_read(set, (long long[8]){0}));
    for (int i = 0; i < 5; i++)
        many_calls();
    assert_true(cycles_of_known_loop(set) > KNOWN_CYCLES / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(cycles_tick_at_the_real_speed),
        LIBRARY_TEST(the_models_time_is_taken_off),
        LIBRARY_TEST(reads_from_another_thread_add_nothing),
        LIBRARY_TEST(a_threads_own_reads_add_little),
        LIBRARY_TEST(it_is_taken_off_the_cycles_of_heirs_too),
        LIBRARY_TEST(the_kernels_time_counts_only_in_its_domain),
        LIBRARY_TEST(the_kernels_time_is_taken_off_only_once),
        LIBRARY_TEST(a_call_that_the_engine_makes_for_the_program_takes_the_programs_time),
        LIBRARY_TEST(another_threads_reads_leave_out_the_kernel_too),
        LIBRARY_TEST(later_work_does_not_lower_the_earlier_cycles_of_an_inheriting_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
