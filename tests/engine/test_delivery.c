/* Signals arrive in a counted region as the kernel would deliver them: as often, in the same order,
 * under the same masks, and to the handler that the application installed last. */
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/scenario.h"

typedef void handler_function(int, siginfo_t *, void *);

static char story[64];
static volatile int story_length;

static void tell(char letter)
{
    story[story_length++] = letter;
}

static bool is_blocked(int signal)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, signal);
}

static void change_mask(int how, int signal)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, signal);
    pthread_sigmask(how, &mask, NULL);
}

static handler_function *handler_of(int signal)
{
    struct sigaction action;
    assert_int_equal(sigaction(signal, NULL, &action), 0);
    return action.sa_sigaction;
}

static void tell_of_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
    tell('x');
}

static void inner_handler(int signal, siginfo_t *info, void *context)
{
    assert_true(signal == SIGUSR2 && info->si_signo == SIGUSR2 && info->si_pid == getpid());
    assert_true(is_blocked(SIGUSR1) && is_blocked(SIGUSR2) && !is_blocked(SIGTERM));
    const sigset_t *outer_mask = &((ucontext_t *)context)->uc_sigmask;
    assert_true(sigismember(outer_mask, SIGUSR1) && !sigismember(outer_mask, SIGUSR2));
    tell('2');
}

static void outer_handler(int signal, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    tell('(');
    if (story_length == 1)
        raise(signal);
    raise(SIGUSR2);
    tell(')');
}

static void nest_signals(void)
{
    install_handler(SIGUSR1, outer_handler, 0);
    install_handler(SIGUSR2, inner_handler, 0);
    raise(SIGUSR1);
    assert_string_equal(story, "(2)(2)");
    assert_false(is_blocked(SIGUSR1) || is_blocked(SIGUSR2));
}

TEST(another_signal_nests_in_a_handler_and_the_same_one_waits)
{
    assert_invisible(.inside = nest_signals);
}

static void raise_again(int signal, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    tell('(');
    if (story_length < 4)
        raise(signal);
    tell(')');
}

static void nest_one_signal(void)
{
    install_handler(SIGUSR1, raise_again, SA_NODEFER);
    raise(SIGUSR1);
    assert_string_equal(story, "(((())))");
}

TEST(a_handler_with_nodefer_interrupts_itself)
{
    assert_invisible(.inside = nest_one_signal);
}

static void release_three_at_once(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (int i = 0; i < 3; i++)
        raise(SIGRTMIN + i);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    assert_string_equal(story, "210"); /* the kernel stacks the frames, lowest number first */
}

static void tell_number(int signal, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    tell((char)('0' + signal - SIGRTMIN));
}

static void install_three(void)
{
    for (int i = 0; i < 3; i++)
        install_handler(SIGRTMIN + i, tell_number, 0);
}

TEST(signals_that_are_unblocked_together_run_in_the_kernels_order)
{
    assert_invisible(.before = install_three, .inside = release_three_at_once);
}

/* SIGURG is ignored by default. */
static void install_for_once(void)
{
    install_handler(SIGURG, tell_of_signal, (int)SA_RESETHAND);
}

static void assert_handled_once(void)
{
    raise(SIGURG);
    raise(SIGURG);
    assert_string_equal(story, "x");
    assert_ptr_equal(handler_of(SIGURG), SIG_DFL);
}

TEST(a_handler_with_resethand_runs_once_and_stays_gone)
{
    assert_invisible(install_for_once, assert_handled_once, assert_handled_once);
}

static void block_on_return(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGTERM);
}

static void assert_term_is_blocked(void)
{
    assert_true(is_blocked(SIGTERM) && !is_blocked(SIGUSR1));
}

static void have_mask_changed(void)
{
    install_handler(SIGUSR1, block_on_return, 0);
    raise(SIGUSR1);
    assert_term_is_blocked();
}

TEST(a_handler_can_change_the_mask_that_it_returns_to)
{
    assert_invisible(.inside = have_mask_changed, .after = assert_term_is_blocked);
}

