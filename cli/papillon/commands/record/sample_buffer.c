/* The measured program can write over the spool, so no length in it is trusted. */
#include "papillon/commands/record/sample_buffer.h"

#include "agent/record/entries.h"
#include "papillon/commands/record/batch.h"
#include "papillon/support/containers.h"
#include "papillon/support/output.h"

enum { BUSY_BYTES = SPOOL_PAGES * SPOOL_PAGE_BYTES / 16 };

/* A copy of the unread part of a page. */
struct reading {
    uint64_t
        words[SPOOL_PAGE_BYTES / sizeof(uint64_t) + 1]; /* the last stays 0, and ends any text */
    size_t next, count;
};

static void begin_reading(const struct stacks *stacks, size_t page, uint64_t state,
                          struct reading *reading)
{
    size_t start = stacks->bytes_read[page], end = state & PAGE_BYTES_MASK;
    size_t size = start < end && end <= SPOOL_PAGE_BYTES ? end - start : 0;
    memcpy(reading->words, (const char *)stacks->spool->pages[page] + (size ? start : 0), size);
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

static void take_module(struct stacks *stacks, const struct module_entry *entry, json_t *batch)
{
    if (entry->id > MOST_MODULE_ID)
        return;
    while (stacks->module_count <= entry->id)
        (void)ARRAY_ADD(stacks->modules, stacks->module_count);
    const char *build_id = entry->texts, *path = build_id + strlen(build_id) + 1;
    json_t *module =
        json_pack("{so so sI sI}", "path", output_text(path), "build_id", output_text(build_id),
                  "size", (json_int_t)entry->size, "modified_ns", (json_int_t)entry->modified_ns);
    char *key = json_dumps(module, JSON_COMPACT);
    if (!key)
        tool_fail("out of memory");
    if (!json_object_get(stacks->files, key)) {
        json_object_set_new(stacks->files, key,
                            json_integer((json_int_t)json_object_size(stacks->files) + 1));
        batch_add(batch, "modules", json_incref(module));
    }
    stacks->modules[entry->id] = (size_t)json_integer_value(json_object_get(stacks->files, key));
    json_decref(module);
    free(key);
}

/* Frames are numbered from 1, and 0 is no caller. */
static size_t find_frame(struct stacks *stacks, size_t caller, size_t module, uint64_t address,
                         json_t *batch)
{
    size_t known = stacks->frames.count;
    size_t number = pairs_find(&stacks->frames, caller, frame_make(module, address));
    if (number == known)
        batch_add(batch, "frames",
                  json_pack("[III]", (json_int_t)caller, (json_int_t)module, (json_int_t)address));
    return number + 1;
}

static void take_sample(struct stacks *stacks, const struct sample_entry *entry, uint64_t slot,
                        json_t *batch)
{
    size_t depth = entry->entry.words - 1, frame = 0;
    if (depth > MOST_FRAMES || entry->entry.stack_end >= STACK_ENDS)
        return;
    if (entry->entry.stack_end != STACK_WHOLE || depth == 0)
        frame = find_frame(stacks, 0, 0, entry->entry.stack_end, batch);
    while (depth--) {
        uint64_t id = frame_module(entry->frames[depth]);
        size_t module = id < stacks->module_count ? stacks->modules[id] : 0;
        frame = find_frame(stacks, frame, module, module ? frame_address(entry->frames[depth]) : 0,
                           batch);
    }
    size_t known = stacks->places.count, place = pairs_find(&stacks->places, slot, frame);
    struct sum *sum = place == known ? ARRAY_ADD(stacks->sums, known) : &stacks->sums[place];
    sum->samples += entry->entry.stack_end != STACK_IN_KERNEL;
    sum->periods += entry->periods;
}

/* Returns how many bytes were new. */
static size_t take_samples(struct stacks *stacks, size_t page, uint64_t state, json_t *batch)
{
    struct reading reading;
    begin_reading(stacks, page, state, &reading);
    for (const void *entry;
         (entry = next_entry(&reading, ENTRY_SAMPLE, sizeof(struct sample_entry)));)
        take_sample(stacks, entry, (state >> PAGE_OWNER_SHIFT) - 1, batch);
    uint64_t idle = state & ~(uint64_t)PAGE_WRITING;
    bool is_freed = atomic_compare_exchange_strong(&stacks->spool->states[page], &idle, 0);
    stacks->bytes_read[page] = is_freed ? 0 : state & PAGE_BYTES_MASK;
    return reading.count * sizeof(uint64_t);
}

/* A module is announced before any sample names it, but perhaps in another page. So the samples are
 * those that were complete before the search for modules began. */
bool stacks_collect(struct stacks *stacks, json_t *batch)
{
    uint64_t states[SPOOL_PAGES];
    size_t bytes = 0;
    if (!stacks->files)
        stacks->files = json_object();
    for (size_t page = 0; page < SPOOL_PAGES; page++)
        states[page] = stacks->spool->states[page];
    for (size_t page = 0; page < SPOOL_PAGES; page++) {
        struct reading reading;
        begin_reading(stacks, page, stacks->spool->states[page], &reading);
        for (const void *entry;
             (entry = next_entry(&reading, ENTRY_MODULE, sizeof(struct module_entry) + 1));)
            take_module(stacks, entry, batch);
    }
    for (size_t page = 0; page < SPOOL_PAGES; page++)
        if (states[page])
            bytes += take_samples(stacks, page, states[page], batch);
    return bytes > BUSY_BYTES;
}

void stacks_close_batch(struct stacks *stacks, json_t *batch)
{
    for (size_t i = 0; i < stacks->places.count; i++)
        batch_add(batch, "samples",
                  json_pack("[IIII]", (json_int_t)stacks->places.all[i].first,
                            (json_int_t)stacks->places.all[i].second,
                            (json_int_t)stacks->sums[i].samples,
                            (json_int_t)stacks->sums[i].periods));
    pairs_free(&stacks->places);
    free(stacks->sums);
    stacks->sums = NULL;
}

void stacks_free(struct stacks *stacks)
{
    json_decref(stacks->files);
    free(stacks->modules);
    pairs_free(&stacks->frames);
}
