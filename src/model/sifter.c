#include "model/sifter.h"

/* Each word is written to both places, so that the processor need not guess its kind. */
const uint64_t *sifter_sift(const uint64_t *word, const uint64_t *end, struct sifted *to)
{
    struct sifted next = *to;
    for (; word < end && !word_is_truly_complex(*word); word++) {
        size_t is_branch = word_is_complex(*word);
        *next.accesses = *next.branches = *word;
        next.branches += is_branch;
        next.accesses += 1 - is_branch;
    }
    *to = next;
    return word;
}
