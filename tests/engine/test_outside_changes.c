/* Code that changes where the engine cannot see it. Between regions it runs as it now is. In
 * mid-region the read fails with the reason, and what follows is right again. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/assembly.h"
#include "engine/scenario.h"

enum {
    PAGE = 4096,
    RUNNABLE = PROT_READ | PROT_EXEC,
    ANYTHING = RUNNABLE | PROT_WRITE,
    FAULT = -1
};

ASSEMBLY(in_the_executable, ".balign 4096; patchable: mov eax, 7; ret; .balign 4096\n"
                            "never_run: mov eax, 7; ret; .balign 4096");
extern char patchable[], never_run[];

/* A function that gives 7, and the byte of it that says so. */
static char *code, *value;
static sigjmp_buf after_fault;
static volatile int result;

static char *page_of(const char *address)
{
    return (char *)((uintptr_t)address & -(uintptr_t)PAGE);
}

static void leave_fault(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    assert_ptr_equal(info->si_addr, code);
    assert_int_equal(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP], code);
    siglongjmp(after_fault, 1);
}

static void call_code(void)
{
    result = FAULT;
    if (sigsetjmp(after_fault, 1) == 0)
        result = ((int (*)(void))code)();
}

static void assert_region_gives(int set, int expected)
{
    long long values[2];
    measure(set, call_code, values);
    assert_int_equal(result, expected);
}

/* ---- Where the code is ---- */

static void use_executable(void)
{
    code = patchable;
    value = code + 1;
}

static void use_library(void)
{
    code = dlsym(dlopen(PLUGIN_1, RTLD_NOW), "plugin_seven");
    assert_non_null(code);
    value = code + 1;
}

static void use_generated_code(void)
{
    code = mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, patchable, PAGE);
    assert_int_equal(mprotect(code, PAGE, RUNNABLE), 0);
    value = code + 1;
}

/* ---- What happens to it ---- */

static void protect(int protection)
{
    assert_int_equal(mprotect(page_of(code), PAGE, protection), 0);
}

static void patch_by_protecting(void)
{
    protect(ANYTHING);
    ++*value;
    protect(RUNNABLE);
}

static void patch_process(pid_t process, bool seeks)
{
    char path[64], next = (char)(*value + 1);
    snprintf(path, sizeof path, "/proc/%d/mem", process);
    int memory = open(path, O_RDWR);
    if (seeks)
        lseek(memory, (off_t)value, SEEK_SET);
    assert_int_equal(seeks ? write(memory, &next, 1) : pwrite(memory, &next, 1, (off_t)value), 1);
    close(memory);
}

static void patch_through_proc(void)
{
    patch_process(getpid(), false);
}

static void patch_through_proc_by_seeking(void)
{
    patch_process(getpid(), true);
}

static void replace_the_page(void)
{
    char *copy = mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, page_of(code), PAGE);
    copy[value - page_of(code)]++;
    assert_int_equal(mprotect(copy, PAGE, RUNNABLE), 0);
    assert_ptr_equal(mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page_of(code)),
                     page_of(code));
}

static void make_readable_only(void)
{
    protect(PROT_READ);
}

static void make_inaccessible(void)
{
    protect(PROT_NONE);
}

static void (*place)(void), (*change)(void);
static int changed_result;
static bool has_threads;

static int prepare(const char *events)
{
    int set = set_of(events);
    if (has_threads)
        on_another_thread(only_return);
    if (changed_result == FAULT)
        install_handler(SIGSEGV, leave_fault, 0);
    place();
    assert_region_gives(set, 7);
    assert_region_gives(set, 7);
    return set;
}

static void try_each(void (*test)(const char *events), void (*where)(void), void (*how)(void),
                     int expected)
{
    place = where;
    change = how;
    changed_result = expected;
    for (int threads = 0; threads < 2; threads++) {
        has_threads = threads;
        in_each_mode(test);
    }
}

static void change_between_regions(const char *events)
{
    int set = prepare(events);
    change();
    assert_region_gives(set, changed_result);
    if (changed_result == FAULT)
        return;
    change();
    assert_region_gives(set, changed_result + 1);
}

TEST(code_that_is_patched_between_regions_runs_as_it_now_is)
{
    void (*const ways[])(void) = {patch_by_protecting, patch_through_proc, replace_the_page};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        try_each(change_between_regions, use_executable, ways[i], 8);
        try_each(change_between_regions, use_library, ways[i], 8);
    }
}

