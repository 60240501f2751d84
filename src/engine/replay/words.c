#include "engine/replay/words.h"

#include <string.h>

#include "engine/replay/replay_access.h"
#include "engine/replay/strides.h"

enum { SHORT_STRETCH = 64, FULL = BATCH - SHORT_STRETCH };

/* Gathers short stretches of plain accesses, since the caches take long ones more cheaply. */
struct pass {
    struct replay *replay;
    engine_mask model;
    size_t count;
    uint64_t *words;
};

_Static_assert((int)MOST_STREAMS <= SHORT_STRETCH && (int)CHUNK_LINES <= SHORT_STRETCH,
               "an iteration or a chunk fits where a stretch does");

/* Returns the first complex word, or `end`. May read a few words past that. */
static const uint64_t *run(const struct pass *pass, const uint64_t *word, const uint64_t *end)
{
    struct models *models = &pass->replay->models;
    uint64_t *totals = pass->replay->totals;
    return pass->model == ENGINE_CACHE_MASK
               ? models->replay_caches(&models->caches, word, end, totals + ENGINE_FIRST_SERVED)
               : tlb_model_replay(&models->tlbs, word, end, totals + ENGINE_DATA_WALKS);
}

static void drain(struct pass *pass)
{
    if (pass->count)
        run(pass, pass->words, pass->words + pass->count);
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
    if (pass->model == ENGINE_TLB_MASK)
        return run(pass, word, end);
    uint64_t *room = room_for_stretch(pass);
    size_t count = 0, most = end - word < SHORT_STRETCH ? (size_t)(end - word) : SHORT_STRETCH;
    for (; count < most && !word_is_complex(word[count]); count++)
        room[count] = word[count];
    pass->count += count;
    if (count < SHORT_STRETCH)
        return word + count;
    drain(pass);
    return run(pass, word + count, end);
}

/* Only a turn in which a stream comes to a page that the first level lacks can matter. */
static void walk_streams(const struct pass *pass, struct streams *streams)
{
    for (;;) {
        strides_skip(streams, strides_turns_in_tlb(streams, &pass->replay->models.tlbs));
        if (!streams->accesses)
            return;
        size_t count = streams->accesses < streams->count ? streams->accesses : streams->count;
        run(pass, streams->words, streams->words + count);
        strides_skip(streams, 1);
    }
}

static void add_streams(struct pass *pass, struct streams *streams)
{
    if (pass->model == ENGINE_TLB_MASK)
        walk_streams(pass, streams);
    while (streams->accesses) {
        uint64_t *room = room_for_stretch(pass);
        pass->count += strides_write(streams, room, FULL - pass->count);
    }
}

/* The first and last element of each 64 bytes are streams. Moves the pointers past those. */
static void add_string(struct pass *pass, const struct access *access, uint64_t *pointers)
{
    bool goes_down = pointers[1] < pointers[0];
    uint64_t step = goes_down ? -(uint64_t)LARGEST_ACCESS : LARGEST_ACCESS;
    uint64_t turns =
        (goes_down ? pointers[0] - pointers[1] : pointers[1] - pointers[0]) / LARGEST_ACCESS;
    struct streams ends = {.count = (size_t)2 * access->string.count};
    for (size_t i = 0; i < access->string.count; i++) {
        enum access_kind kind = access->string.kinds[i];
        uint64_t first = pointers[2 * i] & WORD_ADDRESS_MASK;
        ends.words[2 * i] = first | (uint64_t)word_label_for(kind, access->size) << LABEL_AT;
        ends.words[2 * i + 1] =
            ends.words[2 * i] + step + (goes_down ? access->size : -(uint64_t)access->size);
        ends.strides[2 * i] = ends.strides[2 * i + 1] = step;
        pointers[2 * i] += turns * step;
        if (pass->model == ENGINE_CACHE_MASK)
            pass->replay->totals[ENGINE_SERVED(kind, 0)] += turns * (LARGEST_ACCESS / access->size);
    }
    ends.accesses = turns * ends.count;
    add_streams(pass, &ends);
}

