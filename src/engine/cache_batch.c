#include "engine/cache_batch.h"

#include <immintrin.h>

#include "engine/labels.h"

#define WITH_AVX2 __attribute__((target("avx2,bmi,bmi2")))
#define INLINE    static inline __attribute__((always_inline)) WITH_AVX2

enum { LANES = 8, BATCH = 512, MOST_VECTOR_WAYS = 32 };

/* The entries of a batch that have missed every level so far. */
struct misses {
    size_t count;
    uint16_t entries[BATCH + 1];
};

bool cache_batch_is_possible(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

INLINE __m256i load(const void *from)
{
    return _mm256_loadu_si256(from);
}

INLINE __m256i every(uint32_t value)
{
    return _mm256_set1_epi32((int)value);
}

INLINE __m256i lane_numbers(void)
{
    return _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
}

INLINE unsigned lanes_equal(__m256i one, __m256i other)
{
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(one, other)));
}

/* As first_level_key. An entry that is not within one line gets a key that never hits. */
INLINE void make_keys(const uint64_t *words, const uint8_t *labels, size_t count, uint32_t *keys)
{
    for (size_t i = 0; i < count; i += LANES) {
        const __m128i *pairs = (const __m128i *)(words + i);
        __m256 even = _mm256_castsi256_ps(_mm256_loadu2_m128i(pairs + 2, pairs));
        __m256 odd = _mm256_castsi256_ps(_mm256_loadu2_m128i(pairs + 3, pairs + 1));
        __m256i low = _mm256_castps_si256(_mm256_shuffle_ps(even, odd, _MM_SHUFFLE(2, 0, 2, 0)));
        __m256i high = _mm256_castps_si256(_mm256_shuffle_ps(even, odd, _MM_SHUFFLE(3, 1, 3, 1)));
        __m256i key = _mm256_add_epi32(_mm256_srli_epi32(low, LINE_BITS),
                                       _mm256_mullo_epi32(high, every(KEY_FACTOR)));
        key = _mm256_xor_si256(key, _mm256_srli_epi32(key, 16));

        __m256i label = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(labels + i)));
        __m256i end = _mm256_add_epi32(_mm256_and_si256(low, every(ENGINE_L1_LINE_SIZE - 1)),
                                       _mm256_and_si256(label, every(LABEL_SIZE_MASK)));
        __m256i is_odd = _mm256_cmpgt_epi32(end, every(ENGINE_L1_LINE_SIZE));
        _mm256_storeu_si256((__m256i *)(keys + i), _mm256_or_si256(key, is_odd));
    }
    keys[count] = KEY_OF_NO_LINE;
}

INLINE unsigned oldest_way(const uint32_t *times)
{
    __m256i low = _mm256_or_si256(_mm256_slli_epi32(load(times), WAY_BITS), lane_numbers());
    __m256i high = _mm256_or_si256(_mm256_slli_epi32(load(times + LANES), WAY_BITS),
                                   _mm256_add_epi32(lane_numbers(), every(LANES)));
    __m256i eight = _mm256_min_epu32(low, high);
    __m128i four = _mm_min_epu32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
    __m128i two = _mm_min_epu32(four, _mm_shuffle_epi32(four, _MM_SHUFFLE(1, 0, 3, 2)));
    __m128i one = _mm_min_epu32(two, _mm_shuffle_epi32(two, _MM_SHUFFLE(2, 3, 0, 1)));
    return (unsigned)_mm_cvtsi128_si32(one) % ENGINE_L1_MOST_WAYS;
}

/* As first_level_touch, for a line whose hint has failed. */
INLINE bool search_first(struct first_level *level, uint64_t address, uint32_t key, uint32_t time)
{
    uint32_t cell = first_level_set(level, address);
    const uint32_t *set = level->cells + cell;
    unsigned found = lanes_equal(load(set), every(key)) | lanes_equal(load(set + LANES), every(key))
                                                              << LANES;
    cell += __builtin_expect(found != 0, 0) ? (unsigned)__builtin_ctz(found)
                                            : oldest_way(set + TIMES_AT);
    first_level_note_fill(level, address);
    level->cells[cell] = key;
    level->cells[cell + TIMES_AT] = time;
    level->hints[(uint16_t)key] = (uint16_t)cell;
    return found;
}

INLINE bool touch_first(struct first_level *level, uint64_t address, uint32_t time)
{
    uint32_t key = first_level_key(address);
    size_t cell = level->hints[(uint16_t)key];
    if (level->cells[cell] != key)
        return search_first(level, address, key, time);
    level->cells[cell + TIMES_AT] = time;
    return true;
}

/* Passes the hits from `time` on. The time is also the index of the key. */
INLINE size_t pass_hits(struct first_level *level, uintptr_t keys, size_t time)
{
    for (;;) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++, time++) {
            uint32_t key = ((const uint32_t *)keys)[time];
            size_t cell = level->hints[(uint16_t)key];
            if (__builtin_expect(level->cells[cell] != key, 0))
                return time;
            level->cells[cell + TIMES_AT] = (uint32_t)time;
        }
    }
}

