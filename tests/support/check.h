/* cmocka with the headers that it needs, and the assertions that most tests share. */
#ifndef SUPPORT_CHECK_H
#define SUPPORT_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Says that part of the test is left out, and why. A child process may use it too. */
#define skip_part_because(why) print_message("skipped: %s\n", why)

/* Ends the test as skipped, and says why. */
#define skip_because(why) (skip_part_because(why), skip())

void check_contains(const char *text, const char *part, const char *file, int line);
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)

#endif
