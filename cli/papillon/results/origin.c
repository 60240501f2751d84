#include "papillon/results/origin.h"

#include <string.h>

const struct origin_flag origin_flags[] = {
    {PAPILLON_SCALED, "scaled"},
    {PAPILLON_PERTURBED, "perturbed"},
    {ORIGIN_ROUGH, "rough"},
    {PAPILLON_USER_ONLY, "user mode only"},
    {ORIGIN_INCOMPLETE, "incomplete"},
    {ORIGIN_SHARED, "shared"},
    {ORIGIN_GREATEST, "greatest reading"},
    {ORIGIN_MEAN, "mean reading"},
    {ORIGIN_COARSE, "coarse"},
    {ORIGIN_AT_LEAST, "at least"},
    {0},
};

papillon_origin_t origin_merge(papillon_origin_t a, papillon_origin_t b)
{
    papillon_provenance_t less_direct = a.provenance > b.provenance ? a.provenance : b.provenance;
    return (papillon_origin_t){a.provenance && b.provenance ? less_direct : 0, a.flags | b.flags};
}

const char *origin_provenance_word(papillon_provenance_t provenance)
{
    return papillon_origin_text((papillon_origin_t){provenance, 0});
}

/* `first` may be empty. */
static struct origin_words words_after(const char *first, papillon_origin_t origin)
{
    struct origin_words words;
    char *end = stpcpy(words.text, first);
    for (const struct origin_flag *row = origin_flags; row->word; row++)
        if (origin.flags & row->flag)
            end = stpcpy(stpcpy(end, end == words.text ? "" : ", "), row->word);
    return words;
}

struct origin_words origin_words(papillon_origin_t origin)
{
    return words_after(origin_provenance_word(origin.provenance), origin);
}

struct origin_words origin_flag_words(papillon_origin_t origin)
{
    return words_after("", origin);
}
