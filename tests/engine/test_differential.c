/* Generated programs leave the same registers, memory and counts whether they run natively, are
 * stepped, or are translated. See differential/seeds.h for longer runs; an argument selects tests.
 */
#include "engine/differential/forms.h"
#include "engine/differential/runner.h"
#include "engine/differential/seeds.h"
#include "engine/differential/stepper.h"
#include "support/measure.h"
#include "support/scratch.h"

enum { EXTENSIONS = WITH_AVX2 | WITH_AVX512 | WITH_GS };

TEST(generated_code_runs_and_counts_as_when_stepped)
{
    stepper_need_ptrace();
    seeds_compare(runner_agrees_with_stepping, EXTENSIONS, 8);
}

TEST(generated_code_faults_as_it_does_natively)
{
    stepper_need_ptrace();
    seeds_compare(runner_agrees_with_stepping, EXTENSIONS | WITH_FAULTS, 6);
}

TEST(a_fast_timer_changes_nothing_in_generated_code)
{
    seeds_compare(runner_agrees_under_a_timer, EXTENSIONS, 3);
}

TEST(a_fast_timer_changes_nothing_in_generated_code_that_faults)
{
    seeds_compare(runner_agrees_under_a_timer, EXTENSIONS | WITH_FAULTS, 1);
}

#define SCRATCH_TEST(name) cmocka_unit_test_setup_teardown(name, scratch_enter, scratch_leave)

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(generated_code_runs_and_counts_as_when_stepped),
        SCRATCH_TEST(generated_code_faults_as_it_does_natively),
        SCRATCH_TEST(a_fast_timer_changes_nothing_in_generated_code),
        SCRATCH_TEST(a_fast_timer_changes_nothing_in_generated_code_that_faults),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, start_library, stop_library);
}
