/* A process behaves the same through attachments, and is the same after them. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "worker.h"

enum { CYCLES = 20, MS = 1000000 };

static struct scene {
    volatile bool stop, is_ready;
    volatile uint64_t rounds;
    _Atomic long handled;
    int ends[2];
} * scene;

static pid_t start_scene(bool (*play)(void))
{
    scene = shared_memory(sizeof *scene);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, scene->ends), 0);
    pid_t child = fork_worker();
    if (child == 0)
        _exit(!play());
    while (!scene->is_ready)
        usleep(100);
    return child;
}

static void end_scene(pid_t child)
{
    scene->stop = true;
    assert_child_succeeds(child);
}

/* In turn with and without the models, and with a second set that comes during the first. */
static void cycle(pid_t child, int count, void (*meanwhile)(pid_t child))
{
    int sets[] = {inheriting_set(COUNTING), inheriting_set(MODELLING " PAPI_BR_MSP")};
    for (int i = 0; i < 2; i++)
        assert_ok(PAPI_attach(sets[i], (unsigned long)child));
    for (int i = 0; i < count; i++) {
        assert_ok(PAPI_start(sets[i % 2]));
        if (i % 3 == 2)
            assert_ok(PAPI_start(sets[!(i % 2)]));
        if (meanwhile)
            meanwhile(child);
        stop_first(sets[i % 2]);
        if (i % 3 == 2)
            stop_first(sets[!(i % 2)]);
    }
}

static void await_progress(pid_t child)
{
    (void)child;
    for (uint64_t before = scene->rounds; scene->rounds - before < 2;)
        usleep(50);
}

static void count_signal(int signal)
{
    (void)signal;
    scene->handled++;
}

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL * MS + now.tv_nsec;
}

/* ---- Registers and the rest of the state ---- */

static bool keep_state(void)
{
    enum { SET_GS = 0x1001, GET_GS = 0x1004 };
    static const long segment = 0x12345000;
    struct sigaction action = {.sa_handler = count_signal};
    sigset_t blocked;
    long found = 0;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGILL);
    sigaction(SIGILL, &action, NULL);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    raise(SIGILL);
    syscall(SYS_arch_prctl, SET_GS, segment);
    if (!IS_SANITIZED)
        setrlimit(RLIMIT_AS, &(struct rlimit){1L << 30, 1L << 36});
    scene->is_ready = true;
    bool is_kept = routine_keep_registers(&scene->stop, &scene->rounds);
    syscall(SYS_arch_prctl, GET_GS, &found);
    sigaction(SIGILL, NULL, &action);
    return is_kept && found == segment && action.sa_handler == count_signal && !scene->handled;
}

TEST(a_spinning_thread_keeps_its_registers_and_surroundings)
{
    pid_t child = start_scene(keep_state);
    char *before = describe_process(child);
    cycle(child, CYCLES, await_progress);
    assert_process_is(child, before);
    end_scene(child);
}

static bool lock_memory(void)
{
    bool is_locked = mlockall(MCL_FUTURE) == 0;
    signal(SIGILL, SIG_IGN);
    scene->is_ready = true;
    return routine_keep_registers(&scene->stop, &scene->rounds) && is_locked &&
           signal(SIGILL, SIG_DFL) == SIG_IGN;
}

static long resident_peak_kb(pid_t child)
{
    char path[32], line[256] = "";
    snprintf(path, sizeof path, "/proc/%d/status", child);
    FILE *file = fopen(path, "re");
    while (strncmp(line, "VmHWM:", strlen("VmHWM:")) != 0)
        assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    return strtol(line + strlen("VmHWM:"), NULL, 10);
}

static void check_locked_memory(pid_t child)
{
    await_progress(child);
    char *text = describe_process(child);
    assert_in_range(strtol(strstr(text, "VmLck:") + strlen("VmLck:"), NULL, 10), 0, 2048);
    assert_in_range(resident_peak_kb(child), 0, 200 << 10);
    free(text);
}

