#include "papillon/launch/program.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <papillon.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/tool.h"
#include "util/elf.h"

char *program_next_path(const char *program, const char **rest)
{
    static const char ended[] = ":";
    if (*rest == ended || !*program)
        return NULL;
    const char *folders = strchr(program, '/') ? "" : *rest ? *rest : getenv("PATH");
    if (!folders)
        folders = "/bin:/usr/bin";
    size_t length = strcspn(folders, ":");
    *rest = folders[length] ? folders + length + 1 : ended;
    return tool_print("%.*s%s%s", (int)length, folders, length ? "/" : "", program);
}

/* The file that execvp would run, as a new string. */
static char *find_file(const char *program)
{
    const char *rest = NULL;
    char *path;
    while ((path = program_next_path(program, &rest)) && access(path, X_OK) != 0)
        free(path);
    return path ? path : tool_print("%s", program);
}

/* Empty if it cannot be read. */
static struct elf_bytes map_file(const char *path)
{
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return (struct elf_bytes){0};
    size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    void *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    return start == MAP_FAILED ? (struct elf_bytes){0} : (struct elf_bytes){start, size};
}

static void unmap_file(struct elf_bytes image)
{
    if (image.size)
        munmap((void *)image.start, image.size);
}

static bool gains_privilege(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 &&
           (((file.st_mode & S_ISUID) && file.st_uid != getuid()) ||
            ((file.st_mode & S_ISGID) && file.st_gid != getgid()) ||
            (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0));
}

/* The dynamic linker itself names no interpreter either, but may be run as a program. */
static enum preloading examine_segments(struct elf_bytes image, const char *path)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    enum elf_format format = elf_read_header(image, &header);
    if (format != ELF_NATIVE)
        return format == ELF_OTHER_WORD_SIZE ? PRELOAD_32_BIT : PRELOAD_POSSIBLE;
    struct elf_bytes segments = elf_segment_table(image);
    for (size_t i = 0; i < header.e_phnum; i++)
        if (!elf_read_segment(segments, i, &segment) || segment.p_type == PT_INTERP)
            return PRELOAD_POSSIBLE;
    return strncmp(basename(path), "ld-", 3) == 0 ? PRELOAD_POSSIBLE : PRELOAD_STATIC;
}

enum preloading program_preloading(const char *program)
{
    char *path = find_file(program);
    struct elf_bytes image = map_file(path);
    enum preloading preloading =
        gains_privilege(path) ? PRELOAD_PRIVILEGED : examine_segments(image, path);
    unmap_file(image);
    free(path);
    return preloading;
}

const char *program_why_not_preloaded(enum preloading preloading)
{
    static const char *const texts[] = {
        [PRELOAD_STATIC] = "is statically linked",
        [PRELOAD_PRIVILEGED] = "gains privileges when it starts (setuid)",
        [PRELOAD_32_BIT] = "is a 32-bit program",
    };
    return texts[preloading];
}

static void note_libraries(struct elf_bytes table, struct elf_bytes names,
                           struct papi_linkage *linkage)
{
    static const char stem[] = "libpapi.so.";
    ElfW(Dyn) entry;
    for (size_t i = 0; elf_read_dynamic(table, i, &entry); i++) {
        const char *name = entry.d_tag == DT_NEEDED ? elf_string(names, entry.d_un.d_val) : "";
        if (strncmp(name, stem, strlen(stem)) == 0)
            snprintf(linkage->soname, sizeof linkage->soname, "%s", name);
    }
}

static void note_definitions(struct elf_bytes table, struct elf_bytes names,
                             struct papi_linkage *linkage)
{
    ElfW(Sym) symbol;
    for (size_t i = 0; elf_read_symbol(table, i, &symbol); i++) {
        const char *name = symbol.st_shndx != SHN_UNDEF ? elf_string(names, symbol.st_name) : "";
        linkage->has_own_papi |= strcmp(name, "PAPI_library_init") == 0;
        linkage->has_papillon |= strcmp(name, "papillon_version") == 0;
    }
}

static struct papi_linkage examine_sections(struct elf_bytes image)
{
    struct papi_linkage linkage = {0};
    struct elf_bytes sections = elf_section_table(image);
    ElfW(Shdr) section, strings;
    for (size_t i = 0; elf_read_section(sections, i, &section); i++) {
        if (!elf_read_section(sections, section.sh_link, &strings))
            continue;
        struct elf_bytes table = elf_part(image, section.sh_offset, section.sh_size);
        struct elf_bytes names = elf_part(image, strings.sh_offset, strings.sh_size);
        if (section.sh_type == SHT_DYNAMIC)
            note_libraries(table, names, &linkage);
        else if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
            note_definitions(table, names, &linkage);
    }
    return linkage;
}

struct papi_linkage program_papi_linkage(const char *program)
{
    char *path = find_file(program);
    struct elf_bytes image = map_file(path);
    struct papi_linkage linkage = examine_sections(image);
    unmap_file(image);
    free(path);
    return linkage;
}

char *program_library_folder(void)
{
    Dl_info library;
    char *path = dladdr(papillon_version(), &library) ? realpath(library.dli_fname, NULL) : NULL;
    if (!path)
        tool_fail("cannot find where libpapi is");
    *strrchr(path, '/') = '\0';
    return path;
}
