#include "model/x86_64/cache_batch.h"

#include <cpuid.h>

#include "model/x86_64/avx2.h"
#include "model/x86_64/kernels.h"

/* A level whose tags take more than this is seldom in the processor's own cache. */
enum { PREFETCHED_TAGS = 1 << 16 };

INLINE_AVX2 unsigned oldest_way(const uint32_t *times)
{
    __m256i low = _mm256_or_si256(_mm256_slli_epi32(load(times), WAY_BITS), counting_from(0));
    __m256i high =
        _mm256_or_si256(_mm256_slli_epi32(load(times + LANES), WAY_BITS), counting_from(LANES));
    __m256i eight = _mm256_min_epu32(low, high);
    __m128i four = _mm_min_epu32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
    __m128i two = _mm_min_epu32(four, _mm_shuffle_epi32(four, _MM_SHUFFLE(1, 0, 3, 2)));
    __m128i one = _mm_min_epu32(two, _mm_shuffle_epi32(two, _MM_SHUFFLE(2, 3, 0, 1)));
    return (unsigned)_mm_cvtsi128_si32(one) % L1_MOST_WAYS;
}

/* As l1_cache_touch, for a line whose hint has failed. */
INLINE_AVX2 bool search_first(struct l1_cache *level, uint64_t address, uint32_t key, uint32_t time)
{
    size_t cell = l1_cache_set(level, address);
    const uint32_t *set = level->cells + cell;
    unsigned found = lanes_equal(load(set), every(key)) | lanes_equal(load(set + LANES), every(key))
                                                              << LANES;
    cell += __builtin_expect(found != 0, 0) ? (unsigned)__builtin_ctz(found)
                                            : oldest_way(set + TIMES_AT);
    level->cells[cell] = key;
    level->cells[cell + TIMES_AT] = time;
    level->hints[key % HINTS] = (uint16_t)cell;
    return found;
}

INLINE_AVX2 bool touch_first(struct l1_cache *level, uint64_t address, uint32_t time)
{
    uint32_t key = l1_cache_key(address);
    size_t cell = level->hints[key % HINTS];
    if (level->cells[cell] != key)
        return search_first(level, address, key, time);
    level->cells[cell + TIMES_AT] = time;
    return true;
}

/* Passes the hits from `time` on; the time is also the index of the key. This is most of the
 * model's work, and compilers add a sixth to it. */
INLINE_AVX2 size_t pass_hits(struct l1_cache *level, uintptr_t keys, size_t time)
{
    size_t key, cell;
    __asm__ volatile(
        "0:\n"
        ".rept 4\n"
        "mov (%[keys], %[time], 4), %k[key]\n"
        "andn %k[key], %k[rest], %k[cell]\n"
        "movzwl %c[hints](%[level], %[cell], 2), %k[cell]\n"
        "cmp (%[level], %[cell], 4), %k[key]\n"
        "jne 1f\n"
        "mov %k[time], %c[times](%[level], %[cell], 4)\n"
        "inc %[time]\n"
        ".endr\n"
        "jmp 0b\n"
        "1:"
        : [time] "+r"(time), [key] "=&r"(key), [cell] "=&r"(cell)
        : [keys] "r"(keys), [rest] "r"(-HINTS), [level] "r"(level),
          [hints] "i"(offsetof(struct l1_cache, hints)), [times] "i"(TIMES_AT * sizeof(uint32_t))
        : "memory", "cc");
    return time;
}

static __attribute__((noinline)) WITH_AVX2 bool touch_both(struct l1_cache *level, uint64_t word,
                                                           uint32_t time)
{
    bool is_hit = touch_first(level, word_address(word), time);
    return touch_first(level, word_address(word) + word_extent(word), time) && is_hit;
}

/* Returns how many words it has passed. */
static __attribute__((noinline)) WITH_AVX2 size_t replay_first(struct l1_cache *level,
                                                               const uint64_t *words,
                                                               const uint32_t *keys, size_t count,
                                                               struct misses *misses)
{
    const size_t start = level->now;
    const uintptr_t keys_from_zero = (uintptr_t)keys - start * sizeof *keys;
    const uintptr_t words_from_zero = (uintptr_t)words - start * sizeof *words;
    uint64_t *missed = misses->all, bits = 0;
    size_t time = start;
    for (;; time++) {
        time = pass_hits(level, keys_from_zero, time);
        uint32_t key = ((const uint32_t *)keys_from_zero)[time];
        uint64_t word = ((const uint64_t *)words_from_zero)[time];
        if (__builtin_expect(key != KEY_OF_NO_LINE && key != KEY_OF_EMPTY_WAY, 1)) {
            if (!search_first(level, word, key, (uint32_t)time))
                bits |= *missed++ = word;
        } else if (time == start + count || word_is_complex(word)) {
            break;
        } else if (word_is_plain(word) && !touch_both(level, word, (uint32_t)time)) {
            bits |= *missed++ = word;
            misses->has_straddlers = true;
        }
    }
    misses->count = (size_t)(missed - misses->all);
    misses->bits = bits;
    level->now = (uint32_t)time;
    return time - start;
}

static WITH_AVX2 void prefetch_sets(struct cache cache, const uint64_t *word, const uint64_t *end)
{
    for (; word < end; word++)
        __builtin_prefetch(
            cache_place_of(&cache, (*word & WORD_ADDRESS_MASK) >> cache.line_bits).set, 1);
}

