/* appio, against reading and writing of a known size. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "node/tree.h"

enum { BLOCK = 1000, THREADS = 3, FIGURES = 4 };

#define APPIO "appio:::READ_BYTES appio:::READ_CALLS appio:::WRITE_BYTES appio:::WRITE_CALLS"
#define IO    "io:::rchar io:::syscr io:::wchar io:::syscw"

/* Each round reads three blocks in one call, and writes two blocks in two. */
static void transfer(int rounds)
{
    char blocks[3 * BLOCK];
    int zeros = open("/dev/zero", O_RDWR);
    for (int i = 0; i < rounds; i++)
        if (read(zeros, blocks, sizeof blocks) != sizeof blocks ||
            write(zeros, blocks, BLOCK) != BLOCK || pwrite(zeros, blocks, BLOCK, 0) != BLOCK)
            abort();
    close(zeros);
}

static bool reads_rounds(int set, long long rounds)
{
    long long values[2 * FIGURES];
    return PAPI_read(set, values) == PAPI_OK && values[0] == 3 * rounds * BLOCK &&
           values[1] == rounds && values[2] == 2 * rounds * BLOCK && values[3] == 2 * rounds;
}

static void need_exact_io(void)
{
    need_event("appio:::READ_BYTES");
    if (IS_SANITIZED)
        skip_because("a sanitizer reads and writes too");
}

TEST(known_io_is_exact_however_often_it_is_read)
{
    need_exact_io();
    int set = started(APPIO " perf::PAGE-FAULTS mem:::resident io:::rchar net:::lo:rx:bytes");
    for (int rounds = 0; rounds < 20; rounds++) {
        assert_true(reads_rounds(set, rounds));
        assert_true(reads_rounds(set, rounds));
        transfer(1);
    }
    assert_ok(PAPI_reset(set));
    assert_true(reads_rounds(set, 0));
    assert_int_equal(component_named("appio")->num_native_events, FIGURES);
}

/* It loads libraries, describes the machine, says a notice, and has the engine read its maps. */
static void use_the_library(void)
{
    int code;
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    unsetenv("PAPILLON_QUIET");
    unsetenv("PAPILLON_SOURCE");
    int set = started(APPIO), whole = started(IO), other = set_of("");
    PAPI_get_hardware_info();
    PAPI_get_shared_lib_info();
    PAPI_get_dmem_info(&(PAPI_dmem_info_t){0});
    PAPI_event_name_to_code("NO_SUCH_EVENT:OF_LIBPFM", &code);
    PAPI_event_name_to_code("sde:::no::such_event", &code);
    for (int component = 0; component < PAPI_num_components(); component++)
        PAPI_get_component_info(component);
    if (PAPI_add_event(other, PAPI_TLB_DM) == PAPI_OK) {
        assert_ok(PAPI_start(other));
        for (size_t page = 0; page < 4096; page++)
            *(volatile char *)malloc(4096) = 1;
        assert_ok(PAPI_stop(other, &(long long){0}));
    }
    assert_reads(set, 0, 0, 0, 0);
    assert_reads(whole, 0, 0, 0, 0);
}

TEST(nothing_that_the_library_does_is_counted)
{
    need_exact_io();
    in_child(use_the_library);
}

TEST(it_is_exact_beside_the_engine)
{
    need_exact_io();
    need_event("PAPI_TOT_INS");
    int set = started(APPIO " PAPI_TOT_INS");
    transfer(7);
    assert_true(reads_rounds(set, 7));
    assert_string_equal(origin_at(set, 0), "kernel");
}

static void *transfer_and_look(void *is_exact)
{
    int set = started(APPIO " perf::PAGE-FAULTS");
    for (int rounds = 1; rounds <= 100; rounds++) {
        transfer(1);
        *(bool *)is_exact &= reads_rounds(set, rounds);
    }
    PAPI_stop(set, NULL);
    return NULL;
}

TEST(each_thread_has_its_own)
{
    pthread_t threads[THREADS];
    bool is_exact[THREADS] = {true, true, true};
    need_exact_io();
    int set = started(APPIO);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, transfer_and_look, &is_exact[i]);
    transfer(2);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_true(is_exact[i]);
    }
    assert_true(reads_rounds(set, 2));
}

