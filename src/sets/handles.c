#include "sets/handles.h"

#include <stdlib.h>

#include "base/lock.h"
#include "sets/counting.h"
#include "sets/thread.h"

/* A handle is a slot's number, plus SLOTS for each time that the slot has been used before. */
enum { SLOTS = 1 << 16, PAGE_SLOTS = 256, GENERATIONS = 1 << 15 };

struct slot {
    struct eventset *_Atomic set;
    int generation;
    int next_free; /* the slot's number plus one; 0 ends the list */
};

/* Pages are never freed, so they can be read with no lock, and generations outlive a shutdown. */
static struct {
    struct slot *_Atomic pages[SLOTS / PAGE_SLOTS];
    int used, first_free;
} table;

static struct slot *slot_at(int number)
{
    struct slot *page = table.pages[number / PAGE_SLOTS];
    return page ? &page[number % PAGE_SLOTS] : NULL;
}

static int take_slot(void)
{
    if (table.first_free) {
        int number = table.first_free - 1;
        table.first_free = slot_at(number)->next_free;
        return number;
    }
    if (table.used == SLOTS)
        return error_set(PAPI_ECOUNT, "there may be at most %d event sets at a time", SLOTS);
    int number = table.used;
    if (!slot_at(number))
        table.pages[number / PAGE_SLOTS] = calloc(PAGE_SLOTS, sizeof(struct slot));
    if (!slot_at(number))
        return error_out_of_memory();
    table.used++;
    return number;
}

int handles_create(int *handle)
{
    if (!thread_current())
        return error_code();
    struct eventset *set = calloc(1, sizeof *set);
    if (!set)
        return error_out_of_memory();
    eventset_clear(set);
    lock_take(LOCK_HANDLES);
    int number = take_slot();
    if (number >= 0) {
        *handle = set->handle = number + slot_at(number)->generation * SLOTS;
        slot_at(number)->set = set;
    } else {
        free(set);
    }
    lock_release(LOCK_HANDLES);
    return number >= 0 ? PAPI_OK : number;
}

static void release(struct eventset *set)
{
    int number = set->handle % SLOTS;
    struct slot *slot = slot_at(number);
    slot->set = NULL;
    slot->generation = (slot->generation + 1) % GENERATIONS;
    slot->next_free = table.first_free;
    table.first_free = number + 1;
    eventset_clear(set);
    free(set);
}

void handles_destroy(struct eventset *set)
{
    lock_take(LOCK_HANDLES);
    release(set);
    lock_release(LOCK_HANDLES);
}

void handles_discard(int handle)
{
    struct failure earlier;
    error_save(&earlier);
    struct eventset *set = handles_find(handle);
    if (set) {
        counting_stop(set, NULL);
        handles_destroy(set);
    }
    error_restore(&earlier);
}

struct eventset *handles_find(int handle)
{
    struct slot *slot = handle >= 0 ? slot_at(handle % SLOTS) : NULL;
    struct eventset *set = slot ? slot->set : NULL;
    if (set && set->handle == handle)
        return set;
    error_set(PAPI_ENOEVST, "there is no event set %d: it was never created, or has been destroyed",
              handle);
    return NULL;
}

void handles_visit(bool (*visit)(struct eventset *set, void *context), void *context)
{
    lock_take(LOCK_HANDLES);
    for (int i = table.used; i-- > 0;) {
        struct eventset *set = slot_at(i)->set;
        if (set && visit(set, context))
            release(set);
    }
    lock_release(LOCK_HANDLES);
}
