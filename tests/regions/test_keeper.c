/* Programs that never exit, and the keeper that saves their regions. Each test adopts the keepers,
 * to wait for them or to kill them. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "regions/reports.h"

enum { STEPS = 5, PAGES = 300, MANY_CALLS = 21000, PATIENCE_SECONDS = 60 };

static int setup(void **state)
{
    return prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) || regions_setup(state);
}

/* Of the test's own process, but for `known`; 0 if there is none. */
static pid_t find_child(pid_t known)
{
    char path[64], line[512];
    for (DIR *all = opendir("/proc");;) {
        const struct dirent *entry = readdir(all);
        pid_t pid = entry ? (pid_t)strtol(entry->d_name, NULL, 10) : 0;
        snprintf(path, sizeof path, "/proc/%d/stat", pid);
        FILE *file = pid && pid != known ? fopen(path, "re") : NULL;
        bool is_child = file && fgets(line, sizeof line, file) &&
                        strtol(strrchr(line, ')') + strlen(") S "), NULL, 10) == getpid();
        if (file)
            fclose(file);
        if (is_child || !entry)
            return closedir(all), pid;
    }
}

static void end_process(pid_t pid)
{
    assert_true(pid > 0 && kill(pid, SIGKILL) == 0 && waitpid(pid, NULL, 0) == pid);
}

static int teardown(void **state)
{
    for (pid_t pid; (pid = find_child(0));)
        end_process(pid);
    return regions_teardown(state);
}

static void wait_for_all(void)
{
    for (int status; wait(&status) > 0;)
        assert_int_equal(status, 0);
}

static pid_t start(void (*program)(void))
{
    pid_t child = fork_test();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        program();
        exit(0);
    }
    return child;
}

static int run_to_the_end(void (*program)(void))
{
    int status;
    assert_true(waitpid(start(program), &status, 0) > 0);
    wait_for_all();
    return status;
}

/* Runs it until it stops itself, or again. */
static pid_t run_to_a_stop(void (*program)(void))
{
    int status;
    pid_t child = start(program);
    assert_true(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    return child;
}

/* `keeper` is asked to save at once, unless it is 0. */
static void await_files(const char *pattern, size_t count, pid_t keeper)
{
    for (time_t limit = time(NULL) + PATIENCE_SECONDS; count_files(pattern) != count; usleep(2000))
        assert_true(time(NULL) < limit && (!keeper || kill(keeper, SIGTERM) == 0));
}

static bool is_incomplete(json_t *report)
{
    return json_is_true(json_object_get(member(report, "papillon"), "incomplete"));
}

static void assert_nothing_hidden(void)
{
    assert_int_equal(count_files(".papi*") + count_files("papi*/.[!.]*"), 0);
}

static void *worker(void *unused)
{
    region("worker", PAGES);
    return unused;
}

static void work(void)
{
    pthread_t thread;
    begin("main");
    for (int i = 0; i < STEPS; i++)
        region("step", PAGES);
    assert_true(pthread_create(&thread, NULL, worker, NULL) == 0 &&
                pthread_join(thread, NULL) == 0);
}

static void assert_work_is_kept(json_t *report)
{
    assert_true(is_incomplete(report));
    assert_int_equal(json_integer_value(member(report, "papillon/format_version")), 3);
    assert_string_equal(outline(report, 0), "step<-1 step<-1 step<-1 step<-1 step<-1");
    assert_string_equal(outline(report, 1), "worker<-1");
    for (int i = 0; i < STEPS; i++)
        assert_faults(number_at(report, "threads/0/regions/%d/" FAULTS, i), PAGES);
    assert_int_equal(size_at(report, "threads/0/lost_regions/main"), 1);
    assert_nothing_hidden();
}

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

TEST(every_way_of_dying_keeps_the_finished_regions_and_the_status)
{
    static const int endings[][2] = {{SIGTERM, SIGTERM},
                                     {SIGKILL, SIGKILL},
                                     {SIGABRT, SIGABRT},
                                     {BY_EXIT_CALL, 7 << 8},
                                     {BY_EXEC, 0}};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        ending = endings[i][0];
        assert_int_equal(run_to_the_end(dying_program) & ~WCOREFLAG, endings[i][1]);
        assert_work_is_kept(load_report(REPORTS));
        run_program((char *[]){"rm", "-r", "papi_hl_output", NULL});
    }
}

static void stalling_program(void)
{
    work();
    raise(SIGSTOP);
    end("main");
}

