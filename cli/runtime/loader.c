#include "runtime/loader.h"

#include <link.h>
#include <string.h>

#include "engine/system.h"
#include "runtime/mappings.h"
#include "runtime/persistence.h"

enum { MOST_SEGMENTS = 128 };

struct file {
    int descriptor;
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[MOST_SEGMENTS];
    uintptr_t low, high, alignment; /* of all that is loaded */
};

static uintptr_t page_down(uintptr_t address)
{
    return address & -(uintptr_t)SMALLEST_PAGE;
}

static uintptr_t page_up(uintptr_t address)
{
    return page_down(address + SMALLEST_PAGE - 1);
}

static bool read_exactly(int file, void *bytes, size_t size, uint64_t offset)
{
    return system_read_at(file, bytes, size, offset) == (long)size;
}

static bool read_headers(struct file *file)
{
    if (!read_exactly(file->descriptor, &file->header, sizeof file->header, 0) ||
        file->header.e_phnum > MOST_SEGMENTS ||
        !read_exactly(file->descriptor, file->segments,
                      file->header.e_phnum * sizeof *file->segments, file->header.e_phoff))
        return false;
    file->low = UINTPTR_MAX;
    file->high = 0;
    file->alignment = SMALLEST_PAGE;
    for (const ElfW(Phdr) *segment = file->segments;
         segment < file->segments + file->header.e_phnum; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (page_down(segment->p_vaddr) < file->low)
            file->low = page_down(segment->p_vaddr);
        if (page_up(segment->p_vaddr + segment->p_memsz) > file->high)
            file->high = page_up(segment->p_vaddr + segment->p_memsz);
        if (segment->p_align > file->alignment && !(segment->p_align & (segment->p_align - 1)))
            file->alignment = segment->p_align;
    }
    return file->low < file->high;
}

/* Where there is room for all of it. No other thread can take that meanwhile. */
static uintptr_t find_room(const struct file *file, uintptr_t place)
{
    size_t size = file->high - file->low + file->alignment - SMALLEST_PAGE;
    void *room = system_map(place, size, PROT_NONE);
    if (room)
        system_unmap(room, size);
    return ((uintptr_t)room + file->alignment - 1) & -file->alignment;
}

static bool map_at(uintptr_t start, uintptr_t end, unsigned protection, int file, uint64_t offset)
{
    unsigned flags = MAP_PRIVATE | MAP_FIXED | (file < 0 ? MAP_ANONYMOUS : 0);
    if (start >= end)
        return true;
    struct stat status;
    enum code_kind kind = mappings_kind(protection, file >= 0);
    mappings_add(start, end - start, kind);
    if (kind == CODE_FIXED && system_call(SYS_fstat, (unsigned)file, (uintptr_t)&status, 0, 0) == 0)
        persistence_note_code(start, end - start, &status, offset);
    return arch_system_call(SYS_mmap, start, end - start, protection, flags,
                            OWN_CALL_MARK | (unsigned)file, offset) >= 0;
}

static bool map_segment(int file, const ElfW(Phdr) * segment, uintptr_t bias)
{
    unsigned protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
                          (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                          (segment->p_flags & PF_X ? PROT_EXEC : 0);
    uintptr_t start = bias + segment->p_vaddr, zeros = start + segment->p_filesz;
    uintptr_t end = page_up(start + segment->p_memsz);
    uintptr_t file_end = segment->p_filesz ? page_up(zeros) : page_down(start);
    if (!map_at(page_down(start), file_end, protection, file, page_down(segment->p_offset)))
        return false;
    if (segment->p_memsz > segment->p_filesz && segment->p_filesz && (protection & PROT_WRITE))
        memset((void *)zeros, 0, file_end - zeros);
    return map_at(file_end, end, protection | PROT_READ | PROT_WRITE, -1, 0);
}

static void note_segment(const struct file *file, const ElfW(Phdr) * segment, struct loaded *loaded)
{
    uintptr_t start = loaded->bias + segment->p_vaddr, end = start + segment->p_filesz;
    if (file->header.e_phoff - segment->p_offset < segment->p_filesz)
        loaded->segments = start + file->header.e_phoff - segment->p_offset;
    if ((segment->p_flags & PF_X) && (!loaded->code_end || start < loaded->code_start))
        loaded->code_start = start;
    if ((segment->p_flags & PF_X) && end > loaded->code_end)
        loaded->code_end = end;
    if (start > loaded->data_start)
        loaded->data_start = start;
    if (end > loaded->data_end)
        loaded->data_end = end;
}

bool loader_map(int descriptor, uintptr_t place, struct loaded *loaded)
{
    struct file file;
    file.descriptor = descriptor;
    if (!read_headers(&file))
        return false;
    bool is_movable = file.header.e_type == ET_DYN;
    uintptr_t start = is_movable ? find_room(&file, place) : file.low, bias = start - file.low;
    if (is_movable && !start)
        return false;
    *loaded = (struct loaded){.bias = bias,
                              .entry = bias + file.header.e_entry,
                              .segments = bias,
                              .segment_count = file.header.e_phnum,
                              .end = bias + file.high,
                              .is_movable = is_movable};
    for (const ElfW(Phdr) *segment = file.segments; segment < file.segments + file.header.e_phnum;
         segment++) {
        if (segment->p_type == PT_GNU_STACK)
            loaded->wants_executable_stack = segment->p_flags & PF_X;
        if (segment->p_type != PT_LOAD)
            continue;
        if (!map_segment(descriptor, segment, bias))
            return false;
        note_segment(&file, segment, loaded);
    }
    return true;
}
