#include "model/x86_64/avx2.h"
#include "model/x86_64/kernels.h"

/* gcc has _mm256_loadu2_m128 only from version 10 on. */
static inline WITH_AVX2 __m256 load_halves(const __m128i *high, const __m128i *low)
{
    return _mm256_castsi256_ps(_mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128(low)),
                                                       _mm_loadu_si128(high), 1));
}

static WITH_AVX2 void make_keys(const uint64_t *words, size_t count, uint32_t *keys)
{
    for (size_t i = 0; i < count; i += LANES) {
        const __m128i *pairs = (const __m128i *)(words + i);
        __m256 even = load_halves(pairs + 2, pairs);
        __m256 odd = load_halves(pairs + 3, pairs + 1);
        __m256i low = _mm256_castps_si256(_mm256_shuffle_ps(even, odd, _MM_SHUFFLE(2, 0, 2, 0)));
        __m256i high = _mm256_castps_si256(_mm256_shuffle_ps(even, odd, _MM_SHUFFLE(3, 1, 3, 1)));
        __m256i key = _mm256_add_epi32(
            _mm256_srli_epi32(low, L1_LINE_BITS),
            _mm256_mullo_epi32(_mm256_and_si256(high, every(KEYED_BITS)), every(KEY_FACTOR)));
        key = _mm256_xor_si256(key, _mm256_srli_epi32(key, HINT_BITS));

        __m256i label = _mm256_srli_epi32(high, LABEL_AT - 32);
        __m256i extent = _mm256_xor_si256(_mm256_and_si256(label, every(LABEL_EXTENT_MASK)),
                                          every(USUAL_EXTENT));
        __m256i last = _mm256_add_epi32(_mm256_and_si256(low, every(L1_LINE_SIZE - 1)), extent);
        __m256i is_odd = _mm256_cmpgt_epi32(last, every(L1_LINE_SIZE - 1));
        _mm256_storeu_si256((__m256i *)(keys + i), _mm256_or_si256(key, is_odd));
        if (lanes_equal(label, every(LABEL_COMPLEX)))
            return;
    }
}

/* The ways up to the line's, or all if it is not there, move back by one. */
INLINE_AVX2 bool touch_line(const struct cache *cache, uint64_t line, unsigned stride)
{
    struct cache_place place = cache_place_of(cache, line);
    __m256i carried = every(place.tag);
    unsigned found = 0;
#pragma GCC unroll 4
    for (unsigned way = 0; way < stride; way += LANES)
        found |= lanes_equal(load(place.set + way), carried) << way;
    __m256i position = every((unsigned)__builtin_ctz(found | 1U << (cache->ways - 1)));
#pragma GCC unroll 4
    for (unsigned way = 0; way < stride; way += LANES) {
        __m256i old = load(place.set + way);
        __m256i rotated = _mm256_permutevar8x32_epi32(old, counting_from(LANES - 1));
        __m256i stays = _mm256_cmpgt_epi32(counting_from(way), position);
        _mm256_storeu_si256(
            (__m256i *)(place.set + way),
            _mm256_blendv_epi8(_mm256_blend_epi32(rotated, carried, 1), old, stays));
        carried = rotated;
    }
    return found;
}

INLINE_AVX2 uint64_t *keep_misses_by(struct cache cache, const uint64_t *word, const uint64_t *end,
                                     uint64_t *kept, unsigned stride)
{
    for (; word < end; word++) {
        uint64_t miss = *kept = *word;
        kept += !touch_line(&cache, (miss & WORD_ADDRESS_MASK) >> cache.line_bits, stride);
    }
    return kept;
}

static WITH_AVX2 uint64_t *keep_misses(const struct cache *cache, const uint64_t *word,
                                       const uint64_t *end, uint64_t *kept)
{
    if (cache->ways <= LANES)
        return keep_misses_by(*cache, word, end, kept, LANES);
    if (cache->ways <= 2 * LANES)
        return keep_misses_by(*cache, word, end, kept, 2 * LANES);
    if (cache->ways <= 3 * LANES)
        return keep_misses_by(*cache, word, end, kept, 3 * LANES);
    return keep_misses_by(*cache, word, end, kept, 4 * LANES);
}

const struct cache_kernels cache_kernels_avx2 = {make_keys, keep_misses};
