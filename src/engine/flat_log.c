#include "engine/flat_log.h"

#include <string.h>

#include "engine/strides.h"
#include "engine/touches.h"

enum { SHORT_STRETCH = 64, FULL = BATCH - SHORT_STRETCH };

/* Gathers short stretches of plain accesses, since the caches take long ones more cheaply. */
struct pass {
    struct engine *engine;
    engine_mask model;
    size_t count;
    uint64_t *words;
};

_Static_assert((int)MOST_STREAMS <= SHORT_STRETCH && (int)PAGE_LINES <= SHORT_STRETCH,
               "a round or a page fits where a stretch does");

static void drain(struct pass *pass)
{
    touches_replay_plain(pass->engine, pass->model, pass->words, pass->words + pass->count);
    pass->count = 0;
}

static uint64_t *room_for_stretch(struct pass *pass)
{
    if (pass->count >= FULL)
        drain(pass);
    return pass->words + pass->count;
}

/* Returns the first complex word, or `end`. */
static const uint64_t *add_plain(struct pass *pass, const uint64_t *word, const uint64_t *end)
{
    uint64_t *room = room_for_stretch(pass);
    size_t count = 0, most = end - word < SHORT_STRETCH ? (size_t)(end - word) : SHORT_STRETCH;
    for (; count < most && !word_is_complex(word[count]); count++)
        room[count] = word[count];
    pass->count += count;
    if (count < SHORT_STRETCH)
        return word + count;
    drain(pass);
    return touches_replay_plain(pass->engine, pass->model, word + count, end);
}

static void add_streams(struct pass *pass, struct streams *streams)
{
    while (streams->accesses) {
        uint64_t *room = room_for_stretch(pass);
        pass->count += strides_write(streams, room, FULL - pass->count);
    }
}

/* The first and last element of each 64 bytes are streams. Moves the pointers in `entry` past
 * those. */
static void add_string(struct pass *pass, const struct access *access, uint64_t *entry)
{
    bool goes_down = entry[2] < entry[1];
    uint64_t step = goes_down ? -(uint64_t)ENGINE_L1_LINE_SIZE : ENGINE_L1_LINE_SIZE;
    uint64_t turns = (goes_down ? entry[1] - entry[2] : entry[2] - entry[1]) / ENGINE_L1_LINE_SIZE;
    struct streams ends = {.count = (size_t)2 * access->string.count};
    for (size_t i = 0; i < access->string.count; i++) {
        enum engine_access kind = access->string.kinds[i];
        uint64_t first =
            entry[1 + 2 * i] + (access->string.registers[i] == RSI ? access->origin : 0);
        ends.words[2 * i] = first | (uint64_t)word_label_for(kind, access->size) << LABEL_AT;
        ends.words[2 * i + 1] =
            ends.words[2 * i] + step + (goes_down ? access->size : -(uint64_t)access->size);
        ends.steps[2 * i] = ends.steps[2 * i + 1] = step;
        entry[1 + 2 * i] += turns * step;
        if (pass->model == ENGINE_CACHE_MASK)
            pass->engine->totals[ENGINE_SERVED(kind, 0)] +=
                turns * (ENGINE_L1_LINE_SIZE / access->size);
    }
    ends.accesses = turns * ends.count;
    add_streams(pass, &ends);
}

static const uint64_t *add_access(struct pass *pass, const uint64_t *word)
{
    const struct access *access = &pass->engine->accesses[word_number(*word)];
    uint64_t rest[1 + 2 * STRING_OPERANDS];
    if (access->form == ACCESS_STRING)
        add_string(pass, access, memcpy(rest, word, access->words * sizeof *word));
    drain(pass);
    touches_replay_access(pass->engine, pass->model, access,
                          access->form == ACCESS_STRING ? rest : word, 0);
    return word + access->words;
}

static const uint64_t *add_complex(struct pass *pass, const uint64_t *word, const uint64_t *end)
{
    struct engine *engine = pass->engine;
    if (word_number(*word) < STRIDES_MARK)
        return add_access(pass, word);
    struct streams rounds, firsts;
    word = strides_read(&rounds, word, end);
    bool is_cache = pass->model == ENGINE_CACHE_MASK;
    unsigned ways = is_cache ? engine->caches.first.ways[0] : engine->tlbs.data[0].ways;
    strides_skip_still(&rounds, ways);
    if (is_cache && strides_thin(&rounds, &firsts, ways))
        add_streams(pass, &firsts);
    add_streams(pass, &rounds);
    return word;
}

static void add_marked_code(struct pass *pass)
{
    struct code_marks *marks = &pass->engine->code_marks;
    for (uint32_t page = 0; page < marks->count; page++) {
        uint64_t *room = room_for_stretch(pass);
        pass->count += code_marks_take(marks, page, room);
    }
}

static void replay_for(struct engine *engine, engine_mask model, const uint64_t *word,
                       const uint64_t *end)
{
    struct pass pass = {engine, model, 0, engine->gathered};
    if (model == ENGINE_CACHE_MASK)
        add_marked_code(&pass);
    while (word < end)
        word = word_is_complex(*word) ? add_complex(&pass, word, end) : add_plain(&pass, word, end);
    drain(&pass);
}

/* Of the kinds of access up to `last`. */
static uint64_t misses_of_second(const struct engine *engine, int last)
{
    uint64_t misses = 0;
    for (int kind = ENGINE_FETCH; kind <= last; kind++)
        misses += engine->totals[ENGINE_SERVED(kind, 2)] + engine->totals[ENGINE_SERVED(kind, 3)];
    return misses;
}

static void replay_for_caches(struct engine *engine, const uint64_t *start, const uint64_t *end)
{
    uint64_t all = misses_of_second(engine, ENGINE_WRITE),
             code = misses_of_second(engine, ENGINE_FETCH);
    replay_for(engine, ENGINE_CACHE_MASK, start, end);
    code_marks_note_misses(&engine->code_marks, &engine->caches.further[1],
                           misses_of_second(engine, ENGINE_WRITE) - all,
                           misses_of_second(engine, ENGINE_FETCH) - code);
}

void flat_log_replay(struct engine *engine, const uint64_t *start, const uint64_t *end)
{
    if (engine->wanted & ENGINE_CACHE_MASK)
        replay_for_caches(engine, start, end);
    if (engine->wanted & ENGINE_TLB_MASK)
        replay_for(engine, ENGINE_TLB_MASK, start, end);
}
