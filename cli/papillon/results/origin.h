/* A number's origin: its provenance, and flags for what else its reader must know. */
#ifndef RESULTS_ORIGIN_H
#define RESULTS_ORIGIN_H

#include <papillon.h>
#include <stdbool.h>
#include <stddef.h>

/* Beside PAPILLON_'s flags. */
#define ORIGIN_INCOMPLETE 0x100U  /* some of the command's work is missing from the number */
#define ORIGIN_SHARED     0x200U  /* other processes' work is in it too */
#define ORIGIN_GREATEST   0x400U  /* it is the greatest of a level's readings */
#define ORIGIN_AT_LEAST   0x800U  /* several counted it, and only the greatest count is used */
#define ORIGIN_ROUGH      0x1000U /* too much was taken off this time for a metric to rest on it */
#define ORIGIN_MEAN       0x2000U /* it is the mean over time of a level's readings */
#define ORIGIN_COARSE     0x4000U /* its sensor is updated too seldom for so short a time */

/* Every flag, in the order in which they are shown. It ends in a row of zeros. */
extern const struct origin_flag {
    unsigned flag;
    const char *word;
} origin_flags[];

/* The origin of what is worked out from both. A provenance of 0 is unknown. */
papillon_origin_t origin_merge(papillon_origin_t a, papillon_origin_t b);

const char *origin_provenance_word(papillon_provenance_t provenance);

struct origin_words {
    char text[160];
};

/* Such as "estimated, perturbed". */
struct origin_words origin_words(papillon_origin_t origin);

/* The same without the provenance: "perturbed", or "". */
struct origin_words origin_flag_words(papillon_origin_t origin);

static inline bool origin_is_engine(papillon_provenance_t provenance)
{
    return provenance == PAPILLON_COUNTED || provenance == PAPILLON_MODELLED;
}

#endif
