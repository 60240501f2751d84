#include "engine/cache_batch.h"

#include "engine/cache_avx2.h"
#include "engine/cache_kernels.h"

/* The accesses of a batch that have missed every level so far. */
struct misses {
    size_t count;
    uint64_t words[BATCH + 1];
    uint8_t labels[BATCH + 1];
};

const struct cache_kernels *cache_batch_best_kernels(void)
{
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return NULL;
    return __builtin_cpu_supports("avx512vl") ? &cache_kernels_avx512 : &cache_kernels_avx2;
}

INLINE_AVX2 unsigned oldest_way(const uint32_t *times)
{
    __m256i low = _mm256_or_si256(_mm256_slli_epi32(load(times), WAY_BITS), counting_from(0));
    __m256i high = _mm256_or_si256(_mm256_slli_epi32(load(times + LANES), WAY_BITS), counting_from(LANES));
    __m256i eight = _mm256_min_epu32(low, high);
    __m128i four = _mm_min_epu32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
    __m128i two = _mm_min_epu32(four, _mm_shuffle_epi32(four, _MM_SHUFFLE(1, 0, 3, 2)));
    __m128i one = _mm_min_epu32(two, _mm_shuffle_epi32(two, _MM_SHUFFLE(2, 3, 0, 1)));
    return (unsigned)_mm_cvtsi128_si32(one) % ENGINE_L1_MOST_WAYS;
}

/* As first_level_touch, for a line whose hint has failed. */
INLINE_AVX2 bool search_first(struct first_level *level, uint64_t address, uint32_t key, uint32_t time)
{
    size_t cell = first_level_set(level, address);
    const uint32_t *set = level->cells + cell;
    unsigned found = lanes_equal(load(set), every(key)) | lanes_equal(load(set + LANES), every(key)) << LANES;
    cell += __builtin_expect(found != 0, 0) ? (unsigned)__builtin_ctz(found) : oldest_way(set + TIMES_AT);
    level->cells[cell] = key;
    level->cells[cell + TIMES_AT] = time;
    level->hints[(uint16_t)key] = (uint16_t)cell;
    first_level_note_fill(level, address);
    return found;
}

INLINE_AVX2 bool touch_first(struct first_level *level, uint64_t address, uint32_t time)
{
    uint32_t key = first_level_key(address);
    size_t cell = level->hints[(uint16_t)key];
    if (level->cells[cell] != key)
        return search_first(level, address, key, time);
    level->cells[cell + TIMES_AT] = time;
    return true;
}

/* Passes the hits from `time` on; the time is also the index of the key. This is most of the model's
 * work, and compilers add a sixth to it. */
INLINE_AVX2 size_t pass_hits(struct first_level *level, uintptr_t keys, size_t time)
{
    size_t key, cell;
    __asm__ volatile("0:\n"
            ".rept 4\n"
            "mov (%[keys], %[time], 4), %k[key]\n"
            "movzwl %w[key], %k[cell]\n"
            "movzwl %c[hints](%[level], %[cell], 2), %k[cell]\n"
            "cmp (%[level], %[cell], 4), %k[key]\n"
            "jne 1f\n"
            "mov %k[time], %c[times](%[level], %[cell], 4)\n"
            "inc %[time]\n"
            ".endr\n"
            "jmp 0b\n"
            "1:"
            : [time] "+r"(time), [key] "=&r"(key), [cell] "=&r"(cell)
            : [keys] "r"(keys), [level] "r"(level), [hints] "i"(offsetof(struct first_level, hints)),
              [times] "i"(TIMES_AT * sizeof(uint32_t))
            : "memory", "cc");
    return time;
}

