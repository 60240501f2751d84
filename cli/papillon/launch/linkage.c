#include "papillon/launch/linkage.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct bytes {
    const char *start;
    size_t size;
};

/* Empty unless it lies wholly within `whole`. */
static struct bytes part_of(struct bytes whole, size_t offset, size_t size)
{
    bool is_within = offset <= whole.size && size <= whole.size - offset;
    return (struct bytes){whole.start + (is_within ? offset : 0), is_within ? size : 0};
}

/* It copies, since a damaged file's tables need not be aligned. */
static bool read_entry(struct bytes table, size_t index, void *entry, size_t size)
{
    if (index >= table.size / size)
        return false;
    memcpy(entry, table.start + index * size, size);
    return true;
}

static const char *name_at(struct bytes names, size_t offset)
{
    bool is_whole = offset < names.size && names.start[names.size - 1] == '\0';
    return is_whole ? names.start + offset : "";
}

static void note_libraries(struct bytes table, struct bytes names, struct linkage *linkage)
{
    static const char stem[] = "libpapi.so.";
    Elf64_Dyn entry;
    for (size_t i = 0; read_entry(table, i, &entry, sizeof entry); i++) {
        const char *name = entry.d_tag == DT_NEEDED ? name_at(names, entry.d_un.d_val) : "";
        if (strncmp(name, stem, strlen(stem)) == 0)
            snprintf(linkage->soname, sizeof linkage->soname, "%s", name);
    }
}

static void note_definitions(struct bytes table, struct bytes names, struct linkage *linkage)
{
    Elf64_Sym symbol;
    for (size_t i = 0; read_entry(table, i, &symbol, sizeof symbol); i++) {
        const char *name = symbol.st_shndx != SHN_UNDEF ? name_at(names, symbol.st_name) : "";
        linkage->has_own_papi |= strcmp(name, "PAPI_library_init") == 0;
        linkage->has_papillon |= strcmp(name, "papillon_version") == 0;
    }
}

static void examine(struct bytes file, struct linkage *linkage)
{
    Elf64_Ehdr header;
    if (!read_entry(file, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return;
    Elf64_Shdr section, strings;
    struct bytes sections = part_of(file, header.e_shoff, header.e_shnum * sizeof section);
    for (size_t i = 0; read_entry(sections, i, &section, sizeof section); i++) {
        if (!read_entry(sections, section.sh_link, &strings, sizeof strings))
            continue;
        struct bytes table = part_of(file, section.sh_offset, section.sh_size);
        struct bytes names = part_of(file, strings.sh_offset, strings.sh_size);
        if (section.sh_type == SHT_DYNAMIC)
            note_libraries(table, names, linkage);
        else if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
            note_definitions(table, names, linkage);
    }
}

struct linkage linkage_of(const char *path)
{
    struct linkage linkage = {0};
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return linkage;
    size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    void *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (start != MAP_FAILED) {
        examine((struct bytes){start, size}, &linkage);
        munmap(start, size);
    }
    return linkage;
}
