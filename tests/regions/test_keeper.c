/* Programs that never exit, and the keeper that saves their regions. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "regions/keeping.h"

enum { MANY_CALLS = 21000 };

enum { BY_EXIT_CALL = -1, BY_EXEC = -2 };
static int ending;

static void dying_program(void)
{
    work();
    assert_int_equal(chdir("/"), 0);
    if (ending == BY_EXEC)
        execlp("true", "true", (char *)NULL);
    if (ending > 0) {
        signal(ending, SIG_DFL); /* in place of a sanitizer's handler */
        raise(ending);
    }
    _exit(7);
}

static void dying_subreaper(void)
{
    adopt_orphans();
    dying_program();
}

static void try_every_ending(void (*program)(void))
{
    static const int endings[][2] = {{SIGTERM, SIGTERM},
                                     {SIGKILL, SIGKILL},
                                     {SIGABRT, SIGABRT},
                                     {BY_EXIT_CALL, 7 << 8},
                                     {BY_EXEC, 0}};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        ending = endings[i][0];
        assert_int_equal(run_to_the_end(program) & ~WCOREFLAG, endings[i][1]);
        assert_work_is_kept(load_report(REPORTS));
        remove_reports();
    }
}

TEST(every_way_of_dying_keeps_the_finished_regions_and_the_status)
{
    try_every_ending(dying_program);
    try_every_ending(dying_subreaper);
}

TEST(a_program_that_stalls_is_saved_before_it_is_killed_with_its_keeper)
{
    pid_t program = run_to_a_stop(stalling_program);
    await_saved_work();
    end_process(find_child(program));
    end_process(program);
    assert_work_is_kept(load_report(REPORTS));
}

static pid_t save_and_stall(void (*program)(void))
{
    pid_t child = run_to_a_stop(program);
    await_files(REPORTS, 1, find_child(child));
    return child;
}

static void let_exit(pid_t program)
{
    assert_int_equal(kill(program, SIGCONT), 0);
    assert_child_succeeds(program);
}

TEST(the_report_at_exit_takes_the_saved_ones_place)
{
    setenv("PMI_RANK", "3", 1);
    for (int kills_keeper = 0; kills_keeper < 2; kills_keeper++) {
        pid_t program = save_and_stall(stalling_program);
        if (kills_keeper)
            end_process(find_child(program));
        let_exit(program);
        wait_for_all();
        json_t *report = load_report("papi_hl_output*/rank_000003.json");
        assert_false(is_incomplete(report));
        assert_int_equal(size_at(report, "threads/0/regions"), 1 + STEPS);
        remove_reports();
        assert_int_equal(count_files("papi*"), 0);
    }
}

static void other_run(void)
{
    assert_non_null(freopen("/dev/null", "r", stdin));
    execl(ONE_REGION, ONE_REGION, "other", (char *)NULL);
}

static void run_another(void)
{
    setenv("PAPILLON_KEEPER", "off", 1);
    assert_child_succeeds(start(other_run));
    unsetenv("PAPILLON_KEEPER");
}

TEST(a_run_that_is_moved_aside_stays_there_unless_it_exits)
{
    pid_t program = save_and_stall(stalling_program);
    run_another();
    end_process(program);
    wait_for_all();
    assert_string_equal(outline(load_report(REPORTS), 0), "other<-1");
    assert_work_is_kept(load_report("papi_hl_output-*/*"));

    run_program((char *[]){"sh", "-c", "rm -r papi_hl_output*", NULL});
    program = save_and_stall(stalling_program);
    run_another();
    let_exit(program);
    wait_for_all();
    assert_false(is_incomplete(load_report(REPORTS)));
    assert_int_equal(size_at(load_report(REPORTS), "threads"), 2);
    assert_int_equal(count_files("papi_hl_output-*"), 1);
    assert_string_equal(outline(load_report("papi_hl_output-*/*"), 0), "other<-1");
}

/* So that nothing is saved while it lives. */
static pid_t stall_unsaved(void)
{
    setenv("PMI_RANK", "0", 1);
    setenv("PMI_SIZE", "100000", 1);
    pid_t program = run_to_a_stop(stalling_program);
    unsetenv("PMI_RANK");
    return program;
}

TEST(a_dead_run_moves_an_earlier_one_aside_but_no_later_one)
{
    ending = SIGKILL;
    run_another();
    run_to_the_end(dying_program);
    assert_work_is_kept(load_report(REPORTS));

    pid_t program = stall_unsaved();
    assert_int_equal(count_files(REPORTS), 0);
    run_another();
    struct timespec later[2] = {{.tv_nsec = UTIME_OMIT},
                                {time(NULL) + 1, 0}}; /* files' clocks lag */
    assert_int_equal(utimensat(AT_FDCWD, "papi_hl_output", later, 0), 0);
    end_process(program);
    wait_for_all();
    assert_string_equal(outline(load_report(REPORTS), 0), "other<-1");
    assert_work_is_kept(load_report("papi_hl_output-*/rank_000000.json"));
}

