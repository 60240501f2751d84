#include "papillon/unwind/image.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "papillon/unwind/stack_memory.h"
#include "util/clock.h"

enum { MOST_BUILD_ID_BYTES = 64, MOST_NOTE_BYTES = 1 << 16, MOST_TABLE_BYTES = 1 << 30 };

/* Where an image's bytes are: in a file, or else in the pieces that a thread has mapped. */
struct origin {
    int descriptor, tid;
    struct stat file;
    const struct mapping *mapping;
    struct maps_entry *pieces;
    size_t piece_count;
};

static void note_piece(void *context, const struct maps_entry *entry)
{
    struct origin *origin = context;
    if (entry->inode == origin->mapping->inode && entry->is_readable &&
        strncmp(entry->path, origin->mapping->path, strlen(origin->mapping->path)) == 0)
        *ARRAY_ADD(origin->pieces, origin->piece_count) = *entry;
}

static bool read_bytes(const struct origin *origin, uint64_t offset, void *bytes, size_t size)
{
    if (!origin->piece_count)
        return pread(origin->descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
    for (size_t i = 0; i < origin->piece_count; i++) {
        const struct maps_entry *piece = &origin->pieces[i];
        if (offset - piece->offset < piece->end - piece->start)
            return stack_memory_fetch(origin->tid, piece->start + offset - piece->offset, bytes,
                                      size) == size;
    }
    return false;
}

/* New memory, or NULL. */
static void *read_part(const struct origin *origin, uint64_t offset, uint64_t size)
{
    void *bytes = size && size <= MOST_TABLE_BYTES ? malloc(size) : NULL;
    if (bytes && read_bytes(origin, offset, bytes, size))
        return bytes;
    free(bytes);
    return NULL;
}

static int open_regular(const char *path, struct stat *file)
{
    return stat(path, file) == 0 && S_ISREG(file->st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

/* The path may have been given to another file since it was mapped. A process that has ended has
 * no memory, and a file server's clock may be ahead, so the inode has the last word. */
static bool find_origin(struct origin *origin)
{
    const struct mapping *mapping = origin->mapping;
    if (*mapping->path == '/') {
        char *inside = tool_print("/proc/%d/root%s", origin->tid, mapping->path);
        if ((origin->descriptor = open_regular(inside, &origin->file)) < 0)
            origin->descriptor = open_regular(mapping->path, &origin->file);
        free(inside);
    } else {
        origin->tid = getpid(); /* every process has the same vDSO */
    }
    bool is_open = origin->descriptor >= 0,
         is_same = is_open && origin->file.st_ino == mapping->inode;
    bool is_older = is_open && (int64_t)origin->file.st_ctim.tv_sec * NS_PER_SECOND +
                                       origin->file.st_ctim.tv_nsec <=
                                   mapping->mapped_ns;
    if (!is_older || !is_same)
        address_space_walk(origin->tid, note_piece, origin);
    ElfW(Ehdr) header;
    if (origin->piece_count && !read_bytes(origin, 0, &header, sizeof header))
        origin->piece_count = 0;
    if (!is_older && !is_same)
        origin->file = (struct stat){.st_size = (off_t)mapping->inode};
    return origin->piece_count || is_older || is_same;
}

static const char *read_build_id(const struct origin *origin, const struct image *image)
{
    char text[2 * MOST_BUILD_ID_BYTES + 1] = "";
    for (size_t i = 0; !*text && i < image->segment_count; i++) {
        const ElfW(Phdr) *segment = &image->segments[i];
        void *notes = segment->p_type == PT_NOTE && segment->p_filesz <= MOST_NOTE_BYTES
                          ? read_part(origin, segment->p_offset, segment->p_filesz)
                          : NULL;
        struct elf_bytes id = elf_build_id_in_notes(
            (struct elf_bytes){notes, notes ? segment->p_filesz : 0}, segment->p_align);
        for (size_t j = 0; id.size <= MOST_BUILD_ID_BYTES && j < id.size; j++)
            snprintf(text + 2 * j, 3, "%02x", ((const unsigned char *)id.start)[j]);
        free(notes);
    }
    return intern(text);
}

static struct recorded_module identify(const struct origin *origin, const struct image *image)
{
    char *path = tool_print("%s", origin->mapping->path), *suffix = maps_deleted_suffix(path);
    if (suffix && origin->descriptor < 0)
        *suffix = '\0';
    struct recorded_module module = {.path = intern(path),
                                     .build_id = read_build_id(origin, image)};
    free(path);
    if (!*module.build_id) {
        module.size = origin->file.st_size;
        module.modified_ns =
            (long long)origin->file.st_mtim.tv_sec * NS_PER_SECOND + origin->file.st_mtim.tv_nsec;
    }
    return module;
}

static struct cfi_table copy_table(const struct origin *origin, uint64_t offset, uint64_t address,
                                   uint64_t size)
{
    uintptr_t start = (uintptr_t)read_part(origin, offset, size);
    return (struct cfi_table){
        .start = start, .end = start ? start + size : 0, .bias = start - address};
}

/* Linkers put the entries in the same segment as their index, before it or after it. */
static struct cfi_table read_indexed_table(const struct origin *origin, const struct image *image,
                                           const ElfW(Phdr) * index)
{
    enum { HEADER_SIZE = 12 };
    struct cfi_table table = copy_table(origin, index->p_offset, index->p_vaddr, HEADER_SIZE);
    table.index = table.start;
    uint64_t entries = cfi_find_entries(&table) - table.bias;
    uint64_t first = entries < index->p_vaddr ? entries : index->p_vaddr;
    free((void *)table.start);
    for (size_t i = 0; i < image->segment_count; i++) {
        const ElfW(Phdr) *segment = &image->segments[i];
        uint64_t skipped = first - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && skipped < segment->p_filesz) {
            table =
                copy_table(origin, segment->p_offset + skipped, first, segment->p_filesz - skipped);
            table.index = table.start ? index->p_vaddr + table.bias : 0;
            return table;
        }
    }
    return (struct cfi_table){0};
}

static struct cfi_table read_table_by_name(const struct origin *origin, const ElfW(Ehdr) * header)
{
    struct cfi_table table = {0};
    ElfW(Shdr) *sections = read_part(origin, header->e_shoff, header->e_shnum * sizeof *sections);
    const ElfW(Shdr) *strings =
        sections && header->e_shstrndx < header->e_shnum ? &sections[header->e_shstrndx] : NULL;
    void *names = strings ? read_part(origin, strings->sh_offset, strings->sh_size) : NULL;
    for (size_t i = 0; names && !table.start && i < header->e_shnum; i++)
        if (strcmp(elf_string((struct elf_bytes){names, strings->sh_size}, sections[i].sh_name),
                   ".eh_frame") == 0)
            table =
                copy_table(origin, sections[i].sh_offset, sections[i].sh_addr, sections[i].sh_size);
    cfi_make_index(&table);
    free(names);
    free(sections);
    return table;
}

static struct cfi_table read_table(const struct origin *origin, const struct image *image,
                                   const ElfW(Ehdr) * header)
{
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].p_type == PT_GNU_EH_FRAME)
            return read_indexed_table(origin, image, &image->segments[i]);
    return read_table_by_name(origin, header);
}

