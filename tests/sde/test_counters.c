/* Registered, callback and created counters, and their groups. */
#include <stdlib.h>
#include <unistd.h>

#include "sde/common.h"
#include "support/process.h"

static long long a, b, c;

static long long give(void *value)
{
    return *(long long *)value;
}

static void group(const char *member, const char *name, uint32_t operation)
{
    assert_done(papi_sde_add_counter_to_group(library, member, name, operation));
}

TEST(each_type_reads_as_a_change_or_as_it_is)
{
    static int whole = -5;
    static long long wide = 1LL << 40;
    static float narrow = 1.5F;
    static double real = 2.25;
    const struct {
        const char *delta, *instant;
        int type;
        void *variable;
    } rows[] = {{"i", "I", PAPI_SDE_int, &whole},
                {"l", "L", PAPI_SDE_long_long, &wide},
                {"f", "F", PAPI_SDE_float, &narrow},
                {"d", "D", PAPI_SDE_double, &real}};
    for (size_t i = 0; i < 4; i++) {
        assert_done(papi_sde_register_counter(library, rows[i].delta, PAPI_SDE_DELTA, rows[i].type,
                                              rows[i].variable));
        assert_done(papi_sde_register_counter(library, rows[i].instant, PAPI_SDE_INSTANT,
                                              rows[i].type, rows[i].variable));
    }
    int deltas = started(L "i " L "l " L "f " L "d"),
        instants = started(L "I " L "L " L "F " L "D");
    whole += 2;
    wide += 3;
    narrow += 0.25F;
    real += 0.5;
    assert_reads(deltas, 2, 3, bits_of(0.25), bits_of(0.5));
    assert_ok(PAPI_reset(deltas));
    assert_ok(PAPI_reset(instants));
    assert_reads(deltas, 0, 0, bits_of(0), bits_of(0));
    assert_reads(instants, -3, (1LL << 40) + 3, bits_of(1.75), bits_of(2.75));
}

TEST(a_callback_returns_the_bits_of_its_type)
{
    float narrow = 2.5F;
    a = 100;
    b = bits_of(0.125);
    c = 0;
    memcpy(&c, &narrow, sizeof narrow);
    assert_done(
        papi_sde_register_counter_cb(library, "a", PAPI_SDE_DELTA, PAPI_SDE_long_long, give, &a));
    assert_done(
        papi_sde_register_fp_counter(library, "b", PAPI_SDE_INSTANT, PAPI_SDE_double, give, &b));
    assert_done(
        papi_sde_register_counter_cb(library, "c", PAPI_SDE_INSTANT, PAPI_SDE_float, give, &c));
    int set = started(L "a " L "b " L "c");
    a += 7;
    assert_reads(set, 7, bits_of(0.125), bits_of(2.5));
}

TEST(sets_do_not_disturb_each_other)
{
    void *counter = create("n", PAPI_SDE_DELTA);
    assert_ptr_equal(papi_sde_get_counter_handle(library, "n"), counter);
    int first = started(L "n");
    assert_done(papi_sde_inc_counter(counter, 5));
    int second = started(L "n");
    assert_done(papi_sde_inc_counter(counter, 2));
    long long sum = 100;
    assert_ok(PAPI_accum(second, &sum));
    assert_int_equal(sum, 102);
    assert_reads(first, 7);
    assert_reads(second, 0);
}

TEST(doubles_accumulate_as_doubles)
{
    static double real = 10;
    assert_done(papi_sde_register_counter(library, "d", PAPI_SDE_DELTA, PAPI_SDE_double, &real));
    int set = started(L "d");
    long long sum = 0;
    for (int i = 0; i < 3; i++) {
        real += 0.5;
        assert_ok(PAPI_accum(set, &sum));
    }
    assert_int_equal(sum, bits_of(1.5));
}

