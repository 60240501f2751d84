#include "engine/translate/code_marks.h"

#include <string.h>

#include "model/access_word.h"
#include "util/text.h"

enum { MISSES_FOR_EACH_DOUBT = 1000 };

const uint8_t *code_marks_find(struct code_marks *marks, uintptr_t address)
{
    uintptr_t chunk = address & -(uintptr_t)CHUNK_SIZE;
    size_t position = chunk * 0x9e3779b97f4a7c15U >> 40;
    uint16_t *slot;
    while (*(slot = &marks->index[position % COUNT_OF(marks->index)]) &&
           marks->chunks[*slot - 1] != chunk)
        position++;
    if (!*slot) {
        marks->bits[marks->count] = (struct line_bits){0};
        marks->chunks[marks->count++] = chunk;
        *slot = (uint16_t)marks->count;
    }
    size_t line = address % CHUNK_SIZE / L1_LINE_SIZE;
    marks->lines += !(marks->bits[*slot - 1].known >> line & 1);
    marks->bits[*slot - 1].known |= (uint64_t)1 << line;
    return &marks->marks[*slot - 1][line];
}

/* A bit for each line. The multiplication gathers the low bits of eight bytes in the top one. */
static uint64_t marked_lines(const uint8_t lines[CHUNK_LINES])
{
    uint64_t marked = 0;
#pragma GCC unroll 8
    for (size_t line = 0; line < CHUNK_LINES; line += sizeof(uint64_t)) {
        uint64_t eight;
        memcpy(&eight, lines + line, sizeof eight);
        marked |= eight * 0x0102040810204080U >> 56 << line;
    }
    return marked;
}

size_t code_marks_take(struct code_marks *marks, uint32_t chunk, uint64_t words[CHUNK_LINES])
{
    uint8_t *lines = marks->marks[chunk];
    size_t count = 0;
    uint64_t marked = marked_lines(lines) | marks->bits[chunk].held;
    marks->bits[chunk].recent |= marked;
    for (; marked; marked &= marked - 1) {
        size_t line = (size_t)__builtin_ctzll(marked);
        lines[line] = 0;
        words[count++] = word_of_fetch(marks->chunks[chunk] + line * L1_LINE_SIZE);
    }
    return count;
}

void code_marks_forget_recent(struct code_marks *marks)
{
    for (uint32_t chunk = 0; chunk < marks->count; chunk++)
        marks->bits[chunk].recent = 0;
}

static struct line_bits *bits_of(struct code_marks *marks, const uint8_t *mark, uint64_t *bit)
{
    size_t number = (size_t)(mark - (const uint8_t *)marks->marks);
    *bit = (uint64_t)1 << number % CHUNK_LINES;
    return &marks->bits[number / CHUNK_LINES];
}

bool code_marks_hold_if_recent(struct code_marks *marks, const uint8_t *mark)
{
    uint64_t bit;
    struct line_bits *bits = bits_of(marks, mark, &bit);
    bits->held |= bits->recent & bit;
    return bits->held & bit;
}

void code_marks_release(struct code_marks *marks, const uint8_t *mark)
{
    uint64_t bit;
    struct line_bits *bits = bits_of(marks, mark, &bit);
    bits->held &= ~bit;
}

static uint64_t half_of(const struct cache *cache)
{
    return (uint64_t)cache->sets * cache->ways / 2;
}

/* A line can have missed more than once only if much of the cache was replaced. */
void code_marks_note_misses(struct code_marks *marks, const struct cache *second, uint64_t all,
                            uint64_t code)
{
    marks->all_misses += all;
    if (all > half_of(second))
        marks->doubtful_misses += code;
}

bool code_marks_mislead(const struct code_marks *marks, const struct cache *second)
{
    return marks->lines > half_of(second) ||
           marks->doubtful_misses > marks->lines + marks->all_misses / MISSES_FOR_EACH_DOUBT;
}

void code_marks_clear(struct code_marks *marks)
{
    if (marks->count)
        memset(marks->index, 0, sizeof marks->index);
    memset(marks->marks, 0, marks->count * sizeof *marks->marks);
    marks->count = 0;
    marks->lines = marks->doubtful_misses = marks->all_misses = 0;
}
