#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/error.h"
#include "leaderless.h"
#include "machine/modules.h"
#include "util/text.h"

/* The linker's own marks, as end(3) describes them. */
extern char etext[], edata[], end[];

static int initialised = 1;
static int zeroed;

static char *const odd_names[] = {"run (2)",        " two  spaces ",  "new\nline",
                                  "back\\012slash", "kept (deleted)", "caf\xc3\xa9"};

static bool within(const void *address, vptr_t start, vptr_t limit)
{
    return (uintptr_t)start <= (uintptr_t)address && (uintptr_t)address < (uintptr_t)limit;
}

static void copy_file(const char *from, const char *to)
{
    int in = open(from, O_RDONLY);
    int out = open(to, O_WRONLY | O_CREAT | O_TRUNC, 0700);
    assert_true(in >= 0 && out >= 0);
    assert_true(sendfile(out, in, NULL, 1 << 30) > 0);
    close(in);
    close(out);
}

/* Goes down through new directories until the path has grown by `length`. */
static void descend(int length)
{
    char name[200] = "";
    memset(name, 'd', sizeof name - 1);
    for (; length > 0; length -= (int)sizeof name) {
        assert_int_equal(mkdir(name, 0700), 0);
        assert_int_equal(chdir(name), 0);
    }
}

/* Valid until the next call. */
static char *absolute(const char *name)
{
    static char path[1 << 16];
    char *directory = getcwd(NULL, 0);
    snprintf(path, sizeof path, "%s/%s", directory, name);
    free(directory);
    return path;
}

static char *relative(const char *name)
{
    static char path[NAME_MAX + 3];
    snprintf(path, sizeof path, "./%s", name);
    return path;
}

/* ---- The executable ---- */

/* What a copy of this program does: checks that it is at `path`. */
static int check_own_names(const char *path, const char *action)
{
    const char *base = strrchr(path, '/') + 1;
    if ((strcmp(action, "delete") == 0 && unlink(base) != 0) || chdir("/") != 0)
        return 2;
    const PAPI_exe_info_t *info = modules_executable();
    const PAPI_address_map_t *map = &info->address_info;
    if (strncmp(info->fullname, path, PAPI_HUGE_STR_LEN - 1) == 0 &&
        strlen(info->fullname) < PAPI_HUGE_STR_LEN && strcmp(map->name, base) == 0 &&
        within((void *)check_own_names, map->text_start, map->text_end))
        return 0;
    print_error("got \"%s\" and \"%s\"\n", info->fullname, map->name);
    return 1;
}

static void run_copy(const char *name, char *action)
{
    copy_file("/proc/self/exe", name);
    run_program((char *[]){relative(name), absolute(name), action, NULL});
}

TEST(the_executable_ranges_match_the_linker_symbols)
{
    const PAPI_address_map_t *map = &modules_executable()->address_info;
    assert_true(within((void *)getauxval(AT_ENTRY), map->text_start, map->text_end));
    assert_true(within((void *)((uintptr_t)etext - 1), map->text_start, map->text_end));
    assert_false(within(&initialised, map->text_start, map->text_end));
    assert_true(within(&initialised, map->data_start, map->data_end));
    assert_true(within(&zeroed, map->bss_start, map->bss_end));
    assert_ptr_equal(map->data_end, edata);
    assert_ptr_equal(map->bss_end, end);
}

TEST(an_executable_may_have_any_name)
{
    for (size_t i = 0; i < COUNT_OF(odd_names); i++)
        run_copy(odd_names[i], "keep");
}

TEST(a_deleted_executable_keeps_its_name)
{
    copy_file("/proc/self/exe", "run (2) (deleted)"); /* another file, with the kernel's name */
    for (size_t i = 0; i < COUNT_OF(odd_names); i++)
        run_copy(odd_names[i], "delete");
}

TEST(a_long_path_leaves_the_base_name_whole)
{
    static const int growths[] = {PAPI_HUGE_STR_LEN, PATH_MAX, 4 * PATH_MAX};
    for (size_t i = 0; i < COUNT_OF(growths); i++) {
        descend(growths[i]);
        run_copy("new\nline (deleted)", "keep");
        run_copy("gone", "delete");
    }
}

