#include "events/presets.h"

#include <pthread.h>

static const struct event presets[PAPI_END_idx] = {
#define IN(category) PAPI_PRESET_BIT_##category
#define PRESET(symbol, brief, text, groups)                                                        \
    [PAPI_##symbol##_idx] = {.code = PAPI_##symbol,                                                \
                             .name = "PAPI_" #symbol,                                              \
                             .short_description = (brief),                                         \
                             .description = (text),                                                \
                             .categories = (groups)},
#include "presets.def"
};

const struct event *presets_by_code(int code)
{
    int index = code & PAPI_PRESET_AND_MASK;
    return IS_PRESET(code) && index < PAPI_END_idx ? &presets[index] : NULL;
}

/* Each preset's place plus one, at its name's hash or soon after. */
static uint8_t by_name[4 * 128];

static void file_names(void)
{
    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        size_t slot = text_hash(text_of(presets[i].name));
        while (by_name[slot % COUNT_OF(by_name)])
            slot++;
        by_name[slot % COUNT_OF(by_name)] = (uint8_t)(i + 1);
    }
}

const struct event *presets_by_name(struct text name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, file_names);
    for (size_t slot = text_hash(name), place; (place = by_name[slot % COUNT_OF(by_name)]); slot++)
        if (text_is(name, presets[place - 1].name))
            return &presets[place - 1];
    return NULL;
}

static const struct {
    int preset, first, second;
    char joins;
} rules[] = {
#define SUM(preset, first, second)        {PAPI_##preset, PAPI_##first, PAPI_##second, '+'},
#define DIFFERENCE(preset, first, second) {PAPI_##preset, PAPI_##first, PAPI_##second, '-'},
#include "derived_presets.def"
};

static struct derived compiled_rules[COUNT_OF(rules)];

static void compile_rules(void)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        compiled_rules[i] = (struct derived){
            rules[i].joins == '+' ? "DERIVED_ADD" : "DERIVED_SUB",
            2,
            {presets_by_code(rules[i].first), presets_by_code(rules[i].second)},
            {3, {{.kind = 'N', .term = 0}, {.kind = 'N', .term = 1}, {.kind = rules[i].joins}}},
        };
}

const struct derived *presets_rule(int code)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (rules[i].preset == code) {
            pthread_once(&once, compile_rules);
            return &compiled_rules[i];
        }
    }
    return NULL;
}
