/* Programs that cannot have a keeper in the usual way. With an argument, this runs one of them. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "regions/keeping.h"

enum { WORKERS = 3, MANY_PAGES = 4000, MANY_CALLS = 10000 };

static char self[PATH_MAX];

static bool file_has(const char *text, const char *format, pid_t pid)
{
    char path[64], line[1024];
    snprintf(path, sizeof path, format, pid);
    FILE *file = fopen(path, "re");
    bool is_there = false;
    while (file && !is_there && fgets(line, sizeof line, file))
        is_there = strstr(line, text) != NULL;
    if (file)
        fclose(file);
    return is_there;
}

static void hold_child_signal(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    assert_int_equal(sigprocmask(SIG_BLOCK, &signals, NULL), 0);
}

static void assert_no_sign_of_a_child(void)
{
    sigset_t pending;
    assert_true(wait(NULL) == -1 && errno == ECHILD);
    assert_true(sigpending(&pending) == 0 && !sigismember(&pending, SIGCHLD));
}

static void need_shared_memory(void)
{
    struct statvfs room;
    if (statvfs("/dev/shm", &room) != 0 || room.f_bavail < room.f_blocks / 10 * 9)
        skip_because("there is little room in /dev/shm");
}

/* ---- Subreapers ---- */

static void stalling_subreaper(void)
{
    adopt_orphans();
    stalling_program();
}

TEST(a_subreaper_that_stalls_is_saved_before_it_is_killed_with_its_keeper)
{
    pid_t program = run_to_a_stop(stalling_subreaper), stand_in = find_child_of(program, 0);
    await_saved_work();
    assert_true(file_has("Seccomp:\t2", "/proc/%d/status", stand_in));
    assert_int_equal(kill(-stand_in, SIGKILL), 0);
    end_process(program);
    assert_work_is_kept(load_report(REPORTS));
}

static void *begin_first(void *unused)
{
    region("first", 0);
    return unused;
}

static void subreaper_whose_first_thread_ends(void)
{
    pthread_t thread;
    adopt_orphans();
    assert_true(pthread_create(&thread, NULL, begin_first, NULL) == 0 &&
                pthread_join(thread, NULL) == 0);
    await_files(REPORTS, 1, 0);
    region("second", 0);
    assert_no_sign_of_a_child();
    _exit(0);
}

TEST(the_keeper_stays_hidden_when_the_thread_that_started_it_ends)
{
    assert_int_equal(run_to_the_end(subreaper_whose_first_thread_ends), 0);
    assert_string_equal(outline(load_report(REPORTS), 1), "second<-1");
}

static void subreaper_with_much_memory(void)
{
    size_t size = MANY_PAGES * (size_t)getpagesize();
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(memory != MAP_FAILED);
    madvise(memory, size, MADV_NOHUGEPAGE);
    memset(memory, 1, size);
    adopt_orphans();
    begin("again");
    memset(memory, 2, size);
    end("again");
}

TEST(no_page_of_a_subreaper_faults_again)
{
    assert_int_equal(run_to_the_end(subreaper_with_much_memory), 0);
    assert_in_range(number_at(load_report(REPORTS), "threads/0/regions/0/" FAULTS), 0, 150);
}

static void after_exec(void)
{
    pid_t stand_in = find_child(0);
    AWAIT(!file_has("papillon-regions", "/proc/%d/maps", stand_in));
    AWAIT(!find_child_of(stand_in, 0) && file_has("State:\tS", "/proc/%d/status", stand_in));
    assert_no_sign_of_a_child();
}

static void subreaper_that_calls_exec(void)
{
    adopt_orphans();
    hold_child_signal();
    work();
    execl(self, self, "after_exec", (char *)NULL);
}

TEST(after_an_exec_the_old_memory_is_freed_and_no_signal_comes)
{
    assert_int_equal(run_to_the_end(subreaper_that_calls_exec), 0);
    assert_work_is_kept(load_report(REPORTS));
}