TEST(a_disabled_library_counts_nothing)
{
    void *counter = create("n", PAPI_SDE_INSTANT);
    int set = started(L "n");
    assert_done(papi_sde_inc_counter(counter, 4));
    assert_done(papi_sde_disable(library));
    assert_done(papi_sde_inc_counter(counter, 100));
    assert_done(papi_sde_reset_counter(counter));
    assert_done(papi_sde_enable(library));
    assert_done(papi_sde_inc_counter(counter, -1));
    assert_reads(set, 3);
    assert_done(papi_sde_reset_counter(counter));
    assert_reads(set, 0);
}

TEST(a_write_changes_only_a_writable_variable)
{
    static float knob = 1;
    a = b = c = 10;
    assert_done(papi_sde_register_counter(library, "a", PAPI_SDE_RW, PAPI_SDE_long_long, &a));
    assert_done(papi_sde_register_counter(library, "k", PAPI_SDE_RW | PAPI_SDE_INSTANT,
                                          PAPI_SDE_float, &knob));
    register_total("b", &b);
    assert_done(papi_sde_register_counter(library, "c", PAPI_SDE_INSTANT, PAPI_SDE_long_long, &c));
    int set = started(L "a " L "k " L "b");
    assert_ok(PAPI_write(set, (long long[]){77, bits_of(7.5), 88}));
    assert_true(a == 77 && knob == 7.5F && b == 10);
    assert_reads(set, 77, bits_of(7.5), 88);
    assert_ok(PAPI_reset(set));
    assert_true(a == 77 && knob == 7.5F);
    assert_fails(PAPI_write(started(L "c"), (long long[]){1}), PAPI_EPERM, "L::c is read-only");
    assert_int_equal(c, 10);
}

TEST(groups_combine_what_their_members_read)
{
    static double real = 8;
    a = 1000, b = 50, c = 4;
    register_total("a", &a);
    register_total("b", &b);
    assert_done(papi_sde_register_counter(library, "c", PAPI_SDE_INSTANT, PAPI_SDE_long_long, &c));
    assert_done(papi_sde_register_counter(library, "d", PAPI_SDE_DELTA, PAPI_SDE_double, &real));
    const char *names[] = {[PAPI_SDE_SUM] = "sum", [PAPI_SDE_MAX] = "max", [PAPI_SDE_MIN] = "min"};
    for (uint32_t operation = 0; operation < 3; operation++) {
        group("a", names[operation], operation);
        group("b", names[operation], operation);
        group("b", names[operation], operation); /* it still counts once */
    }
    group("max", "nested", PAPI_SDE_SUM);
    group("c", "nested", PAPI_SDE_SUM);
    group("sum", "mixed", PAPI_SDE_SUM);
    group("d", "mixed", PAPI_SDE_SUM);
    int set = started(L "sum " L "max " L "min " L "nested " L "mixed");
    a += 2, b += 30, real += 0.5;
    assert_reads(set, 32, 30, 2, 34, bits_of(32.5));
    assert_ok(PAPI_reset(set));
    a += 1;
    assert_reads(set, 1, 1, 0, 5, bits_of(1));
}

TEST(a_group_may_gain_new_counters_while_it_is_counted)
{
    a = b = 10;
    register_total("a", &a);
    register_total("old", &b);
    group("a", "g", PAPI_SDE_SUM);
    int set = started(L "g");
    assert_done(papi_sde_inc_counter(create("new", PAPI_SDE_DELTA), 3));
    group("new", "g", PAPI_SDE_SUM);
    a++;
    assert_reads(set, 4);
    group("old", "g", PAPI_SDE_SUM);
    assert_reads(set, -1);
}

TEST(tangled_groups_are_refused)
{
    char inner[8] = "a", outer[8];
    register_total("a", &a);
    for (int depth = 1; depth <= 32; depth++) {
        snprintf(outer, sizeof outer, "g%d", depth);
        group(inner, outer, PAPI_SDE_SUM);
        memcpy(inner, outer, sizeof inner);
    }
    int set = started(L "g32");
    a += 6;
    assert_reads(set, 6);
    assert_refused(papi_sde_add_counter_to_group(library, "g32", "g33", PAPI_SDE_SUM));
    assert_refused(papi_sde_add_counter_to_group(library, "g3", "g1", PAPI_SDE_SUM));
    assert_refused(papi_sde_add_counter_to_group(library, "g1", "g1", PAPI_SDE_SUM));
    assert_refused(papi_sde_add_counter_to_group(library, "a", "g2", PAPI_SDE_MAX));
    assert_refused(papi_sde_add_counter_to_group(library, "a", "g", 3));
    assert_refused(papi_sde_add_counter_to_group(library, "absent", "g", PAPI_SDE_SUM));
}

