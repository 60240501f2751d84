#include "model/x86_64/avx2.h"
#include "model/x86_64/cache_batch.h"

enum { WORDS = 4, ALL = (1 << WORDS) - 1 };

/* By a bit for each word: the lanes that bring those words to the front. */
#define W(word) 2 * (word), 2 * (word) + 1
static alignas(32) const uint32_t gathers[ALL + 1][LANES] = {
    {0},
    {W(0)},
    {W(1)},
    {W(0), W(1)},
    {W(2)},
    {W(0), W(2)},
    {W(1), W(2)},
    {W(0), W(1), W(2)},
    {W(3)},
    {W(0), W(3)},
    {W(1), W(3)},
    {W(0), W(1), W(3)},
    {W(2), W(3)},
    {W(0), W(2), W(3)},
    {W(1), W(2), W(3)},
    {W(0), W(1), W(2), W(3)},
};

INLINE_AVX2 unsigned words_with(__m256i words, uint64_t bits)
{
    __m256i wanted = _mm256_set1_epi64x((long long)bits);
    return (unsigned)_mm256_movemask_pd(
        _mm256_castsi256_pd(_mm256_cmpeq_epi64(_mm256_and_si256(words, wanted), wanted)));
}

WITH_AVX2 const uint64_t *sifter_sift_avx2(const uint64_t *word, const uint64_t *end,
                                           struct sifted *to)
{
    const uint64_t label = (uint64_t)LABEL_COMPLEX << LABEL_AT;
    struct sifted next = *to;
    for (; end - word >= WORDS; word += WORDS) {
        __m256i words = _mm256_loadu_si256((const __m256i *)word);
        if (words_with(words, label | (L1_LINE_SIZE - 1)))
            break;
        unsigned branches = words_with(words, label),
                 count = (unsigned)__builtin_popcount(branches);
        _mm256_storeu_si256((__m256i *)next.branches,
                            _mm256_permutevar8x32_epi32(words, load(gathers[branches])));
        _mm256_storeu_si256((__m256i *)next.accesses,
                            _mm256_permutevar8x32_epi32(words, load(gathers[branches ^ ALL])));
        next.branches += count;
        next.accesses += WORDS - count;
    }
    *to = next;
    _mm256_zeroupper();
    return sifter_sift(word, end, to);
}
