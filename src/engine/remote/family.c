#include "engine/remote/family.h"

#include <string.h>

#include "engine/reading.h"

void family_widen_order(struct order *order, const struct engine_session *session)
{
    unsigned depth = order->geometry.cache_depth;
    if (session->counters & (ENGINE_CACHE_MASK | ENGINE_TLB_MASK))
        order->geometry = *session->geometry;
    if (order->geometry.cache_depth < depth)
        order->geometry.cache_depth = depth;
    order->counters |= session->counters;
    order->details |= session->details;
}

/* `count` if it is not there. */
static size_t position_of(const struct kinship *kinship, const void *run)
{
    size_t position = 0;
    while (position < kinship->count && kinship->runs[position] != run)
        position++;
    return position;
}

static bool is_same(const struct kinship *one, const struct kinship *other)
{
    for (size_t i = 0; i < one->count; i++)
        if (position_of(other, one->runs[i]) == other->count)
            return false;
    return one->count == other->count && one->ancestor == other->ancestor;
}

const char *family_find(struct families *families, const struct kinship *kinship,
                        struct shared **shared)
{
    struct family *unused = NULL;
    for (struct family *family = families->all; family < families->all + MOST_FAMILIES; family++) {
        if (family->shared.header && is_same(&family->kinship, kinship)) {
            *shared = &family->shared;
            return NULL;
        }
        if (!family->shared.header && !unused)
            unused = family;
    }
    if (!unused)
        return "too many combinations of inheriting sets have child processes";
    if (shared_create(&unused->shared, &kinship->order) < 0)
        return "the kernel gave no System V shared memory for a child process's counts";
    unused->kinship = *kinship;
    if (kinship->ancestor)
        unused->gap =
            shared_note_gap(kinship->ancestor, NULL,
                            "has not finished counting its own children with an inheriting set");
    *shared = &unused->shared;
    return NULL;
}

/* ---- Reading ---- */

/* The program can write to a gap, so its texts may have no end. */
static char *append(char *end, const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    memcpy(end, text, length);
    end[length] = '\0';
    return end + length;
}

static void describe(const struct gap *gap, char reason[FAMILY_REASON_SIZE])
{
    enum { WORDS = 16 };
    char *end = append(append(reason, "the child ", WORDS), gap->name, sizeof gap->name);
    end = reading_print_number(append(end, " (process ", WORDS), (unsigned)gap->pid);
    append(append(end, ") ", WORDS), gap->reason, sizeof gap->reason);
}

static const struct gap *first_gap(const struct shared *shared)
{
    for (size_t i = 0; i < MOST_GAPS; i++)
        if (shared->header->gaps[i].count > 0)
            return &shared->header->gaps[i];
    return NULL;
}

bool family_read(const struct families *families, const void *run, uint64_t totals[ENGINE_COUNTERS],
                 char reason[FAMILY_REASON_SIZE])
{
    for (const struct family *family = families->all; family < families->all + MOST_FAMILIES;
         family++) {
        if (!family->shared.header || position_of(&family->kinship, run) == family->kinship.count)
            continue;
        struct totals own;
        shared_read(&family->shared, &own);
        for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
            totals[counter] += own.of[counter];
        const struct gap *gap = first_gap(&family->shared);
        if (gap) {
            describe(gap, reason);
            return false;
        }
    }
    return true;
}

/* ---- The end ---- */

static bool has_survivors(const struct shared *shared)
{
    for (size_t slot = 0; slot < shared_slots_used(shared); slot++)
        if (shared->header->owners[slot] & OWNER_IS_IN_EXEC)
            return true;
    return shared_has_users(shared);
}

static void pass_on(const struct family *family)
{
    const struct shared *ancestor = family->kinship.ancestor;
    const struct gap *gap = first_gap(&family->shared);
    if (gap) {
        char name[sizeof gap->name + 1], reason[sizeof gap->reason + 1];
        append(name, gap->name, sizeof gap->name);
        append(reason, gap->reason, sizeof gap->reason);
        shared_note_gap(ancestor, name, reason);
    }
    if (has_survivors(&family->shared))
        shared_note_gap(ancestor, NULL,
                        "has a child that outlived the inheriting set which counted it");
    struct totals totals;
    shared_read(&family->shared, &totals);
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        ancestor->header->start_up[counter] += family->shared.header->start_up[counter];
    if (shared_add_totals(ancestor, &totals))
        family->gap->count--;
}

void family_end_run(struct families *families, const void *run)
{
    for (struct family *family = families->all; family < families->all + MOST_FAMILIES; family++) {
        struct kinship *kinship = &family->kinship;
        if (!family->shared.header)
            continue;
        size_t position = position_of(kinship, run);
        if (position < kinship->count)
            kinship->runs[position] = kinship->runs[--kinship->count];
        if (run && kinship->count)
            continue;
        if (kinship->ancestor)
            pass_on(family);
        shared_destroy(&family->shared);
    }
}

void family_forget(struct families *families, const struct shared_header *kept)
{
    for (struct family *family = families->all; family < families->all + MOST_FAMILIES; family++) {
        if (family->shared.header && family->shared.header != kept)
            shared_forget(&family->shared);
        family->shared.header = NULL;
    }
}
