#include "engine/scenario.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "engine/assembly.h"

enum { PATIENCE_SECONDS = 15, AROUND_A_CALL = 50 };

static const char *const modes[] = {COUNTING, MODELLING};

ASSEMBLY(million, "mov ecx, 499998; 1: dec ecx; jnz 1b; nop; ret");

__asm__(".pushsection .text\n.globl run_a_million\nrun_a_million: jmp million\n.popsection");

void install_handler(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    assert_int_equal(sigaction(signal, &action, NULL), 0);
}

void set_alarm_period(long microseconds)
{
    struct itimerval period = {{0, microseconds}, {0, microseconds}};
    assert_int_equal(setitimer(ITIMER_REAL, &period, NULL), 0);
}

static void *call_work(void *work)
{
    ((void (*)(void))work)();
    return NULL;
}

void on_another_thread(void (*work)(void))
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, call_work, (void *)work), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

/* Many of these tests fail by never ending. */
static pid_t fork_with_deadline(void)
{
    pid_t child = fork_test();
    if (child == 0) {
        timer_t timer;
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
        assert_int_equal(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
        timer_settime(timer, 0, &(struct itimerspec){.it_value = {PATIENCE_SECONDS, 0}}, NULL);
    }
    return child;
}

static void assert_run_succeeds(pid_t child, const char *events)
{
    int status = -1;
    assert_int_equal(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), child);
    if (status != 0)
        fail_msg("counting %s, the run ended with: %s", events ? events : "nothing",
                 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "an exit status");
}

void run_counted(void (*work)(void), const char *events)
{
    long long before[2], after[2];
    int set = set_of(events);
    assert_ok(PAPI_start(set));
    work();
    assert_ok(PAPI_read(set, before));
    PAPI_read(set, before);
    run_a_million();
    assert_ok(PAPI_read(set, after));
    assert_in_range(after[0] - before[0], MILLION, MILLION + AROUND_A_CALL);
    assert_ok(PAPI_stop(set, after));
}

static void run_scenario(const struct scenario *scenario, const char *events)
{
    pid_t child = fork_with_deadline();
    if (child != 0) {
        assert_run_succeeds(child, events);
        return;
    }
    if (scenario->before)
        scenario->before();
    if (events)
        run_counted(scenario->inside, events);
    else
        scenario->inside();
    if (scenario->after)
        scenario->after();
    _exit(0);
}

void scenario_check(struct scenario scenario)
{
    run_scenario(&scenario, NULL);
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        run_scenario(&scenario, modes[i]);
}

void in_each_mode(void (*test)(const char *events))
{
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        pid_t child = fork_with_deadline();
        if (child == 0) {
            test(modes[i]);
            _exit(0);
        }
        assert_run_succeeds(child, modes[i]);
    }
}
