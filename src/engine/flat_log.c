#include "engine/flat_log.h"

#include "engine/cache_kernels.h"
#include "engine/strides.h"
#include "engine/touches.h"

enum { SHORT_STRETCH = 64, FULL = BATCH - SHORT_STRETCH };

/* Gathers short stretches of plain accesses, since the caches take long ones more cheaply. */
struct pass {
    struct engine *engine;
    engine_mask model;
    size_t count;
    uint64_t words[BATCH + WIDEST_VECTOR];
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

static const uint64_t *add_complex(struct pass *pass, const uint64_t *word, const uint64_t *end)
{
    struct engine *engine = pass->engine;
    if (word_number(*word) < STRIDES_MARK) {
        const struct access *access = &engine->accesses[word_number(*word)];
        drain(pass);
        touches_replay_access(engine, pass->model, access, word, 0);
        return word + access->words;
    }
    struct streams rounds, firsts;
    word = strides_read(&rounds, word, end);
    if (pass->model == ENGINE_CACHE_MASK &&
        strides_thin(&rounds, &firsts, engine->caches.first.ways[0]))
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
    struct pass pass;
    pass.engine = engine;
    pass.model = model;
    pass.count = 0;
    if (model == ENGINE_CACHE_MASK)
        add_marked_code(&pass);
    while (word < end)
        word = word_is_complex(*word) ? add_complex(&pass, word, end) : add_plain(&pass, word, end);
    drain(&pass);
}

static uint64_t misses_of_second(const struct engine *engine, enum engine_access kind)
{
    return engine->totals[ENGINE_SERVED(kind, 2)] + engine->totals[ENGINE_SERVED(kind, 3)];
}

static void replay_for_caches(struct engine *engine, const uint64_t *start, const uint64_t *end)
{
    uint64_t before[ENGINE_ACCESS_KINDS];
    for (int kind = 0; kind < ENGINE_ACCESS_KINDS; kind++)
        before[kind] = misses_of_second(engine, kind);
    replay_for(engine, ENGINE_CACHE_MASK, start, end);
    engine->code_marks.code_misses += misses_of_second(engine, ENGINE_FETCH) - before[ENGINE_FETCH];
    for (int kind = 0; kind < ENGINE_ACCESS_KINDS; kind++)
        engine->code_marks.all_misses += misses_of_second(engine, kind) - before[kind];
}

void flat_log_replay(struct engine *engine, const uint64_t *start, const uint64_t *end)
{
    if (engine->wanted & ENGINE_CACHE_MASK)
        replay_for_caches(engine, start, end);
    if (engine->wanted & ENGINE_TLB_MASK)
        replay_for(engine, ENGINE_TLB_MASK, start, end);
}
