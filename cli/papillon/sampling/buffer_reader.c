/* The measured program can write over the buffer, so no length in it is trusted. */
#include "papillon/sampling/buffer_reader.h"

#include <string.h>

#include "papillon/support/containers.h"
#include "util/clock.h"

/* After which a page that is still being written is taken to be a killed thread's. */
#define ABANDONED_NS (10LL * NS_PER_SECOND)

struct found_entries {
    struct found_entry {
        const struct entry_header *header;
    } * items;
    size_t count, bytes;
};

static void free_if_read(struct buffer_reader *reader, size_t page, uint32_t state, int64_t now_ns)
{
    struct page_reading *reading = &reader->pages[page];
    if (state != reading->state || !(state & SAMPLE_PAGE_WRITING))
        *reading = (struct page_reading){reading->read, state, now_ns};
    uint32_t expected =
        reading->read | (now_ns - reading->since_ns > ABANDONED_NS ? SAMPLE_PAGE_WRITING : 0);
    if (atomic_compare_exchange_strong(&reader->buffer->states[page], &expected, 0))
        *reading = (struct page_reading){0};
}

static void copy_page(struct buffer_reader *reader, size_t page, uint32_t state, uint64_t limit,
                      struct found_entries *found)
{
    uint32_t *read = &reader->pages[page].read, end = state & ~(uint32_t)SAMPLE_PAGE_WRITING;
    if (end > SAMPLE_PAGE_BYTES || end < *read)
        *read = end;
    char *copy = (char *)reader->copy + found->bytes;
    if (*read < end)
        memcpy(copy, (const char *)reader->buffer->pages[page] + *read, end - *read);
    while (*read < end) {
        const struct entry_header *header = (const void *)copy;
        if (end - *read < sizeof *header || header->size < sizeof *header ||
            header->size > end - *read || header->size % sizeof(uint64_t)) {
            *read = end;
            return;
        }
        if (header->sequence > limit)
            return;
        ARRAY_ADD(found->items, found->count)->header = header;
        *read += header->size;
        found->bytes += header->size;
        copy += header->size;
    }
}

static int compare_entries(const void *first, const void *second)
{
    uint64_t a = ((const struct found_entry *)first)->header->sequence,
             b = ((const struct found_entry *)second)->header->sequence;
    return (a > b) - (a < b);
}

/* What an entry depends on was complete before that entry got its number. */
size_t buffer_reader_drain(struct buffer_reader *reader, entry_taker *take, void *context)
{
    struct found_entries found = {0};
    uint64_t limit = reader->buffer->sequence;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (!reader->copy)
        reader->copy = tool_allocate(1, sizeof reader->buffer->pages);
    for (size_t page = 0; page < SAMPLE_PAGES; page++) {
        uint32_t state = reader->buffer->states[page];
        if (state) {
            copy_page(reader, page, state, limit, &found);
            free_if_read(reader, page, state, now_ns);
        }
    }
    if (found.items)
        qsort(found.items, found.count, sizeof *found.items, compare_entries);
    for (size_t i = 0; i < found.count; i++) {
        reader->buffer->readings++;
        take(context, found.items[i].header);
    }
    reader->buffer->readings++;
    free(found.items);
    return found.bytes;
}

void buffer_reader_free(struct buffer_reader *reader)
{
    free(reader->copy);
}