/* On a slow machine the first saving may come before that. */
static bool has_all_work(json_t *report)
{
    json_t *last = json_object_get(member(report, "threads"), "1");
    return json_object_size(json_object_get(last, "regions")) > 0;
}

TEST(a_program_that_stalls_is_saved_before_it_is_killed_with_its_keeper)
{
    pid_t program = run_to_a_stop(stalling_program);
    await_files(REPORTS, 1, 0);
    pid_t keeper = find_child(program);
    for (time_t limit = time(NULL) + PATIENCE_SECONDS; !has_all_work(load_report(REPORTS));)
        assert_true(time(NULL) < limit && usleep(100000) == 0);
    end_process(keeper);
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
        run_program((char *[]){"rm", "-r", "papi_hl_output", NULL});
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
    assert_int_equal(waitpid(-1, NULL, WNOHANG | __WALL), -1);
    assert_true(sigpending(&pending) == 0 && !sigismember(&pending, SIGCHLD));
    _exit(0);
}

TEST(the_program_gets_no_thread_child_signal_or_descriptor)
{
    assert_int_equal(run_to_the_end(watchful_program), 0);
    assert_true(is_incomplete(load_report(REPORTS)));
}

TEST(nothing_is_saved_if_the_user_wants_no_keeper)
{
    setenv("PAPILLON_KEEPER", "Off", 1);
    assert_string_equal(output_of(watchful_program), "");
    assert_int_equal(find_child(0), 0);
    assert_int_equal(count_files(REPORTS), 0);
}

/* Goes on until it has been saved. */
static void lonely_program(void)
{
    begin("main");
    for (time_t limit = time(NULL) + PATIENCE_SECONDS; count_files(REPORTS) == 0;) {
        begin("step");
        assert_true(time(NULL) < limit && usleep(20000) == 0);
        end("step");
    }
    assert_int_equal(waitpid(-1, NULL, WNOHANG | __WALL), -1);
    if (ending == BY_EXIT_CALL)
        _exit(0);
    end("main");
}

static void adopting_program(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
    lonely_program();
}

static void sandboxed_program(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_execve, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    filter_system_calls(filter, sizeof filter / sizeof *filter);
    lonely_program();
}

static void program_without_keepers_file(void)
{
    setenv("PAPILLON_KEEPER", "/no/keeper", 1);
    lonely_program();
}

TEST(a_program_that_cannot_have_a_keeper_saves_its_own_report)
{
    static void (*const programs[])(void) = {adopting_program, sandboxed_program,
                                             program_without_keepers_file};
    ending = BY_EXIT_CALL;
    setenv("PMI_RANK", "99", 1); /* the last to take its turn is the first to save */
    setenv("PMI_SIZE", "100", 1);
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        assert_string_equal(output_of(programs[i]), "");
        assert_int_equal(find_child(0), 0);
        json_t *report = load_report(REPORTS);
        assert_true(is_incomplete(report));
        assert_string_equal(text_at(report, "threads/0/regions/0/name"), "step");
        run_program((char *[]){"rm", "-r", "papi_hl_output", NULL});
    }
}

TEST(a_program_does_not_count_its_own_saving)
{
    ending = 0;
    setenv("PAPI_EVENTS", "io:::wchar," FAULTS, 1);
    json_t *report = report_of(program_without_keepers_file);
    assert_false(is_incomplete(report));
    assert_int_equal(number_at(report, "threads/0/regions/0/io:::wchar"), 0);
    if (!IS_SANITIZED)
        assert_in_range(number_at(report, "threads/0/regions/0/" FAULTS), 0, 5);
    assert_nothing_hidden();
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

#define KEEPER_TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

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
        KEEPER_TEST(very_many_calls_are_saved_folded_with_those_that_were_folded_already),
        KEEPER_TEST(a_forked_child_has_a_keeper_of_its_own),
        KEEPER_TEST(the_child_of_a_bare_clone_cannot_touch_its_parents_records),
        KEEPER_TEST(the_program_gets_no_thread_child_signal_or_descriptor),
        KEEPER_TEST(nothing_is_saved_if_the_user_wants_no_keeper),
        KEEPER_TEST(a_program_that_cannot_have_a_keeper_saves_its_own_report),
        KEEPER_TEST(a_program_does_not_count_its_own_saving),
        KEEPER_TEST(the_program_can_still_make_namespaces),
        KEEPER_TEST(the_saved_report_stays_if_the_one_at_exit_cannot_be_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
