/* Reading the kernel's text files. */
#include <string.h>

#include "base/file.h"
#include "support/scratch.h"

static bool append_line(char *line, void *seen)
{
    size_t length = strlen(seen);
    snprintf((char *)seen + length, 100 - length, "<%s>", line);
    return strcmp(line, "stop") != 0;
}

TEST(a_long_line_is_cut_and_the_next_is_whole)
{
    char buffer[8], seen[100] = "";
    scratch_put("one\n\nmuch longer than the buffer\n1234567\nstop\nunseen", "proc/lines");
    assert_true(file_each_line("/proc/lines", buffer, sizeof buffer, append_line, seen));
    assert_string_equal(seen, "<one><><much lo><1234567><stop>");
}

TEST(the_root_applies_to_the_machine_and_not_to_the_process)
{
    long long number = 0;
    char text[16];
    scratch_put("-42 and more", "sys/number");
    assert_true(file_read_number("/sys/number", &number));
    assert_int_equal(number, -42);
    assert_false(file_read("/proc/cpuinfo", text, sizeof text));
    assert_true(file_read_number("/proc/self/stat", &number));
    assert_int_equal(number, getpid());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(a_long_line_is_cut_and_the_next_is_whole),
        MACHINE_TEST(the_root_applies_to_the_machine_and_not_to_the_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