static void other_run_that_dies(void)
{
    assert_non_null(freopen("/dev/null", "r", stdin));
    execl(ONE_REGION, ONE_REGION, "other", "--killed", (char *)NULL);
}

TEST(a_dead_run_is_not_taken_for_one_that_has_only_begun)
{
    pid_t first = stall_unsaved();
    setenv("PAPILLON_KEEPER", "off", 1);
    assert_true(waitpid(start(other_run_that_dies), NULL, 0) > 0);
    end_process(first);
    wait_for_all();
    assert_int_equal(count_files(REPORTS), 0);
    assert_work_is_kept(load_report("papi_hl_output-*/rank_000000.json"));
}

TEST(the_last_saving_goes_in_the_temporary_directory_if_it_must)
{
    char here[PATH_MAX];
    setenv("TMPDIR", getcwd(here, sizeof here), 1);
    setenv("PAPI_OUTPUT_DIRECTORY", "gone", 1);
    pid_t program = stall_unsaved();
    unsetenv("TMPDIR");
    run_program((char *[]){"rm", "-r", "gone", NULL});
    end_process(program);
    wait_for_all();
    assert_work_is_kept(load_report("papillon-*/papi_hl_output/*"));
}

static unsigned fatal_call;

static void program_that_is_killed_as_it_exits(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, fatal_call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    region("work", 0);
    filter_system_calls(filter, sizeof filter / sizeof *filter);
}

TEST(a_program_that_is_killed_as_it_stores_its_report_has_just_one)
{
    setenv("PMI_RANK", "0", 1);
    setenv("PMI_SIZE", "100000", 1); /* so that nothing is saved while it lives */
    for (int is_in_place = 0; is_in_place < 2; is_in_place++) {
        fatal_call = is_in_place ? SYS_unlinkat : SYS_fsync;
        assert_int_equal(run_to_the_end(program_that_is_killed_as_it_exits) & ~WCOREFLAG, SIGSYS);
        assert_int_equal(is_incomplete(load_report("papi*/*")), !is_in_place);
        assert_nothing_hidden();
        remove_reports();
    }
}

static void busy_program(void)
{
    begin("first");
    for (int i = 0; i < MANY_CALLS; i++) {
        begin("outer");
        region("inner", i % 1000 ? 0 : PAGES);
        end("outer");
    }
    end("first");
    raise(SIGKILL);
}

static long long add_up(json_t *report, const char *name, long long *calls)
{
    const char *id;
    json_t *record;
    long long faults = *calls = 0;
    json_object_foreach(member(report, "threads/0/regions"), id, record)
    {
        if (strcmp(text_at(record, "name"), name) == 0) {
            faults += number_at(record, FAULTS);
            *calls += json_integer_value(member(report, "threads/0/folded_calls/%s", id));
        }
    }
    return faults;
}

TEST(very_many_calls_are_saved_folded_with_those_that_were_folded_already)
{
    setenv("PAPILLON_REGION_RECORDS", "30000", 1);
    run_to_the_end(busy_program);
    json_t *report = load_report(REPORTS);
    assert_string_equal(outline(report, 0), "first<-1 outer<0 inner<1 inner<1 outer<0 inner<4");
    long long calls, faults = add_up(report, "inner", &calls);
    assert_int_equal(calls, MANY_CALLS);
    assert_faults(faults, MANY_CALLS / 1000 * PAGES);
}

static void forking_program(void)
{
    region("parent", 0);
    pid_t child = fork_test();
    if (child == 0) {
        region("child", PAGES);
        _exit(0);
    }
    assert_child_succeeds(child);
}

TEST(a_forked_child_has_a_keeper_of_its_own)
{
    assert_int_equal(run_to_the_end(forking_program), 0);
    for (size_t i = 0; i < 2; i++) {
        json_t *report = load_report_at(REPORTS, i);
        assert_string_equal(outline(report, 0), is_incomplete(report) ? "child<-1" : "parent<-1");
    }
    assert_true(is_incomplete(load_report_at(REPORTS, 0)) !=
                is_incomplete(load_report_at(REPORTS, 1)));
}

static const char *start_method, *loading;

static void python_pool(void)
{
    execlp("python3", "python3", SAMPLES "/pool.py", LIBRARY, start_method, loading, (char *)NULL);
    exit(1);
}

TEST(a_python_program_and_its_workers_are_one_run)
{
    static const char *const methods[] = {"spawn", "forkserver", "fork"};
    if (IS_SANITIZED)
        skip_because("a sanitized library cannot be loaded into Python");
    for (size_t run = 0; run < 2 * sizeof methods / sizeof *methods; run++) {
        start_method = methods[run / 2];
        loading = run % 2 ? "early" : "late";
        assert_int_equal(run_to_the_end(python_pool), 0);
        assert_int_equal(count_files(REPORTS), 4);
        assert_int_equal(count_files("papi_hl_output-*"), run);
    }
}

static void cloning_program(void)
{
    begin("parent");
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        syscall(SYS_exit_group, PAPI_hl_region_begin("child") != PAPI_ENOSUPP ||
                                    PAPI_hl_region_end("parent") != PAPI_ENOTRUN);
    assert_child_succeeds(child);
    end("parent");
}