static const uint64_t *add_access(struct pass *pass, const uint64_t *word)
{
    const struct access *access = &pass->replay->table->accesses[word_number(*word)];
    if (access->form == FORM_STRING) {
        uint64_t pointers[2 * STRING_OPERANDS] = {0};
        replay_access_pointers(access, word, pointers);
        add_string(pass, access, pointers);
        drain(pass);
        replay_access_string(pass->replay, pass->model, access, pointers);
    } else {
        drain(pass);
        replay_access(pass->replay, pass->model, access, word);
    }
    return word + access->words;
}

static const uint64_t *add_complex(struct pass *pass, const uint64_t *word, const uint64_t *end)
{
    struct replay *replay = pass->replay;
    if (word_number(*word) < STRIDES_MARK)
        return add_access(pass, word);
    struct streams loop, firsts;
    word = strides_read(&loop, word, end);
    unsigned ways = replay->models.caches.first.ways[0];
    if (pass->model == ENGINE_CACHE_MASK)
        strides_skip_still(&loop, ways);
    if (pass->model == ENGINE_CACHE_MASK && strides_thin(&loop, &firsts, ways))
        add_streams(pass, &firsts);
    add_streams(pass, &loop);
    return word;
}

static void add_marked_code(struct pass *pass)
{
    struct code_marks *marks = &pass->replay->raw->code_marks;
    for (uint32_t chunk = 0; chunk < marks->count; chunk++) {
        uint64_t *room = room_for_stretch(pass);
        pass->count += code_marks_take(marks, chunk, room);
    }
}

static void replay_for(struct replay *replay, engine_mask model, const uint64_t *word,
                       const uint64_t *end)
{
    struct pass pass = {replay, model, 0, replay->gathered};
    if (model == ENGINE_CACHE_MASK)
        add_marked_code(&pass);
    while (word < end)
        word = word_is_complex(*word) ? add_complex(&pass, word, end) : add_plain(&pass, word, end);
    drain(&pass);
}

/* Of the kinds of access up to `last`. */
static uint64_t misses_of_second(const struct replay *replay, int last)
{
    uint64_t misses = 0;
    for (int kind = ACCESS_FETCH; kind <= last; kind++)
        misses += replay->totals[ENGINE_SERVED(kind, 2)] + replay->totals[ENGINE_SERVED(kind, 3)];
    return misses;
}

static void replay_for_caches(struct replay *replay, const uint64_t *start, const uint64_t *end)
{
    uint64_t all = misses_of_second(replay, ACCESS_WRITE),
             code = misses_of_second(replay, ACCESS_FETCH);
    replay_for(replay, ENGINE_CACHE_MASK, start, end);
    all = misses_of_second(replay, ACCESS_WRITE) - all;
    code_marks_note_misses(&replay->raw->code_marks, &replay->models.caches.further[1], all,
                           misses_of_second(replay, ACCESS_FETCH) - code);
    if (replay->models.caches.depth == MODEL_CACHE_LEVELS)
        sharing_note_use(&replay->models.sharing,
                         &replay->models.caches.further[MODEL_CACHE_LEVELS - 1], all);
}

void words_replay(struct replay *replay, const uint64_t *start, const uint64_t *end)
{
    if (replay->models.wanted & ENGINE_CACHE_MASK)
        replay_for_caches(replay, start, end);
    if (replay->models.wanted & ENGINE_TLB_MASK)
        replay_for(replay, ENGINE_TLB_MASK, start, end);
}

bool words_marks_mislead(const struct replay *replay)
{
    const struct cache_model *caches = &replay->models.caches;
    return replay->instrumentation->fetches == FETCHES_MARKED && caches->depth > 1 &&
           code_marks_mislead(&replay->raw->code_marks, &caches->further[1]);
}
