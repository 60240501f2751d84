#include "model/predictor.h"

enum { LEAST_COUNTER = -3, MOST_COUNTER = 4, MOST_USEFULNESS = 3 };
enum { SEEN_NOT_TAKEN = 1, SEEN_TAKEN = 2 };

static const uint8_t history_bits[PREDICTOR_TABLES] = {6, 22, 64};

/* Where a branch with the present history belongs in one table. */
struct place {
    struct prediction *entry;
    uint16_t tag; /* 0 is an empty entry's */
};

static inline struct place place_in(struct predictor *predictor, int table, uint64_t history,
                                    uint32_t branch)
{
    const unsigned bits = history_bits[table], entries = 1 << PREDICTOR_TABLE_BITS;
    if (bits <= PREDICTOR_TABLE_BITS) /* which need no hashing */
        return (struct place){
            &predictor
                 ->tables[table][(branch ^ history << (PREDICTOR_TABLE_BITS - bits)) % entries],
            (uint16_t)(branch >> 8)};
    uint64_t hash =
        ((bits > 32 ? history ^ history >> 29 : history << (64 - bits) >> (40 - bits)) + branch) *
        0x9e3779b97f4a7c15U;
    return (struct place){&predictor->tables[table][hash >> (64 - PREDICTOR_TABLE_BITS)],
                          (uint16_t)(hash >> 36)};
}

static inline size_t base_of(uint32_t branch)
{
    return branch % (1 << PREDICTOR_BASE_BITS);
}

/* Takes the first entry of a longer history that is of no use; those passed over become less so. */
static void allocate(struct predictor *predictor, int table, uint64_t history, uint32_t branch,
                     bool is_taken)
{
    for (; table < PREDICTOR_TABLES; table++) {
        struct place place = place_in(predictor, table, history, branch);
        if (!place.entry->usefulness) {
            *place.entry = (struct prediction){place.tag, (int8_t)is_taken, 0};
            return;
        }
        place.entry->usefulness--;
    }
}

/* For a counter that is wrong, or not yet sure. True if it was wrong. */
static __attribute__((noinline)) bool train(struct predictor *predictor, uint64_t history,
                                            uint32_t branch, bool is_taken)
{
    int8_t *counter = &predictor->base[base_of(branch)];
    const int8_t *overruled = counter;
    struct prediction *provider = NULL;
    int longer = 0; /* the first table after the one that predicts */
#pragma GCC unroll 4
    for (int table = 0; table < PREDICTOR_TABLES; table++) {
        struct place place = place_in(predictor, table, history, branch);
        bool matches = place.entry->tag == place.tag;
        overruled = matches ? counter : overruled;
        counter = matches ? &place.entry->counter : counter;
        provider = matches ? place.entry : provider;
        longer = matches ? table + 1 : longer;
    }
    bool is_wrong = (*counter > 0) != is_taken;
    if (is_wrong)
        allocate(predictor, longer, history, branch, is_taken);
    else if (provider && (*overruled > 0) != is_taken)
        provider->usefulness = MOST_USEFULNESS;
    *counter =
        (int8_t)(*counter + (is_taken ? *counter < MOST_COUNTER : -(*counter > LEAST_COUNTER)));
    return is_wrong;
}

/* A branch is first expected not to be taken. */
static __attribute__((noinline)) bool note_direction(struct predictor *predictor, uint64_t history,
                                                     uint32_t branch, bool is_taken)
{
    uint8_t *seen = &predictor->directions[base_of(branch)];
    bool is_first = !*seen;
    *seen |= SEEN_NOT_TAKEN + is_taken;
    if (!is_first)
        return train(predictor, history, branch, is_taken);
    predictor->base[base_of(branch)] = is_taken ? MOST_COUNTER : LEAST_COUNTER;
    return is_taken;
}

/* Most branches change nothing, and this finds that out with few branches of its own. */
static inline bool is_wrong(struct predictor *predictor, uint64_t history, uint32_t branch,
                            bool is_taken)
{
    unsigned seen = predictor->directions[base_of(branch)];
    if (seen == SEEN_NOT_TAKEN + (unsigned)is_taken)
        return false;
    if (seen != (SEEN_NOT_TAKEN | SEEN_TAKEN))
        return note_direction(predictor, history, branch, is_taken);
    int counter = (int)predictor->base[base_of(branch)];
#pragma GCC unroll 4
    for (int table = 0; table < PREDICTOR_TABLES; table++) {
        struct place place = place_in(predictor, table, history, branch);
        int tagged = (int)place.entry->counter;
        __asm__("" : "+r"(tagged)); /* so that the choice is not made a branch */
        counter = place.entry->tag == place.tag ? tagged : counter;
    }
    return counter != LEAST_COUNTER + is_taken * (MOST_COUNTER - LEAST_COUNTER) &&
           train(predictor, history, branch, is_taken);
}

/* Once a loop has filled the history, and its counter is sure, its iterations change nothing. */
static __attribute__((noinline)) unsigned learn_run(struct predictor *predictor, uint64_t history,
                                                    uint32_t branch, unsigned taken)
{
    bool is_full = history == UINT64_MAX, is_same = is_full && branch == predictor->calm_branch;
    if (predictor->directions[base_of(branch)] == SEEN_TAKEN ||
        (is_same && predictor->calm >= MOST_COUNTER))
        return 0;
    unsigned wrong = 0;
    for (unsigned i = 0; i < taken; i++, history = history << 1 | 1)
        wrong += is_wrong(predictor, history, branch, true);
    predictor->calm = is_full && !wrong ? (is_same ? predictor->calm : 0) + taken : 0;
    predictor->calm_branch = branch;
    return wrong;
}

uint64_t predictor_learn(struct predictor *predictor, const uint64_t *word, const uint64_t *end)
{
    uint64_t history = predictor->history, wrong = 0;
    for (; word < end; word++) {
        uint32_t branch = (uint32_t)*word >> OUTCOME_BRANCH_AT, taken = (uint8_t)*word;
        if (__builtin_expect(taken <= 1, 1)) {
            wrong += is_wrong(predictor, history, branch, taken);
            history = 2 * history + taken;
        } else if ((int32_t)*word < 0) {
            wrong += learn_run(predictor, history, branch, taken);
            history = ~(~history << taken);
        }
    }
    predictor->history = history;
    return wrong;
}