TEST(locked_memory_and_ignored_signals_stay_as_they_are)
{
    if (geteuid() != 0 || prctl(PR_CAPBSET_READ, CAP_IPC_LOCK) != 1)
        skip_because("only an unconfined root can lock enough memory");
    pid_t child = start_scene(lock_memory);
    cycle(child, 1, check_locked_memory);
    end_scene(child);
}

/* The C library's area, from glibc 2.35 on. */
extern const ptrdiff_t rseq_offset __asm__("__rseq_offset") __attribute__((weak));
extern const unsigned rseq_size __asm__("__rseq_size") __attribute__((weak));

static bool spin_in_sequences(void)
{
    volatile uint64_t *cell = (uint64_t *)((char *)__builtin_thread_pointer() + rseq_offset) + 1;
    scene->is_ready = true;
    while (!routine_spin_in_sequence(cell, &scene->stop))
        scene->rounds++;
    return true;
}

TEST(a_restartable_sequence_is_aborted)
{
    if (!&rseq_size || !rseq_size)
        skip_because("the C library registers no rseq area");
    pid_t child = start_scene(spin_in_sequences);
    int set = set_of(COUNTING);
    assert_ok(PAPI_attach(set, (unsigned long)child));
    for (int i = 0; i < 6; i++) {
        usleep(2000);
        kill(child, SIGSTOP);
        await_state(child, 'T');
        uint64_t aborts = scene->rounds;
        assert_ok(i % 2 ? PAPI_stop(set, NULL) : PAPI_start(set));
        kill(child, SIGCONT);
        for (int pauses = 0; scene->rounds == aborts; usleep(100))
            assert_true(++pauses < 50000);
    }
    end_scene(child);
}

/* ---- Sleeps ---- */

enum { SLEEP_MS = 900, SLEEPERS = 5 };

static void *sleep_one_way(void *way)
{
    const struct timespec length = {0, (long)SLEEP_MS * MS};
    struct epoll_event event;
    uint64_t signals = 1 << (SIGUSR2 - 1);
    int word = 0;
    const long calls[SLEEPERS][6] = {
        {(long)&length, 0, 0, 0, SYS_nanosleep, 0},
        {0, 0, SLEEP_MS, 0, SYS_poll, 0},
        {(long)&word, 0, 0, (long)&length, SYS_futex, -ETIMEDOUT},
        {epoll_create(1), (long)&event, 1, SLEEP_MS, SYS_epoll_wait, 0},
        {(long)&signals, 0, (long)&length, sizeof signals, SYS_rt_sigtimedwait, -EAGAIN},
    };
    const long *call = calls[(intptr_t)way];
    long long start = now_ns();
    scene->handled++;
    long result = routine_checked_call(call[0], call[1], call[2], call[3], call[4]);
    long long slept_ms = (now_ns() - start) / MS;
    /* A timeout that started afresh would end at least two thirds later. */
    bool has_statistics = access("/proc/self/sched", R_OK) == 0;
    if (result == call[5] && slept_ms >= SLEEP_MS &&
        (slept_ms < SLEEP_MS * 3 / 2 || !has_statistics))
        return way;
    print_error("call %ld gave %ld after %lld ms\n", call[4], result, slept_ms);
    _exit(1);
}

static bool sleep_every_way(void)
{
    pthread_t threads[SLEEPERS];
    for (intptr_t way = 0; way < SLEEPERS; way++)
        pthread_create(&threads[way], NULL, sleep_one_way, (void *)way);
    while (scene->handled < SLEEPERS)
        usleep(100);
    scene->is_ready = true;
    for (int way = 0; way < SLEEPERS; way++)
        pthread_join(threads[way], NULL);
    while (!scene->stop)
        usleep(1000);
    return true;
}

static void pause_a_while(pid_t child)
{
    (void)child;
    usleep(SLEEP_MS * 1000 / 3);
}

TEST(a_sleep_is_neither_cut_short_nor_started_afresh)
{
    pid_t child = start_scene(sleep_every_way);
    pause_a_while(child);
    cycle(child, 1, pause_a_while);
    end_scene(child);
    child = start_scene(sleep_every_way);
    pause_a_while(child);
    pause_a_while(child);
    int set = start_attached(set_of(COUNTING), child);
    end_scene(child);
    stop_first(set);
}

