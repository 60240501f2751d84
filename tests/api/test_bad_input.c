/* Every mistake gets an error code and a reason. */
#include <limits.h>
#include <string.h>

#include "support/measure.h"
#include "support/process.h"

static long long values[4];
static int number, codes[4];
static char name[PAPI_MAX_STR_LEN];
static PAPI_event_info_t info;
static papillon_origin_t origin;

static void ignore_sample(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
}

static void assert_every_set_call_fails(int set, int code, const char *words)
{
    unsigned short bucket;
    number = 4;
    assert_fails(PAPI_start(set), code, words);
    assert_fails(PAPI_stop(set, values), code, words);
    assert_fails(PAPI_read(set, values), code, words);
    assert_fails(PAPI_read_ts(set, values, values + 1), code, words);
    assert_fails(PAPI_accum(set, values), code, words);
    assert_fails(PAPI_reset(set), code, words);
    assert_fails(PAPI_write(set, values), code, words);
    assert_fails(PAPI_state(set, &number), code, words);
    assert_fails(PAPI_add_event(set, PAPI_TOT_CYC), code, words);
    assert_fails(PAPI_add_events(set, (int[]){PAPI_TOT_CYC}, 1), code, words);
    assert_fails(PAPI_add_named_event(set, "PAPI_TOT_CYC"), code, words);
    assert_fails(PAPI_remove_event(set, PAPI_TOT_CYC), code, words);
    assert_fails(PAPI_remove_events(set, (int[]){PAPI_TOT_CYC}, 1), code, words);
    assert_fails(PAPI_remove_named_event(set, "PAPI_TOT_CYC"), code, words);
    assert_fails(PAPI_num_events(set), code, words);
    assert_fails(PAPI_list_events(set, codes, &number), code, words);
    assert_fails(PAPI_cleanup_eventset(set), code, words);
    assert_fails(PAPI_destroy_eventset(&set), code, words);
    assert_fails(PAPI_overflow(set, PAPI_TOT_CYC, 1, 0, ignore_sample), code, words);
    assert_fails(PAPI_profil(&bucket, 2, NULL, 2, set, PAPI_TOT_CYC, 1, 0), code, words);
    assert_fails(PAPI_get_overflow_event_index(set, 1, codes, &number), code, words);
    assert_fails(papillon_value_origin(set, 0, &origin), code, words);
}

TEST(a_stale_handle_never_means_another_set)
{
    int destroyed = set_of("perf::TASK-CLOCK"), outlived = set_of("perf::TASK-CLOCK");
    destroy_set(destroyed);
    set_of("perf::TASK-CLOCK");
    assert_every_set_call_fails(destroyed, PAPI_ENOEVST, "no event set");
    assert_ok(PAPI_start(outlived));
    restart_library("software");
    for (int i = 0; i < 4; i++)
        set_of("perf::TASK-CLOCK");
    const int handles[] = {outlived, PAPI_NULL, INT_MAX, INT_MIN, 5000};
    for (size_t i = 0; i < sizeof handles / sizeof *handles; i++)
        assert_every_set_call_fails(handles[i], PAPI_ENOEVST, "no event set");
}

TEST(calls_outside_initialisation_say_so)
{
    const char *words = "PAPI_library_init";
    int set = PAPI_NULL, code = PAPI_TOT_CYC;
    void *pointer;
    PAPI_shutdown();
    PAPI_shutdown();
    assert_int_equal(PAPI_is_initialized(), PAPI_NOT_INITED);
    assert_every_set_call_fails(0, PAPI_ENOINIT, words);
    assert_fails(PAPI_create_eventset(&set), PAPI_ENOINIT, words);
    assert_fails(PAPI_event_name_to_code("PAPI_TOT_CYC", &code), PAPI_ENOINIT, words);
    assert_fails(PAPI_event_code_to_name(code, name), PAPI_ENOINIT, words);
    assert_fails(PAPI_get_event_info(code, &info), PAPI_ENOINIT, words);
    assert_fails(PAPI_query_event(code), PAPI_ENOINIT, words);
    assert_fails(PAPI_enum_event(&code, PAPI_ENUM_FIRST), PAPI_ENOINIT, words);
    assert_fails(PAPI_thread_init(NULL), PAPI_ENOINIT, words);
    assert_fails(PAPI_register_thread(), PAPI_ENOINIT, words);
    assert_fails(PAPI_get_thr_specific(PAPI_USR1_TLS, &pointer), PAPI_ENOINIT, words);
    assert_null(PAPI_get_hardware_info());
    assert_null(PAPI_get_executable_info());
    assert_null(PAPI_get_shared_lib_info());

    PAPI_dmem_info_t memory;
    assert_ok(PAPI_get_dmem_info(&memory));
    assert_string_equal(PAPI_strerror(PAPI_ENOEVNT), "Event does not exist");
    assert_fails(PAPI_library_init(PAPI_VERSION_NUMBER(5, 4, 0, 0)), PAPI_EINVAL, "5.4");
}