TEST(code_that_loses_permission_between_regions_faults)
{
    try_each(change_between_regions, use_executable, make_readable_only, FAULT);
    try_each(change_between_regions, use_executable, make_inaccessible, FAULT);
    try_each(change_between_regions, use_library, make_readable_only, FAULT);
    try_each(change_between_regions, use_library, make_inaccessible, FAULT);
}

static void lose_a_page_that_never_ran(void)
{
    code = never_run;
    make_inaccessible();
}

TEST(so_does_code_that_had_not_run_yet)
{
    try_each(change_between_regions, use_executable, lose_a_page_that_never_ran, FAULT);
}

static void survive_without_a_handler(const char *events)
{
    long long values[2];
    struct sigaction before, after;
    int set = prepare(events);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigaction(SIGSEGV, NULL, &before);
    change();
    measure(set, run_a_million, values);
    sigaction(SIGSEGV, NULL, &after);
    assert_true(after.sa_handler == SIG_DFL && after.sa_flags == before.sa_flags);
}

TEST(code_that_is_gone_and_not_called_is_no_fault)
{
    try_each(survive_without_a_handler, use_executable, make_inaccessible, 7);
}

static void call_store_and_call(void)
{
    call_code();
    ++*value;
    call_code();
}

static void write_to_what_became_writable(const char *events)
{
    long long values[2];
    int set = prepare(events);
    protect(ANYTHING);
    measure(set, call_store_and_call, values);
    assert_int_equal(result, 8);
}

TEST(code_that_became_writable_between_regions_can_be_patched_in_one)
{
    try_each(write_to_what_became_writable, use_executable, NULL, 8);
    try_each(write_to_what_became_writable, use_library, NULL, 8);
}

static void change_and_call(void)
{
    call_code();
    change();
    call_code();
    assert_int_equal(result, changed_result);
}

static void change_in_own_region(const char *events)
{
    long long values[2];
    measure(prepare(events), change_and_call, values);
}

TEST(the_counted_threads_own_patch_through_proc_runs_at_once)
{
    try_each(change_in_own_region, use_executable, patch_through_proc, 8);
    try_each(change_in_own_region, use_executable, patch_through_proc_by_seeking, 8);
}

static void (*elsewhere)(void (*work)(void));

static void change_in_mid_region(const char *events)
{
    const char *reason = changed_result == FAULT ? "execute permission" : "changed in mid-region";
    long long values[2];
    int set = prepare(events);
    assert_ok(PAPI_start(set));
    call_code();
    elsewhere(change);
    call_code();
    if (result != changed_result) {
        assert_fails(PAPI_read(set, values), PAPI_ECLOST, reason);
        call_code();
        assert_int_equal(result, changed_result);
    }
    PAPI_stop(set, values);
    assert_region_gives(set, changed_result);
}

static void *call_work(void *work)
{
    ((void (*)(void))work)();
    return NULL;
}

/* With no system call, at which the engine could look. */
static void spin_while(void (*work)(void))
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, call_work, (void *)work), 0);
    while (pthread_tryjoin_np(thread, NULL) != 0)
        continue;
}

TEST(another_threads_patch_runs_or_fails_the_read)
{
    elsewhere = spin_while;
    try_each(change_in_mid_region, use_executable, patch_by_protecting, 8);
    try_each(change_in_mid_region, use_executable, replace_the_page, 8);
    try_each(change_in_mid_region, use_library, patch_through_proc, 8);
}

TEST(code_from_which_another_thread_takes_permission_faults_or_fails_the_read)
{
    elsewhere = spin_while;
    try_each(change_in_mid_region, use_executable, make_readable_only, FAULT);
    try_each(change_in_mid_region, use_library, make_readable_only, FAULT);
    try_each(change_in_mid_region, use_generated_code, make_readable_only, FAULT);
}

static pid_t sleeper;

static void *change_once_asleep(void *unused)
{
    char path[64], text[256];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", sleeper);
    do {
        usleep(1000);
        FILE *file = fopen(path, "r");
        assert_non_null(fgets(text, sizeof text, file));
        fclose(file);
    } while (!strstr(text, ") S "));
    change();
    return unused;
}

static void call_wait_and_call(void)
{
    pthread_t thread;
    call_code();
    sleeper = gettid();
    assert_int_equal(pthread_create(&thread, NULL, change_once_asleep, NULL), 0);
    pthread_join(thread, NULL);
    call_code();
    assert_int_equal(result, changed_result);
}