/* It takes whatever wait gives for one of its workers. */
static void fork_workers(void)
{
    for (int i = 0; i < WORKERS; i++) {
        int status;
        pid_t child = fork_test();
        if (child == 0) {
            region("worker", 0);
            _exit(0);
        }
        assert_true(wait(&status) == child && status == 0);
        assert_int_equal(wait(NULL), -1);
    }
}

static void parent_of_workers(void)
{
    region("parent", 0);
    fork_workers();
}

static void assert_workers_are_kept(size_t parents)
{
    size_t workers = 0;
    assert_int_equal(count_files(REPORTS), parents + WORKERS);
    for (size_t i = 0; i < parents + WORKERS; i++)
        workers += strcmp(outline(load_report_at(REPORTS, i), 0), "worker<-1") == 0;
    assert_int_equal(workers, WORKERS);
}

static void subreaper_with_workers(void)
{
    adopt_orphans();
    parent_of_workers();
}

TEST(the_workers_of_a_subreaper_get_keepers_that_it_does_not_adopt)
{
    assert_int_equal(run_to_the_end(subreaper_with_workers), 0);
    assert_workers_are_kept(1);
}

/* ---- Process 1 ---- */

static const char *program_name;

static void contain(void)
{
    execlp("unshare", "unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", self,
           program_name, (char *)NULL);
    exit(1);
}

static pid_t start_as_process_1(const char *name)
{
    program_name = "nothing";
    if (run_to_the_end(contain) != 0)
        skip_because("it needs user namespaces");
    program_name = name;
    return start(contain);
}

/* It cannot stop itself. */
static void stalling_process_1(void)
{
    assert_int_equal(getpid(), 1);
    hold_child_signal();
    work();
    assert_no_sign_of_a_child();
    pause();
}

static void assert_stall_is_saved(pid_t container)
{
    await_saved_work();
    assert_int_equal(kill(find_child_of(container, 0), SIGKILL), 0);
    assert_int_equal(waitpid(container, NULL, 0), container);
    assert_work_is_kept(load_report(REPORTS));
}

TEST(process_1_is_saved_while_it_stalls)
{
    assert_stall_is_saved(start_as_process_1("stalling_process_1"));
}

TEST(process_1_does_not_exit_before_its_dead_workers_are_saved)
{
    assert_child_succeeds(start_as_process_1("parent_of_workers"));
    assert_workers_are_kept(1);
}

TEST(process_1_without_regions_saves_its_workers_at_its_exit)
{
    need_shared_memory();
    assert_child_succeeds(start_as_process_1("fork_workers"));
    assert_workers_are_kept(0);
    assert_int_equal(count_files(left_journals()), 0);
}

/* ---- Without the keeper's file ---- */

TEST(the_library_has_a_keeper_of_its_own_for_a_file_that_is_missing_or_does_not_work)
{
    static const char *const files[] = {"/no/keeper", "/bin/false"};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        setenv("PAPILLON_KEEPER", files[i], 1);
        pid_t program = run_to_a_stop(stalling_program);
        await_saved_work();
        end_process(program);
        while (wait(NULL) > 0)
            continue;
        assert_work_is_kept(load_report(REPORTS));
        remove_reports();
    }
    assert_stall_is_saved(start_as_process_1("stalling_process_1"));
}

/* ---- Filters ---- */

static void enter_sandbox(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        /* LeakSanitizer makes a clone at the exit. */
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IS_SANITIZED ? SYS_execve : SYS_clone, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_execve, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    filter_system_calls(filter, sizeof filter / sizeof *filter);
}

/* As a runtime does that has been told to allow no new privileges. */
static void run_under_containers_filter(const char *name)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    filter_system_calls(&allow, 1);
    setenv("container", "test", 1);
    execl(self, self, name, (char *)NULL);
}

