#include "engine/strides.h"

#include <string.h>

#include "engine/labels.h"

enum { LINE = ENGINE_L1_LINE_SIZE };

/* Those that do not change by the same amount in every round. */
static unsigned irregular_registers(const struct source_block *source)
{
    unsigned irregular = 0;
    for (unsigned i = 0; i < source->count; i++) {
        const struct instruction *instruction = &source->instructions[i];
        bool is_regular = !(source->written & REGISTER_BIT(instruction->stride.by));
        irregular |= instruction->written & ~(is_regular ? REGISTER_BIT(instruction->stride.reg) : 0);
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
            if (!operand->is_plain || operand->address.is_32_bit ||
                (irregular & (REGISTER_BIT(operand->address.base) | REGISTER_BIT(operand->address.index))))
                return false;
        }
    }
    return streams > 0 && streams <= MOST_STREAMS;
}

static bool is_in_run(const uint64_t *words, const uint8_t *labels, size_t position)
{
    return labels[position] == LABEL_COMPLEX && words[position] >= STRIDES_MARK;
}

size_t strides_read(struct streams *rounds, const uint64_t *words, const uint8_t *labels,
                    size_t position, size_t end)
{
    size_t count = (uint8_t)(words[position] >> STRIDES_STREAMS_AT), first = position;
    uint64_t replayed = 0, accesses = 0; /* the first, by another thread's read */
    while (is_in_run(words, labels, first - 1))
        replayed += (uint16_t)words[--first];
    while (position < end && is_in_run(words, labels, position))
        accesses += (uint16_t)words[position++];

    const uint64_t *last = words + first - count, *before = last - count;
    uint64_t ahead = replayed ? replayed / count + 1 : 1;
    for (size_t i = 0; i < count; i++) {
        rounds->steps[i] = last[i] - before[i];
        rounds->addresses[i] = last[i] + ahead * rounds->steps[i];
    }
    memcpy(rounds->labels, labels + first - count, MOST_STREAMS);
    rounds->count = count;
    rounds->turn = 0;
    rounds->accesses = accesses;
    return position;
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
        uint64_t extent = label_size(rounds->labels[i]) - 1;
        speed |= magnitude(rounds->steps[i]);
        misfits |= (rounds->addresses[i] | rounds->steps[i] | (extent + 1)) & extent;
    }
    return misfits || speed >= LINE || (speed & (speed - 1)) ? 0 : speed;
}

/* For how many rounds before the first a stream has been in its line. */
static unsigned age_of(const struct streams *rounds, size_t stream, int speed_bits)
{
    uint64_t address = rounds->addresses[stream], step = rounds->steps[stream];
    return step ? (unsigned)(((int64_t)step < 0 ? ~address : address) % LINE >> speed_bits) : 0;
}

bool strides_thin(struct streams *rounds, struct streams *firsts, unsigned ways)
{
    const size_t count = rounds->count;
    uint64_t speed = common_speed(rounds), whole = (uint32_t)rounds->accesses / (uint32_t)count;
    if (!speed || count > ways || whole < 2)
        return false;
    int speed_bits = __builtin_ctzll(speed), period_bits = LINE_BITS - speed_bits;
    uint8_t ages[MOST_STREAMS];
    for (size_t i = 0; i < count; i++)
        ages[i] = (uint8_t)age_of(rounds, i, speed_bits);

    uint64_t accesses = 0;
    for (size_t i = 0; i < count; i++) {
        size_t place = 0; /* the oldest first */
        for (size_t other = 0; other < count; other++)
            place += ages[other] + (other < i) > ages[i];
        firsts->addresses[place] = rounds->addresses[i];
        firsts->steps[place] = rounds->steps[i] << period_bits;
        firsts->labels[place] = rounds->labels[i];
        accesses += ((whole - 1 + ages[i]) >> period_bits) + 1;
    }
    firsts->count = count;
    firsts->turn = 0;
    firsts->accesses = accesses;
    rounds->turn = whole - 1;
    rounds->accesses -= rounds->turn * count;
    return true;
}

size_t strides_write(struct streams *restrict streams, uint64_t *restrict words, uint8_t *restrict labels, size_t room)
{
    const size_t count = streams->count, left = streams->accesses;
    size_t written = 0;
    uint64_t turn = streams->turn;
    for (room = room < left ? room : left; written < room; written += count, turn++) {
        for (size_t i = 0; i < count; i++)
            words[written + i] = streams->addresses[i] + turn * streams->steps[i];
        memcpy(labels + written, streams->labels, MOST_STREAMS);
    }
    written = written < left ? written : left;
    streams->turn = turn;
    streams->accesses -= written;
    return written;
}
