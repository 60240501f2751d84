#include "regions/keeping.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "util/keepers.h"

void adopt_orphans(void)
{
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), 0);
}

int keeping_setup(void **state)
{
    adopt_orphans();
    return regions_setup(state);
}

pid_t find_child_of(pid_t parent, pid_t known)
{
    char path[64], line[512];
    for (DIR *all = opendir("/proc");;) {
        const struct dirent *entry = readdir(all);
        pid_t pid = entry ? (pid_t)strtol(entry->d_name, NULL, 10) : 0;
        snprintf(path, sizeof path, "/proc/%d/stat", pid);
        FILE *file = pid && pid != known ? fopen(path, "re") : NULL;
        bool is_child = file && fgets(line, sizeof line, file) &&
                        strtol(strrchr(line, ')') + strlen(") S "), NULL, 10) == parent;
        if (file)
            fclose(file);
        if (is_child || !entry)
            return closedir(all), pid;
    }
}

void end_process(pid_t pid)
{
    assert_true(pid > 0 && kill(pid, SIGKILL) == 0 && waitpid(pid, NULL, 0) == pid);
}

const char *left_journals(void)
{
    static char pattern[KEEPERS_PATH_SIZE];
    assert_true(keepers_name_journal(".", 0, pattern));
    memcpy(strrchr(pattern, '-') - strlen("0"), "*", sizeof "*");
    return pattern;
}

int keeping_teardown(void **state)
{
    for (pid_t pid; (pid = find_child(0));)
        end_process(pid);
    run_program((char *[]){"sh", "-c", "rm -f $0", (char *)left_journals(), NULL});
    return regions_teardown(state);
}

void remove_reports(void)
{
    run_program((char *[]){"rm", "-r", "papi_hl_output", NULL});
}

void wait_for_all(void)
{
    for (int status; wait(&status) > 0;)
        assert_int_equal(status, 0);
}

pid_t start(void (*program)(void))
{
    pid_t child = fork_test();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        program();
        exit(0);
    }
    return child;
}

int run_to_the_end(void (*program)(void))
{
    int status;
    assert_true(waitpid(start(program), &status, 0) > 0);
    wait_for_all();
    return status;
}

pid_t run_to_a_stop(void (*program)(void))
{
    int status;
    pid_t child = start(program);
    assert_true(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    return child;
}

void await_files(const char *pattern, size_t count, pid_t keeper)
{
    AWAIT(count_files(pattern) == count || (keeper && kill(keeper, SIGTERM) != 0));
}

bool is_incomplete(json_t *report)
{
    return json_is_true(json_object_get(member(report, "papillon"), "incomplete"));
}

void assert_nothing_hidden(void)
{
    assert_int_equal(count_files(".papi*") + count_files("papi*/.[!.]*"), 0);
}

static void *worker(void *unused)
{
    region("worker", PAGES);
    return unused;
}

void work(void)
{
    pthread_t thread;
    begin("main");
    for (int i = 0; i < STEPS; i++)
        region("step", PAGES);
    assert_true(pthread_create(&thread, NULL, worker, NULL) == 0 &&
                pthread_join(thread, NULL) == 0);
}

void assert_work_is_kept(json_t *report)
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

void stalling_program(void)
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

void await_saved_work(void)
{
    await_files(REPORTS, 1, 0);
    AWAIT(has_all_work(load_report(REPORTS)));
}