static void replay_further(const struct cache_kernels *kernels, const struct cache *cache,
                           struct misses *misses)
{
    const uint64_t *next = misses->all, *end = next + misses->count;
    uint64_t *kept = misses->all;
    if ((size_t)cache->sets * cache->stride > PREFETCHED_TAGS)
        prefetch_sets(*cache, next, end);
    bool is_too_wide = cache->ways > MOST_VECTOR_WAYS;
    for (const uint64_t *word = next; (misses->has_straddlers || is_too_wide) && word < end;
         word++) {
        if (!word_straddles(*word) && !is_too_wide)
            continue;
        kept = kernels->keep_misses(cache, next, word, kept);
        if (!cache_touch(cache, *word & WORD_ADDRESS_MASK, word_extent(*word) + 1))
            *kept++ = *word;
        next = word + 1;
    }
    misses->count = (size_t)(kernels->keep_misses(cache, next, end, kept) - misses->all);
}

/* Returns how many are fetches. */
static WITH_AVX2 size_t move_misses(const struct misses *misses, unsigned from, unsigned to,
                                    uint64_t served[SERVED_COUNTS])
{
    uint64_t counts[ACCESS_KINDS], fetches = 0, both = 0;
    bool are_all_reads = !(misses->bits >> LABEL_AT & LABEL_NOT_PLAIN);
    for (size_t i = 0; !are_all_reads && i < misses->count; i++) {
        fetches += misses->all[i] / FETCH_MARK;
        both += (misses->all[i] >> LABEL_AT) / LABEL_WRITES;
    }
    counts[ACCESS_FETCH] = fetches;
    counts[ACCESS_WRITE] = both - fetches * (LABEL_FETCHES / LABEL_WRITES);
    counts[ACCESS_READ] = misses->count - fetches - counts[ACCESS_WRITE];
    for (int kind = 0; kind < ACCESS_KINDS; kind++) {
        served[SERVED(kind, from)] -= counts[kind];
        served[SERVED(kind, to)] += counts[kind];
    }
    return fetches;
}

static unsigned level_after(const struct cache_model *model, unsigned level)
{
    while (++level < model->depth)
        if (model->further[level].tags)
            return level;
    return MODEL_CACHE_LEVELS;
}

static size_t replay_batch(const struct cache_kernels *kernels, struct cache_model *model,
                           const uint64_t *words, size_t count, uint64_t served[SERVED_COUNTS])
{
    uint32_t *keys = model->keys;
    struct misses *misses = &model->misses;
    misses->has_straddlers = false;
    kernels->make_keys(words, count, keys);
    keys[count] = KEY_OF_NO_LINE;
    l1_cache_make_time(&model->first, BATCH);
    size_t done = replay_first(&model->first, words, keys, count, misses);
    for (unsigned from = 0, to; misses->count && from < MODEL_CACHE_LEVELS; from = to) {
        to = level_after(model, from);
        if (move_misses(misses, from, to, served) && from == 0)
            for (size_t i = 0; i < misses->count; i++)
                l1_cache_note_fill(&model->first, misses->all[i]);
        if (to < MODEL_CACHE_LEVELS)
            replay_further(kernels, &model->further[to], misses);
    }
    return done;
}

static const uint64_t *replay_with(const struct cache_kernels *kernels, struct cache_model *model,
                                   const uint64_t *word, const uint64_t *end,
                                   uint64_t served[SERVED_COUNTS])
{
    while (word < end && !word_is_complex(*word))
        word += replay_batch(kernels, model, word,
                             end - word < BATCH ? (size_t)(end - word) : BATCH, served);
    return word;
}

const uint64_t *cache_batch_replay_avx2(struct cache_model *model, const uint64_t *word,
                                        const uint64_t *end, uint64_t served[SERVED_COUNTS])
{
    return replay_with(&cache_kernels_avx2, model, word, end, served);
}

const uint64_t *cache_batch_replay_avx512(struct cache_model *model, const uint64_t *word,
                                          const uint64_t *end, uint64_t served[SERVED_COUNTS])
{
    return replay_with(&cache_kernels_avx512, model, word, end, served);
}

/* The register state that the kernel saves: XCR0. */
static unsigned saved_state(void)
{
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

/* Not __builtin_cpu_supports, which would bring a constructor into every program that links the
 * library, and so into the counts of whole programs. */
static cache_replayer *find_best_replayer(void)
{
    enum { AVX_STATE = 0x06, AVX512_STATE = 0xe6 };
    unsigned basic, extended, unused;
    if (!__get_cpuid(1, &unused, &unused, &basic, &unused) || !(basic & bit_OSXSAVE) ||
        !__get_cpuid_count(7, 0, &unused, &extended, &unused, &unused) ||
        !has_all(extended, bit_AVX2 | bit_BMI | bit_BMI2) || !has_all(saved_state(), AVX_STATE))
        return cache_model_replay;
    return has_all(extended, bit_AVX512F | bit_AVX512VL) && has_all(saved_state(), AVX512_STATE)
               ? cache_batch_replay_avx512
               : cache_batch_replay_avx2;
}

cache_replayer *cache_batch_best_replayer(void)
{
    static cache_replayer
        *_Atomic best; /* remembered, because cpuid is slow in a virtual machine */
    if (!best)
        best = find_best_replayer();
    return best;
}

word_sifter *cache_batch_best_sifter(void)
{
    return cache_batch_best_replayer() == cache_model_replay ? sifter_sift : sifter_sift_avx2;
}
