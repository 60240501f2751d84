/* Parts the words of branches from those of accesses (access_word.h). */
#ifndef MODEL_SIFTER_H
#define MODEL_SIFTER_H

#include "model/access_word.h"

/* A sifter may write so many words past the end of each kind. */
enum { SIFTER_SLACK = 4 };

/* Where the next of each goes. */
struct sifted {
    uint64_t *accesses, *branches;
};

/* Returns the first word that is truly complex, or `end`. */
typedef const uint64_t *word_sifter(const uint64_t *word, const uint64_t *end, struct sifted *to);

/* The one that runs on any processor. */
word_sifter sifter_sift;

#endif