static void container_that_stalls(void)
{
    run_under_containers_filter("stalling_process_1");
}

static void container_with_script(void)
{
    run_under_containers_filter("script");
}

static void container_with_sandbox(void)
{
    run_under_containers_filter("sandboxed_program");
}

static void stall(void)
{
    execl(self, self, "stalling_program", (char *)NULL);
}

static void script(void)
{
    run_to_a_stop(stall);
    pause();
}

static void sandboxed_program(void)
{
    enter_sandbox();
    region("work", 0);
    _exit(0);
}

static void sandbox_as_first_filter(void)
{
    setenv("container", "test", 1);
    execl(self, self, "sandboxed_program", (char *)NULL);
}

TEST(a_containers_filter_is_told_from_a_sandbox)
{
    if (!file_has("Seccomp_filters:\t0", "/proc/%d/status", getpid()))
        skip_because("this process has a seccomp filter, or the kernel does not count them");
    assert_stall_is_saved(start_as_process_1("container_that_stalls"));
    remove_reports();
    assert_stall_is_saved(start_as_process_1("container_with_script"));
    assert_child_succeeds(start_as_process_1("container_with_sandbox"));
    assert_child_succeeds(start_as_process_1("sandbox_as_first_filter"));
}

static void stalling_sandboxed_program(void)
{
    enter_sandbox();
    begin("main");
    for (int i = 0; i < STEPS; i++)
        region("step", 0);
    raise(SIGSTOP);
    end("main");
}

/* Its status tells only whether anything has been saved yet. */
static void run_report(void)
{
    run_program(
        (char *[]){"sh", "-c", "$0 report papi_hl_output >/dev/null 2>&1 || true", PAPILLON, NULL});
}

TEST(the_command_saves_what_a_killed_program_in_a_sandbox_has_left)
{
    need_shared_memory();
    pid_t program = run_to_a_stop(stalling_sandboxed_program);
    run_report();
    assert_int_equal(count_files(left_journals()), 1);
    end_process(program);
    run_report();
    assert_int_equal(count_files(left_journals()), 0);
    assert_true(is_incomplete(load_report(REPORTS)));
    assert_string_equal(outline(load_report(REPORTS), 0),
                        "step<-1 step<-1 step<-1 step<-1 step<-1");
    assert_nothing_hidden();
}

/* The limit has room for the journal, and none for the library's copy of the keeper. */
static void program_whose_keeper_fails(void)
{
    rlim_t size = (64 << 10) + 2 * (rlim_t)getpagesize();
    setenv("PAPILLON_KEEPER", "/no/keeper", 1);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, size}), 0);
    work();
    _exit(0);
}

TEST(a_journal_is_also_left_if_the_keeper_fails_to_start)
{
    need_shared_memory();
    assert_int_equal(run_to_the_end(program_whose_keeper_fails), 0);
    run_report();
    assert_work_is_kept(load_report(REPORTS));
}

static bool is_to_exit;

/* Goes on until it has been saved. */
static void lonely_program(void)
{
    enter_sandbox();
    begin("main");
    AWAIT((region("step", 0), count_files(REPORTS) > 0));
    region("last", 0);
    if (!is_to_exit)
        _exit(0);
    end("main");
}

static const char *last_region(json_t *report)
{
    return text_at(report, "threads/0/regions/%zu/name", size_at(report, "threads/0/regions") - 1);
}

TEST(a_program_in_a_sandbox_also_saves_its_own_report)
{
    is_to_exit = false;
    assert_string_equal(output_of(lonely_program), "");
    assert_int_equal(find_child(0), 0);
    assert_true(is_incomplete(load_report(REPORTS)));
    assert_string_equal(text_at(load_report(REPORTS), "threads/0/regions/0/name"), "step");
    need_shared_memory();
    run_report();
    assert_string_equal(last_region(load_report(REPORTS)), "last");
}