static void check_temporary_mask(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    assert_false(is_blocked(SIGUSR2));
    assert_true(sigismember(&((ucontext_t *)context)->uc_sigmask, SIGUSR2));
    tell('x');
}

static void wait_with_another_mask(void)
{
    sigset_t none;
    sigemptyset(&none);
    install_handler(SIGUSR1, check_temporary_mask, SA_RESTART);
    change_mask(SIG_BLOCK, SIGUSR1);
    change_mask(SIG_BLOCK, SIGUSR2);
    raise(SIGUSR1);
    assert_true(sigsuspend(&none) == -1 && errno == EINTR);
    raise(SIGUSR1);
    assert_true(ppoll(NULL, 0, NULL, &none) == -1 && errno == EINTR);
    assert_string_equal(story, "xx");
    assert_true(is_blocked(SIGUSR1) && is_blocked(SIGUSR2));
}

TEST(sigsuspend_and_ppoll_lend_their_mask_to_the_handler)
{
    assert_invisible(.inside = wait_with_another_mask);
}

enum { QUEUED = 4000, MOST_IN_FLIGHT = 8 };

static pthread_t receiver;
static atomic_int received, out_of_order;

static void receive(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    out_of_order += info->si_code != SI_QUEUE || info->si_value.sival_int != received;
    received++;
}

/* Pauses let the receiver get on, so that signals find it in many places. */
static void *send_in_order(void *unused)
{
    for (int i = 0; i < QUEUED; i++) {
        while (i - received >= MOST_IN_FLIGHT)
            usleep(1);
        while (pthread_sigqueue(receiver, SIGRTMIN, (union sigval){.sival_int = i}) == EAGAIN)
            sched_yield();
        if (i % 3 == 0)
            usleep(1);
    }
    return unused;
}

static void receive_during(void (*call)(int set), int set)
{
    pthread_t sender;
    receiver = pthread_self();
    assert_int_equal(pthread_create(&sender, NULL, send_in_order, NULL), 0);
    while (received < QUEUED)
        call(set);
    pthread_join(sender, NULL);
    assert_int_equal(received, QUEUED);
    assert_int_equal(out_of_order, 0);
    assert_false(is_blocked(SIGRTMIN));
}

static void read_more_than_before(int set)
{
    static long long before;
    long long values[2];
    assert_ok(PAPI_read(set, values));
    assert_true(values[0] > before);
    before = values[0];
}

static void receive_while_reading(const char *events)
{
    int set = set_of(events);
    install_handler(SIGRTMIN, receive, 0);
    assert_ok(PAPI_start(set));
    receive_during(read_more_than_before, set);
}

TEST(queued_signals_keep_their_order_and_number_through_reads)
{
    in_each_mode(receive_while_reading);
}

static void start_and_stop(int set)
{
    long long values[2];
    assert_ok(PAPI_start(set));
    assert_ok(PAPI_stop(set, values));
}

static void receive_while_starting(const char *events)
{
    install_handler(SIGRTMIN, receive, 0);
    receive_during(start_and_stop, set_of(events));
}

TEST(queued_signals_keep_their_order_and_number_through_starts_and_stops)
{
    in_each_mode(receive_while_starting);
}

static void run_one_million(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
    run_a_million();
}

static void run_two_million(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
    run_a_million();
    run_a_million();
}

static int chosen_signal;

static void raise_chosen(void)
{
    raise(chosen_signal);
}

static void assert_handler_counts(int set, int signal, long long millions)
{
    long long values[2];
    chosen_signal = signal;
    measure(set, raise_chosen, values);
    assert_int_equal(values[0] / MILLION, millions);
}

/* As a language's runtime does it, behind libc's back. */
static void *exchange_handler_directly(int signal, handler_function *handler)
{
    void *action[4] = {0};
    assert_int_equal(syscall(SYS_rt_sigaction, signal, NULL, action, 8), 0);
    void *old = action[0];
    action[0] = (void *)handler;
    assert_int_equal(syscall(SYS_rt_sigaction, signal, action, NULL, 8), 0);
    return old;
}