static struct image *read_image(struct images *images, const struct origin *origin)
{
    ElfW(Ehdr) bytes, header;
    struct image image = {0};
    if (!read_bytes(origin, 0, &bytes, sizeof bytes) ||
        elf_read_header((struct elf_bytes){&bytes, sizeof bytes}, &header) != ELF_NATIVE ||
        !(image.segments = read_part(origin, header.e_phoff, header.e_phnum * sizeof(ElfW(Phdr)))))
        return NULL;
    image.entry_point = header.e_entry;
    image.segment_count = header.e_phnum;
    image.module = identify(origin, &image);
    struct known_image *known = MAP_ITEM(images->all, key, image.module.path, image.module.build_id,
                                         image.module.size, image.module.modified_ns);
    if (known->image) {
        free(image.segments);
        return known->image;
    }
    image.table = read_table(origin, &image, &header);
    return known->image = memcpy(tool_allocate(1, sizeof image), &image, sizeof image);
}

static struct image *look_up(struct images *images, const struct mapping *mapping, int tid)
{
    struct origin origin = {.descriptor = -1, .tid = tid, .mapping = mapping};
    struct image *image = find_origin(&origin) ? read_image(images, &origin) : NULL;
    if (origin.descriptor >= 0)
        close(origin.descriptor);
    free(origin.pieces);
    return image;
}

struct code_place images_locate(struct images *images, const struct address_space *space, int tid,
                                uint64_t address)
{
    struct mapping *mapping = address_space_find(space, address);
    if (!mapping || !mapping->path)
        return (struct code_place){0};
    if (!mapping->is_looked_up)
        mapping->image = look_up(images, mapping, tid);
    mapping->is_looked_up = true;
    uint64_t offset = address - mapping->start + mapping->offset;
    for (size_t i = 0; mapping->image && i < mapping->image->segment_count; i++) {
        const ElfW(Phdr) *segment = &mapping->image->segments[i];
        uint64_t in_file = offset - segment->p_offset + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz &&
            in_file >> FRAME_ADDRESS_BITS == 0)
            return (struct code_place){mapping->image, in_file};
    }
    return (struct code_place){0};
}

void images_free(struct images *images)
{
    for (size_t i = 0; i < images->all.count; i++) {
        struct image *image = images->all.items[i].image;
        free((void *)image->table.start);
        free(image->table.pairs);
        free(image->segments);
        free(image);
    }
    MAP_FREE(images->all);
}
