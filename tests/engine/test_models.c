/* The branch predictor and the TLBs, on workloads whose answers hold for any sound geometry. */
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "engine/assembly.h"
#include "support/measure.h"

enum { DECISIONS = 100000, PAGE = 4096, MANY_PAGES = 16384 };

SHARED_WITH_ASSEMBLY char decisions[DECISIONS];

ASSEMBLY(decide,
         "lea rax, [rip + decisions]; mov ecx, 100000\n"
         "1: cmp byte ptr [rax], 0; deciding_branch: jz 2f; nop; 2: inc rax; dec ecx; jnz 1b; ret");
extern const char deciding_branch[];

static void decide_at_random(void)
{
    uint64_t random = 1;
    for (int i = 0; i < DECISIONS; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        decisions[i] = (char)(random >> 63);
    }
}

static long long mispredictions(const char *events)
{
    long long values[4];
    measure(set_of(events), decide, values);
    assert_int_equal(values[0] + values[1], values[2]);
    return values[0];
}
#define BRANCHES "PAPI_BR_MSP PAPI_BR_PRC PAPI_BR_CN"

TEST(a_pattern_is_learnt)
{
    for (int period = 1; period <= 30; period++) {
        for (int i = 0; i < DECISIONS; i++)
            decisions[i] = (char)(i % period == 0);
        assert_in_range(mispredictions(BRANCHES), 1, DECISIONS / 500);
    }
}

TEST(a_random_branch_misses_half_the_time)
{
    decide_at_random();
    assert_in_range(mispredictions(BRANCHES), 48000, 52000);
    assert_in_range(mispredictions(BRANCHES " PAPI_TLB_DM"), 48000, 52000);
}

ASSEMBLY(long_loops, "mov edx, 1000; 1: mov ecx, 500; 2: dec ecx; jnz 2b; dec edx; jnz 1b; ret");

TEST(a_loop_longer_than_the_history_misses_at_its_end)
{
    assert_in_range(net_count("PAPI_BR_MSP", long_loops), 990, 1100);
}

static const char *expected_place;
static long samples, samples_in_place;

static void note_sample(int set, void *address, long long vector, void *context)
{
    (void)set, (void)vector, (void)context;
    samples++;
    samples_in_place += address == expected_place;
}

static void assert_sampled_at(const char *event, void (*work)(void), const char *place)
{
    long long value;
    int set = set_of(event);
    expected_place = place;
    samples = samples_in_place = 0;
    assert_ok(PAPI_overflow(set, code_of(event), 100, 0, note_sample));
    measure(set, work, &value);
    assert_int_equal(samples, value / 100);
    assert_true(samples > 100);
    assert_in_range(samples_in_place, samples - 3, samples);
    destroy_set(set);
}

TEST(a_misprediction_is_laid_to_its_branch)
{
    decide_at_random();
    assert_sampled_at("PAPI_BR_MSP", decide, deciding_branch);
}

SHARED_WITH_ASSEMBLY char *pages;
SHARED_WITH_ASSEMBLY long page_count;

/* Three times over. */
ASSEMBLY(
    sweep,
    "mov edx, 3; 1: mov rax, [rip + pages]; mov rcx, [rip + page_count]\n"
    "2: nop; sweeping_load: mov rsi, [rax]; mov rsi, [rax + 2048]; add rax, 4096; dec rcx; jnz 2b\n"
    "dec edx; jnz 1b; ret");
extern const char sweeping_load[];

