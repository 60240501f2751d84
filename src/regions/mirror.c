#include "regions/mirror.h"

#include <string.h>
#include <sys/mman.h>

bool mirror_open(struct mirror *mirror, int file)
{
    mirror->file = file;
    mirror->head = mmap(NULL, sizeof *mirror->head, PROT_READ, MAP_SHARED, file, 0);
    return mirror->head != MAP_FAILED;
}

void mirror_open_own(struct mirror *mirror)
{
    mirror->file = -1;
    mirror->head = journal_own_head();
}

static char *map_zeros(size_t size)
{
    char *zeros = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (zeros != MAP_FAILED)
        madvise(zeros, size, MADV_NOHUGEPAGE); /* it may be used thinly */
    return zeros;
}

static char *map_view(const struct mirror *mirror, struct journal_chunk chunk)
{
    if (mirror->file < 0)
        return chunk.address;
    if (!chunk.offset)
        return MAP_FAILED;
    return mmap(NULL, chunk.size, PROT_READ | PROT_WRITE, MAP_SHARED, mirror->file,
                (off_t)chunk.offset);
}

static bool map_next_chunk(struct mirror *mirror)
{
    if (mirror->count == JOURNAL_MOST_CHUNKS || mirror->count >= mirror->head->chunk_count)
        return false;
    struct journal_chunk chunk = mirror->head->chunks[mirror->count];
    char *view = map_view(mirror, chunk);
    if (view == MAP_FAILED)
        return false;
    char *copy = map_zeros(chunk.size);
    if (copy == MAP_FAILED) {
        if (mirror->file >= 0)
            munmap(view, chunk.size);
        return false;
    }
    mirror->chunks[mirror->count++] = (struct mirrored_chunk){chunk, view, copy};
    return true;
}

static bool holds(const struct mirrored_chunk *mirrored, const void *address, size_t size)
{
    size_t offset = (uintptr_t)address - (uintptr_t)mirrored->chunk.address;
    return offset < mirrored->chunk.size && size <= mirrored->chunk.size - offset;
}

static const struct mirrored_chunk *find(struct mirror *mirror, const void *address, size_t size)
{
    if (!address)
        return NULL;
    if (holds(&mirror->chunks[mirror->latest], address, size))
        return &mirror->chunks[mirror->latest];
    for (size_t i = 0; i < mirror->count || map_next_chunk(mirror); i++)
        if (holds(&mirror->chunks[i], address, size))
            return &mirror->chunks[mirror->latest = i];
    return NULL;
}

void *mirror_view(struct mirror *mirror, const void *address, size_t size)
{
    const struct mirrored_chunk *found = find(mirror, address, size);
    return found ? found->view + ((uintptr_t)address - (uintptr_t)found->chunk.address) : NULL;
}

void *mirror_place(struct mirror *mirror, const void *address, size_t size)
{
    const struct mirrored_chunk *found = find(mirror, address, size);
    return found ? found->copy + ((uintptr_t)address - (uintptr_t)found->chunk.address) : NULL;
}

void *mirror_copy(struct mirror *mirror, const void *address, size_t size)
{
    void *place = mirror_place(mirror, address, size);
    return place ? memcpy(place, mirror_view(mirror, address, size), size) : NULL;
}

char *mirror_copy_text(struct mirror *mirror, const char *address)
{
    const struct mirrored_chunk *found = find(mirror, address, 1);
    if (!found)
        return NULL;
    size_t offset = (uintptr_t)address - (uintptr_t)found->chunk.address;
    size_t length = strnlen(found->view + offset, found->chunk.size - offset - 1);
    found->copy[offset + length] = '\0';
    return memcpy(found->copy + offset, found->view + offset, length);
}

/* Memory that the program has locked cannot be dropped. */
void mirror_clear(struct mirror *mirror)
{
    for (size_t i = 0; i < mirror->count; i++) {
        const struct mirrored_chunk *mirrored = &mirror->chunks[i];
        if (madvise(mirrored->copy, mirrored->chunk.size, MADV_DONTNEED) != 0)
            memset(mirrored->copy, 0, mirrored->chunk.size);
    }
}
