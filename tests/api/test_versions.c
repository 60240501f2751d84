/* Binaries that were built against each version of PAPI. The figures are from that version's own
 * header, on a 64-bit machine. Those of every other struct are as in papi_7_2.def. */
#include <stdlib.h>
#include <string.h>

#include "support/measure.h"
#include "support/process.h"

static const struct header {
    int version;
    int enum_avail, enum_tlb, enum_fp, enum_umasks, bit_tlb, last_preset;
    size_t event_info_size, event_type_at, note_at;
    size_t component_size, reason_size, disabled_at, index_at, multiplexed_at, default_domain_at;
    size_t signal_at, pmu_names_at, reserved_at;
} headers[] = {
    {0x05060000, 2, 13, 14, 15, 8192, 107, 6680, 2212, 5656, 1048, 128, 640, 644, 652, 664, 680,
     688, 1008},
    {0x05070000, 2, 13, 14, 15, 8192, 107, 6680, 2212, 5656, 1048, 128, 640, 644, 652, 664, 680,
     688, 1008},
    {0x06000000, 2, 13, 14, 15, 8192, 107, 6680, 2212, 5656, 1048, 128, 640, 644, 652, 664, 680,
     688, 1008},
    {0x07000000, 2, 13, 14, 15, 8192, 107, 6680, 2212, 5656, 2272, 1024, 1536, 1544, 1552, 1564,
     1580, 1592, 2232},
    {0x07010000, 2, 13, 14, 15, 8192, 107, 6680, 2212, 5656, 2272, 1024, 1536, 1544, 1552, 1564,
     1580, 1592, 2232},
    {0x07020000, 3, 14, 15, 18, 16384, 107, 23068, 2212, 5656, 3296, 1024, 1536, 2572, 2580, 2592,
     2608, 2616, 3256},
    {0x07030000, 3, 14, 15, 18, 16384, 109, 23068, 2212, 5656, 3296, 1024, 1536, 2572, 2580, 2592,
     2608, 2616, 3256},
};

static const struct header *const past = headers + sizeof headers / sizeof *headers;

static void speak(int version)
{
    PAPI_shutdown();
    assert_int_equal(PAPI_library_init(version), version);
}

static int number_at(const void *start, size_t offset)
{
    int number;
    memcpy(&number, (const char *)start + offset, sizeof number);
    return number;
}

static int first_preset(int modifier)
{
    int code = PAPI_PRESET_MASK;
    return PAPI_enum_event(&code, modifier) == PAPI_OK ? code : 0;
}

TEST(enumeration_has_each_versions_modifiers_and_presets)
{
    int available = first_preset(PAPI_PRESET_ENUM_AVAIL);
    for (const struct header *header = headers; header < past; header++) {
        speak(header->version);
        assert_int_equal(PAPI_get_opt(PAPI_LIB_VERSION, NULL), header->version);
        assert_int_equal(first_preset(header->enum_avail), available);
        assert_int_equal(first_preset(header->enum_tlb), PAPI_TLB_DM);
        assert_int_equal(first_preset(header->enum_fp), PAPI_FPU_IDL);
        int code = PAPI_PRESET_MASK;
        assert_fails(PAPI_enum_event(&code, header->enum_umasks), PAPI_EINVAL,
                     "not a way to list presets");
        while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK)
            continue;
        /* Papillon's own header says 7.2, and has the presets of 7.3. */
        assert_int_equal(code, header->version == PAPI_VER_CURRENT
                                   ? PAPI_END - 1
                                   : PAPI_PRESET_MASK + header->last_preset);
    }
}

TEST(event_information_stays_within_each_versions_struct)
{
    static PAPI_event_info_t room[2];
    for (const struct header *header = headers; header < past; header++) {
        speak(header->version);
        const char *bytes = memset(room, '!', sizeof room);
        assert_ok(PAPI_get_event_info(PAPI_TLB_SD, room));
        assert_int_equal(number_at(bytes, header->event_type_at), header->bit_tlb);
        assert_contains(bytes + header->note_at, "unavailable");
        assert_int_equal(bytes[header->event_info_size - 1], '\0');
        assert_int_equal(bytes[header->event_info_size], '!');
    }
}

TEST(component_information_has_each_versions_layout)
{
    const PAPI_component_info_t own = *PAPI_get_component_info(0);
    int flags = number_at(&own.reserved, sizeof own.reserved);
    assert_int_not_equal(flags, 0);
    for (const struct header *header = headers; header < past; header++) {
        speak(header->version);
        const char *bytes = (const char *)PAPI_get_component_info(0), *pmu;
        size_t flags_at = header->reserved_at + sizeof own.reserved;
        assert_string_equal(bytes, "perf_event");
        assert_int_equal(number_at(bytes, header->disabled_at), 0);
        assert_int_equal(number_at(bytes, header->multiplexed_at), 384);
        assert_int_equal(number_at(bytes, header->default_domain_at), PAPI_DOM_USER);
        assert_int_equal(number_at(bytes, header->signal_at), own.hardware_intr_sig);
        memcpy(&pmu, bytes + header->pmu_names_at, sizeof pmu);
        assert_string_equal(pmu, "perf");
        assert_int_equal(number_at(bytes, flags_at), flags);
        assert_int_equal(flags_at + sizeof(char *), header->component_size);
    }
}

