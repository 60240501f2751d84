/* Recorders and counting sets. */
#include <limits.h>
#include <malloc.h>
#include <math.h>

#include "sde/common.h"
#include "support/process.h"

struct allocation {
    long long address;
    long long size;
};

static void *recorder_of_integers(void)
{
    void *recorder;
    assert_done(
        papi_sde_create_recorder(library, "r", sizeof(int), papi_sde_compare_int, &recorder));
    return recorder;
}

static void record(void *recorder, int value)
{
    assert_done(papi_sde_record(recorder, sizeof value, &value));
}

static void assert_quartiles(int set, const int expected[5])
{
    long long values[5];
    assert_ok(PAPI_read(set, values));
    for (int i = 0; i < 5; i++) {
        int *quartile = GET_SDE_RECORDER_ADDRESS(values[i], int);
        assert_int_equal(*quartile, expected[i]);
        free(quartile);
    }
}

static void free_list(cset_list_object_t *list)
{
    for (cset_list_object_t *next; list; list = next) {
        next = list->next;
        free(list->ptr);
        free(list);
    }
}

TEST(a_recorder_reads_as_a_copy_in_order_of_arrival)
{
    void *recorder = recorder_of_integers();
    record(recorder, 0);
    int set = started(L "r " L "r:CNT");
    for (int i = 1; i < 5000; i++)
        record(recorder, -i);
    long long values[2];
    assert_ok(PAPI_read(set, values));
    assert_done(papi_sde_reset_recorder(recorder));
    assert_reads(set, 0, 0);
    int *records = GET_SDE_RECORDER_ADDRESS(values[0], int);
    assert_int_equal(values[1], 5000);
    for (int i = 0; i < 5000; i++)
        assert_int_equal(records[i], -i);
    free(records);
}

