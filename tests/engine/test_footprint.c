/* The engine's memory starts small, grows as far as it must, and keeps out of the program's way. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "engine/assembly.h"
#include "engine/scenario.h"

enum { PAGE = 4096, MEGABYTE = 1 << 20 };

struct usage {
    long mapped, resident; /* in bytes */
};

/* The kernel's totals for a process are only estimates, so this adds up its mappings. */
static struct usage usage_now(void)
{
    struct usage usage = {0};
    char line[512];
    FILE *file = fopen("/proc/self/smaps", "re");
    assert_non_null(file);
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, "Size:", strlen("Size:")) == 0)
            usage.mapped += 1024 * strtol(line + strlen("Size:"), NULL, 10);
        if (strncmp(line, "Anonymous:", strlen("Anonymous:")) == 0)
            usage.resident += 1024 * strtol(line + strlen("Anonymous:"), NULL, 10);
    }
    fclose(file);
    return usage;
}

static void format_a_number(void)
{
    char text[32];
    snprintf(text, sizeof text, "%d and %g", 1, 2.5);
    assert_string_equal(text, "1 and 2.5");
}

static void count_a_little(void)
{
    long long values[1];
    int set = set_of(COUNTING);
    format_a_number();
    struct usage before = usage_now();
    measure(set, format_a_number, values);
    struct usage after = usage_now();
    assert_in_range(after.mapped - before.mapped, PAGE, 8 * MEGABYTE);
    assert_in_range(after.resident - before.resident, PAGE, MEGABYTE / 2);
}

TEST(a_thread_that_does_little_takes_little_memory)
{
    if (IS_SANITIZED)
        skip_because("a sanitizer adds memory of its own");
    in_child(count_a_little);
}

/* Enough code to fill several arenas. */
ASSEMBLY(sprawl, "xor eax, eax\n .rept 300000\n jnz 1f\n 1:\n .endr\n ret");

static uint8_t *generated;

/* As a program does that finds room for a heap, and then lays that out. */
static void use_a_hole_after_new_code(void)
{
    const size_t size = (size_t)2048 * MEGABYTE,
                 length = (size_t)(sprawl_end - (const char *)sprawl);
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    uint8_t *hole = mmap(NULL, size + length, PROT_NONE, flags, -1, 0);
    assert_true(hole != MAP_FAILED);
    generated = hole + size;
    assert_int_equal(mprotect(generated, length, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
    memcpy(generated, (const void *)sprawl, length);
    assert_int_equal(munmap(hole, size), 0);
    ((void (*)(void))generated)();
    assert_ptr_equal(mmap(hole, size, PROT_NONE, flags | MAP_FIXED_NOREPLACE, -1, 0), hole);
}

TEST(a_hole_that_the_program_has_made_stays_free)
{
    if (IS_SANITIZED)
        skip_because("a sanitizer may use the hole itself");
    assert_invisible(.inside = use_a_hole_after_new_code);
}

ASSEMBLY(give_number, "mov eax, 0x12345678; ret");
enum { REWRITES = 150000 };

static void rewrite_for_long(void)
{
    generated =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(generated, (const void *)give_number,
           (size_t)(give_number_end - (const char *)give_number));
    long before = usage_now().mapped;
    for (int number = 0; number < REWRITES; number++) {
        memcpy(generated + 1, &number, sizeof number);
        assert_int_equal(((int (*)(void))generated)(), number);
    }
    assert_in_range(usage_now().mapped - before, 0, 12 * MEGABYTE);
}

TEST(old_versions_of_rewritten_code_do_not_pile_up)
{
    run_counted(rewrite_for_long, COUNTING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(a_thread_that_does_little_takes_little_memory),
        LIBRARY_TEST(a_hole_that_the_program_has_made_stays_free),
        LIBRARY_TEST(old_versions_of_rewritten_code_do_not_pile_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
