/* Code that is rewritten, protected, unmapped or replaced runs as it now is, or faults. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/assembly.h"
#include "engine/scenario.h"

enum { PAGE = 4096, RUNNABLE = PROT_READ | PROT_EXEC, WRITABLE = PROT_READ | PROT_WRITE };

/* Often enough for any engine to have linked the code, and to think it hot. */
enum { OFTEN = 2000 };

static char *code, *writable_code;

#define PUT(function)                                                                              \
    memcpy(writable_code, (const void *)(function),                                                \
           (size_t)(function##_end - (const char *)(function)))

static void map_code(int protection)
{
    writable_code = code = mmap(NULL, PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(code != MAP_FAILED);
}

static void map_writable_code(void)
{
    map_code(WRITABLE | PROT_EXEC);
}

static void map_code_twice(void)
{
    int file = memfd_create("code", 0);
    assert_int_equal(ftruncate(file, PAGE), 0);
    code = mmap(NULL, PAGE, RUNNABLE, MAP_SHARED, file, 0);
    writable_code = mmap(NULL, PAGE, WRITABLE, MAP_SHARED, file, 0);
    assert_true(code != MAP_FAILED && writable_code != MAP_FAILED);
}

static int call_code(void)
{
    return ((int (*)(char *))code)(writable_code);
}

static void assert_code_gives(int expected)
{
    for (int i = 0; i < OFTEN; i++)
        assert_int_equal(call_code(), expected);
}

/* The last two differ only past a branch, and in the length of their instructions. */
ASSEMBLY(give_7, "mov eax, 7; ret");
ASSEMBLY(give_30, "xor eax, eax; mov ecx, 10; jmp 1f; ud2; 1: add eax, 3; dec ecx; jnz 1b; ret");
ASSEMBLY(give_20, "xor eax, eax; mov ecx, 10; jmp 1f; ud2; 1: inc eax; inc eax; loop 1b; ret");

static void rewrite_in_turn(void)
{
    for (int round = 0; round < 5; round++) {
        PUT(give_7);
        assert_code_gives(7);
        PUT(give_30);
        assert_code_gives(30);
        PUT(give_20);
        assert_code_gives(20);
    }
}

TEST(hot_code_that_is_rewritten_in_place_runs_as_it_now_is)
{
    assert_invisible(.before = map_writable_code, .inside = rewrite_in_turn);
}

TEST(code_that_is_rewritten_through_a_second_mapping_runs_as_it_now_is)
{
    assert_invisible(.before = map_code_twice, .inside = rewrite_in_turn);
}

static void count_each_version(const char *events)
{
    map_code_twice();
    for (int round = 0; round < 2; round++) {
        PUT(give_30);
        assert_int_equal(net_count(events, (void (*)(void))code), 3 + 10 * 3 + 1);
        PUT(give_7);
        assert_int_equal(net_count(events, (void (*)(void))code), 2);
    }
}

TEST(code_that_is_rewritten_between_regions_is_counted_as_it_now_is)
{
    in_each_mode(count_each_version);
}

/* Each round writes its number into the immediate of the next instruction, at offset 11. */
ASSEMBLY(patch_ahead, "xor eax, eax; mov ecx, 100\n"
                      "1: mov [rdi + 11], ecx; add eax, 0x12345678; dec ecx; jnz 1b; ret");

static void run_code_that_patches_itself(void)
{
    PUT(patch_ahead);
    assert_int_equal(call_code(), 5050);
}

TEST(code_that_patches_its_next_instruction_runs_the_patch)
{
    assert_invisible(.before = map_writable_code, .inside = run_code_that_patches_itself);
}

/* Waits in a loop of one instruction until that is overwritten. */
ASSEMBLY(wait_for_patch, "mov byte ptr [rdi + 64], 1; nop; nop; 1: jmp 1b; mov eax, 7; ret");
ASSEMBLY(two_bytes_of_nothing, "xchg ax, ax");

static void *release_the_loop(void *unused)
{
    while (!((volatile char *)writable_code)[64])
        usleep(100);
    usleep(5000);
    *(volatile uint16_t *)(writable_code + 6) = *(const uint16_t *)two_bytes_of_nothing;
    return unused;
}

static void wait_to_be_patched(void)
{
    pthread_t thread;
    PUT(wait_for_patch);
    assert_int_equal(pthread_create(&thread, NULL, release_the_loop, NULL), 0);
    assert_int_equal(call_code(), 7);
    pthread_join(thread, NULL);
}

TEST(a_running_loop_sees_another_threads_patch)
{
    assert_invisible(.before = map_writable_code, .inside = wait_to_be_patched);
}

ASSEMBLY(in_the_executable, ".balign 4096; patchable: mov eax, 7; ret; .balign 4096");
extern char patchable[];

static volatile bool is_to_patch;

static void patch_if_asked(void)
{
    writable_code = code = patchable;
    assert_int_equal(mprotect(is_to_patch ? code : NULL, is_to_patch * (size_t)PAGE, WRITABLE), 0);
    memcpy(code, (const void *)give_30,
           is_to_patch * (size_t)(give_30_end - (const char *)give_30));
    assert_int_equal(mprotect(is_to_patch ? code : NULL, is_to_patch * (size_t)PAGE, RUNNABLE), 0);
}

static void patch_the_executable(void)
{
    code = patchable;
    assert_code_gives(7);
    is_to_patch = true;
    patch_if_asked();
    assert_code_gives(30);
}

TEST(a_function_of_the_executable_can_be_patched)
{
    assert_invisible(.inside = patch_the_executable);
}

static void return_the_fault(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    assert_ptr_equal(info->si_addr, code);
    assert_int_equal(registers[REG_RIP], code);
    registers[REG_RIP] = *(const greg_t *)registers[REG_RSP];
    registers[REG_RSP] += 8;
    registers[REG_RAX] = -info->si_code;
}

static void map_finished_code(void)
{
    install_handler(SIGSEGV, return_the_fault, 0);
    map_code(WRITABLE);
    PUT(give_7);
    assert_int_equal(mprotect(code, PAGE, RUNNABLE), 0);
}

static void assert_code_runs(void)
{
    assert_code_gives(7);
}

static void assert_code_is_refused(void)
{
    assert_int_equal(call_code(), -SEGV_ACCERR);
}

static void take_execution_away(void)
{
    static const int protections[] = {PROT_READ, WRITABLE, PROT_NONE};
    for (size_t i = 0; i < sizeof protections / sizeof *protections; i++) {
        assert_code_runs();
        assert_int_equal(mprotect(code, PAGE, protections[i]), 0);
        assert_code_is_refused();
        assert_int_equal(mprotect(code, PAGE, RUNNABLE), 0);
    }
}

TEST(code_that_is_no_longer_executable_faults)
{
    assert_invisible(.before = map_finished_code, .inside = take_execution_away);
}

static void take_execution_away_between_regions(const char *events)
{
    long long values[2];
    int set = set_of(events);
    map_finished_code();
    measure(set, assert_code_runs, values);
    assert_int_equal(mprotect(code, PAGE, PROT_READ), 0);
    assert_code_is_refused();
    measure(set, assert_code_is_refused, values);
}

TEST(code_that_stops_being_executable_between_regions_faults)
{
    in_each_mode(take_execution_away_between_regions);
}

static void unmap_code(void)
{
    assert_code_runs();
    assert_int_equal(munmap(code, PAGE), 0);
    assert_int_equal(call_code(), -SEGV_MAPERR);
}

TEST(code_that_is_no_longer_mapped_faults)
{
    assert_invisible(.before = map_finished_code, .inside = unmap_code);
}

enum { SWAPS = 8 };

static sem_t is_loaded, is_used;
static int (*volatile plugin_value)(void);

static void *swap_plugins(void *unused)
{
    for (int i = 0; i < SWAPS; i++) {
        void *plugin = dlopen(i % 2 ? PLUGIN_2 : PLUGIN_1, RTLD_NOW);
        assert_non_null(plugin);
        plugin_value = (int (*)(void))dlsym(plugin, "plugin_value");
        sem_post(&is_loaded);
        sem_wait(&is_used);
        dlclose(plugin);
    }
    return unused;
}

static int *swaps_in_place;

static void call_what_another_thread_loads(void)
{
    pthread_t loader;
    int (*previous)(void) = NULL;
    sem_init(&is_loaded, 0, 0);
    sem_init(&is_used, 0, 0);
    assert_int_equal(pthread_create(&loader, NULL, swap_plugins, NULL), 0);
    for (int i = 0; i < SWAPS; i++) {
        sem_wait(&is_loaded);
        *swaps_in_place += i > 0 && plugin_value == previous;
        previous = plugin_value;
        for (int call = 0; call < OFTEN; call++)
            assert_int_equal(plugin_value(), 1 + i % 2);
        sem_post(&is_used);
    }
    pthread_join(loader, NULL);
}

TEST(a_library_that_another_thread_replaces_in_mid_region_runs_as_it_now_is)
{
    swaps_in_place = shared_memory(sizeof *swaps_in_place);
    assert_invisible(.inside = call_what_another_thread_loads);
    if (*swaps_in_place == 0)
        skip_because("the dynamic linker never used an address twice");
}

static void bind_lazily(void)
{
    void (*print)(char *, size_t) =
        (void (*)(char *, size_t))dlsym(dlopen(PLUGIN_1, RTLD_LAZY), "plugin_print");
    for (int call = 0; call < 2; call++) {
        char text[64] = "";
        print(text, sizeof text);
        assert_string_equal(text, "1 2 3 0.5 1.5 2.5 3.5 4.5 5.5 6.5 7.5");
    }
}

TEST(a_call_that_is_bound_lazily_keeps_its_arguments)
{
    assert_invisible(.inside = bind_lazily);
}

static volatile int patched_value;

static void patch_and_call(void)
{
    patch_if_asked();
    patched_value = call_code();
}

static void patch_where_all_is_translated(const char *events)
{
    long long values[2];
    int set = set_of(events);
    map_finished_code();
    measure(set, assert_code_runs, values);
    for (int run = 0; run < 3; run++) {
        is_to_patch = run == 2;
        measure(set, patch_and_call, values);
        assert_int_equal(patched_value, is_to_patch ? 30 : 7);
    }
}

TEST(a_patch_is_seen_in_a_warm_region_after_generated_code_has_run)
{
    in_each_mode(patch_where_all_is_translated);
}

static void patch_what_runs_between_regions(const char *events)
{
    long long values[2];
    int set = set_of(events);
    for (int run = 0; run < 2; run++) {
        is_to_patch = run == 1;
        patch_if_asked();
        for (int region = 0; region < OFTEN; region++) {
            measure(set, only_return, values);
            assert_int_equal(call_code(), is_to_patch ? 30 : 7);
        }
    }
}

TEST(code_between_quick_regions_can_be_patched)
{
    in_each_mode(patch_what_runs_between_regions);
}

ASSEMBLY(give_7_at_length, "mov eax, 1; add eax, 2; add eax, 4; ret");
ASSEMBLY(give_0, "xor eax, eax; ret");

static void shorten_across_pages(void)
{
    char *pages = mmap(NULL, 2UL * PAGE, WRITABLE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    writable_code = code = pages + PAGE - 5;
    PUT(give_7_at_length);
    assert_code_gives(7);
    assert_int_equal(munmap(pages + PAGE, PAGE), 0);
    PUT(give_0);
    assert_code_gives(0);
}

TEST(code_that_no_longer_reaches_an_unmapped_page_runs)
{
    assert_invisible(.inside = shorten_across_pages);
}

/* As a Java virtual machine does, to tell processors apart. */
ASSEMBLY(check_alignment, "pushfq; pushfq; or qword ptr [rsp], 0x40000; popfq; mov ecx, 3000\n"
                          "xor eax, eax; 1: inc eax; nop; dec ecx; jnz 1b; popfq; ret");
ASSEMBLY(ignore_aligned, "ret");

static void run_with_alignment_checked(void)
{
    writable_code = ++code;
    PUT(check_alignment);
    install_handler(SIGALRM, (void (*)(int, siginfo_t *, void *))ignore_aligned, 0);
    set_alarm_period(200);
    assert_code_gives(3000);
    set_alarm_period(0);
}

TEST(generated_code_may_have_alignment_checked)
{
    assert_invisible(.before = map_writable_code, .inside = run_with_alignment_checked);
}

static void *load_for_ever(void *unused)
{
    for (;;)
        dlclose(dlopen(PLUGIN_1, RTLD_NOW));
    return unused;
}

static void map_code_while_another_thread_unloads(void)
{
    pthread_t loader;
    assert_int_equal(pthread_create(&loader, NULL, load_for_ever, NULL), 0);
    for (int i = 0; i < OFTEN; i++) {
        map_finished_code();
        assert_int_equal(call_code(), 7);
        assert_int_equal(munmap(code, PAGE), 0);
    }
}

TEST(another_thread_may_unload_libraries_at_any_time)
{
    assert_invisible(.inside = map_code_while_another_thread_unloads);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(hot_code_that_is_rewritten_in_place_runs_as_it_now_is),
        LIBRARY_TEST(code_that_is_rewritten_through_a_second_mapping_runs_as_it_now_is),
        LIBRARY_TEST(code_that_is_rewritten_between_regions_is_counted_as_it_now_is),
        LIBRARY_TEST(code_that_patches_its_next_instruction_runs_the_patch),
        LIBRARY_TEST(a_running_loop_sees_another_threads_patch),
        LIBRARY_TEST(a_function_of_the_executable_can_be_patched),
        LIBRARY_TEST(code_that_is_no_longer_executable_faults),
        LIBRARY_TEST(code_that_stops_being_executable_between_regions_faults),
        LIBRARY_TEST(code_that_is_no_longer_mapped_faults),
        LIBRARY_TEST(a_library_that_another_thread_replaces_in_mid_region_runs_as_it_now_is),
        LIBRARY_TEST(a_call_that_is_bound_lazily_keeps_its_arguments),
        LIBRARY_TEST(a_patch_is_seen_in_a_warm_region_after_generated_code_has_run),
        LIBRARY_TEST(code_between_quick_regions_can_be_patched),
        LIBRARY_TEST(code_that_no_longer_reaches_an_unmapped_page_runs),
        LIBRARY_TEST(generated_code_may_have_alignment_checked),
        LIBRARY_TEST(another_thread_may_unload_libraries_at_any_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