#define assert_refuses_null(call) assert_fails(call, PAPI_EINVAL, "NULL")

TEST(null_pointers_are_refused)
{
    int set = set_of("perf::TASK-CLOCK"), code = code_of("perf::TASK-CLOCK");
    number = 4;
    assert_refuses_null(PAPI_read(set, NULL));
    assert_refuses_null(PAPI_read_ts(set, values, NULL));
    assert_refuses_null(PAPI_accum(set, NULL));
    assert_refuses_null(PAPI_write(set, NULL));
    assert_refuses_null(PAPI_state(set, NULL));
    assert_refuses_null(PAPI_create_eventset(NULL));
    assert_refuses_null(PAPI_destroy_eventset(NULL));
    assert_refuses_null(PAPI_add_named_event(set, NULL));
    assert_refuses_null(PAPI_add_events(set, NULL, 1));
    assert_refuses_null(PAPI_remove_named_event(set, NULL));
    assert_refuses_null(PAPI_remove_events(set, NULL, 1));
    assert_refuses_null(PAPI_list_events(set, NULL, &number));
    assert_refuses_null(PAPI_list_events(set, codes, NULL));
    assert_refuses_null(PAPI_list_threads(NULL, NULL));
    assert_refuses_null(PAPI_enum_event(NULL, PAPI_ENUM_FIRST));
    assert_refuses_null(PAPI_event_code_to_name(code, NULL));
    assert_refuses_null(PAPI_event_name_to_code(NULL, &number));
    assert_refuses_null(PAPI_event_name_to_code("PAPI_TOT_CYC", NULL));
    assert_refuses_null(PAPI_query_named_event(NULL));
    assert_refuses_null(PAPI_get_event_info(code, NULL));
    assert_refuses_null(PAPI_get_dmem_info(NULL));
    assert_refuses_null(PAPI_get_thr_specific(PAPI_USR1_TLS, NULL));
    assert_refuses_null(PAPI_get_overflow_event_index(set, 1, NULL, &number));
    assert_refuses_null(PAPI_get_overflow_event_index(set, 1, codes, NULL));
    assert_refuses_null(PAPI_overflow(set, code, 100, 0, NULL));
    assert_refuses_null(PAPI_profil(NULL, 64, NULL, 65536, set, code, 100, 0));
    assert_refuses_null(PAPI_sprofil(NULL, 1, set, code, 100, 0));
    assert_refuses_null(papillon_event_origin(code, NULL));
    assert_refuses_null(papillon_value_origin(set, 0, NULL));
}

TEST(unknown_events_are_named_in_the_reason)
{
    static char long_name[1 << 20];
    memset(long_name, 'x', sizeof long_name - 1);
    int set = set_of("");
    assert_fails(PAPI_add_named_event(set, "PAPI_TOT_INZ"), PAPI_ENOEVNT, "PAPI_TOT_INZ");
    assert_fails(PAPI_add_named_event(set, ""), PAPI_ENOEVNT, "no event named");
    assert_fails(PAPI_add_named_event(set, "%s%n"), PAPI_ENOEVNT, "%s%n");
    assert_fails(PAPI_add_named_event(set, long_name), PAPI_EINVAL, "at most");
    assert_fails(PAPI_add_named_event(set, "perf::PAGE-FAULTS:z=1"), PAPI_EATTR, "z=1");
    assert_fails(PAPI_add_named_event(set, "perf::PAGE-FAULTS:u=0"), PAPI_EATTR, "no mode");
    assert_fails(PAPI_add_event(set, PAPI_RES_STL), PAPI_ENOEVNT, "PAPI_RES_STL needs hardware");
    assert_fails(PAPI_add_named_event(set, "perf::BUS-CYCLES"), PAPI_ENOEVNT, "needs hardware");
    assert_fails(PAPI_add_event(set, PAPI_END), PAPI_ENOEVNT, "0x8000006e");
    assert_fails(PAPI_add_event(set, PAPI_NATIVE_MASK | 99999), PAPI_ENOEVNT, "no event");
    assert_fails(PAPI_add_event(set, -1), PAPI_ENOEVNT, "no event");
    assert_fails(PAPI_add_event(set, 0), PAPI_EINVAL, "not an event");
    assert_int_equal(PAPI_num_events(set), 0);
}

