/* Reads ELF from bytes that the caller has: a file, or the readable part of a loaded module. Every
 * read is checked against those bounds, and copies, since a damaged file's tables need not be
 * aligned. Safe in a signal handler. */
#ifndef UTIL_ELF_H
#define UTIL_ELF_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where a function finds nothing, it returns bytes of size 0. */
struct elf_bytes {
    const void *start;
    size_t size;
};

/* Empty unless it lies wholly within `whole`. */
struct elf_bytes elf_part(struct elf_bytes whole, uint64_t offset, uint64_t size);

enum elf_format { ELF_NOT_ELF, ELF_OTHER_WORD_SIZE, ELF_NATIVE };

/* An `image` starts at the start of the file, and may stop before its end. The header is of use
 * only with ELF_NATIVE. */
enum elf_format elf_read_header(struct elf_bytes image, ElfW(Ehdr) * header);

/* The tables of program headers and of section headers, if the image is native and holds them. */
struct elf_bytes elf_segment_table(struct elf_bytes image);
struct elf_bytes elf_section_table(struct elf_bytes image);

/* Each reads one entry of a table, and gives false past its end. */
bool elf_read_segment(struct elf_bytes table, size_t index, ElfW(Phdr) * segment);
bool elf_read_section(struct elf_bytes table, size_t index, ElfW(Shdr) * section);
bool elf_read_dynamic(struct elf_bytes table, size_t index, ElfW(Dyn) * entry);
bool elf_read_symbol(struct elf_bytes table, size_t index, ElfW(Sym) * symbol);

/* A name from a table of strings; "" if it is not in there. */
const char *elf_string(struct elf_bytes strings, size_t offset);

/* The GNU build ID among the contents of a PT_NOTE segment, whose p_align is `alignment`. */
struct elf_bytes elf_build_id_in_notes(struct elf_bytes notes, uint64_t alignment);

/* The same, from any such segment that lies within the image. */
struct elf_bytes elf_build_id(struct elf_bytes image);

/* From the first byte of a loaded module's first segment to the end of its last; else zeros. */
struct elf_extent {
    uintptr_t start, end;
};

struct elf_extent elf_loaded_extent(const struct dl_phdr_info *module);

/* A loaded module's dynamic entries, which end with DT_NULL, and the table that one points at. */
const ElfW(Dyn) * elf_loaded_dynamic(const struct dl_phdr_info *module);
const void *elf_loaded_table(const struct dl_phdr_info *module, ElfW(Sxword) tag);

#endif
