#include "papillon/groups/nearest.h"

#include <ctype.h>
#include <string.h>

#include "papillon/groups/event_names.h"
#include "papillon/support/terminal.h"

/* An event that cannot be counted loses to one that is as near, but not to one that is further. */
enum { COST_OF_UNUSABLE = 1, COST_OF_EDIT = 2, COST_OF_PART = 3, FAR = 1000 };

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

/* The offer's PMU may have been left out, and qualifiers added. */
static int cost_of(const char *wanted, const char *spelling)
{
    struct text typed = text_of(event_names_own_part(wanted)), rest = typed;
    struct key offered = key_of(text_of(event_names_own_part(spelling)));
    int cost = cost_between(key_of(typed), offered);
    if (!strchr(event_names_own_part(spelling), ':'))
        cost = least(cost, cost_between(key_of(text_split(&rest, ':')), offered));
    return least(cost, cost_with_prefix(key_of(generic_names_bare(wanted)), spelling));
}

bool nearest_is_near(const struct nearest *near, const char *spelling)
{
    return cost_of(near->wanted, spelling) < FAR;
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
