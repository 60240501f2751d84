/* The lines of /proc/PID/maps. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "support/check.h"
#include "util/maps.h"

TEST(a_mapping_is_described_as_it_was_made)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    int file = memfd_create("two words", 0);
    struct stat status;
    assert_int_equal(ftruncate(file, (off_t)(4 * page)), 0);
    assert_int_equal(fstat(file, &status), 0);
    void *start = mmap(NULL, 2 * page, PROT_READ, MAP_SHARED, file, (off_t)page);
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[8192];
    struct maps_entry entry = {0};
    while (entry.start != (uintptr_t)start && fgets(line, sizeof line, maps)) {
        line[strcspn(line, "\n")] = '\0';
        assert_true(maps_parse(line, &entry));
    }
    fclose(maps);
    assert_int_equal(entry.end, (uintptr_t)start + 2 * page);
    assert_true(entry.is_readable && !entry.is_writable && !entry.is_executable && entry.is_shared);
    assert_int_equal(entry.offset, page);
    assert_int_equal(makedev(entry.device_major, entry.device_minor), status.st_dev);
    assert_int_equal(entry.inode, status.st_ino);
    assert_string_equal(entry.path, "/memfd:two words (deleted)");
    assert_string_equal(maps_deleted_suffix(line), " (deleted)");
}

TEST(other_lines_and_cut_ones_are_refused)
{
    static const char whole[] = "7f00-8f00 rwxp 00000000 00:00 0";
    struct maps_entry entry;
    assert_true(maps_parse(whole, &entry));
    assert_true(entry.is_writable && entry.is_executable && !entry.is_shared);
    assert_string_equal(entry.path, "");
    for (int length = 0; length < (int)strlen(whole); length++) {
        char cut[sizeof whole];
        snprintf(cut, sizeof cut, "%.*s", length, whole);
        assert_false(maps_parse(cut, &entry));
    }
    assert_false(maps_parse("Anonymous:             4 kB", &entry));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mapping_is_described_as_it_was_made),
        cmocka_unit_test(other_lines_and_cut_ones_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