static __attribute__((noinline)) WITH_AVX2 size_t replay_first(struct first_level *level,
                                                               const uint64_t *words,
                                                               const uint8_t *labels, size_t count,
                                                               struct misses *misses)
{
    uint32_t keys[BATCH + LANES];
    make_keys(words, labels, count, keys);
    first_level_make_time(level, BATCH);
    const size_t start = level->now;
    uint16_t *missed = misses->entries;
    size_t i = 0;
    for (;; i++) {
        i = pass_hits(level, (uintptr_t)keys - start * sizeof *keys, start + i) - start;
        uint32_t key = keys[i], time = (uint32_t)(start + i);
        bool is_hit = true;
        if (__builtin_expect(key != KEY_OF_NO_LINE && key != KEY_OF_EMPTY_WAY, 1)) {
            is_hit = search_first(level, words[i], key, time);
        } else if (i < count && label_is_plain(labels[i])) {
            is_hit = touch_first(level, words[i], time);
            is_hit &= touch_first(level, words[i] + label_size(labels[i]) - 1, time);
        } else if (i == count || labels[i] != LABEL_SKIP) {
            break;
        }
        *missed = (uint16_t)i;
        missed += !is_hit;
    }
    misses->count = (size_t)(missed - misses->entries);
    level->now += (uint32_t)i;
    return i;
}

/* As cache_touch for one line, with no branch that depends on it. */
INLINE bool touch_further(const struct cache *cache, uint64_t line, unsigned stride)
{
    struct cache_place place = cache_place_of(cache, line);
    __m256i carried = every(place.tag);
    unsigned found = 0;
    for (unsigned way = 0; way < stride; way += LANES)
        found |= lanes_equal(load(place.set + way), carried) << way;
    __m256i position = every((unsigned)__builtin_ctz(found | 1U << (cache->ways - 1)));
    for (unsigned way = 0; way < stride; way += LANES) {
        __m256i old = load(place.set + way);
        __m256i rotated =
            _mm256_permutevar8x32_epi32(old, _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6));
        __m256i stays = _mm256_cmpgt_epi32(_mm256_add_epi32(lane_numbers(), every(way)), position);
        _mm256_storeu_si256(
            (__m256i *)(place.set + way),
            _mm256_blendv_epi8(_mm256_blend_epi32(rotated, carried, 1), old, stays));
        carried = rotated;
    }
    return found;
}

INLINE void replay_further_by(struct cache cache, const uint64_t *words, const uint8_t *labels,
                              struct misses *misses, unsigned stride)
{
    uint16_t *missed = misses->entries;
    for (const uint16_t *entry = missed, *end = entry + misses->count; entry < end; entry++) {
        size_t i = *entry;
        uint64_t address = words[i] & ~FETCH_MARK, line = address >> cache.line_bits;
        unsigned size = label_size(labels[i]);
        bool is_hit =
            __builtin_expect(stride && (address + size - 1) >> cache.line_bits == line, 1)
                ? touch_further(&cache, line, stride)
                : cache_touch(&(struct cache){cache.tags, cache.sets, cache.ways, cache.stride,
                                              cache.line_bits, cache.set_bits,
                                              cache.sets_are_power_of_two},
                              address, size);
        *missed = (uint16_t)i;
        missed += !is_hit;
    }
    misses->count = (size_t)(missed - misses->entries);
}

static __attribute__((noinline)) WITH_AVX2 void replay_further(const struct cache *cache,
                                                               const uint64_t *words,
                                                               const uint8_t *labels,
                                                               struct misses *misses)
{
    switch (cache->stride) {
    case LANES:
        replay_further_by(*cache, words, labels, misses, LANES);
        break;
    case 2 * LANES:
        replay_further_by(*cache, words, labels, misses, 2 * LANES);
        break;
    case 3 * LANES:
        replay_further_by(*cache, words, labels, misses, 3 * LANES);
        break;
    default:
        replay_further_by(*cache, words, labels, misses, 0);
    }
}

/* The number of each kind, in fields of 16 bits. */
INLINE uint64_t count_kinds(const uint64_t *words, const uint8_t *labels,
                            const struct misses *misses)
{
    uint64_t kinds = 0;
    for (size_t i = 0; i < misses->count; i++)
        kinds +=
            (uint64_t)1 << 16 * label_kind(labels[misses->entries[i]], words[misses->entries[i]]);
    return kinds;
}

INLINE void move_misses(uint64_t kinds, unsigned from, unsigned to,
                        uint64_t totals[ENGINE_COUNTERS])
{
    for (int kind = 0; kind < ENGINE_ACCESS_KINDS; kind++, kinds >>= 16) {
        totals[ENGINE_SERVED(kind, from)] -= (uint16_t)kinds;
        totals[ENGINE_SERVED(kind, to)] += (uint16_t)kinds;
    }
}

WITH_AVX2 size_t cache_batch_replay(struct cache_model *model, const uint64_t *words,
                                    const uint8_t *labels, size_t count,
                                    uint64_t totals[ENGINE_COUNTERS])
{
    struct misses misses;
    size_t done =
        replay_first(&model->first, words, labels, count < BATCH ? count : BATCH, &misses);
    for (unsigned from = 0, to; misses.count && from < ENGINE_CACHE_LEVELS; from = to) {
        for (to = from + 1;
             to < ENGINE_CACHE_LEVELS && (to >= model->depth || !model->further[to].tags);)
            to++;
        move_misses(count_kinds(words, labels, &misses), from, to, totals);
        if (to < ENGINE_CACHE_LEVELS)
            replay_further(&model->further[to], words, labels, &misses);
    }
    return done;
}
