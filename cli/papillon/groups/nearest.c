#include "papillon/groups/nearest.h"

#include <ctype.h>
#include <string.h>

#include "common/events.h"
#include "papillon/groups/generic_names.h"
#include "papillon/groups/groups.h"
#include "papillon/support/terminal.h"

/* An event that cannot be counted loses to one that is as near, but not to one that is further. */
enum { COST_OF_UNUSABLE = 1, COST_OF_EDIT = 2, COST_OF_PART = 3, FAR = 1000 };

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

struct key {
    int length;
    char letters[NEAREST_NAME_SIZE];
};

/* What is left without prefixes, letter case and punctuation. */
static struct key key_of(struct text name)
{
    struct key key = {0};
    text_skip_prefix(&name, "PAPI_");
    for (size_t i = 0; i < name.length && key.length + 1 < NEAREST_NAME_SIZE; i++)
        if (!strchr("-_.: ", name.start[i]))
            key.letters[key.length++] = (char)tolower((unsigned char)name.start[i]);
    return key;
}

static int least(int a, int b)
{
    return a < b ? a : b;
}

/* Letters added, dropped, changed, or swapped with a neighbour. */
static int count_edits(const struct key *a, const struct key *b)
{
    int rows[3][NEAREST_NAME_SIZE] = {{0}};
    for (int i = 0; i <= a->length; i++) {
        int *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (int j = 0; j <= b->length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = least(least(above[j], row[j - 1]) + 1,
                           above[j - 1] + (a->letters[i - 1] != b->letters[j - 1]));
            if (i > 1 && j > 1 && a->letters[i - 1] == b->letters[j - 2] &&
                a->letters[i - 2] == b->letters[j - 1])
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a->length % 3][b->length];
}

static int cost_between(struct key wanted, struct key offered)
{
    int edits = count_edits(&wanted, &offered);
    int cost = edits <= least((wanted.length + 1) / 3, 4) ? edits * COST_OF_EDIT : FAR;
    bool is_part =
        (wanted.length >= 3 && strstr(offered.letters, wanted.letters)) ||
        (offered.length >= 5 && !strncmp(wanted.letters, offered.letters, offered.length));
    return is_part ? least(cost, COST_OF_PART) : cost;
}

/* For a slip in the prefix itself, as in PAIP_TOT_INS or pref::CS. */
static int cost_with_prefix(struct key wanted, const char *spelling)
{
    char unskippable[NEAREST_NAME_SIZE];
    snprintf(unskippable, sizeof unskippable, "_%s", spelling);
    struct key whole = key_of(text_of(unskippable));
    int edits = count_edits(&wanted, &whole);
    return edits <= 2 && wanted.length > 3 * edits ? edits * COST_OF_EDIT : FAR;
}

/* Without "pmu::" or "component:::". */
static const char *own_part(const char *name)
{
    const char *colons = strstr(name, "::");
    return colons ? colons + strspn(colons, ":") : name;
}

/* The offer's PMU may have been left out, and qualifiers added. */
static int cost_of(const char *wanted, const char *spelling)
{
    struct text typed = text_of(own_part(wanted)), rest = typed;
    struct key offered = key_of(text_of(own_part(spelling)));
    int cost = cost_between(key_of(typed), offered);
    if (!strchr(own_part(spelling), ':'))
        cost = least(cost, cost_between(key_of(text_split(&rest, ':')), offered));
    return least(cost, cost_with_prefix(key_of(generic_names_bare(wanted)), spelling));
}

void nearest_offer(struct nearest *near, const char *spelling, const char *name, bool is_usable)
{
    struct nearest_name offer = {.cost = cost_of(near->wanted, spelling) +
                                         (is_usable ? 0 : COST_OF_UNUSABLE),
                                 .is_usable = is_usable};
    if (offer.cost >= FAR || strlen(name) >= sizeof offer.name)
        return;
    text_copy(offer.name, sizeof offer.name, name);
    size_t place = 0;
    while (place < near->count && strcmp(near->names[place].name, name) != 0)
        place++;
    if (place == near->count && place < NEAREST_MOST)
        near->names[near->count++].cost = FAR;
    place -= place == NEAREST_MOST;
    if (near->names[place].cost <= offer.cost)
        return;
    for (; place > 0 && near->names[place - 1].cost > offer.cost; place--)
        near->names[place] = near->names[place - 1];
    near->names[place] = offer;
}

/* Only a name that is near is worth a trial. */
static void offer_event(struct nearest *near, const char *spelling, const char *name)
{
    int code;
    if (cost_of(near->wanted, spelling) < FAR)
        nearest_offer(near, spelling, name,
                      PAPI_event_name_to_code(name, &code) == PAPI_OK && event_provenance(code));
}

/* With the nearest unit masks, if one was typed. It is usable if any of its forms is. */
static void offer_native(struct nearest *near, const PAPI_event_info_t *info)
{
    if (generic_names_usual(info->symbol) || cost_of(near->wanted, info->symbol) >= FAR)
        return;
    bool has_mask = strchr(own_part(near->wanted), ':');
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

void nearest_offer_events(struct nearest *near)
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

void nearest_print(const struct nearest *near, FILE *stream)
{
    size_t count = near->count;
    while (count && near->names[count - 1].cost > near->names[0].cost + COST_OF_EDIT)
        count--;
    for (size_t i = 0; i < count; i++) {
        const char *before = i == 0 ? "Did you mean " : i + 1 < count ? ", " : " or ";
        terminal_print(stream, STYLE_PLAIN, "%s%s%s", before, near->names[i].name,
                       near->names[i].is_usable ? "" : " (unavailable here)");
    }
    fputs(count ? "?\n" : "", stream);
}

void nearest_refuse_to_count(const char *name, const char *reason)
{
    tool_complain("cannot count %s: %s", name, reason);
    struct nearest near = {.wanted = name};
    nearest_offer_events(&near);
    if (near.count && near.names[0].cost == 0 && !strncmp(near.names[0].name, "PAPI_", 5))
        fprintf(stderr, "Try %s, which can be counted here.\n", near.names[0].name);
    fputs("`papillon doctor` tells what is missing on this machine, and the cure.\n", stderr);
    exit(2);
}

void nearest_refuse_event(const char *name)
{
    tool_complain("%s", papillon_last_reason());
    struct nearest near = {.wanted = name};
    nearest_offer_events(&near);
    nearest_print(&near, stderr);
    const struct group *group = groups_named(name);
    if (group)
        fprintf(stderr, "There is a group of that name: `papillon stat -g %s`.\n", group->name);
    fputs("`papillon list` shows what can be counted here.\n", stderr);
    exit(2);
}