static __attribute__((noinline)) WITH_AVX2 size_t replay_first(struct first_level *level, const uint64_t *words, const uint8_t *labels,
             const uint32_t *keys, size_t count, struct misses *misses)
{
    const size_t start = level->now;
    size_t i = 0, missed = 0;
    for (;; i++) {
        i = pass_hits(level, (uintptr_t)keys - start * sizeof *keys, start + i) - start;
        uint32_t key = keys[i], time = (uint32_t)(start + i);
        if (__builtin_expect(key != KEY_OF_NO_LINE && key != KEY_OF_EMPTY_WAY, 1)) {
            if (search_first(level, words[i], key, time))
                continue;
        } else if (i < count && label_is_plain(labels[i])) {
            bool is_hit = touch_first(level, words[i], time);
            if (touch_first(level, words[i] + label_size(labels[i]) - 1, time) && is_hit)
                continue;
        } else if (i < count && labels[i] == LABEL_SKIP) {
            continue;
        } else {
            break;
        }
        misses->words[missed] = words[i];
        misses->labels[missed++] = labels[i];
    }
    misses->count = missed;
    level->now += (uint32_t)i;
    return i;
}

static WITH_AVX2 void replay_further(const struct cache_kernels *kernels, const struct cache *cache, struct misses *misses)
{
    uint64_t lines[BATCH];
    bool hits[BATCH];
    size_t count = misses->count, done = 0;
    const struct cache copy = *cache;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = misses->words[i] & ~FETCH_MARK;
        unsigned size = label_size(misses->labels[i]);
        lines[i] = address >> copy.line_bits;
        __builtin_prefetch(cache_place_of(&copy, lines[i]).set, 1);
        if (__builtin_expect((address + size - 1) >> copy.line_bits != lines[i] || copy.ways > MOST_VECTOR_WAYS, 0)) {
            if (i > done)
                kernels->touch_lines(cache, lines + done, i - done, hits + done);
            hits[i] = cache_touch(cache, address, size);
            done = i + 1;
        }
    }
    if (count > done)
        kernels->touch_lines(cache, lines + done, count - done, hits + done);

    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        misses->words[kept] = misses->words[i];
        misses->labels[kept] = misses->labels[i];
        kept += !hits[i];
    }
    misses->count = kept;
}

static void move_misses(const struct misses *misses, unsigned from, unsigned to, uint64_t totals[ENGINE_COUNTERS])
{
    uint64_t counts[ENGINE_ACCESS_KINDS], fetches = 0, writes = 0;
    for (size_t i = 0; i < misses->count; i++) {
        fetches += misses->words[i] / FETCH_MARK;
        writes += misses->labels[i] / LABEL_WRITES;
    }
    counts[ENGINE_FETCH] = fetches;
    counts[ENGINE_WRITE] = writes;
    counts[ENGINE_READ] = misses->count - fetches - writes;
    for (int kind = 0; kind < ENGINE_ACCESS_KINDS; kind++) {
        totals[ENGINE_SERVED(kind, from)] -= counts[kind];
        totals[ENGINE_SERVED(kind, to)] += counts[kind];
    }
}

static unsigned level_after(const struct cache_model *model, unsigned level)
{
    while (++level < model->depth)
        if (model->further[level].tags)
            return level;
    return ENGINE_CACHE_LEVELS;
}

size_t cache_batch_replay(const struct cache_kernels *kernels, struct cache_model *model,
                          const uint64_t *words, const uint8_t *labels, size_t count,
                          uint64_t totals[ENGINE_COUNTERS])
{
    alignas(64) uint32_t keys[BATCH + WIDEST_VECTOR];
    struct misses misses;
    count = count < BATCH ? count : BATCH;
    kernels->make_keys(words, labels, count, keys);
    keys[count] = KEY_OF_NO_LINE;
    first_level_make_time(&model->first, BATCH);
    size_t done = replay_first(&model->first, words, labels, keys, count, &misses);
    for (unsigned from = 0, to; misses.count && from < ENGINE_CACHE_LEVELS; from = to) {
        to = level_after(model, from);
        move_misses(&misses, from, to, totals);
        if (to < ENGINE_CACHE_LEVELS)
            replay_further(kernels, &model->further[to], &misses);
    }
    return done;
}