static size_t bytes_allocated(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

TEST(a_recorder_that_is_reset_fills_again_without_allocating)
{
    if (IS_SANITIZED)
        skip_because("a sanitizer has an allocator of its own");
    void *recorder = recorder_of_integers();
    for (int i = 0; i < 5000; i++)
        record(recorder, i);
    size_t full = bytes_allocated();
    assert_done(papi_sde_reset_recorder(recorder));
    for (int i = 0; i < 5000; i++) {
        record(recorder, i);
        assert_int_equal(bytes_allocated(), full);
    }
}

TEST(quartiles_follow_the_records)
{
    void *recorder = recorder_of_integers();
    int set = started(L "r:MIN " L "r:Q1 " L "r:MED " L "r:Q3 " L "r:MAX");
    assert_reads(set, 0, 0, 0, 0, 0);
    for (int i = 0; i < 101; i++)
        record(recorder, i * 37 % 101);
    assert_quartiles(set, (int[]){0, 25, 50, 75, 100});
    assert_done(papi_sde_reset_recorder(recorder));
    for (int i = 0; i < 101; i++)
        record(recorder, -i);
    assert_quartiles(set, (int[]){-100, -75, -50, -25, 0});
    record(recorder, 9);
    assert_quartiles(set, (int[]){-100, -75, -49, -24, 9});
    assert_done(papi_sde_reset_recorder(recorder));
}

TEST(statistics_come_and_go_with_their_recorder)
{
    void *recorder = recorder_of_integers();
    assert_ptr_equal(recorder_of_integers(), recorder);
    assert_done(papi_sde_create_recorder(library, "unordered", 3, NULL, NULL));
    assert_non_null(papi_sde_get_counter_handle(library, "unordered:CNT"));
    assert_null(papi_sde_get_counter_handle(library, "unordered:MIN"));
    int set = started(L "r:CNT " L "r");
    assert_done(papi_sde_unregister_counter(library, "r"));
    assert_reads(set, -1, 0); /* the reader frees a copy */
    assert_null(papi_sde_get_counter_handle(library, "r:MAX"));
    assert_refused(papi_sde_record(recorder, sizeof set, &set));

    create("r:Q3", PAPI_SDE_DELTA);
    assert_refused(papi_sde_create_recorder(library, "r", 4, papi_sde_compare_int, &recorder));
    assert_null(papi_sde_get_counter_handle(library, "r"));
}

TEST(comparisons_order_the_extremes)
{
    assert_true(papi_sde_compare_int(&(int){INT_MIN}, &(int){INT_MAX}) < 0);
    assert_true(papi_sde_compare_long_long(&(long long){1LL << 32}, &(long long){0}) > 0);
    assert_true(papi_sde_compare_double(&(double){0.25}, &(double){0.5}) < 0);
    assert_true(papi_sde_compare_float(&(float){NAN}, &(float){INFINITY}) > 0);
    assert_true(papi_sde_compare_double(&(double){NAN}, &(double){NAN}) == 0);
}

TEST(a_counting_set_counts_each_key)
{
    enum { KEYS = 3000 };
    void *allocations;
    int set = started(L "live");
    assert_done(papi_sde_create_counting_set(library, "live", &allocations));
    assert_done(papi_sde_counting_set_remove(allocations, sizeof set, &set, 1));
    assert_reads(set, 0);
    for (long long key = 0; key < KEYS; key++) {
        for (long long round = 0; round <= key % 3; round++)
            assert_done(
                papi_sde_counting_set_insert(allocations, sizeof(struct allocation), sizeof key,
                                             &(struct allocation){key, 2 * key + round}, 1));
        assert_done(papi_sde_counting_set_remove(allocations, sizeof key, &key, 1));
        assert_done(
            papi_sde_counting_set_remove(allocations, sizeof key, &key, 2)); /* another type */
    }
    long long value, found = 0;
    assert_ok(PAPI_stop(set, &value));
    assert_done(papi_sde_destroy_counting_set(library, "live"));
    for (const cset_list_object_t *item = (void *)value; item; item = item->next, found++) {
        const struct allocation *allocation = item->ptr;
        assert_int_equal(item->count, allocation->address % 3);
        assert_int_equal(allocation->size, 2 * allocation->address);
        assert_true(item->type_id == 1 && item->type_size == sizeof *allocation);
    }
    assert_int_equal(found, KEYS / 3 * 2);
    free_list((void *)value);
}

TEST(bad_arguments_are_refused)
{
    void *recorder = recorder_of_integers(), *set;
    long long wide = 0;
    assert_done(papi_sde_create_counting_set(library, "s", &set));
    assert_refused(papi_sde_create_recorder(library, "x", 0, NULL, NULL));
    assert_refused(papi_sde_create_recorder(library, "x", SIZE_MAX, NULL, NULL));
    assert_refused(papi_sde_create_recorder(NULL, "x", 4, NULL, NULL));
    assert_refused(papi_sde_record(recorder, sizeof wide, &wide));
    assert_refused(papi_sde_record(recorder, sizeof(int), NULL));
    assert_refused(papi_sde_record(set, sizeof wide, &wide));
    assert_refused(papi_sde_reset_recorder(NULL));
    assert_refused(papi_sde_counting_set_insert(set, 4, 8, &wide, 0));
    assert_refused(papi_sde_counting_set_insert(set, SIZE_MAX, 8, &wide, 0));
    assert_refused(papi_sde_counting_set_insert(set, 8, 8, NULL, 0));
    assert_refused(papi_sde_counting_set_insert(recorder, 8, 8, &wide, 0));
    assert_refused(papi_sde_counting_set_remove(set, SIZE_MAX, &wide, 0));
    assert_refused(papi_sde_add_counter_to_group(library, "r:MIN", "g", PAPI_SDE_MIN));
    int counted = started(L "r:CNT " L "s");
    assert_reads(counted, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SDE_TEST(a_recorder_reads_as_a_copy_in_order_of_arrival),
        SDE_TEST(a_recorder_that_is_reset_fills_again_without_allocating),
        SDE_TEST(quartiles_follow_the_records),
        SDE_TEST(statistics_come_and_go_with_their_recorder),
        SDE_TEST(comparisons_order_the_extremes),
        SDE_TEST(a_counting_set_counts_each_key),
        SDE_TEST(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
