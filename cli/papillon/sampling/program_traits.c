#include "papillon/sampling/program_traits.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/elf.h"

/* A static program has the function only if it calls it. One with dynamic symbols may define it for
 * another reason, as a sanitizer does. */
static bool calls_ptrace(struct elf_bytes image)
{
    struct elf_bytes sections = elf_section_table(image);
    ElfW(Shdr) section, chosen = {0}, strings;
    ElfW(Sym) symbol;
    for (size_t i = 0; elf_read_section(sections, i, &section); i++)
        if ((section.sh_type == SHT_DYNSYM && section.sh_size > sizeof symbol) ||
            (section.sh_type == SHT_SYMTAB && !chosen.sh_type))
            chosen = section;
    if (!elf_read_section(sections, chosen.sh_link, &strings))
        return false;
    struct elf_bytes table = elf_part(image, chosen.sh_offset, chosen.sh_size),
                     names = elf_part(image, strings.sh_offset, strings.sh_size);
    for (size_t i = 0; elf_read_symbol(table, i, &symbol); i++)
        if ((symbol.st_shndx == SHN_UNDEF || chosen.sh_type == SHT_SYMTAB) &&
            strcmp(elf_string(names, symbol.st_name), "ptrace") == 0)
            return true;
    return false;
}

static enum program_trait examine(const char *path)
{
    struct stat file;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno == EACCES ? PROGRAM_CLOSED : PROGRAM_GONE;
    size_t size = fstat(descriptor, &file) == 0 ? (size_t)file.st_size : 0;
    void *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (start == MAP_FAILED)
        return PROGRAM_GONE;
    struct elf_bytes image = {start, size};
    enum program_trait trait = elf_read_header(image, &(ElfW(Ehdr)){0}) == ELF_OTHER_WORD_SIZE
                                   ? PROGRAM_32_BIT
                               : calls_ptrace(image) ? PROGRAM_TRACER
                                                     : PROGRAM_PLAIN;
    munmap(start, size);
    return trait;
}

enum program_trait program_traits_of(struct program_traits *traits, int tid)
{
    char path[32];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/exe", tid);
    if (stat(path, &file) != 0)
        return errno == EACCES ? PROGRAM_CLOSED : PROGRAM_GONE;
    size_t count = traits->known.count;
    struct known_program *known =
        MAP_ITEM(traits->known, key, file.st_dev, file.st_ino,
                 (uint64_t)file.st_ctim.tv_sec * NS_PER_SECOND + (uint64_t)file.st_ctim.tv_nsec);
    if (traits->known.count > count || known->trait == PROGRAM_GONE)
        known->trait = examine(path);
    return known->trait;
}
