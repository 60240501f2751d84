#include "papillon/results/measurement.h"

#include <string.h>

#include "common/tool.h"
#include "papillon/support/output.h"
#include "util/text.h"

static const struct {
    unsigned flag;
    const char *word;
} flags[] = {
    {PAPILLON_SCALED, "scaled"},
    {PAPILLON_PERTURBED, "perturbed"},
    {PAPILLON_USER_ONLY, "user mode only"},
    {QUANTITY_INCOMPLETE, "incomplete"},
    {QUANTITY_SHARED, "shared"},
    {QUANTITY_GREATEST, "greatest reading"},
    {QUANTITY_AT_LEAST, "at least"},
};

static const char *word_for(papillon_provenance_t provenance)
{
    return papillon_origin_text((papillon_origin_t){provenance, 0});
}

const char *quantity_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

void quantity_set_origin(json_t *object, papillon_origin_t origin)
{
    json_t *words = json_array();
    for (size_t i = 0; i < LENGTH(flags); i++)
        if (origin.flags & flags[i].flag)
            json_array_append_new(words, json_string(flags[i].word));
    json_object_set_new(object, "provenance", json_string(word_for(origin.provenance)));
    json_object_set_new(object, "flags", words);
}

json_t *quantity_make(const char *name, json_t *value, const char *unit, papillon_origin_t origin)
{
    json_t *quantity = json_pack("{so so so}", "name", output_text(name), "value", value, "unit",
                                 output_text(unit));
    if (!quantity)
        tool_fail("%s has no finite value, or memory has run out", name);
    quantity_set_origin(quantity, origin);
    return quantity;
}

papillon_origin_t quantity_origin(const json_t *object)
{
    papillon_origin_t origin = {0};
    for (papillon_provenance_t known = PAPILLON_HARDWARE; known <= PAPILLON_REPORTED; known++)
        if (text_is(text_trim(text_of(quantity_text(object, "provenance"))), word_for(known)))
            origin.provenance = known;
    const json_t *words = json_object_get(object, "flags");
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        for (size_t j = 0; word && j < LENGTH(flags); j++)
            origin.flags |= text_is(text_trim(text_of(word)), flags[j].word) ? flags[j].flag : 0;
    }
    return origin;
}

papillon_origin_t quantity_merge(papillon_origin_t a, papillon_origin_t b)
{
    papillon_provenance_t less_direct = a.provenance > b.provenance ? a.provenance : b.provenance;
    return (papillon_origin_t){a.provenance && b.provenance ? less_direct : 0, a.flags | b.flags};
}

/* `first` may be empty. */
static struct origin_words words_after(const char *first, papillon_origin_t origin)
{
    struct origin_words words;
    char *end = stpcpy(words.text, first);
    for (size_t i = 0; i < LENGTH(flags); i++)
        if (origin.flags & flags[i].flag)
            end = stpcpy(stpcpy(end, end == words.text ? "" : ", "), flags[i].word);
    return words;
}

struct origin_words quantity_words(papillon_origin_t origin)
{
    return words_after(word_for(origin.provenance), origin);
}

struct origin_words quantity_flag_words(papillon_origin_t origin)
{
    return words_after("", origin);
}