TEST(an_unregistered_counter_has_no_value_until_the_next_start)
{
    register_total("a", &a);
    register_total("b", &b);
    group("a", "g", PAPI_SDE_SUM);
    group("b", "g", PAPI_SDE_SUM);
    int alone = started(L "a"), grouped = started(L "g");
    assert_done(papi_sde_unregister_counter(library, "a"));
    assert_reads(alone, -1);
    assert_reads(grouped, -1);
    register_total("a", &c);
    assert_reads(alone, -1);
    assert_ok(PAPI_stop(alone, NULL));
    assert_ok(PAPI_start(alone));
    grouped = started(L "g");
    a += 100, b += 1, c += 2;
    assert_reads(alone, 2);
    assert_reads(grouped, 1);
}

TEST(an_event_may_be_started_before_it_is_registered)
{
    static double real = 1.5;
    int set = started(L "late " L "real");
    assert_reads(set, -1, -1);
    assert_done(papi_sde_inc_counter(create("late", PAPI_SDE_DELTA), 9));
    assert_done(
        papi_sde_register_counter(library, "real", PAPI_SDE_INSTANT, PAPI_SDE_double, &real));
    assert_reads(set, 9, bits_of(1.5));
    assert_ok(PAPI_reset(set));
    assert_reads(set, 0, bits_of(1.5));
}

static void count_beside_missing_events(void)
{
    long long sums[3] = {10, 20, 30};
    setenv("PAPILLON_QUIET", "0", 1);
    register_total("a", &a);
    register_total("b", &b);
    int set = started(L "a " L "typo " L "b");
    a += 5, b += 7;
    assert_reads(set, 5, -1, 7);
    assert_done(papi_sde_unregister_counter(library, "b"));
    assert_ok(PAPI_accum(set, sums));
    assert_memory_equal(sums, ((long long[]){15, 20, 30}), sizeof sums);
    a += 2;
    assert_ok(PAPI_stop(set, sums));
    assert_memory_equal(sums, ((long long[]){2, -1, -1}), sizeof sums);
}

TEST(a_missing_event_costs_the_set_no_other_value_and_is_named)
{
    char text[1024];
    stderr_of(count_beside_missing_events, text, sizeof text);
    assert_contains(text, "no value for sde:::L::typo, which has not been registered");
    assert_contains(text, "no value for sde:::L::b, which was unregistered");
}

TEST(a_formula_of_a_missing_event_has_no_value)
{
    char path[] = "/tmp/papillon-events-XXXXXX";
    int file = mkstemp(path);
    dprintf(file, "EVENT,BOTH,DERIVED_ADD," L "a," L "absent\n");
    close(file);
    register_total("a", &a);
    int loaded = PAPI_set_opt(PAPI_USER_EVENTS_FILE, &(PAPI_option_t){.events_file = path});
    unlink(path);
    assert_ok(loaded);
    int set = started("BOTH " L "a");
    a += 5;
    assert_reads(set, -1, 5);
}

TEST(a_name_that_is_registered_again_keeps_its_first_definition)
{
    void *recorder, *again;
    register_total("a", &a);
    void *counter = create("made", PAPI_SDE_DELTA);
    assert_done(papi_sde_create_recorder(library, "r", 8, NULL, &recorder));
    int set = started(L "a " L "made");
    register_total("a", &b);
    assert_ptr_equal(create("made", PAPI_SDE_INSTANT), counter);
    assert_done(papi_sde_create_recorder(library, "r", 4, papi_sde_compare_int, &again));
    assert_ptr_equal(again, recorder);
    assert_null(papi_sde_get_counter_handle(library, "r:MIN"));
    a += 1, b += 20;
    assert_done(papi_sde_inc_counter(counter, 3));
    assert_reads(set, 1, 3);
}

