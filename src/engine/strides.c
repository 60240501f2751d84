#include "engine/strides.h"

#include <emmintrin.h>

enum { LINE = ENGINE_L1_LINE_SIZE };

/* Those that do not change by the same amount in every round. */
static unsigned irregular_registers(const struct source_block *source)
{
    unsigned irregular = 0;
    for (unsigned i = 0; i < source->count; i++) {
        const struct instruction *instruction = &source->instructions[i];
        bool is_regular = !(source->written & REGISTER_BIT(instruction->stride.by));
        irregular |=
            instruction->written & ~(is_regular ? REGISTER_BIT(instruction->stride.reg) : 0);
    }
    return irregular;
}

bool strides_are_fixed(const struct source_block *source)
{
    unsigned irregular = irregular_registers(source), streams = 0;
    for (unsigned i = 0; i < source->count; i++) {
        const struct instruction *instruction = &source->instructions[i];
        for (unsigned j = 0; j < instruction->memory_count; j++, streams++) {
            const struct memory_operand *operand = &instruction->memory[j];
            if (!operand->is_plain || operand->may_be_masked || operand->address.is_32_bit ||
                (irregular &
                 (REGISTER_BIT(operand->address.base) | REGISTER_BIT(operand->address.index))))
                return false;
        }
    }
    return streams > 0 && streams <= MOST_STREAMS;
}

static bool is_in_run(uint64_t word)
{
    return word_is_complex(word) && word_number(word) >= STRIDES_MARK;
}

const uint64_t *strides_read(struct streams *rounds, const uint64_t *word, const uint64_t *end)
{
    size_t count = (uint8_t)(word_number(*word) >> STRIDES_STREAMS_AT);
    const uint64_t *first = word;
    uint64_t replayed = 0, accesses = 0; /* the first, by another thread's read */
    while (is_in_run(first[-1]))
        replayed += (uint16_t)word_number(*--first);
    while (word < end && is_in_run(*word))
        accesses += (uint16_t)word_number(*word++);

    const uint64_t *last = first - count, *before = last - count;
    uint64_t ahead = replayed ? replayed / count + 1 : 1;
    for (size_t i = 0; i < count; i++) {
        rounds->steps[i] = last[i] - before[i];
        rounds->words[i] = last[i] + ahead * rounds->steps[i];
    }
    rounds->count = count;
    rounds->accesses = accesses;
    return word;
}

void strides_skip_still(struct streams *rounds, unsigned ways)
{
    size_t lines = rounds->count;
    for (size_t i = 0; i < rounds->count; i++) {
        if (rounds->steps[i])
            return;
        lines += word_straddles(rounds->words[i]);
    }
    if (lines > 0 && lines <= ways)
        rounds->accesses %= rounds->count;
}

static uint64_t magnitude(uint64_t step)
{
    return (int64_t)step < 0 ? -step : step;
}

/* The size of every step that is not 0, if that divides a line and no access can straddle two. */
static uint64_t common_speed(const struct streams *rounds)
{
    uint64_t speed = 0, misfits = 0;
    for (size_t i = 0; i < rounds->count; i++) {
        uint64_t extent = word_extent(rounds->words[i]);
        speed |= magnitude(rounds->steps[i]);
        misfits |= (rounds->words[i] | rounds->steps[i] | (extent + 1)) & extent;
    }
    return misfits || speed >= LINE || (speed & (speed - 1)) ? 0 : speed;
}

/* For how many rounds before the first a stream has been in its line. */
static unsigned age_of(const struct streams *rounds, size_t stream, int speed_bits)
{
    uint64_t address = rounds->words[stream], step = rounds->steps[stream];
    return step ? (unsigned)(((int64_t)step < 0 ? ~address : address) % LINE >> speed_bits) : 0;
}

static size_t count_greater(const int16_t all[ENGINE_L1_MOST_WAYS], int16_t value)
{
    const __m128i *halves = (const __m128i *)all, every = _mm_set1_epi16(value);
    __m128i ones = _mm_sub_epi16(_mm_srli_epi16(_mm_cmpgt_epi16(halves[0], every), 15),
                                 _mm_cmpgt_epi16(halves[1], every));
    return (size_t)_mm_cvtsi128_si32(
        _mm_sad_epu8(_mm_packus_epi16(ones, ones), _mm_setzero_si128()));
}

bool strides_thin(struct streams *rounds, struct streams *firsts, unsigned ways)
{
    const size_t count = rounds->count;
    uint64_t speed = common_speed(rounds), whole = (uint32_t)rounds->accesses / (uint32_t)count;
    if (!speed || count > ways || whole < 2)
        return false;
    int speed_bits = __builtin_ctzll(speed), period_bits = LINE_BITS - speed_bits;
    alignas(__m128i) int16_t ranks[ENGINE_L1_MOST_WAYS] = {0}; /* the oldest goes first */
    uint64_t accesses = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned age = age_of(rounds, i, speed_bits);
        ranks[i] = (int16_t)((age + 1UL) * ENGINE_L1_MOST_WAYS - i);
        accesses += ((whole - 1 + age) >> period_bits) + 1;
    }
    for (size_t i = 0; i < count; i++) {
        size_t place = count_greater(ranks, ranks[i]);
        firsts->words[place] = rounds->words[i];
        firsts->steps[place] = rounds->steps[i] << period_bits;
        rounds->words[i] += (whole - 1) * rounds->steps[i];
    }
    firsts->count = count;
    firsts->accesses = accesses;
    rounds->accesses -= (whole - 1) * count;
    return true;
}

/* Two streams at a time, the last first, since an odd one spills into the next turn. */
size_t strides_write(struct streams *restrict streams, uint64_t *restrict words, size_t room)
{
    const size_t count = streams->count, left = streams->accesses;
    size_t written = 0;
    room = room < left ? room : left;
    for (size_t pair = (count + 1) / 2; pair-- > 0;) {
        __m128i *next = (__m128i *)streams->words + pair;
        __m128i two = *next, steps = ((const __m128i *)streams->steps)[pair];
        for (written = 0; written < room; written += count, two = _mm_add_epi64(two, steps))
            _mm_storeu_si128((__m128i *)(words + written) + pair, two);
        *next = two;
    }
    written = written < left ? written : left;
    streams->accesses -= written;
    return written;
}