static void change_during_a_wait(const char *events)
{
    long long values[2];
    measure(prepare(events), call_wait_and_call, values);
}

TEST(a_change_while_the_thread_waits_takes_effect_and_spoils_nothing)
{
    try_each(change_during_a_wait, use_executable, patch_by_protecting, 8);
    try_each(change_during_a_wait, use_library, patch_through_proc, 8);
    try_each(change_during_a_wait, use_executable, make_inaccessible, FAULT);
    try_each(change_during_a_wait, use_generated_code, make_readable_only, FAULT);
}

static void patch_the_parent(void)
{
    patch_process(getppid(), false);
}

TEST(a_debuggers_patch_runs_or_fails_the_read)
{
    if (kernel_setting("yama/ptrace_scope", 0) > 0 && geteuid() != 0)
        skip_because("a child may not write to its parent's memory");
    elsewhere = in_child;
    try_each(change_in_mid_region, use_executable, patch_the_parent, 8);
}

static void patch_after_many_reads(const char *events)
{
    long long values[2];
    int set = prepare(events);
    assert_ok(PAPI_start(set));
    on_another_thread(only_return);
    call_code();
    for (int i = 0; i < 100000; i++)
        assert_ok(PAPI_read(set, values));
    spin_while(change);
    call_code();
    if (result != changed_result)
        assert_fails(PAPI_stop(set, values), PAPI_ECLOST, "changed in mid-region");
}

TEST(a_stop_looks_for_patches_however_many_reads_came_before)
{
    try_each(patch_after_many_reads, use_executable, patch_by_protecting, 8);
}

static void *library;
static int (*plugin_value)(void);

static void load(const char *path)
{
    if (library)
        dlclose(library);
    library = dlopen(path, RTLD_NOW);
    plugin_value = (int (*)(void))dlsym(library, "plugin_late_value");
    assert_non_null(plugin_value);
}

static void load_the_twin(void)
{
    load(TWIN_2);
}

static void reload_in_mid_region(const char *events)
{
    long long values[2];
    int set = set_of(events);
    load(TWIN_1);
    on_another_thread(only_return);
    assert_ok(PAPI_start(set));
    assert_int_equal(plugin_value(), 1);
    spin_while(load_the_twin);
    if (plugin_value() != 2)
        assert_fails(PAPI_stop(set, values), PAPI_ECLOST, "changed in mid-region");
}

TEST(other_code_under_the_same_build_id_runs_or_fails_the_read)
{
    in_each_mode(reload_in_mid_region);
}

static void *reload_for_ever(void *unused)
{
    for (;;)
        dlclose(dlopen(PLUGIN_2, RTLD_NOW));
    return unused;
}

static void count_while_a_library_comes_and_goes(const char *events)
{
    pthread_t loader;
    long long values[2];
    int set = set_of(events);
    assert_int_equal(pthread_create(&loader, NULL, reload_for_ever, NULL), 0);
    for (int i = 0; i < 300; i++) {
        library = dlopen(PLUGIN_2, RTLD_NOW);
        code = dlsym(library, "plugin_seven");
        assert_ok(PAPI_start(set));
        call_code();
        dlclose(library);
        assert_ok(PAPI_stop(set, values));
    }
}

TEST(a_library_may_be_unloaded_while_it_is_being_checked)
{
    in_each_mode(count_while_a_library_comes_and_goes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(code_that_is_patched_between_regions_runs_as_it_now_is),
        LIBRARY_TEST(code_that_loses_permission_between_regions_faults),
        LIBRARY_TEST(so_does_code_that_had_not_run_yet),
        LIBRARY_TEST(code_that_is_gone_and_not_called_is_no_fault),
        LIBRARY_TEST(code_that_became_writable_between_regions_can_be_patched_in_one),
        LIBRARY_TEST(the_counted_threads_own_patch_through_proc_runs_at_once),
        LIBRARY_TEST(another_threads_patch_runs_or_fails_the_read),
        LIBRARY_TEST(code_from_which_another_thread_takes_permission_faults_or_fails_the_read),
        LIBRARY_TEST(a_change_while_the_thread_waits_takes_effect_and_spoils_nothing),
        LIBRARY_TEST(a_debuggers_patch_runs_or_fails_the_read),
        LIBRARY_TEST(a_stop_looks_for_patches_however_many_reads_came_before),
        LIBRARY_TEST(other_code_under_the_same_build_id_runs_or_fails_the_read),
        LIBRARY_TEST(a_library_may_be_unloaded_while_it_is_being_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