TEST(a_counter_goes_on_in_a_forked_child)
{
    register_total("a", &a);
    a = 100;
    int set = started(L "a");
    a += 1;
    pid_t child = fork_test();
    if (child == 0) {
        a += 20;
        assert_reads(set, 21);
        _exit(0);
    }
    assert_child_succeeds(child);
    assert_reads(set, 1);
}

TEST(a_counter_that_changes_type_is_not_misread)
{
    static double real = 1.5;
    register_total("a", &a);
    int set = set_of(L "a");
    assert_done(papi_sde_unregister_counter(library, "a"));
    assert_done(papi_sde_register_counter(library, "a", PAPI_SDE_INSTANT, PAPI_SDE_double, &real));
    assert_ok(PAPI_start(set));
    assert_reads(set, -1);
    set = started(L "a");
    assert_reads(set, bits_of(1.5));
}

TEST(registered_events_are_listed_and_described)
{
    static double real;
    char listed[256] = "";
    PAPI_event_info_t info = {0};
    papillon_origin_t origin;
    register_total("listed first", &a);
    register_total("gone", &a);
    assert_done(
        papi_sde_register_counter(library, "listed_next", PAPI_SDE_DELTA, PAPI_SDE_double, &real));
    code_of(L "listed_next");
    assert_done(papi_sde_describe_counter(library, "listed_next", "100% real"));
    assert_done(papi_sde_destroy_counter(library, "gone"));
    code_of(L "only_named");

    int component = PAPI_get_component_index("sde"), code = PAPI_NATIVE_MASK;
    for (int step = PAPI_ENUM_FIRST; PAPI_enum_cmp_event(&code, step, component) == PAPI_OK;
         step = PAPI_ENUM_EVENTS) {
        assert_ok(PAPI_get_event_info(code, &info));
        size_t used = strlen(listed);
        snprintf(listed + used, sizeof listed - used, "%.40s=%.40s;", info.symbol, info.long_descr);
    }
    assert_string_equal(listed, L "listed first=L::listed first;" L "listed_next=100% real;");
    assert_int_equal(info.data_type, PAPI_DATATYPE_FP64);
    assert_ok(papillon_event_origin(code_of(L "listed_next"), &origin));
    assert_string_equal(papillon_origin_text(origin), "reported");
}

TEST(they_share_a_set_with_counted_instructions)
{
    need_event("PAPI_TOT_INS");
    long long values[2];
    void *counter = create("n", PAPI_SDE_DELTA);
    int set = started(L "n PAPI_TOT_INS");
    for (int i = 0; i < 1000; i++)
        papi_sde_inc_counter(counter, 2);
    assert_ok(PAPI_stop(set, values));
    assert_int_equal(values[0], 2000);
    assert_true(values[1] > 1000);
}