TEST(a_program_does_not_count_its_own_saving_and_leaves_nothing_at_its_exit)
{
    is_to_exit = true;
    setenv("PAPI_EVENTS", "io:::wchar," FAULTS, 1);
    json_t *report = report_of(lonely_program);
    assert_false(is_incomplete(report));
    assert_int_equal(number_at(report, "threads/0/regions/0/io:::wchar"), 0);
    if (!IS_SANITIZED)
        assert_in_range(number_at(report, "threads/0/regions/0/" FAULTS), 0, 5);
    assert_nothing_hidden();
    assert_int_equal(count_files(left_journals()), 0);
}

static void crowded_program(void)
{
    struct statvfs room;
    assert_int_equal(mount("none", "/dev/shm", "tmpfs", 0, "size=4m"), 0);
    enter_sandbox();
    region("step", 0);
    assert_int_equal(count_files("/dev/shm/*"), 1);
    for (int i = 1; i < MANY_CALLS; i++)
        region("step", 0);
    assert_int_equal(count_files("/dev/shm/*"), 0);
    assert_true(statvfs("/dev/shm", &room) == 0 && room.f_bavail >= room.f_blocks / 8 * 7);
}

TEST(a_journal_leaves_the_program_its_room_for_shared_memory)
{
    assert_child_succeeds(start_as_process_1("crowded_program"));
    assert_int_equal(size_at(load_report(REPORTS), "threads/0/regions"), MANY_CALLS);
}

static void nothing(void)
{
}

static int run_named(const char *name)
{
#define NAMED(program)                                                                             \
    {                                                                                              \
#program, program                                                                          \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } programs[] = {NAMED(nothing),
                    NAMED(after_exec),
                    NAMED(fork_workers),
                    NAMED(crowded_program),
                    NAMED(parent_of_workers),
                    NAMED(stalling_process_1),
                    NAMED(stalling_program),
                    NAMED(container_that_stalls),
                    NAMED(container_with_script),
                    NAMED(container_with_sandbox),
                    NAMED(script),
                    NAMED(sandboxed_program),
                    NAMED(sandbox_as_first_filter)};
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
        if (strcmp(name, programs[i].name) == 0)
            return programs[i].run(), 0;
    return 1;
}

int main(int count, char **arguments)
{
    if (!realpath("/proc/self/exe", self))
        return 1;
    if (count > 1)
        return run_named(arguments[1]);
    const struct CMUnitTest tests[] = {
        KEEPER_TEST(a_subreaper_that_stalls_is_saved_before_it_is_killed_with_its_keeper),
        KEEPER_TEST(the_keeper_stays_hidden_when_the_thread_that_started_it_ends),
        KEEPER_TEST(no_page_of_a_subreaper_faults_again),
        KEEPER_TEST(after_an_exec_the_old_memory_is_freed_and_no_signal_comes),
        KEEPER_TEST(the_workers_of_a_subreaper_get_keepers_that_it_does_not_adopt),
        KEEPER_TEST(process_1_is_saved_while_it_stalls),
        KEEPER_TEST(process_1_does_not_exit_before_its_dead_workers_are_saved),
        KEEPER_TEST(process_1_without_regions_saves_its_workers_at_its_exit),
        KEEPER_TEST(
            the_library_has_a_keeper_of_its_own_for_a_file_that_is_missing_or_does_not_work),
        KEEPER_TEST(a_containers_filter_is_told_from_a_sandbox),
        KEEPER_TEST(the_command_saves_what_a_killed_program_in_a_sandbox_has_left),
        KEEPER_TEST(a_journal_is_also_left_if_the_keeper_fails_to_start),
        KEEPER_TEST(a_program_in_a_sandbox_also_saves_its_own_report),
        KEEPER_TEST(a_program_does_not_count_its_own_saving_and_leaves_nothing_at_its_exit),
        KEEPER_TEST(a_journal_leaves_the_program_its_room_for_shared_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
