#include "engine/flat_log.h"

#include <string.h>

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
    uint8_t labels[BATCH + WIDEST_VECTOR];
};

_Static_assert((int)MOST_STREAMS <= SHORT_STRETCH && (int)PAGE_LINES <= SHORT_STRETCH,
               "a round or a page fits where a stretch does");

static void drain(struct pass *pass)
{
    touches_replay_plain(pass->engine, pass->model, pass->words, pass->labels, pass->count);
    pass->count = 0;
}

static void add_plain(struct pass *pass, size_t start, size_t count)
{
    const uint64_t *words = pass->engine->log.words + start;
    const uint8_t *labels = pass->engine->log.labels + start;
    if (count > SHORT_STRETCH || pass->count >= FULL)
        drain(pass);
    if (count > SHORT_STRETCH) {
        touches_replay_plain(pass->engine, pass->model, words, labels, count);
        return;
    }
    memcpy(pass->words + pass->count, words, count * sizeof *words);
    memcpy(pass->labels + pass->count, labels, count);
    pass->count += count;
}

static void add_streams(struct pass *pass, struct streams *streams)
{
    while (streams->accesses) {
        if (pass->count >= FULL)
            drain(pass);
        pass->count += strides_write(streams, pass->words + pass->count, pass->labels + pass->count,
                                     FULL - pass->count);
    }
}

static size_t add_strides(struct pass *pass, size_t start, size_t end)
{
    const struct engine *engine = pass->engine;
    struct streams rounds, firsts;
    end = strides_read(&rounds, engine->log.words, engine->log.labels, start, end);
    if (pass->model == ENGINE_CACHE_MASK &&
        strides_thin(&rounds, &firsts, engine->caches.first.ways[0]))
        add_streams(pass, &firsts);
    add_streams(pass, &rounds);
    return end;
}

static void add_marked_code(struct pass *pass)
{
    struct code_marks *marks = &pass->engine->code_marks;
    for (uint32_t page = 0; page < marks->count; page++) {
        if (pass->count >= FULL)
            drain(pass);
        size_t count = code_marks_take(marks, page, pass->words + pass->count);
        if (count)
            memset(pass->labels + pass->count, 1, PAGE_LINES);
        pass->count += count;
    }
}

static void replay_for(struct engine *engine, engine_mask model, size_t at, size_t end)
{
    const uint8_t *labels = engine->log.labels;
    struct pass pass;
    pass.engine = engine;
    pass.model = model;
    pass.count = 0;
    if (model == ENGINE_CACHE_MASK)
        add_marked_code(&pass);
    while (at < end) {
        const uint8_t *complex = memchr(labels + at, LABEL_COMPLEX, end - at);
        size_t next = complex ? (size_t)(complex - labels) : end;
        add_plain(&pass, at, next - at);
        const uint64_t *word = engine->log.words + next;
        if (complex && *word >= STRIDES_MARK) {
            at = add_strides(&pass, next, end);
            continue;
        }
        drain(&pass);
        if (complex)
            touches_replay_access(engine, model, &engine->accesses[*word], word, 0);
        at = next + 1;
    }
    drain(&pass);
}

void flat_log_replay(struct engine *engine, size_t start, size_t end)
{
    if (engine->wanted & ENGINE_CACHE_MASK)
        replay_for(engine, ENGINE_CACHE_MASK, start, end);
    if (engine->wanted & ENGINE_TLB_MASK)
        replay_for(engine, ENGINE_TLB_MASK, start, end);
}
