/* The TLB model on memory in huge pages, however the kernel tells of them. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "support/measure.h"
#include "support/process.h"

enum { PAGE = 4096, HUGE_PAGE = 2 << 20, SIZE = 64 << 20, PAGES = SIZE / PAGE, SWEEPS = 4 };

static char *memory;

static long kb_in_huge_pages(void)
{
    char line[256];
    long kb = 0;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, "AnonHugePages:", 14) == 0)
            kb = strtol(line + 14, NULL, 10);
    if (file)
        fclose(file);
    return kb;
}

/* Always at the same address. */
static __attribute__((no_sanitize("address", "undefined"))) void map(int advice)
{
    if (!memory) {
        char *room = mmap(NULL, SIZE + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memory = room + -(uintptr_t)room % HUGE_PAGE;
    }
    assert_ptr_equal(
        mmap(memory, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
        memory);
    madvise(memory, SIZE, advice);
    for (size_t at = 0; at < SIZE; at += PAGE)
        memory[at] = 1;
}

static void need_huge_pages(void)
{
    map(MADV_NOHUGEPAGE);
    long before = kb_in_huge_pages();
    map(MADV_HUGEPAGE);
    if (kb_in_huge_pages() - before < SIZE >> 10)
        skip_because("the kernel gives no huge pages");
}

static __attribute__((no_sanitize("address", "undefined"))) void sweep(void)
{
    for (int round = 0; round < SWEEPS; round++)
        for (const char *at = memory, *end = at + SIZE; at < end; at += PAGE)
            (void)*(const volatile char *)at;
}

static void map_huge_and_sweep(void)
{
    map(MADV_HUGEPAGE);
    sweep();
}

static long long misses_of(void (*work)(void))
{
    long long misses;
    int set = set_of("PAPI_TLB_DM");
    measure(set, work, &misses);
    destroy_set(set);
    return misses;
}

static void sweep_and_free(void)
{
    sweep();
    madvise(memory, SIZE, MADV_DONTNEED);
}

static void check_freed_pages(void)
{
    map(MADV_HUGEPAGE);
    assert_in_range(misses_of(sweep_and_free), 1, PAGES / 20);
}

static void check_each_kind(void)
{
    map(MADV_HUGEPAGE);
    assert_in_range(misses_of(sweep), 1, PAGES / 20);
    map(MADV_NOHUGEPAGE);
    assert_in_range(misses_of(sweep), SWEEPS * PAGES - PAGES / 20, SWEEPS * PAGES + 100);
    assert_in_range(misses_of(map_huge_and_sweep), 0, PAGES / 10);
}

TEST(huge_pages_miss_once_whenever_they_were_made)
{
    need_huge_pages();
    in_child(check_each_kind);
    in_child(check_freed_pages);
}

static void check_without_scanning(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOTTY),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    filter_system_calls(filter, sizeof filter / sizeof *filter);
    in_child(check_freed_pages);
    check_each_kind();
}

TEST(a_kernel_that_cannot_scan_pages_tells_of_their_mappings)
{
    need_huge_pages();
    in_child(check_without_scanning);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(huge_pages_miss_once_whenever_they_were_made),
        LIBRARY_TEST(a_kernel_that_cannot_scan_pages_tells_of_their_mappings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
