/* Threads and children count towards a set that inherits, or else its read fails. */
#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/assembly.h"
#include "support/measure.h"
#include "support/process.h"

/* Nothing else here does floating-point arithmetic, so PAPI_DP_OPS is exact. */
ASSEMBLY(thousand, "mov ecx, 1000; 1: addsd xmm0, xmm1; dec ecx; jnz 1b; ret");

static const char *const second_events[] = {"PAPI_TOT_INS", "PAPI_BR_PRC", "PAPI_L1_DCA"};

static int inheriting_set(const char *second_event)
{
    int set = set_of("");
    PAPI_option_t option = {.inherit = {.eventset = set, .inherit = PAPI_INHERIT_ALL}};
    assert_ok(PAPI_assign_eventset_component(set, 0));
    assert_ok(PAPI_set_opt(PAPI_INHERIT, &option));
    assert_ok(PAPI_add_event(set, PAPI_DP_OPS));
    assert_ok(PAPI_add_named_event(set, second_event));
    return set;
}

static void assert_inherits(void (*work)(void), long long operations)
{
    for (int mode = 0; mode < 3; mode++) {
        long long values[2];
        int set = inheriting_set(second_events[mode]);
        for (int run = 0; run < 2; run++) {
            measure(set, work, values);
            assert_int_equal(values[0], operations);
        }
        destroy_set(set);
    }
}

static void *call(void *work)
{
    ((void (*)(void))work)();
    return NULL;
}

static pthread_t start_thread(void (*work)(void))
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, call, (void *)work), 0);
    return thread;
}

static void in_thread(void (*work)(void))
{
    assert_int_equal(pthread_join(start_thread(work), NULL), 0);
}