TEST(a_disabled_component_has_its_code_and_reason_in_each_layout)
{
    setenv("PAPI_DISABLE_COMPONENTS", "sde", 1);
    for (const struct header *header = headers; header < past; header++) {
        speak(header->version);
        int index = PAPI_get_component_index("sde");
        const char *bytes = (const char *)PAPI_get_component_info(index);
        assert_int_equal(number_at(bytes, header->disabled_at), PAPI_ECMP_DISABLED);
        assert_int_equal(number_at(bytes, header->index_at), index);
        assert_contains(bytes + header->disabled_at - header->reason_size,
                        "PAPI_DISABLE_COMPONENTS");
    }
    unsetenv("PAPI_DISABLE_COMPONENTS");
}

static bool is_disabled(const char *name)
{
    return PAPI_get_component_info(PAPI_get_component_index(name))->disabled == PAPI_ECMP_DISABLED;
}

TEST(components_are_disabled_by_a_list_as_people_type_it)
{
    int code;
    setenv("PAPI_DISABLE_COMPONENTS", " Net ,rocm,, io\r", 1);
    speak(PAPI_VER_CURRENT);
    assert_true(is_disabled("net") && is_disabled("io") && !is_disabled("mem"));
    assert_fails(PAPI_event_name_to_code("io:::rchar", &code), PAPI_ECMP_DISABLED,
                 "PAPI_DISABLE_COMPONENTS");
    unsetenv("PAPI_DISABLE_COMPONENTS");
    speak(PAPI_VER_CURRENT);
    assert_false(is_disabled("net"));
}

TEST(papi_5_gives_totals_since_the_first_call_of_a_rate)
{
    for (const struct header *header = headers; header < past; header++) {
        speak(header->version);
        float real_time, cpu_time, each_cycle;
        long long reference, cycles, faults;
        int code = code_of("perf::PAGE-FAULTS");
        for (int call = 0; call < 3; call++) {
            touch_fresh_pages(1000);
            assert_ok(
                PAPI_epc(code, &real_time, &cpu_time, &reference, &cycles, &faults, &each_cycle));
        }
        int spans = PAPI_VERSION_MAJOR(header->version) == 5 ? 2 : 1;
        assert_in_range(faults, 1000 * spans, 1000 * spans + 900);
    }
}

TEST(papi_5_does_not_stop_counters_for_want_of_an_array)
{
    speak(0x05060000);
    assert_ok(PAPI_start_counters((int[]){code_of("perf::PAGE-FAULTS")}, 1));
    assert_fails(PAPI_stop_counters(NULL, 1), PAPI_EINVAL, "values is NULL");
    assert_ok(PAPI_stop_counters(NULL, 0));
}

static void speak_5_4(void)
{
    setenv("PAPILLON_QUIET", "1", 1);
    assert_int_equal(PAPI_library_init(PAPI_VERSION_NUMBER(5, 4, 0, 0)), PAPI_EINVAL);
}

TEST(a_version_that_is_not_served_gets_a_message_however_quiet_the_library_is)
{
    char text[256];
    stderr_of(speak_5_4, text, sizeof text);
    assert_contains(text, "built for PAPI 5.4, and this library serves 5.6 to 7.3");
}

TEST(only_versions_that_are_alike_can_be_mixed)
{
    assert_int_equal(PAPI_library_init(0x07030000), 0x07030000);
    assert_fails(PAPI_library_init(0x07010000), PAPI_EINVAL, "for PAPI 7.2 and for 7.1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(enumeration_has_each_versions_modifiers_and_presets),
        LIBRARY_TEST(event_information_stays_within_each_versions_struct),
        LIBRARY_TEST(component_information_has_each_versions_layout),
        LIBRARY_TEST(a_disabled_component_has_its_code_and_reason_in_each_layout),
        LIBRARY_TEST(components_are_disabled_by_a_list_as_people_type_it),
        LIBRARY_TEST(papi_5_gives_totals_since_the_first_call_of_a_rate),
        LIBRARY_TEST(papi_5_does_not_stop_counters_for_want_of_an_array),
        LIBRARY_TEST(a_version_that_is_not_served_gets_a_message_however_quiet_the_library_is),
        LIBRARY_TEST(only_versions_that_are_alike_can_be_mixed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