TEST(a_program_started_by_the_dynamic_linker_is_not_mistaken_for_it)
{
    Dl_info linker;
    assert_true(dladdr((void *)getauxval(AT_BASE), &linker));
    copy_file("/proc/self/exe", "program");
    run_program(
        (char *[]){(char *)linker.dli_fname, "./program", absolute("program"), "keep", NULL});
}

/* ---- Libraries ---- */

/* Loads a copy of the mathematics library by a relative path. */
static void *load_copy(const char *name)
{
    Dl_info original;
    assert_true(dladdr(dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt"), &original));
    copy_file(original.dli_fname, name);
    void *library = dlopen(relative(name), RTLD_NOW);
    assert_non_null(library);
    return library;
}

static const PAPI_address_map_t *entry_at(const PAPI_shlib_info_t *list, const void *code)
{
    for (int i = 0; i < list->count; i++)
        if (within(code, list->map[i].text_start, list->map[i].text_end))
            return &list->map[i];
    return NULL;
}

static const char *name_of(void *library)
{
    const PAPI_address_map_t *entry = entry_at(modules_libraries(), dlsym(library, "cbrt"));
    return entry ? entry->name : "(not listed)";
}

TEST(libraries_are_the_link_map_without_the_executable_and_vdso)
{
    const PAPI_shlib_info_t *list = modules_libraries();
    int count = 0;
    for (const struct link_map *link = _r_debug.r_map; link; link = link->l_next) {
        char path[PATH_MAX];
        if (!strchr(link->l_name, '/'))
            continue;
        assert_true(count < list->count);
        assert_string_equal(list->map[count++].name, realpath(link->l_name, path));
    }
    assert_int_equal(list->count, count);
}

TEST(a_library_variable_is_in_its_data_or_bss)
{
    void *library = load_copy("copy.so");
    const PAPI_address_map_t *map = entry_at(modules_libraries(), dlsym(library, "cbrt"));
    struct link_map *link;
    assert_int_equal(dlinfo(library, RTLD_DI_LINKMAP, &link), 0);
    assert_true(within(link->l_ld, map->data_start, map->data_end));
    assert_true(within(dlsym(library, "signgam"), map->bss_start, map->bss_end));
    dlclose(library);
}

TEST(a_library_may_have_any_name_and_be_deleted)
{
    for (size_t i = 0; i < 2 * COUNT_OF(odd_names); i++) {
        const char *name = odd_names[i / 2];
        const char *path = absolute(name);
        void *library = load_copy(name);
        if (i % 2)
            assert_int_equal(unlink(name), 0);
        assert_int_equal(chdir("/"), 0);
        assert_string_equal(name_of(library), path);
        assert_int_equal(chdir(*state), 0);
        dlclose(library);
    }
}

TEST(a_long_library_path_loses_its_middle)
{
    static const char tail[] = ".../deep.so";
    descend(5 * PATH_MAX);
    void *library = load_copy("deep.so");
    const char *name = name_of(library);
    size_t head = PAPI_HUGE_STR_LEN - sizeof tail;
    assert_memory_equal(name, absolute("deep.so"), head);
    assert_string_equal(name + head, tail);
    dlclose(library);
}

TEST(libraries_are_found_among_many_mappings)
{
    enum { PAGES = 40000 };
    size_t page = (size_t)getpagesize();
    void *above = load_copy("above.so");
    char *pages = mmap(NULL, PAGES * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < PAGES; i += 2)
        assert_int_equal(mprotect(pages + i * page, page, PROT_READ), 0);
    void *below = load_copy("below.so");
    assert_string_equal(name_of(above), absolute("above.so"));
    assert_string_equal(name_of(below), absolute("below.so"));
    munmap(pages, PAGES * page);
    dlclose(above);
    dlclose(below);
}

TEST(an_earlier_list_outlives_a_change)
{
    void *first = load_copy("first.so");
    void *code = dlsym(first, "cbrt");
    const PAPI_shlib_info_t *earlier = modules_libraries();
    int count = earlier->count;
    dlclose(first);
    assert_null(entry_at(modules_libraries(), code));
    void *second = load_copy("second.so");
    assert_string_equal(name_of(second), absolute("second.so"));
    assert_int_equal(earlier->count, count);
    assert_string_equal(entry_at(earlier, code)->name, absolute("first.so"));
    dlclose(second);
}

TEST(the_same_libraries_give_the_same_list)
{
    dlclose(load_copy("first.so"));
    const PAPI_shlib_info_t *before = modules_libraries();
    assert_ptr_equal(modules_libraries(), before);
    void *library = load_copy("passing.so");
    assert_int_equal(modules_libraries()->count, before->count + 1);
    dlclose(library);
    assert_ptr_equal(modules_libraries(), before);
}

TEST(a_growing_list_is_seldom_copied)
{
    enum { LIBRARIES = 40 };
    void *libraries[LIBRARIES];
    int copies = 0;
    for (int i = 0; i < LIBRARIES; i++) {
        char name[32];
        snprintf(name, sizeof name, "plugin%d.so", i);
        const PAPI_address_map_t *before = modules_libraries()->map;
        libraries[i] = load_copy(name);
        assert_string_equal(name_of(libraries[i]), absolute(name));
        copies += modules_libraries()->map != before;
    }
    assert_in_range(copies, 0, 5);
    for (int i = 0; i < LIBRARIES; i++)
        dlclose(libraries[i]);
}

static atomic_bool churning;

static void *churn(void *unused)
{
    for (int round = 0; round < 400; round++)
        dlclose(dlopen(round % 2 ? "./odd.so" : "./even.so", RTLD_NOW));
    churning = false;
    return unused;
}

TEST(names_stay_absolute_while_another_thread_loads_and_unloads)
{
#ifdef __SANITIZE_THREAD__
    skip_because("ThreadSanitizer cannot see the dynamic linker's lock");
#endif
    pthread_t thread;
    int wrong = 0;
    dlclose(load_copy("odd.so"));
    dlclose(load_copy("even.so"));
    churning = true;
    assert_int_equal(pthread_create(&thread, NULL, churn, NULL), 0);
    while (churning) {
        const PAPI_shlib_info_t *list = modules_libraries();
        for (int i = 0; i < list->count; i++)
            wrong += list->map[i].name[0] != '/';
        sched_yield();
    }
    pthread_join(thread, NULL);
    assert_int_equal(wrong, 0);
}

static void *orphan;

static bool orphan_is_named(void)
{
    return strcmp(name_of(orphan), absolute("new\nline.so")) == 0;
}

TEST(names_outlive_the_main_thread)
{
    orphan = load_copy("new\nline.so");
    assert_true_without_main_thread(orphan_is_named);
    dlclose(orphan);
}

TEST(a_shortage_of_descriptors_is_not_remembered)
{
    char path[PATH_MAX];
    void *library = load_copy("late.so");
    rlim_t limit = limit_descriptors(0);
    const PAPI_exe_info_t *executable = modules_executable();
    const PAPI_shlib_info_t *libraries = modules_libraries();
    limit_descriptors(limit);
    assert_null(executable);
    assert_null(libraries);
    assert_contains(error_reason(), "Too many open files");
    assert_string_equal(modules_executable()->fullname, realpath("/proc/self/exe", path));
    assert_string_equal(name_of(library), absolute("late.so"));
    dlclose(library);
}

static int start_afresh(void **state)
{
    modules_forget();
    return scratch_enter(state);
}

#define in_scratch(test) cmocka_unit_test_setup_teardown(test, start_afresh, scratch_leave)

int main(int count, char **arguments)
{
    if (count == 3)
        return check_own_names(arguments[1], arguments[2]);
    const struct CMUnitTest tests[] = {
        in_scratch(the_executable_ranges_match_the_linker_symbols),
        in_scratch(an_executable_may_have_any_name),
        in_scratch(a_deleted_executable_keeps_its_name),
        in_scratch(a_long_path_leaves_the_base_name_whole),
        in_scratch(a_program_started_by_the_dynamic_linker_is_not_mistaken_for_it),
        in_scratch(libraries_are_the_link_map_without_the_executable_and_vdso),
        in_scratch(a_library_variable_is_in_its_data_or_bss),
        in_scratch(a_library_may_have_any_name_and_be_deleted),
        in_scratch(a_long_library_path_loses_its_middle),
        in_scratch(libraries_are_found_among_many_mappings),
        in_scratch(an_earlier_list_outlives_a_change),
        in_scratch(the_same_libraries_give_the_same_list),
        in_scratch(a_growing_list_is_seldom_copied),
        in_scratch(names_stay_absolute_while_another_thread_loads_and_unloads),
        in_scratch(names_outlive_the_main_thread),
        in_scratch(a_shortage_of_descriptors_is_not_remembered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
