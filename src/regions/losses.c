#include "regions/losses.h"

#include <string.h>

#include "util/array.h"

/* The texts are as a reader gets them, so that no key is written twice. */
struct lost_calls {
    char *region, *reason;
    long long count;
};

static int compare_keys(const void *a, const void *b)
{
    const struct lost_calls *first = a, *second = b;
    int order = strcmp(first->region, second->region);
    return order ? order : strcmp(first->reason, second->reason);
}

static void free_texts(struct lost_calls *lost)
{
    free(lost->region);
    free(lost->reason);
}

bool losses_add(struct losses *losses, const char *region, const char *reason, long long calls)
{
    struct lost_calls *items = array_grow(losses->items, losses->count, sizeof *items);
    if (!items)
        return false;
    losses->items = items;
    struct lost_calls lost = {json_stream_spell(region), json_stream_spell(reason), calls};
    if (!lost.region || !lost.reason) {
        free_texts(&lost);
        return false;
    }
    items[losses->count++] = lost;
    return true;
}

/* Writes the sorted items from `next` on that are of its region, and returns the first other one.
 */
static size_t write_region(const struct losses *losses, size_t next, struct json_stream *stream)
{
    const struct lost_calls *items = losses->items;
    const char *region = items[next].region;
    json_stream_open(stream, region);
    while (next < losses->count && strcmp(items[next].region, region) == 0) {
        const struct lost_calls *first = &items[next];
        long long calls = 0;
        while (next < losses->count && compare_keys(first, &items[next]) == 0)
            calls += items[next++].count;
        json_stream_integer(stream, first->reason, calls);
    }
    json_stream_close(stream);
    return next;
}

void losses_write(struct losses *losses, struct json_stream *stream, const char *key)
{
    if (losses->count)
        qsort(losses->items, losses->count, sizeof *losses->items, compare_keys);
    json_stream_open(stream, key);
    for (size_t next = 0; next < losses->count;)
        next = write_region(losses, next, stream);
    json_stream_close(stream);
    for (size_t i = 0; i < losses->count; i++)
        free_texts(&losses->items[i]);
    free(losses->items);
    *losses = (struct losses){0};
}