TEST(the_child_of_a_bare_clone_cannot_touch_its_parents_records)
{
    assert_int_equal(run_to_the_end(cloning_program), 0);
    assert_string_equal(outline(load_report(REPORTS), 0), "parent<-1");
}

static int kinds_of_child = __WALL;

static void watchful_program(void)
{
    sigset_t child_signal, pending;
    int ends[2];
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    assert_true(pipe2(ends, O_NONBLOCK) == 0 && !sigprocmask(SIG_BLOCK, &child_signal, NULL));
    int descriptors = open_descriptors();
    size_t threads = count_files("/proc/self/task/*");
    region("work", 0);
    assert_ok(PAPI_hl_stop());
    assert_int_equal(open_descriptors(), descriptors);
    assert_int_equal(count_files("/proc/self/task/*"), threads);
    assert_true(close(ends[1]) == 0 && read(ends[0], &(char){0}, 1) == 0);
    assert_int_equal(waitpid(-1, NULL, WNOHANG | kinds_of_child), -1);
    assert_true(sigpending(&pending) == 0 && !sigismember(&pending, SIGCHLD));
    _exit(0);
}

static void watchful_subreaper(void)
{
    adopt_orphans();
    kinds_of_child = 0;
    watchful_program();
}

TEST(the_program_gets_no_thread_child_signal_or_descriptor)
{
    assert_int_equal(run_to_the_end(watchful_program), 0);
    assert_true(is_incomplete(load_report(REPORTS)));
    remove_reports();
    assert_int_equal(run_to_the_end(watchful_subreaper), 0);
    assert_true(is_incomplete(load_report(REPORTS)));
}

TEST(nothing_is_saved_if_the_user_wants_no_keeper)
{
    setenv("PAPILLON_KEEPER", "Off", 1);
    assert_string_equal(output_of(watchful_program), "");
    assert_int_equal(find_child(0), 0);
    assert_int_equal(count_files(REPORTS), 0);
}

static void isolate(void)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0)
        exit(1);
}

static void first_of_namespace(void)
{
    assert_int_equal(getpid(), 1);
}

static void program_that_isolates_later(void)
{
    region("work", 0);
    isolate();
}

static void subreaper_that_isolates_later(void)
{
    adopt_orphans();
    program_that_isolates_later();
}

static void program_that_isolates_first(void)
{
    isolate();
    region("work", 0);
    in_child(first_of_namespace);
}

TEST(the_program_can_still_make_namespaces)
{
    if (IS_SANITIZED)
        skip_because("a sanitizer starts threads of its own");
    if (run_to_the_end(isolate) != 0)
        skip_because("it needs user namespaces");
    assert_int_equal(run_to_the_end(program_that_isolates_later), 0);
    assert_int_equal(run_to_the_end(subreaper_that_isolates_later), 0);
    setenv("PAPI_HL_VERBOSE", "1", 1);
    assert_contains(output_of(program_that_isolates_first), "another PID namespace");
}

static void cramped_program(void)
{
    stalling_program();
    setenv("TMPDIR", ".", 1);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}), 0);
    assert_non_null(freopen("/dev/null", "w", stderr));
}

TEST(the_saved_report_stays_if_the_one_at_exit_cannot_be_written)
{
    pid_t program = save_and_stall(cramped_program);
    let_exit(program);
    wait_for_all();
    assert_true(is_incomplete(load_report(REPORTS)));
    assert_nothing_hidden();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        KEEPER_TEST(every_way_of_dying_keeps_the_finished_regions_and_the_status),
        KEEPER_TEST(a_program_that_stalls_is_saved_before_it_is_killed_with_its_keeper),
        KEEPER_TEST(the_report_at_exit_takes_the_saved_ones_place),
        KEEPER_TEST(a_run_that_is_moved_aside_stays_there_unless_it_exits),
        KEEPER_TEST(a_dead_run_moves_an_earlier_one_aside_but_no_later_one),
        KEEPER_TEST(a_dead_run_is_not_taken_for_one_that_has_only_begun),
        KEEPER_TEST(the_last_saving_goes_in_the_temporary_directory_if_it_must),
        KEEPER_TEST(a_program_that_is_killed_as_it_stores_its_report_has_just_one),
        KEEPER_TEST(very_many_calls_are_saved_folded_with_those_that_were_folded_already),
        KEEPER_TEST(a_forked_child_has_a_keeper_of_its_own),
        KEEPER_TEST(a_python_program_and_its_workers_are_one_run),
        KEEPER_TEST(the_child_of_a_bare_clone_cannot_touch_its_parents_records),
        KEEPER_TEST(the_program_gets_no_thread_child_signal_or_descriptor),
        KEEPER_TEST(nothing_is_saved_if_the_user_wants_no_keeper),
        KEEPER_TEST(the_program_can_still_make_namespaces),
        KEEPER_TEST(the_saved_report_stays_if_the_one_at_exit_cannot_be_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
