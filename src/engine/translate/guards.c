#include "engine/translate/guards.h"

#include <string.h>

#include "engine/system.h"

static uint32_t *bucket_of(struct guards *guards, uintptr_t pc)
{
    return &guards->buckets[pc / SMALLEST_PAGE % GUARD_BUCKETS];
}

/* NULL at the end of a bucket. */
static struct guard *guard_at(const struct guards *guards, uint32_t link)
{
    return link ? &guards->all[link - 1] : NULL;
}

static void set_state(struct guards *guards, struct guard *guard, enum guard_state state)
{
    bool is_closed = state != GUARD_OPEN;
    if (is_closed != (guard->state != GUARD_OPEN)) {
        guards->closed_count = is_closed ? guards->closed_count + 1 : guards->closed_count - 1;
        arch_set_guard(exit_branch(guard->exit), is_closed);
    }
    guard->state = state;
}

bool guards_reserve(struct guards *guards, uint32_t more)
{
    bool has_room = guards->count + more <= MAX_GUARDS &&
                    placement_reserve(&guards->memory, sizeof *guards->all, guards->count, more);
    guards->all = guards->memory.items;
    return has_room;
}

void guards_note_link(struct guards *guards, struct guard *guard)
{
    if (guard->is_listed)
        return;
    uint32_t *bucket = bucket_of(guards, guard->pc);
    guard->next = *bucket;
    guard->is_listed = true;
    *bucket = (uint32_t)(guard - guards->all) + 1;
}

void guards_add(struct guards *guards, struct guard guard)
{
    if (!guards->count || guard.pc < guards->start)
        guards->start = guard.pc;
    if (!guards->count || guard.pc + guard.length > guards->end)
        guards->end = guard.pc + guard.length;
    guard.exit->number = guards->count;
    guards->all[guards->count] = guard;
    guards_note_link(guards, &guards->all[guards->count++]);
}

void guards_clear(struct guards *guards)
{
    if (guards->count)
        memset(guards->buckets, 0, sizeof guards->buckets);
    guards->count = guards->closed_count = 0;
}

void guards_revoke(struct guards *guards, uintptr_t start, size_t length)
{
    uintptr_t end = length > UINTPTR_MAX - start ? UINTPTR_MAX : start + length;
    start = start < guards->start ? guards->start : start;
    end = end > guards->end ? guards->end : end;
    if (guards->closed_count == guards->count || start >= end)
        return;
    /* A block may begin on the page before. */
    uintptr_t pages = (end - start) / SMALLEST_PAGE + 3;
    for (uintptr_t page = 0; page < pages && page < GUARD_BUCKETS; page++)
        for (struct guard *guard =
                 guard_at(guards, *bucket_of(guards, start + (page - 1) * SMALLEST_PAGE));
             guard; guard = guard_at(guards, guard->next))
            if (guard->state == GUARD_OPEN && guard->pc < end && guard->pc + guard->length > start)
                set_state(guards, guard, GUARD_REVOKED);
}

void guards_reinstate(struct guards *guards, uintptr_t pc, const struct code_range *range)
{
    for (struct guard *guard = guard_at(guards, *bucket_of(guards, pc)); guard;
         guard = guard_at(guards, guard->next))
        if (guard->state == GUARD_REVOKED && guard->pc >= range->start &&
            guard->pc + guard->length <= range->limit)
            set_state(guards, guard, GUARD_OPEN);
}

void guards_supersede(struct guards *guards, struct code_cache *cache, struct guard *guard)
{
    if (guard->state == GUARD_SUPERSEDED)
        return;
    set_state(guards, guard, GUARD_SUPERSEDED);
    for (uint32_t *link = bucket_of(guards, guard->pc); *link;) {
        struct guard *other = guard_at(guards, *link);
        if (other->pc != guard->pc || other->state != GUARD_SUPERSEDED) {
            link = &other->next;
            continue;
        }
        code_cache_unlink(cache, other->exit);
        other->is_listed = false;
        *link = other->next;
    }
}