TEST(bad_arguments_are_refused)
{
    static char long_name[5000];
    memset(long_name, 'x', sizeof long_name - 1);
    void *counter = create("n", PAPI_SDE_DELTA), *handle = &a;
    register_total("a", &a);
    register_total("a", &a);
    assert_ptr_equal(create("n", PAPI_SDE_DELTA), counter);
    assert_ptr_equal(papi_sde_init("L"), library);

    assert_null(papi_sde_init(NULL));
    assert_null(papi_sde_init(long_name));
    assert_refused(papi_sde_register_counter(NULL, "x", 0, 0, &a));
    assert_refused(papi_sde_register_counter(counter, "x", 0, 0, &a));
    assert_refused(papi_sde_register_counter(library, NULL, 0, 0, &a));
    assert_refused(papi_sde_register_counter(library, long_name, 0, 0, &a));
    assert_refused(papi_sde_register_counter(library, "x", -1, 0, &a));
    assert_refused(papi_sde_register_counter(library, "x", 0, 4, &a));
    assert_refused(papi_sde_register_counter(library, "x", 0, 0, NULL));
    assert_refused(papi_sde_register_counter_cb(library, "x", 0, 0, NULL, NULL));
    assert_refused(papi_sde_create_counter(library, "x", -1, &handle));
    assert_null(handle);
    assert_refused(papi_sde_describe_counter(library, "a", NULL));
    assert_refused(papi_sde_describe_counter(library, "x", "absent"));
    assert_refused(papi_sde_unregister_counter(library, "x"));
    assert_refused(papi_sde_inc_counter(NULL, 1));
    assert_refused(papi_sde_inc_counter(library, 1));
    assert_refused(papi_sde_inc_counter(papi_sde_get_counter_handle(library, "a"), 1));

    assert_done(papi_sde_shutdown(library));
    assert_refused(papi_sde_inc_counter(counter, 1));
    assert_refused(papi_sde_shutdown(library));
    assert_refused(papi_sde_register_counter(library, "x", 0, 0, &a));
    assert_null(papi_sde_get_counter_handle(papi_sde_init("L"), "n"));
}

TEST(names_are_checked_and_may_be_long)
{
    char name[PAPI_HUGE_STR_LEN] = L;
    int code;
    assert_fails(PAPI_event_name_to_code("sde:::no_library", &code), PAPI_ENOEVNT,
                 "Library::event");
    assert_fails(PAPI_event_name_to_code(L, &code), PAPI_ENOEVNT, "Library::event");
    memset(name + strlen(L), 'x', 1000 - strlen("L::"));
    register_total(name + strlen(L), &a);
    int set = PAPI_NULL;
    assert_ok(PAPI_create_eventset(&set));
    assert_ok(PAPI_add_named_event(set, name));
    assert_ok(PAPI_start(set));
    a++;
    assert_reads(set, 1);
    name[strlen(name)] = 'x';
    assert_refused(papi_sde_register_counter(library, name + strlen(L), 0, 0, &a));
    assert_fails(PAPI_event_name_to_code(name, &code), PAPI_ENOEVNT, "longer than 1000");
}

TEST(another_process_cannot_be_asked_for_them)
{
    register_total("a", &a);
    int set = PAPI_NULL;
    assert_ok(PAPI_create_eventset(&set));
    assert_ok(PAPI_assign_eventset_component(set, 0));
    if (getppid() == 0 || PAPI_attach(set, (unsigned long)getppid()) != PAPI_OK)
        skip_because("this process cannot attach to its parent");
    assert_fails(PAPI_add_named_event(set, L "a"), PAPI_ECMP, "another process");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SDE_TEST(each_type_reads_as_a_change_or_as_it_is),
        SDE_TEST(a_callback_returns_the_bits_of_its_type),
        SDE_TEST(sets_do_not_disturb_each_other),
        SDE_TEST(doubles_accumulate_as_doubles),
        SDE_TEST(a_disabled_library_counts_nothing),
        SDE_TEST(a_write_changes_only_a_writable_variable),
        SDE_TEST(groups_combine_what_their_members_read),
        SDE_TEST(a_group_may_gain_new_counters_while_it_is_counted),
        SDE_TEST(tangled_groups_are_refused),
        SDE_TEST(an_unregistered_counter_has_no_value_until_the_next_start),
        SDE_TEST(an_event_may_be_started_before_it_is_registered),
        SDE_TEST(a_missing_event_costs_the_set_no_other_value_and_is_named),
        SDE_TEST(a_formula_of_a_missing_event_has_no_value),
        SDE_TEST(a_name_that_is_registered_again_keeps_its_first_definition),
        SDE_TEST(a_counter_goes_on_in_a_forked_child),
        SDE_TEST(a_counter_that_changes_type_is_not_misread),
        SDE_TEST(registered_events_are_listed_and_described),
        SDE_TEST(they_share_a_set_with_counted_instructions),
        SDE_TEST(bad_arguments_are_refused),
        SDE_TEST(names_are_checked_and_may_be_long),
        SDE_TEST(another_process_cannot_be_asked_for_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