static struct {
    _Atomic int set, tid;
    _Atomic bool is_over;
    sem_t is_ready;
} reader;

static void *keep_reading(void *unused)
{
    reader.set = started(APPIO " perf::PAGE-FAULTS");
    reader.tid = (int)syscall(SYS_gettid);
    transfer(5);
    sem_post(&reader.is_ready);
    while (!reader.is_over)
        reads_rounds(reader.set, 5);
    return unused;
}

TEST(another_thread_sees_none_of_the_librarys_reading)
{
    pthread_t thread;
    bool is_exact = true;
    need_exact_io();
    int whole = started(IO), attached = set_of(APPIO);
    sem_init(&reader.is_ready, 0, 0);
    pthread_create(&thread, NULL, keep_reading, NULL);
    sem_wait(&reader.is_ready);
    assert_ok(PAPI_attach(attached, (unsigned long)reader.tid));
    assert_ok(PAPI_start(attached));
    for (int i = 0; i < 100; i++)
        is_exact &=
            reads_rounds(reader.set, 5) && reads_rounds(attached, 0) && reads_rounds(whole, 5);
    reader.is_over = true;
    pthread_join(thread, NULL);
    assert_true(is_exact);
}

static volatile sig_atomic_t watched, looks, wrong_looks;

static void look(int number)
{
    (void)number;
    wrong_looks += !reads_rounds(watched, 0);
    looks++;
}

static void look_from_a_handler(void)
{
    int other = started("perf::PAGE-FAULTS mem:::resident");
    watched = started(APPIO);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = look, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    while (looks < 200)
        assert_ok(PAPI_read(other, (long long[2]){0}));
    signal(SIGALRM, SIG_IGN);
    assert_int_equal(wrong_looks, 0);
}

TEST(a_handler_sees_none_of_the_librarys_reading)
{
    need_exact_io();
    in_child(look_from_a_handler);
}

static int of_thread, of_process;

static void go_on_in_child(void)
{
    transfer(4);
    assert_true(reads_rounds(of_thread, 6) && reads_rounds(of_process, 6));
    assert_ok(PAPI_start(of_thread));
    transfer(1);
    assert_true(reads_rounds(of_thread, 1));
}

TEST(a_forked_child_goes_on_with_its_own)
{
    need_exact_io();
    fflush(NULL);
    of_thread = started(APPIO " perf::PAGE-FAULTS");
    of_process = started(IO);
    transfer(2);
    in_child(go_on_in_child);
    assert_true(reads_rounds(of_thread, 2));
}

TEST(it_follows_a_thread_of_another_process_but_no_descendants)
{
    need_exact_io();
    int set = set_of(APPIO);
    pid_t child = fork_test();
    if (child == 0) {
        raise(SIGSTOP);
        transfer(3);
        raise(SIGSTOP);
        _exit(0);
    }
    waitpid(child, NULL, WUNTRACED);
    bool is_exact = PAPI_attach(set, (unsigned long)child) == PAPI_OK && PAPI_start(set) == PAPI_OK;
    kill(child, SIGCONT);
    waitpid(child, NULL, WUNTRACED);
    is_exact = is_exact && reads_rounds(set, 3);
    int own = started(APPIO);
    kill(child, SIGCONT);
    assert_child_succeeds(child);
    assert_true(is_exact && reads_rounds(own, 0));
    PAPI_option_t inherit = {.inherit = {set_of(APPIO), PAPI_INHERIT_ALL}};
    assert_fails(PAPI_set_opt(PAPI_INHERIT, &inherit), PAPI_ECMP, "of one thread");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(nothing_that_the_library_does_is_counted),
        LIBRARY_TEST(known_io_is_exact_however_often_it_is_read),
        LIBRARY_TEST(it_is_exact_beside_the_engine),
        LIBRARY_TEST(each_thread_has_its_own),
        LIBRARY_TEST(another_thread_sees_none_of_the_librarys_reading),
        LIBRARY_TEST(a_handler_sees_none_of_the_librarys_reading),
        LIBRARY_TEST(a_forked_child_goes_on_with_its_own),
        LIBRARY_TEST(it_follows_a_thread_of_another_process_but_no_descendants),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
