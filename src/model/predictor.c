#include "model/predictor.h"

enum { LEAST_COUNTER = -3, MOST_COUNTER = 4, MOST_USEFULNESS = 3 };

static const uint8_t history_bits[PREDICTOR_TABLES] = {4, 12, 28, 64};

/* Where a branch with the present history belongs in one table. */
struct place {
    struct prediction *entry;
    uint16_t tag; /* never 0, as an empty entry's is */
};

static uint64_t mix(uint64_t value)
{
    return (value ^ value >> 32) * 0x9e3779b97f4a7c15U;
}

static struct place place_in(struct predictor *predictor, int table, uint64_t branch)
{
    uint64_t hash =
        mix(branch + mix(predictor->history & UINT64_MAX >> (64 - history_bits[table])));
    return (struct place){&predictor->tables[table][hash >> (64 - PREDICTOR_TABLE_BITS)],
                          (uint16_t)(hash >> 32 | 1)};
}

static void train(int8_t *counter, bool is_taken)
{
    *counter =
        (int8_t)(*counter + (is_taken ? *counter < MOST_COUNTER : -(*counter > LEAST_COUNTER)));
}

/* Takes the first of these entries that is of no use; those passed over become less so. */
static void allocate(const struct place *place, const struct place *past, bool is_taken)
{
    for (; place < past && place->entry->usefulness; place++)
        place->entry->usefulness--;
    if (place < past)
        *place->entry = (struct prediction){place->tag, (int8_t)is_taken, 0};
}

bool predictor_learn(struct predictor *predictor, uintptr_t pc, bool is_taken)
{
    uint64_t branch = mix(pc);
    struct place places[PREDICTOR_TABLES];
    int8_t *counter = &predictor->base[branch >> (64 - PREDICTOR_BASE_BITS)];
    const int8_t *overruled = counter;
    int longer = 0; /* the first table after the one that predicts */
    for (int table = 0; table < PREDICTOR_TABLES; table++) {
        places[table] = place_in(predictor, table, branch);
        if (places[table].entry->tag == places[table].tag) {
            overruled = counter;
            counter = &places[table].entry->counter;
            longer = table + 1;
        }
    }

    bool is_right = (*counter > 0) == is_taken;
    if (!is_right)
        allocate(places + longer, places + PREDICTOR_TABLES, is_taken);
    else if ((*overruled > 0) != is_taken)
        places[longer - 1].entry->usefulness = MOST_USEFULNESS;
    train(counter, is_taken);
    bool is_calm =
        is_right && is_taken && predictor->history == UINT64_MAX && pc == predictor->last_pc;
    predictor->calm = is_calm ? predictor->calm + (predictor->calm < UINT8_MAX) : 0;
    predictor->last_pc = pc;
    predictor->history = predictor->history << 1 | is_taken;
    return is_right;
}

bool predictor_is_settled(const struct predictor *predictor)
{
    return predictor->calm >= MOST_COUNTER;
}
