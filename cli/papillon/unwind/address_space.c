#include "papillon/unwind/address_space.h"

#include <string.h>

#include "papillon/support/containers.h"
#include "papillon/support/intern.h"
#include "util/clock.h"

/* The position of the first mapping that ends after `address`. */
static size_t first_after(const struct address_space *space, uint64_t address)
{
    size_t low = 0, high = space->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (space->mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    size_t position = first_after(space, address);
    return position < space->count && space->mappings[position].start <= address
               ? &space->mappings[position]
               : NULL;
}

static void replace(struct address_space *space, size_t first, size_t end,
                    const struct mapping *pieces, size_t count)
{
    size_t following = space->count - end, total = first + count + following;
    while (space->count < total)
        (void)ARRAY_ADD(space->mappings, space->count);
    memmove(space->mappings + first + count, space->mappings + end, following * sizeof *pieces);
    memcpy(space->mappings + first, pieces, count * sizeof *pieces);
    space->count = total;
}

static bool names_image(const char *path)
{
    return (path[0] == '/' && path[1] != '/') || strcmp(path, "[vdso]") == 0;
}

void address_space_add(struct address_space *space, uint64_t start, uint64_t size, uint64_t offset,
                       uint64_t inode, const char *path)
{
    struct mapping pieces[3];
    size_t first = first_after(space, start), end = first, count = 0;
    while (end < space->count && space->mappings[end].start < start + size)
        end++;
    if (first < end && space->mappings[first].start < start) {
        pieces[count] = space->mappings[first];
        pieces[count++].end = start;
    }
    pieces[count++] = (struct mapping){start,
                                       start + size,
                                       offset,
                                       inode,
                                       names_image(path) ? intern(path) : NULL,
                                       .mapped_ns = clock_ns(CLOCK_REALTIME)};
    if (first < end && space->mappings[end - 1].end > start + size) {
        struct mapping *rest = &pieces[count++];
        *rest = space->mappings[end - 1];
        rest->offset += start + size - rest->start;
        rest->start = start + size;
    }
    replace(space, first, end, pieces, count);
}

struct address_space address_space_copy(const struct address_space *space)
{
    struct address_space copy = {0};
    for (size_t i = 0; i < space->count; i++)
        *ARRAY_ADD(copy.mappings, copy.count) = space->mappings[i];
    return copy;
}

bool address_space_walk(int tid, void (*take)(void *context, const struct maps_entry *entry),
                        void *context)
{
    char path[32], *line = NULL;
    size_t room;
    bool has_any = false;
    snprintf(path, sizeof path, "/proc/%d/maps", tid);
    FILE *file = fopen(path, "re");
    for (struct maps_entry entry; file && getline(&line, &room, file) > 0; has_any = true) {
        line[strcspn(line, "\n")] = '\0';
        if (maps_parse(line, &entry))
            take(context, &entry);
    }
    if (file)
        fclose(file);
    free(line);
    return has_any;
}

static void add_code(void *space, const struct maps_entry *entry)
{
    if (entry->is_executable)
        address_space_add(space, entry->start, entry->end - entry->start, entry->offset,
                          entry->inode, entry->path);
}

void address_space_read(struct address_space *space, int tid)
{
    struct address_space now = {0};
    if (!address_space_walk(tid, add_code, &now))
        return;
    for (struct mapping *own = now.mappings; own && own < now.mappings + now.count; own++) {
        const struct mapping *old = address_space_find(space, own->start);
        if (old && old->start == own->start && old->end == own->end && old->offset == own->offset &&
            old->inode == own->inode && old->path == own->path)
            *own = *old;
    }
    address_space_free(space);
    *space = now;
}

void address_space_free(struct address_space *space)
{
    free(space->mappings);
    *space = (struct address_space){0};
}