static void four_threads(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        threads[i] = start_thread(thousand);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void threads_of_threads(void)
{
    thousand();
    in_thread(four_threads);
    four_threads();
}

TEST(threads_and_their_threads_are_counted)
{
    assert_inherits(threads_of_threads, 9000);
}

static void child_with_threads_and_a_child(void)
{
    four_threads();
    in_child(thousand);
}

static void family(void)
{
    thousand();
    in_child(child_with_threads_and_a_child);
}

static void family_of_a_thread(void)
{
    in_thread(family);
}

TEST(children_and_their_children_and_threads_are_counted)
{
    assert_inherits(family, 6000);
    assert_inherits(family_of_a_thread, 6000);
}

ASSEMBLY(many_loads, "mov ecx, 1000000; 1: mov rax, [rsp]; dec ecx; jnz 1b; ret");

static void loads_elsewhere(void)
{
    in_thread(many_loads);
    in_child(many_loads);
}

TEST(modelled_events_are_inherited)
{
    for (int mode = 1; mode < 3; mode++) {
        long long values[2];
        measure(inheriting_set(second_events[mode]), loads_elsewhere, values);
        assert_in_range(values[1], 2000000, IS_SANITIZED ? 4000000 : 2100000);
    }
}

static pthread_barrier_t gate;

static void meet(void)
{
    pthread_barrier_wait(&gate);
}

static void work_three_times(void)
{
    for (int i = 0; i < 3; i++) {
        meet();
        thousand();
        meet();
    }
    meet();
}

TEST(a_pool_thread_counts_while_it_lives_but_not_between_runs)
{
    long long values[2];
    int set = inheriting_set("PAPI_L1_DCA");
    pthread_barrier_init(&gate, NULL, 2);
    assert_ok(PAPI_start(set));
    pthread_t thread = start_thread(work_three_times);
    meet(), meet();
    assert_ok(PAPI_stop(set, values));
    assert_int_equal(values[0], 1000);
    meet(), meet();
    assert_ok(PAPI_start(set));
    meet(), meet();
    assert_ok(PAPI_stop(set, values));
    assert_int_equal(values[0], 1000);
    destroy_set(set);
    meet();
    assert_int_equal(pthread_join(thread, NULL), 0);
}

static void work_and_wait(void)
{
    thousand();
    meet();
    for (;;)
        pause();
}

static void leave_a_thread_behind(void)
{
    pthread_barrier_init(&gate, NULL, 2);
    start_thread(work_and_wait);
    meet();
}

static void child_that_leaves_a_thread(void)
{
    in_child(leave_a_thread_behind);
}

static void cancel_a_thread(void)
{
    pthread_barrier_init(&gate, NULL, 2);
    pthread_t thread = start_thread(work_and_wait);
    meet();
    pthread_cancel(thread);
    pthread_join(thread, NULL);
}

TEST(a_thread_that_is_cut_off_keeps_its_counts)
{
    assert_inherits(child_that_leaves_a_thread, 1000);
    assert_inherits(cancel_a_thread, 1000);
}

static void count_for_itself(void)
{
    long long values[2];
    thousand();
    int set = inheriting_set("PAPI_L1_DCA");
    measure(set, four_threads, values);
    assert_int_equal(values[0], 4000);
    destroy_set(set);
    thousand();
}

static void count_and_shut_down(void)
{
    count_for_itself();
    PAPI_shutdown();
    thousand();
}

static void descendants_that_count(void)
{
    in_thread(count_for_itself);
    in_child(count_and_shut_down);
}

TEST(a_descendant_may_have_sets_of_its_own)
{
    assert_inherits(descendants_that_count, 13000);
}

/* This program does as its argument says. */
static char self[PATH_MAX];

static void execute_self(const char *task)
{
    execl(self, self, task, (char *)NULL);
    _exit(1);
}

static void run_shell(const char *task, const char *more)
{
    char line[2 * PATH_MAX];
    snprintf(line, sizeof line, "'%s' %s %s", self, task, more);
    assert_int_equal(system(line), 0); // NOLINT(cert-env33-c): this is the behaviour under test.
}

static void work_and_execute(void)
{
    thousand();
    execl("/no/such/program", "none", (char *)NULL);
    thousand();
    execute_self("thousand");
}

static void by_fork(void)
{
    in_child(work_and_execute);
}

static void by_vfork(void)
{
    pid_t child = vfork(); // NOLINT(*): this is the behaviour under test.
    if (child == 0)
        work_and_execute(); // NOLINT(*)
    assert_child_succeeds(child);
}

static void by_posix_spawn(void)
{
    pid_t child;
    char *const arguments[] = {self, "family", NULL}, *const nothing[] = {NULL};
    assert_int_equal(posix_spawn(&child, "/no/such/program", NULL, NULL, arguments, nothing),
                     ENOENT);
    assert_int_equal(posix_spawn(&child, self, NULL, NULL, arguments, nothing), 0);
    assert_child_succeeds(child);
}

static void by_system(void)
{
    run_shell("thousand", "&& true | cat");
}

static void by_popen(void)
{
    char line[2 * PATH_MAX];
    snprintf(line, sizeof line, "'%s' thousand; echo done", self);
    FILE *output = popen(line, "r"); // NOLINT(cert-env33-c): this is the behaviour under test.
    assert_string_equal(fgets(line, sizeof line, output), "done\n");
    assert_int_equal(pclose(output), 0);
}

static int run_thousand(void *unused)
{
    (void)unused;
    thousand();
    return 0;
}

static void by_clone(void)
{
    static char stack[1 << 16];
    assert_child_succeeds(clone(run_thousand, stack + sizeof stack, SIGCHLD, NULL));
}

static void by_system_in_a_thread_of_a_child(void)
{
    in_thread(by_system);
}

static void by_a_long_way(void)
{
    in_child(by_system_in_a_thread_of_a_child);
}

static void need_plain_build(void)
{
    if (IS_SANITIZED)
        skip_because("a sanitizer's start does arithmetic of its own, and it replaces vfork");
}

TEST(a_child_is_followed_however_it_is_made_and_through_exec)
{
    need_plain_build();
    assert_inherits(by_fork, 3000);
    assert_inherits(by_vfork, 3000);
    assert_inherits(by_posix_spawn, 6000);
    assert_inherits(by_system, 1000);
    assert_inherits(by_popen, 1000);
    assert_inherits(by_clone, 1000);
    assert_inherits(by_a_long_way, 1000);
}

TEST(each_set_counts_the_children_that_are_made_while_it_runs)
{
    long long values[2];
    need_plain_build();
    int first = inheriting_set("PAPI_TOT_INS"), second = inheriting_set("PAPI_L1_DCA");
    int alone = set_of("PAPI_DP_OPS");
    assert_ok(PAPI_start(alone));
    assert_ok(PAPI_start(first));
    by_system();
    assert_ok(PAPI_start(second));
    by_vfork();
    assert_ok(PAPI_stop(first, values));
    assert_int_equal(values[0], 4000);
    by_fork();
    assert_ok(PAPI_stop(second, values));
    assert_int_equal(values[0], 6000);
    assert_ok(PAPI_stop(alone, values));
    assert_int_equal(values[0], 0);
}

static void count_own_children(void)
{
    long long values[2];
    measure(inheriting_set("PAPI_L1_DCA"), by_fork, values);
    assert_int_equal(values[0], 3000);
    by_system();
}

static void child_that_counts_its_children(void)
{
    in_child(count_own_children);
}

TEST(a_child_may_count_its_own_children)
{
    need_plain_build();
    assert_inherits(child_that_counts_its_children, 4000);
}

static void work_then_spin(void)
{
    thousand();
    assert_int_equal(write(STDOUT_FILENO, "x", 1), 1);
    for (;;)
        only_return();
}

static void execute_a_spinner(void)
{
    execute_self("spin");
}

static void read_a_child_until_it_is_killed(int set, void (*work)(void))
{
    long long values[2], later[2];
    int ends[2];
    char byte;
    assert_int_equal(pipe(ends), 0);
    assert_ok(PAPI_start(set));
    pid_t child = fork_test();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        work();
    }
    assert_int_equal(read(ends[0], &byte, 1), 1);
    assert_ok(PAPI_read(set, values));
    assert_int_equal(values[0], 1000);
    do { /* far more than this loop could add */
        usleep(10000);
        assert_ok(PAPI_read(set, later));
    } while (later[1] - values[1] < 1000000);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_ok(PAPI_stop(set, values));
    assert_int_equal(values[0], 1000);
    assert_true(values[1] >= later[1]);
    close(ends[0]);
    close(ends[1]);
}