/* ---- Transfers ---- */

enum { PART = 300000, PARTS = 3, WHOLE = PARTS * PART };
static unsigned char bytes[WHOLE];

static void fill_bytes(void)
{
    for (size_t i = 0; i < WHOLE; i++)
        bytes[i] = (unsigned char)(i % 251);
}

static bool transfer_every_way(void)
{
    static unsigned char received[WHOLE];
    struct iovec parts[PARTS] = {{bytes, PART}, {bytes + PART, PART}, {bytes + 2L * PART, PART}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = PARTS};
    int end = scene->ends[1];
    scene->is_ready = true;
    return routine_checked_call(end, (long)bytes, WHOLE, 0, SYS_write) == WHOLE &&
           routine_checked_call(end, (long)parts, PARTS, 0, SYS_writev) == WHOLE &&
           routine_checked_call(end, (long)&message, MSG_NOSIGNAL, 0, SYS_sendmsg) == WHOLE &&
           routine_checked_call(end, (long)received, WHOLE, MSG_WAITALL, SYS_recvfrom) == WHOLE &&
           memcmp(received, bytes, WHOLE) == 0;
}

TEST(a_transfer_is_not_cut_short)
{
    enum { STEP = PART / 2, STEPS = WHOLE / STEP };
    static unsigned char received[STEP];
    fill_bytes();
    pid_t child = start_scene(transfer_every_way);
    int set = set_of(COUNTING);
    close(scene->ends[1]);
    assert_ok(PAPI_attach(set, (unsigned long)child));
    for (long step = 0; step < 4L * STEPS; step++) {
        unsigned char *expected = bytes + step % STEPS * STEP;
        await_state(child, 'S');
        assert_ok(step % 2 ? PAPI_stop(set, NULL) : PAPI_start(set));
        if (step >= 3L * STEPS) {
            assert_int_equal(send(scene->ends[0], expected, STEP, MSG_NOSIGNAL), STEP);
        } else {
            assert_int_equal(recv(scene->ends[0], received, STEP, MSG_WAITALL), STEP);
            assert_memory_equal(received, expected, STEP);
        }
    }
    end_scene(child);
}

/* ---- Signals and stops ---- */

static bool pause_once(void)
{
    signal(SIGUSR1, count_signal);
    signal(SIGUSR2, count_signal);
    scene->is_ready = true;
    return pause() == -1 && errno == EINTR && scene->handled == 2;
}

TEST(a_stopped_process_stays_stopped_and_its_signals_end_its_sleep)
{
    for (int detaches = 0; detaches < 2; detaches++) {
        int status;
        pid_t child = start_scene(pause_once);
        await_call(child, SYS_pause);
        kill(child, SIGSTOP);
        assert_int_equal(waitpid(child, &status, WUNTRACED), child);
        kill(child, SIGUSR1);
        kill(child, SIGUSR2);
        char *before = describe_process(child);
        int set = start_attached(set_of(COUNTING), child);
        await_state(child, 'T');
        if (detaches) {
            assert_int_equal(stop_first(set), 0);
            await_state(child, 'T');
            assert_process_is(child, before);
        } else {
            free(before);
        }
        assert_int_equal(scene->handled, 0);
        assert_int_equal(waitpid(child, &status, WUNTRACED | WCONTINUED | WNOHANG), 0);
        kill(child, SIGCONT);
        assert_child_succeeds(child);
    }
}

static void spin_in_handler(int signal)
{
    (void)signal;
    volatile uint64_t frame[64];
    for (uint64_t i = 0; i < 64; i++)
        frame[i] = i;
    scene->is_ready = true;
    for (; !scene->stop; scene->rounds++)
        munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    for (uint64_t i = 0; i < 64; i++)
        if (frame[i] != i)
            _exit(1);
}

static bool handle_on_alternate_stack(void)
{
    static char stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = spin_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_ONSTACK},
              NULL);
    return raise(SIGUSR1) == 0;
}

