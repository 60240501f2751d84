/* Threads, forks, and the ways that a process ends. */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

#include "regions/reports.h"

enum { THREADS = 8 };

static pthread_barrier_t barrier;

static void *numbered_thread(void *number)
{
    char name[8];
    snprintf(name, sizeof name, "%d", *(int *)number);
    pthread_barrier_wait(&barrier);
    region(name, 200L * *(int *)number);
    return NULL;
}

static void threaded_program(void)
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    int descriptors = open_descriptors();
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i + 1;
        assert_int_equal(pthread_create(&threads[i], NULL, numbered_thread, &numbers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(open_descriptors(), descriptors);
}

TEST(threads_that_start_at_once_and_end_early_keep_their_own_counts)
{
    json_t *report = report_of(threaded_program);
    assert_int_equal(size_at(report, "threads"), THREADS);
    unsigned seen = 0;
    for (int i = 0; i < THREADS; i++) {
        long long number = number_at(report, "threads/%d/regions/0/name", i);
        assert_faults(number_at(report, "threads/%d/regions/0/" FAULTS, i), 200 * number);
        seen |= 1U << (number - 1);
    }
    assert_int_equal(seen, (1U << THREADS) - 1);
}

static void in_thread(void *(*work)(void *))
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, work, NULL), 0);
    pthread_join(thread, NULL);
}

static void *leaving_thread(void *unused)
{
    begin("left");
    region("done", 0);
    assert_fails(PAPI_hl_region_end("main"), PAPI_EINVAL, "main");
    return unused;
}

static void *exiting_thread(void *unused)
{
    (void)unused;
    region("last", 0);
    exit(0);
}

static void abrupt_program(void)
{
    begin("main");
    in_thread(leaving_thread);
    end("main");
    in_thread(exiting_thread);
}

TEST(a_thread_may_end_inside_a_region_or_exit_the_process)
{
    assert_contains(output_of(abrupt_program), "\"left\": its thread ended");
    json_t *report = load_report(REPORTS);
    assert_string_equal(outline(report, 0), "main<-1");
    assert_string_equal(outline(report, 1), "done<-1");
    assert_string_equal(outline(report, 2), "last<-1");
}

enum { DESTRUCTOR_PAGES = 1000 };

static pthread_key_t keys[3];

static void end_in_destructor(void *name)
{
    region("inner", DESTRUCTOR_PAGES);
    end(name);
}

static void *leave_to_destructors(void *unused)
{
    static char names[][2] = {"0", "1", "2"};
    for (size_t i = 3; i-- > 0;) {
        begin(names[i]);
        assert_int_equal(pthread_setspecific(keys[i], names[i]), 0);
    }
    return unused;
}

static pthread_key_t key_for_whole_region;

static void count_in_destructor(void *name)
{
    region(name, DESTRUCTOR_PAGES);
}

static void *count_only_in_destructor(void *unused)
{
    static char name[] = "whole";
    region("body", 0);
    assert_int_equal(pthread_setspecific(key_for_whole_region, name), 0);
    return unused;
}

static void program_with_keys_of_every_age(void)
{
    assert_int_equal(pthread_key_create(&keys[0], end_in_destructor), 0);
    assert_int_equal(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    assert_int_equal(pthread_key_create(&keys[1], end_in_destructor), 0);
    assert_int_equal(pthread_key_create(&key_for_whole_region, count_in_destructor), 0);
    region("first", 0);
    assert_int_equal(pthread_key_create(&keys[2], end_in_destructor), 0);
    in_thread(leave_to_destructors);
    in_thread(count_only_in_destructor);
}

TEST(the_destructors_of_a_threads_keys_are_counted)
{
    json_t *report = report_of(program_with_keys_of_every_age);
    assert_string_equal(outline(report, 1), "2<-1 1<0 0<1 inner<2 inner<1 inner<0");
    for (long long i = 0; i < 3; i++) {
        assert_faults(number_at(report, "threads/1/regions/%lld/" FAULTS, 2 - i),
                      DESTRUCTOR_PAGES * (i + 1));
        assert_faults(number_at(report, "threads/1/regions/%lld/" FAULTS, 3 + i), DESTRUCTOR_PAGES);
    }
    assert_string_equal(outline(report, 2), "body<-1 whole<-1");
    assert_faults(number_at(report, "threads/2/regions/1/" FAULTS), DESTRUCTOR_PAGES);
}

TEST(a_failure_is_in_the_report)
{
    pid_t child = fork_test();
    if (child == 0) {
        region("only", 0);
        exit(3);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_int_equal(json_integer_value(member(load_report(REPORTS), "papillon/exit_status")), 3);
}

static void *endless_thread(void *unused)
{
    for (long i = 0;; i++) {
        begin("outer");
        region("inner", 1);
        end("outer");
        if (i == 100)
            pthread_barrier_wait(&barrier);
    }
    return unused;
}

static void impatient_program(void)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    assert_int_equal(pthread_create(&thread, NULL, endless_thread, NULL), 0);
    pthread_detach(thread);
    pthread_barrier_wait(&barrier);
}

TEST(the_report_is_whole_while_another_thread_records_on)
{
    json_t *regions = member(report_of(impatient_program), "threads/0/regions");
    assert_true(json_object_size(regions) >= 200);
    for (size_t i = 0; i < json_object_size(regions); i++)
        assert_faults(number_at(regions, "%zu/" FAULTS, i), 1);
}

static void end_main(void)
{
    end("main");
}

static void exit_handler_program(void)
{
    assert_int_equal(atexit(end_main), 0);
    begin("main");
}

TEST(an_exit_handler_may_end_a_region)
{
    assert_string_equal(outline(report_of(exit_handler_program), 0), "main<-1");
}

static void forking_program(void)
{
    region("before", 0);
    begin("across");
    for (int i = 0; i < 3; i++) {
        pid_t child = fork_test();
        if (child == 0) {
            assert_fails(PAPI_hl_region_end("across"), PAPI_ENOTRUN, "across");
            if (i > 0)
                region("child", 1000);
            exit(0);
        }
        assert_child_succeeds(child);
    }
    touch_fresh_pages(300);
    end("across");
}

TEST(a_forked_child_reports_only_its_own_regions_beside_its_parents)
{
    output_of(forking_program);
    assert_int_equal(count_files("papi_hl_output*"), 1);
    assert_int_equal(count_files(REPORTS), 3);
    int children = 0;
    for (size_t i = 0; i < 3; i++) {
        json_t *report = load_report_at(REPORTS, i);
        assert_int_equal(size_at(report, "threads"), 1);
        if (strcmp(outline(report, 0), "child<-1") == 0) {
            children++;
            assert_faults(number_at(report, "threads/0/regions/0/" FAULTS), 1000);
        } else {
            assert_string_equal(outline(report, 0), "before<-1 across<-1");
            assert_in_range(number_at(report, "threads/0/regions/1/" FAULTS), 300, 999);
        }
    }
    assert_int_equal(children, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REGIONS_TEST(threads_that_start_at_once_and_end_early_keep_their_own_counts),
        REGIONS_TEST(a_thread_may_end_inside_a_region_or_exit_the_process),
        REGIONS_TEST(the_destructors_of_a_threads_keys_are_counted),
        REGIONS_TEST(a_failure_is_in_the_report),
        REGIONS_TEST(the_report_is_whole_while_another_thread_records_on),
        REGIONS_TEST(an_exit_handler_may_end_a_region),
        REGIONS_TEST(a_forked_child_reports_only_its_own_regions_beside_its_parents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