TEST(a_child_is_read_while_it_runs_and_keeps_its_counts_when_it_is_killed)
{
    need_plain_build();
    int set = inheriting_set("PAPI_TOT_INS");
    read_a_child_until_it_is_killed(set, work_then_spin);
    read_a_child_until_it_is_killed(set, execute_a_spinner);
}

static char program[PATH_MAX];

static void write_program(const void *bytes, size_t size, mode_t mode, uid_t owner)
{
    strcpy(program, "inherited-XXXXXX");
    int file = mkstemp(program);
    assert_int_equal(write(file, bytes, size), size);
    assert_int_equal(fchown(file, owner, (gid_t)-1), 0);
    assert_int_equal(fchmod(file, mode), 0);
    close(file);
}

static int run_program(void)
{
    pid_t child;
    int status = -1;
    char *const arguments[] = {program, NULL};
    if (posix_spawn(&child, program, NULL, NULL, arguments, environ) == 0)
        waitpid(child, &status, 0);
    return status;
}

static void assert_runs_uncounted(const char *lack, const char *words)
{
    long long values[2];
    int set = inheriting_set("PAPI_TOT_INS"), natively = run_program();
    assert_ok(PAPI_start(set));
    int status = run_program(), result = PAPI_stop(set, values);
    unlink(program);
    if (natively != 0)
        skip_because(lack);
    assert_int_equal(status, 0);
    assert_fails(result, PAPI_ECLOST, words);
    assert_contains(papillon_last_reason(), program);
    measure(set, family, values);
    assert_int_equal(values[0], 6000);
}

ASSEMBLY(exit_in_32_bits, ".code32; mov eax, 1; xor ebx, ebx; int 0x80; .code64");

TEST(a_32_bit_child_runs_unchanged_and_fails_that_run)
{
    enum { BASE = 0x8048000 };
    struct image {
        Elf32_Ehdr header;
        Elf32_Phdr segment;
        char code[16];
    } image = {{{ELFMAG0, 'E', 'L', 'F', ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
                ET_EXEC,
                EM_386,
                EV_CURRENT,
                BASE + offsetof(struct image, code),
                sizeof image.header,
                0,
                0,
                sizeof image.header,
                sizeof image.segment,
                1,
                0,
                0,
                0},
               {PT_LOAD, 0, BASE, BASE, sizeof image, sizeof image, PF_R | PF_X, 4096},
               ""};
    memcpy(image.code, (const void *)exit_in_32_bits, sizeof image.code);
    write_program(&image, sizeof image, 0755, geteuid());
    assert_runs_uncounted("this kernel runs no 32-bit programs", "32-bit");
}

/* It exits with 0 only if it has another user's rights. */
ASSEMBLY(compare_users, "mov eax, 102; syscall; mov ebx, eax; mov eax, 107; syscall\n"
                        "xor edi, edi; cmp eax, ebx; sete dil; mov eax, 60; syscall");

TEST(a_setuid_child_runs_unchanged_and_fails_that_run)
{
    enum { BASE = 0x400000, NOBODY = 65534 };
    if (geteuid() != 0)
        skip_because("only root can make a program that is another user's");
    struct image {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
        char code[32];
    } image = {{{ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                ET_EXEC,
                EM_X86_64,
                EV_CURRENT,
                BASE + offsetof(struct image, code),
                sizeof image.header,
                0,
                0,
                sizeof image.header,
                sizeof image.segment,
                1,
                0,
                0,
                0},
               {PT_LOAD, PF_R | PF_X, 0, BASE, BASE, sizeof image, sizeof image, 4096},
               ""};
    memcpy(image.code, (const void *)compare_users, sizeof image.code);
    write_program(&image, sizeof image, 04755, NOBODY);
    assert_runs_uncounted("setuid has no effect here", "setuid");
}

static long long mapped_kb(void)
{
    PAPI_dmem_info_t memory;
    assert_ok(PAPI_get_dmem_info(&memory));
    return memory.size;
}

TEST(an_ended_thread_gives_its_engine_back)
{
    long long values[2];
    int set = inheriting_set("PAPI_L1_DCA");
    assert_ok(PAPI_start(set));
    in_thread(thousand);
    long long before = mapped_kb();
    for (int i = 0; i < 50; i++)
        in_thread(thousand);
    assert_true(mapped_kb() - before < 40000);
    assert_ok(PAPI_stop(set, values));
    assert_int_equal(values[0], 51000);
}

static void fail_to_start_children(void)
{
    pthread_t thread;
    assert_int_not_equal(pthread_create(&thread, NULL, call, (void *)thousand), 0);
    assert_int_equal(fork(), -1);
    thousand();
}

static void count_without_children(void)
{
    become_ordinary_user();
    assert_int_equal(setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}), 0);
    assert_inherits(fail_to_start_children, 1000);
}