/* Real-time signals are never merged, so each must be handled. */
static struct {
    pid_t child;
    _Atomic bool stops;
    long sent;
} storm;

static void *send_signals(void *unused)
{
    while (!storm.stops) {
        if (storm.sent - scene->handled < 4)
            storm.sent += sigqueue(storm.child, SIGRTMIN, (union sigval){0}) == 0;
        usleep(20);
    }
    return unused;
}

static void cycle_in_storm(pid_t child)
{
    pthread_t sender;
    storm.child = child;
    storm.sent = 0;
    storm.stops = false;
    pthread_create(&sender, NULL, send_signals, NULL);
    cycle(child, CYCLES, await_progress);
    storm.stops = true;
    pthread_join(sender, NULL);
    for (int pauses = 0; scene->handled < storm.sent && pauses < 50000; pauses++)
        usleep(100);
    assert_false(is_translated(child));
    end_scene(child);
    assert_int_equal(scene->handled, storm.sent);
}

TEST(a_running_handler_keeps_its_alternate_stack)
{
    cycle_in_storm(start_scene(handle_on_alternate_stack));
}

static void *live_briefly(void *unused)
{
    scene->rounds++;
    return unused;
}

static void *start_tasks(void *forks)
{
    for (pthread_t thread; !scene->stop;) {
        int status = 0;
        pid_t child = forks ? fork() : -1;
        if (child == 0)
            _exit(0);
        if (forks ? waitpid(child, &status, 0) != child || status
                  : pthread_create(&thread, NULL, live_briefly, NULL) || pthread_join(thread, NULL))
            _exit(1);
    }
    return NULL;
}

static bool churn(void)
{
    pthread_t threads[2];
    signal(SIGRTMIN, count_signal);
    for (intptr_t forks = 0; forks < 2; forks++)
        pthread_create(&threads[forks], NULL, start_tasks, (void *)forks);
    scene->is_ready = true;
    start_tasks(NULL);
    return !pthread_join(threads[0], NULL) && !pthread_join(threads[1], NULL);
}

TEST(threads_children_and_signals_come_and_go_meanwhile)
{
    cycle_in_storm(start_scene(churn));
}

TEST(a_process_goes_native_when_its_reader_is_killed)
{
    const struct channel channel = channel_open();
    pid_t child = start_worker(&channel), reader = fork_test();
    if (reader == 0) {
        start_attached(set_of(COUNTING), child);
        raise(SIGKILL);
    }
    waitpid(reader, NULL, 0);
    channel_ask(&channel, child, 1);
    assert_false(is_translated(child));
    int set = start_attached(set_of(COUNTING), child);
    channel_ask(&channel, child, 5);
    assert_int_equal(stop_first(set), RESTART + SERVING(5));
    channel_dismiss(&channel);
    assert_child_succeeds(child);
}

TEST(a_killed_readers_runtime_is_used_again)
{
    pid_t child = start_scene(keep_state), reader = fork_test();
    if (reader == 0) {
        start_attached(set_of(COUNTING), child);
        await_progress(child);
        usleep(20000);
        raise(SIGKILL);
    }
    waitpid(reader, NULL, 0);
    cycle(child, 1, await_progress);
    assert_false(is_translated(child));
    end_scene(child);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(a_spinning_thread_keeps_its_registers_and_surroundings),
        LIBRARY_TEST(locked_memory_and_ignored_signals_stay_as_they_are),
        LIBRARY_TEST(a_restartable_sequence_is_aborted),
        LIBRARY_TEST(a_sleep_is_neither_cut_short_nor_started_afresh),
        LIBRARY_TEST(a_transfer_is_not_cut_short),
        LIBRARY_TEST(a_stopped_process_stays_stopped_and_its_signals_end_its_sleep),
        LIBRARY_TEST(a_running_handler_keeps_its_alternate_stack),
        LIBRARY_TEST(threads_children_and_signals_come_and_go_meanwhile),
        LIBRARY_TEST(a_process_goes_native_when_its_reader_is_killed),
        LIBRARY_TEST(a_killed_readers_runtime_is_used_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
