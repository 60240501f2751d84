/* The measured program can write over the buffer, so no length in it is trusted. */
#include "papillon/commands/record/sample_buffer.h"

#include <string.h>

#include "agent/record/entries.h"

enum { BUSY_BYTES = SPOOL_PAGES * SPOOL_PAGE_BYTES / 16 };

/* A copy of the unread part of a page. */
struct reading {
    uint64_t
        words[SPOOL_PAGE_BYTES / sizeof(uint64_t) + 1]; /* the last stays 0, and ends any text */
    size_t next, count;
};

static void begin_reading(const struct sample_buffer *buffer, size_t page, uint64_t state,
                          struct reading *reading)
{
    size_t start = buffer->bytes_read[page], end = state & PAGE_BYTES_MASK;
    size_t size = start < end && end <= SPOOL_PAGE_BYTES ? end - start : 0;
    memcpy(reading->words, (const char *)buffer->file->pages[page] + (size ? start : 0), size);
    reading->next = 0;
    reading->count = size / sizeof(uint64_t);
    reading->words[reading->count] = 0;
}

/* The next entry of that kind which has at least `size` bytes, or NULL. */
static const void *next_entry(struct reading *reading, enum entry_kind kind, size_t size)
{
    while (reading->next < reading->count) {
        struct entry entry;
        const uint64_t *start = &reading->words[reading->next];
        memcpy(&entry, start, sizeof entry);
        reading->next += 1 + (size_t)entry.words;
        if (reading->next <= reading->count && entry.kind == kind &&
            sizeof entry + entry.words * sizeof(uint64_t) >= size)
            return start;
    }
    return NULL;
}

static void take_module(struct sample_buffer *buffer, const struct module_entry *entry,
                        struct recording_batch *batch)
{
    if (entry->id > MOST_MODULE_ID)
        return;
    while (buffer->id_count <= entry->id)
        (void)ARRAY_ADD(buffer->module_numbers, buffer->id_count);
    const char *build_id = entry->texts, *path = build_id + strlen(build_id) + 1;
    size_t known = buffer->modules.count;
    size_t number = MAP_NUMBER(buffer->modules, key, intern(path), intern(build_id),
                               (long long)entry->size, (long long)entry->modified_ns);
    if (number == known)
        *ARRAY_ADD(batch->modules, batch->module_count) = buffer->modules.items[number].key;
    buffer->module_numbers[entry->id] = number + 1;
}

/* Frames are numbered from 1, and 0 is no caller. */
static size_t find_frame(struct sample_buffer *buffer, size_t caller, size_t module,
                         uint64_t address, struct recording_batch *batch)
{
    size_t known = buffer->frames.count;
    size_t number = MAP_NUMBER(buffer->frames, key, caller, module, address);
    if (number == known)
        *ARRAY_ADD(batch->frames, batch->frame_count) = buffer->frames.items[number].key;
    return number + 1;
}

static void take_sample(struct sample_buffer *buffer, const struct sample_entry *entry,
                        uint64_t slot, struct recording_batch *batch)
{
    size_t depth = entry->entry.words - 1, frame = 0;
    if (depth > MOST_FRAMES || entry->entry.stack_end >= STACK_ENDS)
        return;
    if (entry->entry.stack_end != STACK_WHOLE || depth == 0)
        frame = find_frame(buffer, 0, 0, entry->entry.stack_end, batch);
    while (depth--) {
        uint64_t id = frame_module(entry->frames[depth]);
        size_t module = id < buffer->id_count ? buffer->module_numbers[id] : 0;
        frame = find_frame(buffer, frame, module, module ? frame_address(entry->frames[depth]) : 0,
                           batch);
    }
    struct sample_sum *sum = MAP_ITEM(batch->sums, key, slot, frame);
    sum->samples += entry->entry.stack_end != STACK_IN_KERNEL;
    sum->periods += entry->periods;
}

/* Returns how many bytes were new. */
static size_t take_samples(struct sample_buffer *buffer, size_t page, uint64_t state,
                           struct recording_batch *batch)
{
    struct reading reading;
    begin_reading(buffer, page, state, &reading);
    for (const void *entry;
         (entry = next_entry(&reading, ENTRY_SAMPLE, sizeof(struct sample_entry)));)
        take_sample(buffer, entry, (state >> PAGE_OWNER_SHIFT) - 1, batch);
    uint64_t idle = state & ~(uint64_t)PAGE_WRITING;
    bool is_freed = atomic_compare_exchange_strong(&buffer->file->states[page], &idle, 0);
    buffer->bytes_read[page] = is_freed ? 0 : state & PAGE_BYTES_MASK;
    return reading.count * sizeof(uint64_t);
}

/* A module is announced before any sample names it, but perhaps in another page. So the samples are
 * those that were complete before the search for modules began. */
bool sample_buffer_collect(struct sample_buffer *buffer, struct recording_batch *batch)
{
    uint64_t states[SPOOL_PAGES];
    size_t bytes = 0;
    for (size_t page = 0; page < SPOOL_PAGES; page++)
        states[page] = buffer->file->states[page];
    for (size_t page = 0; page < SPOOL_PAGES; page++) {
        struct reading reading;
        begin_reading(buffer, page, buffer->file->states[page], &reading);
        for (const void *entry;
             (entry = next_entry(&reading, ENTRY_MODULE, sizeof(struct module_entry) + 1));)
            take_module(buffer, entry, batch);
    }
    for (size_t page = 0; page < SPOOL_PAGES; page++)
        if (states[page])
            bytes += take_samples(buffer, page, states[page], batch);
    return bytes > BUSY_BYTES;
}

void sample_buffer_free(struct sample_buffer *buffer)
{
    MAP_FREE(buffer->modules);
    MAP_FREE(buffer->frames);
    free(buffer->module_numbers);
}
