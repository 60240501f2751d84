/* A number with its label, as it stands in every JSON result: an object with `name`, `value`,
 * `unit`, `provenance` (one word) and `flags` (an array of words). */
#ifndef RESULTS_MEASUREMENT_H
#define RESULTS_MEASUREMENT_H

#include <jansson.h>
#include <papillon.h>
#include <stdbool.h>

/* Beside PAPILLON_'s flags. */
#define QUANTITY_INCOMPLETE 0x100U /* some of the command's work is missing from the number */
#define QUANTITY_SHARED     0x200U /* other processes' work is in it too */
#define QUANTITY_GREATEST   0x400U /* it is the greatest of a level's readings */
#define QUANTITY_AT_LEAST   0x800U /* several counted it, and only the greatest count is used */

/* Takes over `value`. */
json_t *quantity_make(const char *name, json_t *value, const char *unit, papillon_origin_t origin);

/* Sets, or reads, just `provenance` and `flags` of any object. An unknown provenance is 0. */
void quantity_set_origin(json_t *object, papillon_origin_t origin);
papillon_origin_t quantity_origin(const json_t *object);

/* The origin of what is worked out from both. */
papillon_origin_t quantity_merge(papillon_origin_t a, papillon_origin_t b);

struct origin_words {
    char text[128];
};

/* Such as "estimated, perturbed". */
struct origin_words quantity_words(papillon_origin_t origin);

/* The same without the provenance: "perturbed", or "". */
struct origin_words quantity_flag_words(papillon_origin_t origin);

static inline bool quantity_is_engines(papillon_provenance_t provenance)
{
    return provenance == PAPILLON_COUNTED || provenance == PAPILLON_MODELLED;
}

/* A member that is a string; "" if it is not. */
const char *quantity_text(const json_t *object, const char *key);

#endif