TEST(calls_in_the_wrong_state_are_refused)
{
    int set = set_of(""), code = code_of("perf::TASK-CLOCK");
    assert_fails(PAPI_start(set), PAPI_ENOCMP, "no events");
    assert_fails(PAPI_create_eventset(&set), PAPI_EINVAL, "PAPI_NULL");
    assert_ok(PAPI_add_event(set, code));
    assert_fails(PAPI_add_event(set, code), PAPI_ECNFLCT, "already");
    assert_fails(PAPI_remove_event(set, PAPI_TOT_CYC), PAPI_EINVAL, "not in event set");
    assert_fails(PAPI_stop(set, values), PAPI_ENOTRUN, "not running");
    assert_fails(PAPI_destroy_eventset(&set), PAPI_EINVAL, "PAPI_cleanup_eventset");
    assert_ok(PAPI_start(set));
    assert_fails(PAPI_start(set), PAPI_EISRUN, "running");
    assert_fails(PAPI_add_event(set, PAPI_TOT_CYC), PAPI_EISRUN, "running");
    assert_fails(PAPI_remove_event(set, code), PAPI_EISRUN, "running");
    assert_fails(PAPI_cleanup_eventset(set), PAPI_EISRUN, "running");
    assert_fails(PAPI_destroy_eventset(&set), PAPI_EISRUN, "running");
    assert_fails(PAPI_overflow(set, code, 100, 0, ignore_sample), PAPI_EISRUN, "running");
    assert_ok(PAPI_stop(set, NULL));
}

TEST(wrong_sampling_arguments_are_refused)
{
    unsigned short bucket;
    int set = set_of("perf::TASK-CLOCK"), code = code_of("perf::TASK-CLOCK");
    assert_fails(PAPI_overflow(set, code, -1, 0, ignore_sample), PAPI_EINVAL, "negative");
    assert_fails(PAPI_overflow(set, code, 0, 0, ignore_sample), PAPI_EINVAL, "not sampled");
    assert_fails(PAPI_overflow(set, PAPI_TOT_INS, 1, 0, ignore_sample), PAPI_ENOEVNT,
                 "not in event set");
    assert_fails(PAPI_profil(&bucket, 2, NULL, 1 << 20, set, code, 1, 0), PAPI_EINVAL, "scale");
    assert_fails(PAPI_profil(&bucket, 2, NULL, 2, set, code, 1, PAPI_PROFIL_BUCKETS), PAPI_EINVAL,
                 "bucket size");
    assert_fails(PAPI_profil(&bucket, 2, NULL, 2, set, code, 1, 0x1000), PAPI_EINVAL, "0x1000");
    assert_fails(PAPI_profil(&bucket, 2, NULL, 2, set, code, 1, PAPI_PROFIL_DATA_EAR), PAPI_ENOSUPP,
                 "Itanium");
    assert_fails(PAPI_sprofil(&(PAPI_sprofil_t){0}, -1, set, code, 1, 0), PAPI_EINVAL, "regions");
}

static void report_an_error(void)
{
    PAPI_start(12345);
    PAPI_perror("start");
    PAPI_perror(NULL);
}

TEST(perror_gives_the_prefix_the_text_and_the_reason)
{
    char text[512];
    stderr_of(report_an_error, text, sizeof text);
    assert_contains(text, "start: No such EventSet available: there is no event set 12345");
    assert_contains(text, "\nNo such EventSet available: ");
    for (int code = 0; code < PAPI_NUM_ERRORS; code++)
        assert_non_null(PAPI_strerror(-code));
    assert_null(PAPI_strerror(1));
    assert_null(PAPI_strerror(-PAPI_NUM_ERRORS));
    assert_null(PAPI_strerror(INT_MIN));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(a_stale_handle_never_means_another_set),
        LIBRARY_TEST(calls_outside_initialisation_say_so),
        LIBRARY_TEST(null_pointers_are_refused),
        LIBRARY_TEST(unknown_events_are_named_in_the_reason),
        LIBRARY_TEST(calls_in_the_wrong_state_are_refused),
        LIBRARY_TEST(wrong_sampling_arguments_are_refused),
        LIBRARY_TEST(perror_gives_the_prefix_the_text_and_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
