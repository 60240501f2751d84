/* Exceptions, cancellation, backtraces and coroutines, all of which go round calls and returns. */
#include <execinfo.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "engine/assembly.h"
#include "engine/destructors.h"
#include "engine/scenario.h"

enum { FRAMES = 40, PAGE = 4096 };

static int destroyed, thrown;

static void throw_next(void)
{
    destructors_throw(++thrown);
}

static void throw_from_deep(void)
{
    destructors_around(throw_next, FRAMES, &destroyed);
}

static void throw_and_catch(void)
{
    for (int i = 1; i <= 100; i++) {
        assert_int_equal(destructors_catch(throw_from_deep), i);
        assert_int_equal(destroyed, i * FRAMES);
    }
}

TEST(an_exception_runs_every_destructor_and_finds_its_handler)
{
    assert_invisible(.inside = throw_and_catch);
}

static int throw_in_comparison(const void *a, const void *b)
{
    (void)a, (void)b;
    throw_from_deep();
    return 0;
}

static void sort_and_throw(void)
{
    static int numbers[20];
    qsort(numbers, 20, sizeof *numbers, throw_in_comparison);
}

static void catch_through_libc(void)
{
    assert_int_equal(destructors_catch(sort_and_throw), 1);
    assert_int_equal(destroyed, FRAMES);
}

TEST(an_exception_passes_through_a_c_library)
{
    assert_invisible(.inside = catch_through_libc);
}

static int set;
static sem_t is_ready;
static void (*ending)(void);

static void *count_until_the_end(void *unused)
{
    assert_ok(PAPI_start(set));
    destructors_around(ending, FRAMES, &destroyed);
    return unused;
}

static void count_while_unwinding(void *unused)
{
    (void)unused;
    run_a_million();
}

static void *clean_up_after_counting(void *unused)
{
    pthread_cleanup_push(count_while_unwinding, NULL);
    count_until_the_end(unused);
    pthread_cleanup_pop(0);
    return unused;
}

static void assert_unwound(pthread_t thread, void *expected_result)
{
    void *result;
    long long values[2];
    assert_int_equal(pthread_join(thread, &result), 0);
    assert_ptr_equal(result, expected_result);
    assert_int_equal(destroyed, FRAMES);
    assert_ok(PAPI_stop(set, values));
    assert_true(values[0] > MILLION);
}

static pthread_t start_thread(const char *events)
{
    pthread_t thread;
    set = set_of(events);
    sem_init(&is_ready, 0, 0);
    assert_int_equal(pthread_create(&thread, NULL, clean_up_after_counting, NULL), 0);
    return thread;
}

static void cancel_thread(const char *events)
{
    pthread_t thread = start_thread(events);
    sem_wait(&is_ready);
    usleep(20000); /* any moment will do, but the later ones are the harder */
    pthread_cancel(thread);
    assert_unwound(thread, PTHREAD_CANCELED);
}

static void block_for_ever(void)
{
    sem_post(&is_ready);
    while (pause())
        continue;
}

/* It has unwind information, so that it can be cancelled anywhere. */
ASSEMBLY(loop_for_ever, ".cfi_startproc; 1: inc rax; jmp 1b; .cfi_endproc");

static void compute_for_ever(void)
{
    // NOLINTNEXTLINE(bugprone-*): this is the behaviour under test.
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    sem_post(&is_ready);
    loop_for_ever();
}

static void need_plain_stacks(void)
{
    if (IS_SANITIZED)
        skip_because("a sanitizer does not follow a stack that is switched, or unwound by force");
}

TEST(cancelling_a_blocked_thread_runs_and_counts_its_destructors)
{
    need_plain_stacks();
    ending = block_for_ever;
    in_each_mode(cancel_thread);
}

TEST(cancelling_a_computing_thread_runs_and_counts_its_destructors)
{
    need_plain_stacks();
    ending = compute_for_ever;
    in_each_mode(cancel_thread);
}

static pthread_t first_thread;

static void *cancel_the_first_thread(void *unused)
{
    sem_wait(&is_ready);
    usleep(20000);
    pthread_cancel(first_thread);
    assert_unwound(first_thread, PTHREAD_CANCELED);
    _exit(0);
    return unused;
}

static void start_a_canceller_and_block(void)
{
    pthread_t canceller;
    assert_int_equal(pthread_create(&canceller, NULL, cancel_the_first_thread, NULL), 0);
    block_for_ever();
}

static void be_cancelled(const char *events)
{
    set = set_of(events);
    first_thread = pthread_self();
    sem_init(&is_ready, 0, 0);
    clean_up_after_counting(NULL);
}

