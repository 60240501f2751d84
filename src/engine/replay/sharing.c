#include "engine/replay/sharing.h"

#include <stdatomic.h>

/* A thread that mostly sleeps makes fewer accesses than this. */
enum { USES_OF_A_USER = 4096 };

/* How many times the cache's lines a thread must have used, to take another for resting. */
enum { FILLS_BETWEEN_ROLL_CALLS = 16 };

/* The low bits of each user's accesses, and 1; or else 0. */
static _Atomic uint32_t seats[MOST_SHARERS];
static _Atomic unsigned seats_used;

void sharing_create(struct sharing *sharing, const struct geometry *geometry)
{
    sharing->whole = geometry->data[MODEL_CACHE_LEVELS - 1];
    sharing->copies = geometry->last_level_copies ? geometry->last_level_copies : 1;
    sharing->most_parts = geometry->most_sharers;
    sharing->ranks = geometry->other_ranks + 1;
    sharing->parts = 1;
}

static void take_seat(struct sharing *sharing)
{
    for (unsigned seat = 0; seat < MOST_SHARERS && !sharing->seat; seat++)
        if (!seats[seat] && atomic_compare_exchange_strong(&seats[seat], &(uint32_t){0}, 1))
            sharing->seat = seat + 1;
    for (unsigned used = seats_used;
         used < sharing->seat && !atomic_compare_exchange_weak(&seats_used, &used, sharing->seat);)
        continue;
}

static unsigned count_users(struct sharing *sharing)
{
    bool is_roll_call = sharing->uses >= sharing->next_roll;
    if (is_roll_call)
        sharing->next_roll = sharing->uses + (uint64_t)FILLS_BETWEEN_ROLL_CALLS *
                                                 sharing->whole.sets * sharing->whole.ways;
    unsigned users = 1;
    for (unsigned seat = 0, end = seats_used; seat < end; seat++) {
        uint32_t uses = atomic_load_explicit(&seats[seat], memory_order_relaxed);
        sharing->is_resting[seat] =
            uses == sharing->seen[seat] && (is_roll_call || sharing->is_resting[seat]);
        sharing->seen[seat] = is_roll_call ? uses : sharing->seen[seat];
        users += uses && seat + 1 != sharing->seat && !sharing->is_resting[seat];
    }
    return users;
}

void sharing_note_use(struct sharing *sharing, struct cache *cache, uint64_t accesses)
{
    sharing->uses += accesses;
    if (sharing->most_parts < 2 || !cache->tags || !accesses || sharing->uses < USES_OF_A_USER)
        return;
    if (!sharing->seat)
        take_seat(sharing);
    if (sharing->seat)
        atomic_store_explicit(&seats[sharing->seat - 1], (uint32_t)sharing->uses << 1 | 1,
                              memory_order_relaxed);
    unsigned parts =
        (count_users(sharing) * sharing->ranks + sharing->copies - 1) / sharing->copies;
    parts = parts < sharing->most_parts ? parts : sharing->most_parts;
    if (parts != sharing->parts)
        cache_divide(cache, sharing->whole, sharing->parts = parts);
}

void sharing_leave(struct sharing *sharing)
{
    if (sharing->seat)
        seats[sharing->seat - 1] = 0;
    sharing->seat = 0;
}

void sharing_forget_others(const struct sharing *own)
{
    for (unsigned seat = 0; seat < seats_used; seat++)
        if (!own || seat + 1 != own->seat)
            seats[seat] = 0;
}