TEST(a_child_that_was_never_made_is_not_missed)
{
    in_child(count_without_children);
}

TEST(what_software_cannot_count_is_refused)
{
    PAPI_option_t option = {.domain = {.eventset = set_of(""), .domain = PAPI_DOM_KERNEL}};
    assert_ok(PAPI_assign_eventset_component(option.domain.eventset, 0));
    assert_ok(PAPI_set_opt(PAPI_DOMAIN, &option));
    assert_fails(PAPI_add_event(option.domain.eventset, PAPI_TOT_INS), PAPI_EINVAL_DOM,
                 "user mode");
}

TEST(a_domain_with_the_kernel_is_flagged_as_user_only)
{
    long long value;
    papillon_origin_t origin;
    PAPI_option_t option = {
        .domain = {.eventset = set_of(COUNTING), .domain = PAPI_DOM_USER | PAPI_DOM_KERNEL}};
    int set = option.domain.eventset;
    measure(set, thousand, &value);
    assert_ok(papillon_value_origin(set, 0, &origin));
    assert_int_equal(origin.flags, 0);
    assert_ok(PAPI_set_opt(PAPI_DOMAIN, &option));
    measure(set, thousand, &value);
    assert_ok(papillon_value_origin(set, 0, &origin));
    assert_int_equal(origin.flags, PAPILLON_USER_ONLY);
}

static int do_task(const char *task)
{
    if (strcmp(task, "spin") == 0)
        work_then_spin();
    else if (strcmp(task, "family") == 0)
        family();
    else
        thousand();
    return 0;
}

int main(int argument_count, char **arguments)
{
    if (argument_count > 1)
        return do_task(arguments[1]);
    if (!realpath("/proc/self/exe", self))
        return 1;
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(threads_and_their_threads_are_counted),
        LIBRARY_TEST(children_and_their_children_and_threads_are_counted),
        LIBRARY_TEST(modelled_events_are_inherited),
        LIBRARY_TEST(a_pool_thread_counts_while_it_lives_but_not_between_runs),
        LIBRARY_TEST(a_thread_that_is_cut_off_keeps_its_counts),
        LIBRARY_TEST(a_descendant_may_have_sets_of_its_own),
        LIBRARY_TEST(a_child_is_followed_however_it_is_made_and_through_exec),
        LIBRARY_TEST(each_set_counts_the_children_that_are_made_while_it_runs),
        LIBRARY_TEST(a_child_may_count_its_own_children),
        LIBRARY_TEST(a_child_is_read_while_it_runs_and_keeps_its_counts_when_it_is_killed),
        LIBRARY_TEST(a_32_bit_child_runs_unchanged_and_fails_that_run),
        LIBRARY_TEST(a_setuid_child_runs_unchanged_and_fails_that_run),
        LIBRARY_TEST(an_ended_thread_gives_its_engine_back),
        LIBRARY_TEST(a_child_that_was_never_made_is_not_missed),
        LIBRARY_TEST(what_software_cannot_count_is_refused),
        LIBRARY_TEST(a_domain_with_the_kernel_is_flagged_as_user_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