TEST(so_does_cancelling_a_thread_that_was_alone_when_its_region_began)
{
    need_plain_stacks();
    ending = start_a_canceller_and_block;
    in_each_mode(be_cancelled);
}

static void *start_where_no_thread_can(void *events)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    filter_system_calls(filter, sizeof filter / sizeof *filter);
    run_counted(only_return, events);
    return NULL;
}

static void count_on_a_thread_that_may_start_none(const char *events)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, start_where_no_thread_can, (void *)events), 0);
    pthread_join(thread, NULL);
}

TEST(the_library_starts_no_thread_of_its_own)
{
    in_each_mode(count_on_a_thread_that_may_start_none);
}

static void exit_thread(void)
{
    pthread_exit(&destroyed);
}

static void let_thread_exit(const char *events)
{
    assert_unwound(start_thread(events), &destroyed);
}

TEST(pthread_exit_runs_and_counts_destructors)
{
    need_plain_stacks();
    ending = exit_thread;
    in_each_mode(let_thread_exit);
}

ASSEMBLY(trap_in_a_frame, ".cfi_startproc; push rax; .cfi_adjust_cfa_offset 8; trapping: ud2\n"
                          "pop rax; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc");
extern const char trapping[];

enum { MOST_FRAMES = 16 };
static void *frames[MOST_FRAMES], *native_frames[MOST_FRAMES];

static void take_backtrace(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    assert_int_equal(backtrace(frames, MOST_FRAMES), MOST_FRAMES);
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
}

static void trace_natively(void)
{
    install_handler(SIGILL, take_backtrace, 0);
    destructors_around(trap_in_a_frame, FRAMES, &destroyed);
    memcpy(native_frames, frames, sizeof frames);
    assert_non_null(memmem(frames, sizeof frames, &(const char *){trapping}, sizeof(void *)));
}

static void trace_again(void)
{
    memset(frames, 0, sizeof frames);
    destructors_around(trap_in_a_frame, FRAMES, &destroyed);
    assert_memory_equal(frames, native_frames, sizeof frames);
}

TEST(a_backtrace_from_a_handler_has_the_native_frames)
{
    assert_invisible(.before = trace_natively, .inside = trace_again);
}

enum { COROUTINES = 8, SMALL_STACK = 256, TURNS = 50, PAINT = 0xa5 };

static ucontext_t scheduler, coroutines[COROUTINES];
static char *stack_pages[COROUTINES];
static long totals[COROUTINES];

static void add_up_in_turns(int number)
{
    for (long turn = 1; turn <= TURNS; turn++) {
        totals[number] += turn * number;
        if (turn == number + 1)
            run_a_million();
        swapcontext(&coroutines[number], &scheduler);
    }
}

/* Each stack is the top of a painted page. */
static void make_coroutine(int number)
{
    char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack_pages[number] = memset(page, PAINT, PAGE);
    getcontext(&coroutines[number]);
    coroutines[number].uc_stack =
        (stack_t){.ss_sp = page + PAGE - SMALL_STACK, .ss_size = SMALL_STACK};
    coroutines[number].uc_link = &scheduler;
    makecontext(&coroutines[number], (void (*)(void))add_up_in_turns, 1, number);
}

static void run_coroutines(void)
{
    for (int i = 0; i < COROUTINES; i++)
        make_coroutine(i);
    for (int i = 0; i < COROUTINES * (TURNS + 1); i++)
        swapcontext(&scheduler, &coroutines[i % COROUTINES]);
    for (int i = 0; i < COROUTINES; i++) {
        assert_int_equal(totals[i], i * TURNS * (TURNS + 1) / 2);
        for (int offset = 0; offset < PAGE - SMALL_STACK; offset++)
            assert_int_equal((unsigned char)stack_pages[i][offset], PAINT);
    }
}

TEST(coroutines_need_no_more_stack_than_they_do_natively)
{
    need_plain_stacks();
    assert_invisible(.inside = run_coroutines);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(an_exception_runs_every_destructor_and_finds_its_handler),
        LIBRARY_TEST(an_exception_passes_through_a_c_library),
        LIBRARY_TEST(cancelling_a_blocked_thread_runs_and_counts_its_destructors),
        LIBRARY_TEST(cancelling_a_computing_thread_runs_and_counts_its_destructors),
        LIBRARY_TEST(so_does_cancelling_a_thread_that_was_alone_when_its_region_began),
        LIBRARY_TEST(the_library_starts_no_thread_of_its_own),
        LIBRARY_TEST(pthread_exit_runs_and_counts_destructors),
        LIBRARY_TEST(a_backtrace_from_a_handler_has_the_native_frames),
        LIBRARY_TEST(coroutines_need_no_more_stack_than_they_do_natively),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