static void map_pages(long count)
{
    page_count = count;
    pages = mmap(NULL, (size_t)count * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
}

TEST(pages_that_fit_miss_once_and_too_many_miss_every_time)
{
    long long values[4];
    map_pages(16);
    measure_net("PAPI_TLB_DM", sweep, values);
    assert_in_range(values[0], 16, 16 + 2);
    map_pages(MANY_PAGES);
    measure(set_of("PAPI_TLB_DM PAPI_TLB_IM PAPI_TLB_TL PAPI_L1_DCM"), sweep, values);
    assert_in_range(values[0], 3 * MANY_PAGES, 3 * MANY_PAGES + 100);
    assert_in_range(values[1], 0, 30);
    assert_int_equal(values[2], values[0] + values[1]);
    assert_sampled_at("PAPI_TLB_DM", sweep, sweeping_load);
}

/* Sampling takes the replay down its careful path. */
TEST(the_models_give_the_same_counts_when_sampled)
{
    long long plain[3], sampled[3];
    map_pages(MANY_PAGES);
    int set = set_of("PAPI_TLB_DM PAPI_BR_PRC PAPI_L1_DCM");
    measure(set, sweep, plain);
    measure(set, sweep, plain);
    assert_ok(PAPI_overflow(set, PAPI_TLB_DM, 1 << 30, 0, note_sample));
    measure(set, sweep, sampled);
    for (int i = 0; i < 3; i++)
        assert_in_range(sampled[i], plain[i] - 5, plain[i] + 5);
}

ASSEMBLY(straddle, "mov rax, [rip + pages]; mov rcx, [rax + 4092]\n"
                   "lea rdi, [rax + 8192]; mov ecx, 40960; rep stosb; ret");

TEST(an_access_looks_up_every_page_that_it_touches)
{
    map_pages(12);
    assert_in_range(net_count("PAPI_TLB_DM", straddle), 12, 13);
}

ASSEMBLY(next_page, "0: jmp 0b + 4096");
ASSEMBLY(last_page, "ret");

TEST(code_on_many_pages_misses_the_instruction_tlb)
{
    long long values[2];
    map_pages(1000);
    for (long i = 0; i < page_count; i++)
        memcpy((char *)pages + i * PAGE, (const void *)(i + 1 < page_count ? next_page : last_page),
               5);
    measure_net("PAPI_TLB_IM PAPI_TLB_DM", (void (*)(void))pages, values);
    assert_in_range(values[0], 1000, 1004);
    assert_in_range(values[1], 0, 4);
}

TEST(a_stand_in_for_the_tlbs_is_named_as_one)
{
    PAPI_event_info_t info;
    assert_ok(PAPI_get_event_info(PAPI_TLB_DM, &info));
    bool is_described = PAPI_get_hardware_info()->mem_hierarchy.level[0].tlb[0].num_entries > 0;
    assert_contains(info.name[0], is_described ? "this machine's TLBs" : "stand-in");
}

ASSEMBLY(many_blocks, "mov ecx, 3000000; 1: dec ecx; jnz 1b; ret");

TEST(counting_stays_exact_when_the_last_model_stops)
{
    long long outer[2], inner;
    int counting = set_of("PAPI_BR_TKN PAPI_BR_NTK"), modelling = set_of("PAPI_TLB_DM");
    assert_ok(PAPI_start(counting));
    measure(modelling, long_loops, &inner);
    long long before[2];
    PAPI_read(counting, before);
    PAPI_read(counting, before);
    many_blocks();
    PAPI_read(counting, outer);
    assert_int_equal(outer[0] - before[0], 2999999);
    assert_int_equal(outer[1] - before[1], 1);
}

ASSEMBLY(move_within_lines,
         "mov rax, [rip + pages]; mov ecx, 1000\n"
         "1: mov rsi, rax; lea rdi, [rax + 8]; movsq; add rax, 64; dec ecx; jnz 1b; ret");

TEST(a_move_within_a_line_misses_on_its_read)
{
    long long values[2];
    map_pages(16);
    measure(set_of("PAPI_L1_LDM PAPI_L1_STM"), move_within_lines, values);
    assert_in_range(values[0], 1000, 1200);
    assert_in_range(values[1], 0, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(a_pattern_is_learnt),
        LIBRARY_TEST(a_random_branch_misses_half_the_time),
        LIBRARY_TEST(a_loop_longer_than_the_history_misses_at_its_end),
        LIBRARY_TEST(a_misprediction_is_laid_to_its_branch),
        LIBRARY_TEST(pages_that_fit_miss_once_and_too_many_miss_every_time),
        LIBRARY_TEST(the_models_give_the_same_counts_when_sampled),
        LIBRARY_TEST(an_access_looks_up_every_page_that_it_touches),
        LIBRARY_TEST(code_on_many_pages_misses_the_instruction_tlb),
        LIBRARY_TEST(a_stand_in_for_the_tlbs_is_named_as_one),
        LIBRARY_TEST(counting_stays_exact_when_the_last_model_stops),
        LIBRARY_TEST(a_move_within_a_line_misses_on_its_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