static void run_regions(int set, int count)
{
    for (int i = 0; i < count; i++)
        start_and_stop(set);
}

static void change_handlers_after(int set, int regions)
{
    run_regions(set, regions);
    install_handler(SIGUSR1, run_one_million, 0);
    assert_handler_counts(set, SIGUSR1, 1);
    run_regions(set, regions);
    assert_ptr_equal(handler_of(SIGUSR1), run_one_million);
    run_regions(set, regions);
    assert_ptr_equal(exchange_handler_directly(SIGUSR1, run_two_million), run_one_million);
    assert_handler_counts(set, SIGUSR1, 2);
    run_regions(set, regions);
    assert_ptr_equal(signal(SIGUSR1, SIG_IGN), run_two_million);
    assert_handler_counts(set, SIGUSR1, 0);
    assert_ptr_equal(handler_of(SIGUSR1), SIG_IGN);
}

static void change_handlers_soon(const char *events)
{
    change_handlers_after(set_of(events), 1);
}

static void change_handlers_late(const char *events)
{
    change_handlers_after(set_of(events), 3000);
}

TEST(a_handler_that_changes_between_regions_is_reported_and_counted)
{
    in_each_mode(change_handlers_soon);
}

TEST(a_handler_that_changes_after_thousands_of_regions_is_reported_and_counted)
{
    in_each_mode(change_handlers_late);
}

static void install_one_million(void)
{
    install_handler(SIGUSR1, run_one_million, 0);
}

static void install_elsewhere_between_regions(const char *events)
{
    int set = set_of(events);
    run_regions(set, 3000);
    on_another_thread(install_one_million);
    assert_handler_counts(set, SIGUSR1, 1);
}

TEST(a_handler_that_another_thread_installs_between_regions_is_counted)
{
    in_each_mode(install_elsewhere_between_regions);
}

static void *context_pc;

static void note_context(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    context_pc = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    run_a_million();
    received++;
}

static int handler_flags;
static bool is_restored;

static void install_and_send(void)
{
    struct sigaction old;
    sigaction(SIGUSR2, NULL, &old);
    install_handler(SIGUSR2, note_context, handler_flags);
    pthread_kill(receiver, SIGUSR2);
    while (!received)
        sched_yield();
    if (is_restored)
        sigaction(SIGUSR2, &old, NULL);
}

static void be_sent_an_unseen_handler(const char *events)
{
    long long values[2];
    int set = set_of(events);
    receiver = pthread_self();
    assert_ok(PAPI_start(set));
    on_another_thread(install_and_send);
    assert_fails(PAPI_read(set, values), PAPI_ECLOST, "installed a signal handler");
    assert_fails(PAPI_stop(set, values), PAPI_ECLOST, "installed a signal handler");
    measure(set, run_a_million, values);
    assert_int_equal(values[0] / MILLION, 1);
}

TEST(a_handler_that_another_thread_installs_in_mid_region_fails_the_read)
{
    in_each_mode(be_sent_an_unseen_handler);
    is_restored = true;
    in_each_mode(be_sent_an_unseen_handler);
    is_restored = false;
    handler_flags = (int)SA_RESETHAND;
    in_each_mode(be_sent_an_unseen_handler);
}

static _Atomic bool is_to_send;

static void *send_when_asked(void *unused)
{
    while (!is_to_send)
        usleep(100);
    install_and_send();
    return unused;
}

static void spin_for_an_unseen_handler(const char *events)
{
    pthread_t sender;
    long long values[2];
    int set = set_of(events);
    receiver = pthread_self();
    assert_int_equal(pthread_create(&sender, NULL, send_when_asked, NULL), 0);
    for (int run = 0; run < 100; run++) {
        assert_ok(PAPI_start(set));
        is_to_send = run == 99;
        while (received + !is_to_send == 0)
            continue;
        assert_int_equal(PAPI_stop(set, values), is_to_send ? PAPI_ECLOST : PAPI_OK);
    }
}

