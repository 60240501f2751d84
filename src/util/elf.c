#include "util/elf.h"

#include <string.h>

enum { NATIVE_CLASS = sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32 };

static const struct elf_bytes nothing;

struct elf_bytes elf_part(struct elf_bytes whole, uint64_t offset, uint64_t size)
{
    if (size == 0 || offset > whole.size || size > whole.size - offset)
        return nothing;
    return (struct elf_bytes){(const char *)whole.start + offset, size};
}

static bool read_at(struct elf_bytes whole, uint64_t offset, void *copy, size_t size)
{
    struct elf_bytes part = elf_part(whole, offset, size);
    if (part.size)
        memcpy(copy, part.start, size);
    return part.size;
}

static bool read_entry(struct elf_bytes table, size_t index, void *entry, size_t size)
{
    return index < table.size / size && read_at(table, index * size, entry, size);
}

enum elf_format elf_read_header(struct elf_bytes image, ElfW(Ehdr) * header)
{
    if (!read_at(image, 0, header, sizeof *header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return ELF_NOT_ELF;
    return header->e_ident[EI_CLASS] == NATIVE_CLASS ? ELF_NATIVE : ELF_OTHER_WORD_SIZE;
}

struct elf_bytes elf_segment_table(struct elf_bytes image)
{
    ElfW(Ehdr) header;
    if (elf_read_header(image, &header) != ELF_NATIVE)
        return nothing;
    return elf_part(image, header.e_phoff, header.e_phnum * sizeof(ElfW(Phdr)));
}

struct elf_bytes elf_section_table(struct elf_bytes image)
{
    ElfW(Ehdr) header;
    if (elf_read_header(image, &header) != ELF_NATIVE)
        return nothing;
    return elf_part(image, header.e_shoff, header.e_shnum * sizeof(ElfW(Shdr)));
}

bool elf_read_segment(struct elf_bytes table, size_t index, ElfW(Phdr) * segment)
{
    return read_entry(table, index, segment, sizeof *segment);
}

bool elf_read_section(struct elf_bytes table, size_t index, ElfW(Shdr) * section)
{
    return read_entry(table, index, section, sizeof *section);
}

bool elf_read_dynamic(struct elf_bytes table, size_t index, ElfW(Dyn) * entry)
{
    return read_entry(table, index, entry, sizeof *entry);
}

bool elf_read_symbol(struct elf_bytes table, size_t index, ElfW(Sym) * symbol)
{
    return read_entry(table, index, symbol, sizeof *symbol);
}

const char *elf_string(struct elf_bytes strings, size_t offset)
{
    const char *first = strings.start;
    return offset < strings.size && first[strings.size - 1] == '\0' ? first + offset : "";
}

static bool is_gnu(struct elf_bytes owner)
{
    return owner.size == sizeof ELF_NOTE_GNU && memcmp(owner.start, ELF_NOTE_GNU, owner.size) == 0;
}

/* A note is a header, its owner's name and its contents, each padded to the alignment. */
struct elf_bytes elf_build_id_in_notes(struct elf_bytes notes, uint64_t alignment)
{
    uint64_t padding = alignment == 8 ? 7 : 3;
    ElfW(Nhdr) note;
    for (uint64_t offset = 0; read_at(notes, offset, &note, sizeof note);) {
        uint64_t owner = offset + sizeof note;
        uint64_t contents = (owner + note.n_namesz + padding) & ~padding;
        if (note.n_type == NT_GNU_BUILD_ID && is_gnu(elf_part(notes, owner, note.n_namesz)))
            return elf_part(notes, contents, note.n_descsz);
        offset = (contents + note.n_descsz + padding) & ~padding;
    }
    return nothing;
}

struct elf_bytes elf_build_id(struct elf_bytes image)
{
    struct elf_bytes table = elf_segment_table(image), id = nothing;
    ElfW(Phdr) segment;
    for (size_t i = 0; !id.size && elf_read_segment(table, i, &segment); i++)
        if (segment.p_type == PT_NOTE)
            id = elf_build_id_in_notes(elf_part(image, segment.p_offset, segment.p_filesz),
                                       segment.p_align);
    return id;
}

/* ELF keeps loadable segments in order of address. */
struct elf_extent elf_loaded_extent(const struct dl_phdr_info *module)
{
    struct elf_extent extent = {0};
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (!extent.end)
            extent.start = module->dlpi_addr + segment->p_vaddr;
        extent.end = module->dlpi_addr + segment->p_vaddr + segment->p_memsz;
    }
    return extent;
}

const ElfW(Dyn) * elf_loaded_dynamic(const struct dl_phdr_info *module)
{
    static const ElfW(Dyn) none = {.d_tag = DT_NULL};
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (const void *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
    return &none;
}

/* The loader adds the module's base to these addresses, unless it cannot write them. */
const void *elf_loaded_table(const struct dl_phdr_info *module, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = elf_loaded_dynamic(module); entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return (const void *)(entry->d_un.d_ptr +
                                  (entry->d_un.d_ptr < module->dlpi_addr ? module->dlpi_addr : 0));
    return NULL;
}
