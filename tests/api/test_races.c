/* One set, used by two threads at once. */
#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

#include "support/measure.h"
#include "support/process.h"

static int set;
static _Atomic bool has_begun, is_done;

/* The owner of the set works in steps of so many instructions. */
enum { STEP = 20000, AROUND_A_STEP = 2000 };
static _Atomic long long steps;

/* How far a clock that is read without a system call may be from the kernel's. */
enum { CLOCK_ERROR_NS = 50000 };

static const char *clock_and_more(void)
{
    return HAS_ENGINE ? "perf::TASK-CLOCK PAPI_TOT_INS" : "perf::TASK-CLOCK perf::CPU-CLOCK";
}

static pthread_t begin(void *(*work)(void *))
{
    pthread_t thread;
    has_begun = is_done = false;
    assert_int_equal(pthread_create(&thread, NULL, work, NULL), 0);
    while (!has_begun)
        sched_yield();
    return thread;
}

static void end(pthread_t thread)
{
    is_done = true;
    pthread_join(thread, NULL);
}

__attribute__((noinline)) static void take_a_step(void)
{
    __asm__ volatile(".rept %c0\n nop\n .endr" : : "i"(STEP));
    steps++;
}

/* An event, and an account of it that owes nothing to the library. While the account gains one, the
 * event gains from `least` to `most`, give or take `error` in all. */
struct oracle {
    const char *event;
    long long (*account)(void);
    long long least, most, error;
};

static const struct oracle *oracle;
static _Atomic clockid_t owners_clock;

