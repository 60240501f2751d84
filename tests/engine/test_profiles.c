/* Samples of counted and modelled events, whose number and addresses are exact. */
#include <string.h>
#include <ucontext.h>

#include "engine/assembly.h"
#include "support/measure.h"

/* So many rounds of three instructions at offsets 5, 6 and 8, then of two at 69 and 71. Each sample
 * costs a signal, so only the tests of full buckets take many. */
#define TWO_LOOPS(first, second)                                                                   \
    "mov ecx, " #first "; 1: nop; dec ecx; jnz 1b; jmp 2f\n"                                       \
    ".balign 64; 2: mov ecx, " #second "; 3: dec ecx; jnz 3b; ret"
ASSEMBLY(two_loops, TWO_LOOPS(1000, 500));
ASSEMBLY(long_loops, TWO_LOOPS(100000, 500));

#define CODE ((char *)two_loops)

static void profile(PAPI_sprofil_t *regions, int count, int code, int threshold, int flags,
                    void (*work)(void))
{
    long long value;
    int set = set_of(""), set_state = 0;
    assert_ok(PAPI_add_event(set, code));
    assert_ok(PAPI_sprofil(regions, count, set, code, threshold, flags));
    assert_ok(PAPI_state(set, &set_state));
    assert_int_equal(set_state, PAPI_STOPPED | PAPI_OVERFLOWING | PAPI_PROFILING);
    measure(set, work, &value);
    assert_ok(PAPI_sprofil(regions, count, set, code, 0, flags));
    destroy_set(set);
}

static void profile_loops(void (*loops)(void), void *buckets, size_t size, unsigned scale, int code,
                          int flags)
{
    memset(buckets, 0, size);
    profile(&(PAPI_sprofil_t){buckets, (unsigned)size, (char *)loops, scale}, 1, code, 1, flags,
            loops);
}

TEST(every_instruction_lands_in_its_own_bucket)
{
    unsigned long long wide[80];
    unsigned expected[80] = {[0] = 1,  [5] = 1000, [6] = 1000, [8] = 1000, [10] = 1,
                             [64] = 1, [69] = 500, [71] = 500, [73] = 1};
    unsigned narrow[80];
    profile_loops(two_loops, narrow, 74 * sizeof *narrow, 0x20000, PAPI_TOT_INS,
                  PAPI_PROFIL_BUCKET_32);
    profile_loops(two_loops, wide, 74 * sizeof *wide, 0x20000, PAPI_TOT_INS,
                  PAPI_PROFIL_BUCKET_64 | PAPI_PROFIL_WEIGHTED | PAPI_PROFIL_FORCE_SW);
    for (int i = 0; i < 74; i++) {
        assert_int_equal(narrow[i], expected[i]);
        assert_int_equal(wide[i], expected[i]);
    }
    profile_loops(two_loops, narrow, sizeof narrow, 0x20000, PAPI_BR_TKN, PAPI_PROFIL_BUCKET_32);
    assert_true(narrow[8] == 999 && narrow[71] == 499 && narrow[6] == 0);
}

TEST(the_scale_merges_addresses_and_a_full_bucket_stays_full)
{
    unsigned short buckets[3] = {0, 0, 7};
    profile_loops(long_loops, buckets, 2 * sizeof *buckets, 0x20000 / 8, PAPI_BR_CN,
                  PAPI_PROFIL_POSIX);
    assert_true(buckets[0] == 0 && buckets[1] == 65535 && buckets[2] == 7);
}

TEST(random_drops_a_quarter_and_compress_slows_a_filling_bucket)
{
    unsigned counts[9];
    unsigned short buckets[9];
    profile_loops(long_loops, counts, sizeof counts, 0x20000, PAPI_BR_CN,
                  PAPI_PROFIL_BUCKET_32 | PAPI_PROFIL_RANDOM);
    assert_in_range(counts[8], 74000, 76000);
    profile_loops(long_loops, buckets, sizeof buckets, 0x20000, PAPI_BR_CN,
                  PAPI_PROFIL_BUCKET_16 | PAPI_PROFIL_COMPRESS);
    assert_in_range(buckets[8], 50500, 52000); /* 65535 (1 - exp(-100000 / 65535)) is 51286 */
}

TEST(overlapping_regions_give_a_sample_to_the_one_that_starts_last)
{
    for (int first = 0; first < 4; first++) {
        unsigned whole = 0, inner = 0, second = 0, outside = 0;
        PAPI_sprofil_t regions[4];
        regions[first] = (PAPI_sprofil_t){&outside, 1, NULL, 2};
        regions[(first + 1) % 4] = (PAPI_sprofil_t){&second, 4, CODE + 66, 0x20000 / 8};
        regions[(first + 2) % 4] = (PAPI_sprofil_t){&whole, 4, CODE, 0x20000 / 64};
        regions[(first + 3) % 4] = (PAPI_sprofil_t){&inner, 4, CODE + 6, 0x20000};
        profile(regions, 4, PAPI_TOT_INS, 1, PAPI_PROFIL_BUCKET_32, two_loops);
        assert_int_equal(whole, 2002);
        assert_int_equal(inner, 1000);
        assert_int_equal(second, 1001);
        assert_in_range(outside, 2, 200);
    }
}

