#include "papillon/groups/suggestions.h"

#include <string.h>

#include "common/events.h"
#include "common/tool.h"
#include "papillon/groups/event_names.h"
#include "papillon/groups/groups.h"

/* What users of other tools call the presets. */
static const struct {
    const char *word;
    int preset;
} other_words[] = {
    {"instructions", PAPI_TOT_INS},
    {"cycles", PAPI_TOT_CYC},
    {"cpu-cycles", PAPI_TOT_CYC},
    {"ref-cycles", PAPI_REF_CYC},
    {"branches", PAPI_BR_INS},
    {"branch-misses", PAPI_BR_MSP},
    {"cache-references", PAPI_L3_TCA},
    {"cache-misses", PAPI_L3_TCM},
    {"L1-dcache-loads", PAPI_L1_DCR},
    {"L1-dcache-load-misses", PAPI_L1_LDM},
    {"L1-icache-load-misses", PAPI_L1_ICM},
    {"LLC-load-misses", PAPI_L3_LDM},
    {"dTLB-load-misses", PAPI_TLB_DM},
    {"iTLB-load-misses", PAPI_TLB_IM},
    {"loads", PAPI_LD_INS},
    {"stores", PAPI_SR_INS},
    {"flops", PAPI_FP_OPS},
};

/* Only a name that is near is worth trying. */
static void offer_event(struct nearest *near, const char *spelling, const char *name)
{
    int code;
    if (nearest_is_near(near, spelling))
        nearest_offer(near, spelling, name,
                      PAPI_event_name_to_code(name, &code) == PAPI_OK && event_provenance(code));
}

/* With the nearest unit masks, if one was typed. It is usable if any of its forms is. */
static void offer_native(struct nearest *near, const PAPI_event_info_t *info)
{
    if (generic_names_usual(info->symbol) || !nearest_is_near(near, info->symbol))
        return;
    bool has_mask = strchr(event_names_own_part(near->wanted), ':');
    bool is_usable = event_provenance((int)info->event_code);
    struct nearest masked = {.wanted = near->wanted};
    for (struct walk walk = walk_qualifiers(info); walk_next(&walk);) {
        bool counts = event_provenance(walk.code);
        is_usable |= counts;
        if (has_mask)
            nearest_offer(&masked, walk.info.symbol, walk.info.symbol, counts);
    }
    for (size_t i = 0; i < masked.count; i++)
        nearest_offer(near, masked.names[i].name, masked.names[i].name, masked.names[i].is_usable);
    if (masked.count == 0)
        nearest_offer(near, info->symbol, info->symbol, is_usable);
}

static void offer_walk(struct nearest *near, struct walk walk)
{
    while (walk_next(&walk))
        offer_event(near, walk.info.symbol, walk.info.symbol);
}

void suggestions_offer_events(struct nearest *near)
{
    char name[PAPI_MAX_STR_LEN];
    offer_walk(near, walk_presets());
    offer_walk(near, walk_user_events());
    for (size_t i = 0; i < LENGTH(other_words); i++)
        if (PAPI_event_code_to_name(other_words[i].preset, name) == PAPI_OK)
            offer_event(near, other_words[i].word, name);
    for (const struct generic_name *row = generic_names; row->name; row++) {
        char spelling[PAPI_MAX_STR_LEN];
        snprintf(spelling, sizeof spelling, "perf::%s", row->name);
        snprintf(name, sizeof name, "perf::%s", generic_names_usual(row->name)->name);
        offer_event(near, spelling, name);
    }
    for (int component = 0; component < PAPI_num_components(); component++)
        for (struct walk walk = walk_natives(component); walk_next(&walk);)
            offer_native(near, &walk.info);
}

void suggestions_refuse_to_count(const char *name, const char *reason)
{
    tool_complain("cannot count %s: %s", name, reason);
    struct nearest near = {.wanted = name};
    suggestions_offer_events(&near);
    /* A preset cannot do what a qualifier asks. */
    bool is_qualified = strchr(event_names_own_part(name), ':');
    if (!is_qualified && near.count && near.names[0].cost == 0 &&
        !strncmp(near.names[0].name, "PAPI_", 5))
        fprintf(stderr, "Try %s, which can be counted here.\n", near.names[0].name);
    fputs("`papillon doctor` tells what is missing on this machine, and the cure.\n", stderr);
    exit(2);
}

void suggestions_refuse_event(const char *name)
{
    tool_complain("%s", papillon_last_reason());
    struct nearest near = {.wanted = name};
    suggestions_offer_events(&near);
    nearest_print(&near, stderr);
    const struct group *group = groups_named(name);
    if (group)
        fprintf(stderr, "There is a group of that name: `papillon stat -g %s`.\n", group->name);
    fputs("`papillon list` shows what can be counted here.\n", stderr);
    exit(2);
}
