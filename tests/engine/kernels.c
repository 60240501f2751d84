/* The cache model's vector code against its scalar code. A machine runs only one of them unasked.
 */
#include <stdlib.h>

#include "engine/cache_batch.h"
#include "engine/cache_kernels.h"
#include "support/check.h"
#include "support/random.h"

enum { WORDS = 200000 };

static const struct engine_machine machines[] = {
    {3, {64, 8, 64}, {{64, 12, 64}, {128, 20, 64}, {512, 12, 64}}, {{0}}, {{0}}, false},
    {3, {128, 16, 64}, {{16, 2, 64}, {96, 7, 128}, {50, 32, 64}}, {{0}}, {{0}}, false},
    {3, {32, 4, 64}, {{64, 8, 64}, {0}, {64, 48, 64}}, {{0}}, {{0}}, false},
    {1, {64, 8, 64}, {{64, 8, 64}}, {{0}}, {{0}}, false},
};

static uint64_t words[WORDS + WIDEST_VECTOR];

/* Near a few bases that differ only in high bits, and in working sets of many sizes. */
static void make_words(uint64_t seed)
{
    for (size_t i = 0; i < WORDS; i++) {
        uint64_t base = (uint64_t)random_between(&seed, 0, 2) << (i / 1000 % 2 ? 22 : 38);
        uint64_t address =
            base + (uint64_t)random_between(&seed, 0, 1 << random_between(&seed, 6, 20));
        uint8_t label = word_label_for(random_between(&seed, ENGINE_FETCH, ENGINE_WRITE),
                                       1U << random_between(&seed, 0, 6));
        words[i] =
            random_between(&seed, 0, 99) ? address | (uint64_t)label << LABEL_AT : WORD_SKIPPED;
    }
}

static struct cache_model *create_model(const struct engine_machine *machine)
{
    struct cache_model *model = aligned_alloc(alignof(struct cache_model), sizeof *model);
    *model = (struct cache_model){.depth = machine->cache_depth};
    assert_true(cache_model_prepare(model, machine));
    return model;
}

static void destroy_model(struct cache_model *model)
{
    cache_model_destroy(model);
    free(model);
}

static void replay_one_by_one(const struct engine_machine *machine,
                              uint64_t totals[ENGINE_COUNTERS])
{
    struct cache_model *model = create_model(machine);
    for (const uint64_t *word = words; word < words + WORDS; word++) {
        if (!word_is_plain(*word))
            continue;
        unsigned level = cache_model_access(model, word_address(*word), word_extent(*word) + 1);
        totals[ENGINE_SERVED(word_kind(*word), 0)]--;
        totals[ENGINE_SERVED(word_kind(*word), level)]++;
    }
    destroy_model(model);
}

/* The clock runs out half way, which the scalar run's does not. */
static void assert_like_scalar(const struct cache_kernels *kernels)
{
    for (size_t i = 0; i < sizeof machines / sizeof *machines; i++) {
        uint64_t expected[ENGINE_COUNTERS] = {0}, totals[ENGINE_COUNTERS] = {0};
        make_words(i);
        replay_one_by_one(&machines[i], expected);
        struct cache_model *model = create_model(&machines[i]);
        model->first.now = LATEST_TIME - WORDS / 2;
        assert_ptr_equal(cache_batch_replay(kernels, model, words, words + WORDS, totals),
                         words + WORDS);
        assert_true(model->first.now < WORDS);
        assert_memory_equal(totals, expected, sizeof totals);
        assert_true(totals[ENGINE_SERVED(ENGINE_WRITE, ENGINE_CACHE_LEVELS)] > 1000);
        destroy_model(model);
    }
}

TEST(avx2_gives_the_scalar_counts)
{
    if (!cache_batch_best_kernels())
        skip_because("the processor lacks AVX2");
    assert_like_scalar(&cache_kernels_avx2);
}

TEST(avx512_gives_the_scalar_counts)
{
    if (cache_batch_best_kernels() != &cache_kernels_avx512)
        skip_because("the processor lacks AVX-512");
    assert_like_scalar(&cache_kernels_avx512);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(avx2_gives_the_scalar_counts),
        cmocka_unit_test(avx512_gives_the_scalar_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
