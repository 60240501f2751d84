/* A program that has libsde.a linked into it, and exports nothing of its own accord. */
#include <dlfcn.h>
#include <sde_lib.h>

#include "support/measure.h"

TEST(the_programs_own_copy_is_read)
{
    void *steps;
    long long count;
    assert_int_equal(papi_sde_create_counter(papi_sde_init("Own"), "steps", PAPI_SDE_DELTA, &steps),
                     SDE_OK);
    assert_int_equal(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    int set = set_of("sde:::Own::steps");
    assert_ok(PAPI_start(set));
    papi_sde_inc_counter(steps, 7);
    assert_ok(PAPI_stop(set, &count));
    assert_int_equal(count, 7);
    assert_null(dlopen("libsde.so.1", RTLD_NOW | RTLD_NOLOAD));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_programs_own_copy_is_read)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
