#include "agent/record/modules.h"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>

#include "agent/record/entries.h"
#include "util/clock.h"
#include "util/elf.h"

enum { MOST_MODULES = 16384, MOST_BUILD_ID_BYTES = 64, FOREIGN_TRUST_NS = 50000000 };

/* Only ever added to. Two threads may add the same module, which does no harm. */
static struct {
    _Atomic unsigned count, unloads;
    struct module modules[MOST_MODULES];
} process;

struct build_id {
    uintptr_t address;
    size_t size;
};

void modules_note_unload(void)
{
    process.unloads++;
}

static bool is_still_there(struct finder *finder, const struct module *module)
{
    unsigned char mark[MODULE_MARK_BYTES];
    return peek_bytes(&finder->peek, module->mark_address, mark, sizeof mark) &&
           memcmp(mark, module->mark, sizeof mark) == 0;
}

/* `inode` is 0 unless the mapping has just been looked up. */
static const struct module *find_known(struct finder *finder, uintptr_t pc, uint64_t inode)
{
    for (unsigned i = process.count < MOST_MODULES ? process.count : MOST_MODULES; i-- > 0;) {
        struct module *module = &process.modules[i];
        if (!module->is_ready || !module_holds(module, pc))
            continue;
        if (inode && inode == module->inode)
            module->unloads = process.unloads;
        if ((module->has_build_id || module->unloads == process.unloads) &&
            is_still_there(finder, module))
            return module;
    }
    return NULL;
}

/* As many of the bytes as can be read, from the first on. */
static struct elf_bytes readable(struct finder *finder, uintptr_t start, size_t size)
{
    size_t length = 0;
    while (length < size && peek_page(&finder->peek, start + length))
        length += PEEK_PAGE_SIZE - (start + length) % PEEK_PAGE_SIZE;
    return (struct elf_bytes){(const void *)start, length < size ? length : size};
}

static bool read_segment(struct finder *finder, size_t index, ElfW(Phdr) * segment)
{
    ElfW(Ehdr) header;
    uintptr_t start = finder->mapping.header;
    return elf_read_header(readable(finder, start, sizeof header), &header) == ELF_NATIVE &&
           elf_read_segment(
               readable(finder, start + header.e_phoff, header.e_phnum * sizeof *segment), index,
               segment);
}

static bool find_code(struct finder *finder, uintptr_t pc, struct module *module)
{
    ElfW(Phdr) segment;
    uintptr_t offset = pc - finder->mapping.start + finder->mapping.offset;
    for (size_t i = 0; read_segment(finder, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || offset - segment.p_offset >= segment.p_filesz)
            continue;
        module->start = pc - (offset - segment.p_offset);
        module->end = module->start + segment.p_filesz;
        module->bias = module->start - segment.p_vaddr;
        return frame_module(segment.p_vaddr + segment.p_filesz) == 0;
    }
    return false;
}

static void find_build_id(struct finder *finder, uintptr_t notes, const ElfW(Phdr) * segment,
                          struct build_id *id)
{
    struct elf_bytes found =
        elf_build_id_in_notes(readable(finder, notes, segment->p_filesz), segment->p_align);
    if (found.size && found.size <= MOST_BUILD_ID_BYTES)
        *id = (struct build_id){(uintptr_t)found.start, found.size};
}

/* Linkers put the frames' descriptions in the same segment as their index. */
static void find_table(struct finder *finder, uintptr_t index, struct module *module)
{
    ElfW(Phdr) segment;
    for (size_t i = 0; read_segment(finder, i, &segment); i++) {
        uintptr_t start = module->bias + segment.p_vaddr, end = start + segment.p_filesz;
        if (segment.p_type == PT_LOAD && index >= start && index < end &&
            peek_page(&finder->peek, start) && peek_page(&finder->peek, end - 1))
            module->table = (struct cfi_table){index, start, end};
    }
}

static bool announce(struct finder *finder, const struct module *module, struct build_id id)
{
    static const char digits[] = "0123456789abcdef";
    struct module_entry *entry = (struct module_entry *)finder->entry;
    unsigned char bytes[MOST_BUILD_ID_BYTES];
    struct stat file;
    if (strlen(finder->mapping.path) >= PATH_MAX ||
        (id.size && !peek_bytes(&finder->peek, id.address, bytes, id.size)))
        return false;
    memset(finder->entry, 0, sizeof finder->entry);
    entry->id = module->id;
    if (!id.size && !finder->mapping.is_deleted &&
        syscall(SYS_newfstatat, AT_FDCWD, finder->mapping.path, &file, 0) == 0) {
        entry->size = (uint64_t)file.st_size;
        entry->modified_ns = (uint64_t)(file.st_mtim.tv_sec * NS_PER_SECOND + file.st_mtim.tv_nsec);
    }
    for (size_t i = 0; i < 2 * id.size; i++)
        entry->texts[i] = digits[i % 2 ? bytes[i / 2] % 16 : bytes[i / 2] / 16];
    const char *last = stpcpy(entry->texts + 2 * id.size + 1, finder->mapping.path);
    uint32_t words = (uint32_t)((size_t)(last - (char *)entry) / sizeof(uint64_t));
    entry->entry = (struct entry){ENTRY_MODULE, 0, words};
    return spool_write(&finder->pen, entry, (words + 1) * sizeof(uint64_t));
}

static const struct module *add(struct finder *finder, uintptr_t pc)
{
    struct module module = {.unloads = process.unloads, .inode = finder->mapping.inode};
    struct build_id id = {0};
    ElfW(Phdr) segment;
    if (process.count >= MOST_MODULES || !finder->mapping.is_code ||
        !find_code(finder, pc, &module))
        return NULL;
    for (size_t i = 0; read_segment(finder, i, &segment); i++) {
        if (segment.p_type == PT_NOTE)
            find_build_id(finder, module.bias + segment.p_vaddr, &segment, &id);
        else if (segment.p_type == PT_GNU_EH_FRAME)
            find_table(finder, module.bias + segment.p_vaddr, &module);
    }
    module.has_build_id = id.size;
    module.mark_address = id.size ? id.address : finder->mapping.header + EI_NIDENT;
    module.id = ++finder->pen.spool->last_module_id;
    if (module.id > MOST_MODULE_ID ||
        !peek_bytes(&finder->peek, module.mark_address, module.mark, sizeof module.mark) ||
        !announce(finder, &module, id))
        return NULL;
    unsigned place = process.count++;
    if (place >= MOST_MODULES)
        return NULL;
    process.modules[place] = module;
    process.modules[place].is_ready = true;
    return &process.modules[place];
}

static const struct module *discover(struct finder *finder, uintptr_t pc)
{
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    for (const struct foreign_range *range = finder->foreign;
         range < finder->foreign + FOREIGN_RANGES; range++)
        if (pc >= range->start && pc < range->end && now < range->until_ns)
            return NULL;
    const struct mapping *mapping = &finder->mapping;
    if (!peek_page(&finder->peek, pc) || !maps_find(pc, &finder->mapping))
        return NULL;
    const struct module *module = find_known(finder, pc, mapping->inode);
    if (!module && !(module = add(finder, pc)))
        finder->foreign[finder->foreign_count++ % FOREIGN_RANGES] =
            (struct foreign_range){mapping->start, mapping->end, now + FOREIGN_TRUST_NS};
    return module;
}

const struct module *modules_find(struct finder *finder, uintptr_t pc)
{
    if (module_holds(finder->last, pc))
        return finder->last;
    const struct module *module = find_known(finder, pc, 0);
    return finder->last = module ? module : discover(finder, pc);
}
