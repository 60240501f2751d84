/* A test that skips, with the reason that it is given or with none. */
#include "support/check.h"

TEST(skips)
{
    if (*state)
        skip_because((const char *)*state);
    skip();
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(skips, argc > 1 ? argv[1] : NULL)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