SHARED_WITH_ASSEMBLY _Alignas(64) char lines[20000 * 64];

ASSEMBLY(hit_and_miss,
         "lea rax, [rip + lines]; mov ecx, 20000\n"
         "1: mov rdx, [rsp]; missing_load: mov rdx, [rax]; add rax, 64; dec ecx; jnz 1b; ret");
extern const char missing_load[];

static long calls, calls_at_load;

static void note_sample(int set, void *address, long long vector, void *context)
{
    (void)context;
    long long values[2];
    calls += vector == 2 && PAPI_read(set, values) == PAPI_OK && values[1] >= (calls + 1) * 100;
    calls_at_load += address == missing_load;
}

TEST(a_modelled_miss_is_laid_to_the_load_that_missed)
{
    long long plain[2], sampled[2];
    need_event("PAPI_L1_DCM");
    int set = set_of("PAPI_TOT_INS PAPI_L1_DCM");
    measure(set, hit_and_miss, plain);
    measure(set, hit_and_miss, plain);
    assert_ok(PAPI_overflow(set, PAPI_L1_DCM, 100, 0, note_sample));
    measure(set, hit_and_miss, sampled);
    assert_int_equal(sampled[0], plain[0]);
    assert_int_equal(calls, sampled[1] / 100);
    assert_in_range(calls_at_load, 199, 200);
}

/* Short runs of flops and of misses, between long ones of neither. R8 counts the rounds down. */
SHARED_WITH_ASSEMBLY char fresh_lines[1000 * 64];
ASSEMBLY(phases, "lea rsi, [rip + fresh_lines]; mov r8d, 1000\n"
                 "1: mov ecx, 300; 2: dec ecx; jnz 2b\n"
                 "busy_block: nop; busy_flop: addsd xmm0, xmm0; nop; busy_load: mov rax, [rsi]\n"
                 "add rsi, 64; dec r8d; jnz 1b; busy_block_end: ret");
extern const char busy_block[], busy_flop[], busy_load[], busy_block_end[];

static struct place {
    const char *address, *pc;
    long long rounds_left;
} places[200];
static size_t place_count;

static void note_place(int set, void *address, long long vector, void *context)
{
    (void)set, (void)vector;
    const greg_t *registers = ((const ucontext_t *)context)->uc_mcontext.gregs;
    if (place_count < sizeof places / sizeof *places)
        places[place_count++] =
            (struct place){address, (const char *)registers[REG_RIP], registers[REG_R8]};
}

static void sample_phases(const char *events, const char *event)
{
    long long values[4];
    int set = set_of(events);
    place_count = 0;
    assert_ok(PAPI_overflow(set, code_of(event), 10, 0, note_place));
    measure(set, phases, values);
    destroy_set(set);
}

TEST(the_context_of_a_counted_event_is_that_of_its_instruction)
{
    static const char *const sets[] = {"PAPI_FP_OPS", "PAPI_FP_OPS PAPI_TOT_INS PAPI_BR_MSP"};
    for (size_t set = 0; set < sizeof sets / sizeof *sets; set++) {
        sample_phases(sets[set], "PAPI_FP_OPS");
        assert_int_equal(place_count, 100);
        for (size_t i = 0; i < place_count; i++) {
            assert_ptr_equal(places[i].address, busy_flop);
            assert_ptr_equal(places[i].pc, busy_flop);
            assert_int_equal(places[i].rounds_left, 991 - 10 * i);
        }
    }
}

TEST(the_context_of_a_miss_is_within_its_block)
{
    size_t at_load = 0;
    need_event("PAPI_L1_DCM");
    sample_phases("PAPI_L1_DCM", "PAPI_L1_DCM");
    for (size_t i = 0; i < place_count; i++) {
        if (places[i].address != busy_load)
            continue;
        assert_in_range((uintptr_t)places[i].pc, (uintptr_t)busy_block, (uintptr_t)busy_block_end);
        at_load++;
    }
    assert_int_equal(at_load, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(every_instruction_lands_in_its_own_bucket),
        LIBRARY_TEST(the_scale_merges_addresses_and_a_full_bucket_stays_full),
        LIBRARY_TEST(random_drops_a_quarter_and_compress_slows_a_filling_bucket),
        LIBRARY_TEST(overlapping_regions_give_a_sample_to_the_one_that_starts_last),
        LIBRARY_TEST(a_modelled_miss_is_laid_to_the_load_that_missed),
        LIBRARY_TEST(the_context_of_a_counted_event_is_that_of_its_instruction),
        LIBRARY_TEST(the_context_of_a_miss_is_within_its_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
