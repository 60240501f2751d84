#include "engine/replay/branches.h"

_Static_assert((int)MOST_TAKEN < L1_LINE_SIZE - 1, "no branch's word is a complex one");

/* The branches have been counted as predicted. Returns how many were not. */
static uint64_t predict(struct replay *replay, const uint64_t *word, const uint64_t *end)
{
    if (!replay || !(replay->models.wanted & ENGINE_PREDICTOR_MASK))
        return 0;
    uint64_t wrong = predictor_learn(&replay->models.predictor, word, end);
    replay->totals[ENGINE_PREDICTED] -= wrong;
    replay->totals[ENGINE_MISPREDICTED] += wrong;
    return wrong;
}

/* The words that follow a complex one may look like anything. Returns the end of its entry. */
static const uint64_t *copy_complex(const struct replay *replay, const uint64_t *word,
                                    uint64_t **to)
{
    uint64_t number = word_number(*word);
    const uint64_t *end =
        word + (number < STRIDES_MARK ? replay->table->accesses[number].words : 1);
    while (word < end)
        *(*to)++ = *word++;
    return end;
}

static void predict_for_both(struct replay *replay, const uint64_t *word, const uint64_t *end)
{
    uint64_t wrong = predict(replay, word, end), seconds = predict(replay->second, word, end);
    replay->totals[ENGINE_LOGGED_BRANCHES] += (uint64_t)(end - word);
    replay->totals[ENGINE_SURPRISES] += wrong ? wrong : seconds;
}

void branches_replay(struct replay *replay, const uint64_t *word, const uint64_t *end)
{
    if (!replay->instrumentation->logs_data) {
        predict_for_both(replay, word, end);
        return;
    }
    word_sifter *sift = arch_word_sifter();
    struct sifted to = {.accesses = replay->sifted + replay->sifted_count};
    while (word < end) {
        const uint64_t *stop = end - word < BATCH ? end : word + BATCH;
        to.branches = replay->branches;
        while (word < stop && (word = sift(word, stop, &to)) < stop)
            word = copy_complex(replay, word, &to.accesses);
        predict_for_both(replay, replay->branches, to.branches);
    }
    replay->sifted_count = (size_t)(to.accesses - replay->sifted);
}
