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

static void drain(struct pass *pass)
{
    replay_access_words(pass->replay, pass->model, pass->words, pass->words + pass->count);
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
    return replay_access_words(pass->replay, pass->model, word + count, end);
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
    uint64_t step = goes_down ? -(uint64_t)LARGEST_ACCESS : LARGEST_ACCESS;
    uint64_t turns = (goes_down ? entry[1] - entry[2] : entry[2] - entry[1]) / LARGEST_ACCESS;
    struct streams ends = {.count = (size_t)2 * access->string.count};
    for (size_t i = 0; i < access->string.count; i++) {
        enum access_kind kind = access->string.kinds[i];
        uint64_t first = (entry[1 + 2 * i] + (access->string.has_origin[i] ? access->origin : 0)) &
                         WORD_ADDRESS_MASK;
        ends.words[2 * i] = first | (uint64_t)word_label_for(kind, access->size) << LABEL_AT;
        ends.words[2 * i + 1] =
            ends.words[2 * i] + step + (goes_down ? access->size : -(uint64_t)access->size);
        ends.strides[2 * i] = ends.strides[2 * i + 1] = step;
        entry[1 + 2 * i] += turns * step;
        if (pass->model == ENGINE_CACHE_MASK)
            pass->replay->totals[ENGINE_SERVED(kind, 0)] += turns * (LARGEST_ACCESS / access->size);
    }
    ends.accesses = turns * ends.count;
    add_streams(pass, &ends);
}

static const uint64_t *add_access(struct pass *pass, const uint64_t *word)
{
    const struct access *access = &pass->replay->table->accesses[word_number(*word)];
    uint64_t rest[1 + 2 * STRING_OPERANDS];
    if (access->form == FORM_STRING)
        add_string(pass, access, memcpy(rest, word, access->words * sizeof *word));
    drain(pass);
    replay_access(pass->replay, pass->model, access, access->form == FORM_STRING ? rest : word, 0);
    return word + access->words;
}

static const uint64_t *add_complex(struct pass *pass, const uint64_t *word, const uint64_t *end)
{
    struct replay *replay = pass->replay;
    if (word_number(*word) < STRIDES_MARK)
        return add_access(pass, word);
    struct streams loop, firsts;
    word = strides_read(&loop, word, end);
    bool is_cache = pass->model == ENGINE_CACHE_MASK;
    unsigned ways =
        is_cache ? replay->models.caches.first.ways[0] : replay->models.tlbs.data[0].ways;
    strides_skip_still(&loop, ways);
    if (is_cache && strides_thin(&loop, &firsts, ways))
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
    code_marks_note_misses(&replay->raw->code_marks, &replay->models.caches.further[1],
                           misses_of_second(replay, ACCESS_WRITE) - all,
                           misses_of_second(replay, ACCESS_FETCH) - code);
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
