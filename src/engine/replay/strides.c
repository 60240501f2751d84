#include "engine/replay/strides.h"

enum { LINE = L1_LINE_SIZE };

/* Vectors of 16 bytes, which every processor has. */
typedef uint64_t two_words __attribute__((vector_size(16), aligned(8), may_alias));
typedef int16_t eight_ranks __attribute__((vector_size(16), may_alias));

static bool is_in_run(uint64_t word)
{
    return word_is_complex(word) && word_number(word) >= STRIDES_MARK;
}

const uint64_t *strides_read(struct streams *loop, const uint64_t *word, const uint64_t *end)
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
        loop->strides[i] = last[i] - before[i];
        loop->words[i] = last[i] + ahead * loop->strides[i];
    }
    loop->count = count;
    loop->accesses = accesses;
    return word;
}

void strides_skip_still(struct streams *loop, unsigned ways)
{
    size_t lines = loop->count;
    for (size_t i = 0; i < loop->count; i++) {
        if (loop->strides[i])
            return;
        lines += word_straddles(loop->words[i]);
    }
    if (lines > 0 && lines <= ways)
        loop->accesses %= loop->count;
}

static uint64_t magnitude(uint64_t stride)
{
    return (int64_t)stride < 0 ? -stride : stride;
}

/* The size of every stride that is not 0, if that divides a line and no access can straddle two. */
static uint64_t common_speed(const struct streams *loop)
{
    uint64_t speed = 0, misfits = 0;
    for (size_t i = 0; i < loop->count; i++) {
        uint64_t extent = word_extent(loop->words[i]);
        speed |= magnitude(loop->strides[i]);
        misfits |= (loop->words[i] | loop->strides[i] | (extent + 1)) & extent;
    }
    return misfits || speed >= LINE || (speed & (speed - 1)) ? 0 : speed;
}

/* For how many iterations before the first a stream has been in its line. */
static unsigned age_of(const struct streams *loop, size_t stream, int speed_bits)
{
    uint64_t address = loop->words[stream], stride = loop->strides[stream];
    return stride ? (unsigned)(((int64_t)stride < 0 ? ~address : address) % LINE >> speed_bits) : 0;
}

/* A comparison gives -1 where it holds. The multiplication adds up four lanes in the top one. */
static size_t count_greater(const int16_t all[L1_MOST_WAYS], int16_t value)
{
    const eight_ranks *halves = (const eight_ranks *)all;
    two_words ones = (two_words)(-(halves[0] > value) - (halves[1] > value));
    return (ones[0] + ones[1]) * 0x0001000100010001U >> 48;
}

bool strides_thin(struct streams *loop, struct streams *firsts, unsigned ways)
{
    const size_t count = loop->count;
    uint64_t speed = common_speed(loop), whole = (uint32_t)loop->accesses / (uint32_t)count;
    if (!speed || count > ways || whole < 2)
        return false;
    int speed_bits = __builtin_ctzll(speed), period_bits = L1_LINE_BITS - speed_bits;
    alignas(eight_ranks) int16_t ranks[L1_MOST_WAYS] = {0}; /* the oldest goes first */
    uint64_t accesses = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned age = age_of(loop, i, speed_bits);
        ranks[i] = (int16_t)((age + 1UL) * L1_MOST_WAYS - i);
        accesses += ((whole - 1 + age) >> period_bits) + 1;
    }
    for (size_t i = 0; i < count; i++) {
        size_t place = count_greater(ranks, ranks[i]);
        firsts->words[place] = loop->words[i];
        firsts->strides[place] = loop->strides[i] << period_bits;
        loop->words[i] += (whole - 1) * loop->strides[i];
    }
    firsts->count = count;
    firsts->accesses = accesses;
    loop->accesses -= (whole - 1) * count;
    return true;
}

/* Two streams at a time, the last first, since an odd one spills into the next turn. */
size_t strides_write(struct streams *restrict streams, uint64_t *restrict words, size_t room)
{
    const size_t count = streams->count, left = streams->accesses;
    size_t written = 0;
    room = room < left ? room : left;
    for (size_t pair = (count + 1) / 2; pair-- > 0;) {
        two_words *next = (two_words *)streams->words + pair;
        two_words two = *next, strides = ((const two_words *)streams->strides)[pair];
        for (written = 0; written < room; written += count, two += strides)
            ((two_words *)(words + written))[pair] = two;
        *next = two;
    }
    written = written < left ? written : left;
    streams->accesses -= written;
    return written;
}

uint64_t strides_turns_in_tlb(const struct streams *streams, const struct tlb_model *tlb)
{
    const uint64_t page = (uint64_t)1 << TLB_PAGE_BITS;
    uint64_t turns = streams->accesses < page ? streams->accesses : page;
    turns = (uint32_t)(turns + streams->count - 1) / (uint32_t)streams->count;
    for (size_t i = 0; turns && i < streams->count; i++) {
        uint64_t word = streams->words[i], stride = streams->strides[i];
        uint64_t room = ((int64_t)stride < 0 ? word : ~(word + word_extent(word))) % page;
        if (!tlb_model_has(tlb, word, word_extent(word)))
            return 0;
        if (magnitude(stride) > room)
            turns = 1;
        else if ((turns - 1) * magnitude(stride) > room)
            turns = (uint32_t)room / (uint32_t)magnitude(stride) + 1;
    }
    return turns;
}

void strides_skip(struct streams *streams, uint64_t turns)
{
    uint64_t accesses = turns * streams->count;
    streams->accesses -= accesses < streams->accesses ? accesses : streams->accesses;
    for (size_t i = 0; turns && streams->accesses && i < streams->count; i++)
        streams->words[i] += turns * streams->strides[i];
}