TEST(it_does_so_in_a_warm_region_that_makes_no_system_call)
{
    in_each_mode(spin_for_an_unseen_handler);
}

static void install_note_context(void)
{
    install_handler(SIGUSR2, note_context, 0);
}

static void raise_to_an_unseen_handler(const char *events)
{
    Dl_info module;
    assert_ok(PAPI_start(set_of(events)));
    on_another_thread(install_note_context);
    raise(SIGUSR2);
    assert_true(dladdr(context_pc, &module));
}

TEST(such_a_handler_sees_the_programs_addresses_if_the_counted_thread_raises_it)
{
    in_each_mode(raise_to_an_unseen_handler);
}

static void ignore_and_run_a_command(void)
{
    signal(SIGUSR1, SIG_IGN);
    assert_int_equal(system("true"), 0); // NOLINT(cert-env33-c): it sets two signals aside.
}

static void let_another_thread_ignore_signals(void)
{
    on_another_thread(ignore_and_run_a_command);
}

TEST(another_thread_may_ignore_signals_in_mid_region)
{
    assert_invisible(.inside = let_another_thread_ignore_signals);
}

static atomic_int signals_here, signals_elsewhere;
static atomic_bool is_sending;

static void note_thread(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
    if (gettid() == getpid())
        signals_here++;
    else
        signals_elsewhere++;
}

/* Each signal waits for the last, since the kernel passes over a thread that has one pending. */
static void *send_to_process(void *unused)
{
    for (int sent = 0; sent < 200; sent++) {
        while (!is_sending || signals_here + signals_elsewhere < sent)
            usleep(200);
        usleep(500);
        kill(getpid(), SIGUSR1);
    }
    is_sending = false;
    return unused;
}

/* With a model, this is mostly time in the dispatcher. */
static void miss_while_it_sends(void)
{
    static volatile char lines[8 << 20];
    is_sending = true;
    for (size_t at = 0; is_sending; at = (at + 4160) % sizeof lines)
        (void)lines[at];
}

static void take_a_processs_signals(void)
{
    pthread_t sender;
    install_handler(SIGUSR1, note_thread, SA_RESTART);
    pthread_create(&sender, NULL, send_to_process, NULL);
    run_counted(miss_while_it_sends, "PAPI_TOT_INS PAPI_L2_TCM");
    pthread_join(sender, NULL);
    assert_in_range(signals_elsewhere, 0, 40);
}

TEST(a_processs_signals_go_to_its_first_thread)
{
    need_event("PAPI_L2_TCM");
    in_child(take_a_processs_signals);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(another_signal_nests_in_a_handler_and_the_same_one_waits),
        LIBRARY_TEST(a_handler_with_nodefer_interrupts_itself),
        LIBRARY_TEST(signals_that_are_unblocked_together_run_in_the_kernels_order),
        LIBRARY_TEST(a_handler_with_resethand_runs_once_and_stays_gone),
        LIBRARY_TEST(a_handler_can_change_the_mask_that_it_returns_to),
        LIBRARY_TEST(sigsuspend_and_ppoll_lend_their_mask_to_the_handler),
        LIBRARY_TEST(queued_signals_keep_their_order_and_number_through_reads),
        LIBRARY_TEST(queued_signals_keep_their_order_and_number_through_starts_and_stops),
        LIBRARY_TEST(a_handler_that_changes_between_regions_is_reported_and_counted),
        LIBRARY_TEST(a_handler_that_changes_after_thousands_of_regions_is_reported_and_counted),
        LIBRARY_TEST(a_handler_that_another_thread_installs_between_regions_is_counted),
        LIBRARY_TEST(a_handler_that_another_thread_installs_in_mid_region_fails_the_read),
        LIBRARY_TEST(it_does_so_in_a_warm_region_that_makes_no_system_call),
        LIBRARY_TEST(such_a_handler_sees_the_programs_addresses_if_the_counted_thread_raises_it),
        LIBRARY_TEST(another_thread_may_ignore_signals_in_mid_region),
        LIBRARY_TEST(a_processs_signals_go_to_its_first_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
