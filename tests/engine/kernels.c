/* The cache model's vector code against its scalar code. A machine runs only one of them unasked.
 */
#include <stdlib.h>
#include <string.h>

#include "model/access_word.h"
#include "model/predictor.h"
#include "model/x86_64/cache_batch.h"
#include "support/check.h"
#include "support/random.h"

enum { WORDS = 200000 };

static const struct geometry geometries[] = {
    {3, {64, 8, 64}, {{64, 12, 64}, {128, 20, 64}, {512, 12, 64}}, {{0}}, {{0}}, 0, 0, 0},
    {3, {128, 16, 64}, {{16, 2, 64}, {96, 7, 128}, {50, 32, 64}}, {{0}}, {{0}}, 0, 0, 0},
    {3, {32, 4, 64}, {{64, 8, 64}, {0}, {64, 48, 64}}, {{0}}, {{0}}, 0, 0, 0},
    {1, {64, 8, 64}, {{64, 8, 64}}, {{0}}, {{0}}, 0, 0, 0},
};

static uint64_t words[WORDS + WIDEST_VECTOR];

/* Near a few bases that differ only in high bits, and in working sets of many sizes. */
static void make_words(uint64_t seed)
{
    for (size_t i = 0; i < WORDS; i++) {
        uint64_t base = (uint64_t)random_between(&seed, 0, 2) << (i / 1000 % 2 ? 22 : 38);
        uint64_t address =
            base + (uint64_t)random_between(&seed, 0, 1 << random_between(&seed, 6, 20));
        uint8_t label = word_label_for(random_between(&seed, ACCESS_FETCH, ACCESS_WRITE),
                                       1U << random_between(&seed, 0, 6));
        words[i] =
            random_between(&seed, 0, 99) ? address | (uint64_t)label << LABEL_AT : WORD_SKIPPED;
    }
}

/* Starts with L1's clock at `time`, and returns where that ends. */
static uint32_t replay(cache_replayer *replayer, const struct geometry *geometry, uint32_t time,
                       uint64_t served[SERVED_COUNTS])
{
    size_t size = cache_model_further_size(geometry);
    void *further = memset(aligned_alloc(alignof(struct cache_model), size), 0, size);
    struct cache_model *model = aligned_alloc(alignof(struct cache_model), sizeof *model);
    *model = (struct cache_model){.depth = geometry->cache_depth};
    cache_model_create(model, geometry);
    cache_model_add_further(model, geometry, further);
    model->first.now = time;
    assert_ptr_equal(replayer(model, words, words + WORDS, served), words + WORDS);
    time = model->first.now;
    free(model);
    free(further);
    return time;
}

/* The clock runs out half way, which the scalar run's does not. */
static void assert_like_scalar(cache_replayer *replayer)
{
    for (size_t i = 0; i < sizeof geometries / sizeof *geometries; i++) {
        uint64_t expected[SERVED_COUNTS] = {0}, served[SERVED_COUNTS] = {0};
        make_words(i);
        replay(cache_model_replay, &geometries[i], 1, expected);
        assert_true(replay(replayer, &geometries[i], LATEST_TIME - WORDS / 2, served) < WORDS);
        assert_memory_equal(served, expected, sizeof served);
        assert_true(served[SERVED(ACCESS_WRITE, MODEL_CACHE_LEVELS)] > 1000);
    }
}

TEST(avx2_gives_the_scalar_counts)
{
    if (cache_batch_best_replayer() == cache_model_replay)
        skip_because("the processor lacks AVX2");
    assert_like_scalar(cache_batch_replay_avx2);
}

TEST(avx512_gives_the_scalar_counts)
{
    if (cache_batch_best_replayer() != cache_batch_replay_avx512)
        skip_because("the processor lacks AVX-512");
    assert_like_scalar(cache_batch_replay_avx512);
}

TEST(avx2_sifts_as_the_scalar_code_does)
{
    static uint64_t parts[2][2][WORDS + SIFTER_SLACK];
    uint64_t seed = 7;
    if (cache_batch_best_sifter() == sifter_sift)
        skip_because("the processor lacks AVX2");
    make_words(seed);
    size_t branches = 0;
    for (size_t i = 0; i < WORDS; i++) {
        int kind = (int)random_between(&seed, 0, 49);
        branches += kind > 25;
        words[i] = kind == 0   ? word_of_complex((uint32_t)i)
                   : kind > 25 ? word_of_branch(predictor_outcome(i, (unsigned)kind - 26))
                               : words[i];
    }
    struct sifted plain = {parts[0][0], parts[0][1]}, wide = {parts[1][0], parts[1][1]};
    for (const uint64_t *word = words, *stop; word < words + WORDS; word = stop + 1) {
        stop = sifter_sift(word, words + WORDS, &plain);
        assert_ptr_equal(sifter_sift_avx2(word, words + WORDS, &wide), stop);
    }
    assert_in_range(plain.branches - parts[0][1], branches, branches + WORDS / 100);
    assert_int_equal(wide.accesses - parts[1][0], plain.accesses - parts[0][0]);
    assert_int_equal(wide.branches - parts[1][1], plain.branches - parts[0][1]);
    assert_memory_equal(parts[1][0], parts[0][0], (size_t)(plain.accesses - parts[0][0]) * 8);
    assert_memory_equal(parts[1][1], parts[0][1], (size_t)(plain.branches - parts[0][1]) * 8);
}

TEST(the_widest_that_the_compilers_own_test_allows_is_chosen)
{
    cache_replayer *expected = !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")
                                   ? cache_model_replay
                               : __builtin_cpu_supports("avx512vl") ? cache_batch_replay_avx512
                                                                    : cache_batch_replay_avx2;
    assert_true(cache_batch_best_replayer() == expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_widest_that_the_compilers_own_test_allows_is_chosen),
        cmocka_unit_test(avx2_gives_the_scalar_counts),
        cmocka_unit_test(avx2_sifts_as_the_scalar_code_does),
        cmocka_unit_test(avx512_gives_the_scalar_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
