#include <immintrin.h>

#include "model/x86_64/kernels.h"

#define WITH_AVX512   __attribute__((target("avx512f,avx512vl,bmi,bmi2")))
#define INLINE_AVX512 static inline __attribute__((always_inline)) WITH_AVX512

enum { LANES = 16 };

INLINE_AVX512 __m512i every(uint32_t value)
{
    return _mm512_set1_epi32((int)value);
}

static WITH_AVX512 void make_keys(const uint64_t *words, size_t count, uint32_t *keys)
{
    const __m512i evens =
        _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    const __m512i odds = _mm512_add_epi32(evens, every(1));
    for (size_t i = 0; i < count; i += LANES) {
        __m512i first = _mm512_loadu_si512(words + i),
                second = _mm512_loadu_si512(words + i + LANES / 2);
        __m512i low = _mm512_permutex2var_epi32(first, evens, second);
        __m512i high = _mm512_permutex2var_epi32(first, odds, second);
        __m512i key = _mm512_add_epi32(
            _mm512_srli_epi32(low, L1_LINE_BITS),
            _mm512_mullo_epi32(_mm512_and_si512(high, every(KEYED_BITS)), every(KEY_FACTOR)));

        __m512i label = _mm512_srli_epi32(high, LABEL_AT - 32);
        __m512i extent = _mm512_xor_si512(_mm512_and_si512(label, every(LABEL_EXTENT_MASK)),
                                          every(USUAL_EXTENT));
        __m512i room = _mm512_andnot_si512(low, every(L1_LINE_SIZE - 1));
        __mmask16 is_within = _mm512_cmple_epi32_mask(extent, room);
        _mm512_storeu_si512(keys + i, _mm512_mask_xor_epi32(every(KEY_OF_NO_LINE), is_within, key,
                                                            _mm512_srli_epi32(key, HINT_BITS)));
        if (_mm512_cmpeq_epi32_mask(label, every(LABEL_COMPLEX)))
            return;
    }
}

/* The ways up to the line's, or all if it is not there, move back by one. */
INLINE_AVX512 bool touch_line(const struct cache *cache, uint64_t line, bool is_long)
{
    struct cache_place place = cache_place_of(cache, line);
    __m512i tag = every(place.tag), front = _mm512_load_si512(place.set), back = front;
    uint32_t found = _mm512_cmpeq_epi32_mask(front, tag);
    if (is_long) {
        back = _mm512_load_si512(place.set + LANES);
        found |= (uint32_t)_mm512_cmpeq_epi32_mask(back, tag) << LANES;
    }
    uint32_t moving = _blsmsk_u32(found | 1U << (cache->ways - 1));
    _mm512_store_si512(place.set,
                       _mm512_mask_alignr_epi32(front, (__mmask16)moving, front, tag, LANES - 1));
    if (is_long)
        _mm512_store_si512(
            place.set + LANES,
            _mm512_mask_alignr_epi32(back, (__mmask16)(moving >> LANES), back, front, LANES - 1));
    return found;
}

INLINE_AVX512 uint64_t *keep_misses_by(struct cache cache, const uint64_t *word,
                                       const uint64_t *end, uint64_t *kept, bool is_long)
{
    for (; word < end; word++) {
        uint64_t miss = *kept = *word;
        kept += !touch_line(&cache, (miss & WORD_ADDRESS_MASK) >> cache.line_bits, is_long);
    }
    return kept;
}

static WITH_AVX512 uint64_t *keep_misses(const struct cache *cache, const uint64_t *word,
                                         const uint64_t *end, uint64_t *kept)
{
    return cache->ways <= LANES ? keep_misses_by(*cache, word, end, kept, false)
                                : keep_misses_by(*cache, word, end, kept, true);
}

const struct cache_kernels cache_kernels_avx512 = {make_keys, keep_misses};