static long long owners_ns(void)
{
    struct timespec now;
    clock_gettime(owners_clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long owners_steps(void)
{
    return steps;
}

static const struct oracle task_clock = {"perf::TASK-CLOCK", owners_ns, 1, 1, CLOCK_ERROR_NS};
static const struct oracle instructions = {"PAPI_TOT_INS", owners_steps, STEP, STEP + AROUND_A_STEP,
                                           2LL * STEP};

static void become_owner(void)
{
    clockid_t clock;
    assert_int_equal(pthread_getcpuclockid(pthread_self(), &clock), 0);
    owners_clock = clock;
}

/* The first reading that was out of its bounds. Only the test's own thread may assert. */
static struct reading {
    long long value, lowest, highest;
} wrong;

static void judge(long long value, long long least_gain, long long most_gain)
{
    long long lowest = least_gain * oracle->least - oracle->error;
    struct reading reading = {value, lowest > 0 ? lowest : 0,
                              most_gain * oracle->most + oracle->error};
    if (!wrong.highest && (value < reading.lowest || value > reading.highest))
        wrong = reading;
}

static void assert_all_were_in_bounds(void)
{
    struct reading reading = wrong;
    wrong.highest = 0;
    if (reading.highest)
        fail_msg("%s read %lld, not %lld to %lld", oracle->event, reading.value, reading.lowest,
                 reading.highest);
}

static _Atomic long long before_start, after_start;
static long long highest_reading, last_reading;
static int unexpected_error;

static void *start_and_keep_reading(void *unused)
{
    become_owner();
    before_start = oracle->account();
    unexpected_error = PAPI_start(set);
    after_start = oracle->account();
    highest_reading = 0;
    for (bool is_last = false; !is_last; has_begun = true) {
        is_last = is_done;
        take_a_step();
        int result = PAPI_read(set, &last_reading);
        if (result == PAPI_OK && last_reading > highest_reading)
            highest_reading = last_reading;
        if (result != PAPI_OK && (result != PAPI_ENOTRUN || is_last))
            unexpected_error = result;
    }
    return unused;
}

static void stop_under_a_reader(const struct oracle *chosen)
{
    oracle = chosen;
    set = set_of(oracle->event);
    for (int round = 0; round < 100; round++) {
        long long final = -1;
        pthread_t thread = begin(start_and_keep_reading);
        usleep(200);
        long long before_stop = oracle->account();
        int stopped = PAPI_stop(set, &final);
        long long after_stop = oracle->account();
        end(thread);
        assert_ok(stopped);
        assert_int_equal(unexpected_error, PAPI_OK);
        judge(final, before_stop - after_start, after_stop - before_start);
        assert_all_were_in_bounds();
        assert_int_equal(last_reading, final);
        assert_int_equal(highest_reading, final);
    }
}

TEST(a_clock_may_be_stopped_while_its_own_thread_reads_it)
{
    stop_under_a_reader(&task_clock);
}

TEST(instructions_may_be_stopped_while_their_own_thread_reads_them)
{
    need_event("PAPI_TOT_INS");
    stop_under_a_reader(&instructions);
}

/* What the owner tells a watcher of the latest start or reset, since which the count has risen by
 * at least `least_gain`. The account was at `origin` before it. */
static _Atomic long long restarts, origin, least_gain, readings;

static void *keep_watching(void *unused)
{
    for (has_begun = true; !is_done; readings++) {
        long long value = -1, restarts_before = restarts, from = origin, least = least_gain;
        int result = PAPI_read(set, &value);
        if (result != PAPI_OK)
            unexpected_error = result;
        judge(value, restarts == restarts_before ? least : 0, oracle->account() - from);
    }
    return unused;
}

/* With `is_seen`, it goes on until a reading has been judged against a count well above zero. */
static void restart_and_work(int (*restart)(int set), bool is_seen)
{
    least_gain = 0;
    restarts++;
    long long before = oracle->account();
    assert_ok(restart(set));
    origin = before;
    long long after = oracle->account(), enough = 0;
    do {
        take_a_step();
        least_gain = oracle->account() - after;
        if (least_gain * oracle->least < 4 * oracle->error)
            enough = readings + 2;
    } while (is_seen && readings < enough);
}

static void watch_a_set_that_restarts(const struct oracle *chosen)
{
    oracle = chosen;
    set = set_of(oracle->event);
    become_owner();
    origin = oracle->account();
    least_gain = unexpected_error = 0;
    pthread_t thread = begin(keep_watching);
    for (int round = 0; round < 5000; round++) {
        restart_and_work(PAPI_start, round % 100 == 0);
        for (int i = 0; i < 5; i++)
            restart_and_work(PAPI_reset, round % 100 == 50 && i == 0);
        assert_ok(PAPI_stop(set, NULL));
    }
    end(thread);
    assert_int_equal(unexpected_error, PAPI_OK);
    assert_all_were_in_bounds();
}

TEST(a_watching_thread_reads_the_time_since_the_last_start_or_reset)
{
    watch_a_set_that_restarts(&task_clock);
}

TEST(a_watching_thread_reads_the_instructions_since_the_last_start_or_reset)
{
    need_event("PAPI_TOT_INS");
    watch_a_set_that_restarts(&instructions);
}

static void *start_and_end(void *unused)
{
    assert_ok(PAPI_start(set));
    has_begun = true;
    return unused;
}

TEST(an_attached_set_may_be_stopped_while_the_thread_that_started_it_ends)
{
    if (!perf_events_work())
        skip_because("perf_event_open is refused here, so no set can be attached");
    set = set_of("perf::TASK-CLOCK");
    assert_ok(PAPI_attach(set, (unsigned long)getpid()));
    for (int round = 0; round < 2000; round++) {
        pthread_t thread = begin(start_and_end);
        assert_ok(PAPI_stop(set, NULL));
        end(thread);
    }
}

static void *keep_changing_sets(void *unused)
{
    const char *names = clock_and_more();
    has_begun = true;
    while (!is_done)
        destroy_set(set_of(names));
    return unused;
}

TEST(a_child_may_shut_down_whatever_other_threads_were_doing_to_their_sets)
{
    pthread_t thread = begin(keep_changing_sets);
    for (int round = 0; round < 100; round++)
        in_child(PAPI_shutdown);
    end(thread);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(a_clock_may_be_stopped_while_its_own_thread_reads_it),
        LIBRARY_TEST(instructions_may_be_stopped_while_their_own_thread_reads_them),
        LIBRARY_TEST(a_watching_thread_reads_the_time_since_the_last_start_or_reset),
        LIBRARY_TEST(a_watching_thread_reads_the_instructions_since_the_last_start_or_reset),
        LIBRARY_TEST(an_attached_set_may_be_stopped_while_the_thread_that_started_it_ends),
        LIBRARY_TEST(a_child_may_shut_down_whatever_other_threads_were_doing_to_their_sets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
