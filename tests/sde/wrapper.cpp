/* sde_lib.hpp. */
#include <memory>
#include <papillon.h>
#include <sde_lib.hpp>

extern "C" {
#include "sde/common.h"
}

using papi_sde::PapiSde;

static long long doubled(int *value)
{
    return 2LL * *value;
}

TEST(types_follow_from_the_variables)
{
    static int whole = -3;
    static int64_t wide = 1LL << 40;
    static float narrow = 0.5F;
    static double real = 0.25;
    static short unsupported;
    PapiSde sde("L");
    assert_done(sde.register_counter("i", PAPI_SDE_INSTANT, whole));
    assert_done(sde.register_counter("l", PAPI_SDE_INSTANT, wide));
    assert_done(sde.register_counter("f", PAPI_SDE_INSTANT, narrow));
    assert_done(sde.register_counter("d", PAPI_SDE_INSTANT, real));
    assert_done(sde.register_counter_cb("c", PAPI_SDE_INSTANT, doubled, whole));
    assert_refused(sde.register_counter("s", PAPI_SDE_INSTANT, unsupported));
    assert_done(sde.add_counter_to_group("i", "g", PAPI_SDE_MIN));
    assert_done(sde.add_counter_to_group("c", "g", PAPI_SDE_MIN));
    assert_done(sde.describe_counter("g", "The lower"));
    int set = started(L "i " L "l " L "f " L "d " L "c " L "g");
    assert_reads(set, -3, 1LL << 40, bits_of(0.5), bits_of(0.25), -6, -6);
    assert_done(sde.unregister_counter("i"));
    assert_refused(sde.unregister_counter("i"));
}

TEST(operators_change_a_created_counter)
{
    PapiSde sde("L");
    std::unique_ptr<PapiSde::CreatedCounter> counter(sde.create_counter("n", PAPI_SDE_INSTANT));
    int set = started(L "n");
    ++ ++*counter;
    --*counter;
    *counter += 10;
    assert_done(counter->increment(100LL));
    assert_refused(counter->increment(0.5));
    assert_reads(set, 111);
    assert_done(counter->reset());
    assert_reads(set, 0);
    assert_null(std::unique_ptr<PapiSde::CountingSet>(sde.create_counting_set("")).get());
}

TEST(recorders_and_sets_take_values_of_any_type)
{
    PapiSde sde("L");
    std::unique_ptr<PapiSde::Recorder> recorder(
        sde.create_recorder("r", sizeof(double), papi_sde_compare_double));
    std::unique_ptr<PapiSde::CountingSet> elements(sde.create_counting_set("s"));
    assert_done(recorder->record(9.0));
    assert_done(recorder->reset());
    assert_done(recorder->record(1.5));
    assert_refused(recorder->record(1.5F));
    assert_done(elements->insert(7, 0));
    assert_done(elements->insert(sizeof(int), 8, 0));
    assert_done(elements->remove(sizeof(int), 7, 0));

    long long values[2];
    assert_ok(PAPI_stop(started(L "r:MAX " L "s"), values));
    double *greatest = GET_SDE_RECORDER_ADDRESS(values[0], double);
    cset_list_object_t *only = GET_SDE_RECORDER_ADDRESS(values[1], cset_list_object_t);
    assert_true(*greatest == 1.5);
    assert_true(*static_cast<int *>(only->ptr) == 8 && !only->next);
    free(greatest);
    free(only->ptr);
    free(only);
}

int main()
{
    const struct CMUnitTest tests[] = {
        SDE_TEST(types_follow_from_the_variables),
        SDE_TEST(operators_change_a_created_counter),
        SDE_TEST(recorders_and_sets_take_values_of_any_type),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
