#include "engine/library/modules.h"

#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

#include "engine/library/probe.h"
#include "engine/system.h"
#include "util/elf.h"

enum { MOST_PERMANENT = 512 };

/* From glibc 2.32 on. */
extern const char is_single_threaded __asm__("__libc_single_threaded") __attribute__((weak));

/* From glibc 2.35 on. It takes no lock. */
extern int find_object(void *address, void *result) __asm__("_dl_find_object")
    __attribute__((weak));

/* The loader lists the modules that came with the program first, itself among them, and never
 * unloads them. This is the code of the ones up to itself. Other modules may come to lie between
 * the segments of one that the kernel has mapped: RHEL 8's loader has a gap of 2 MB. */
static struct {
    size_t count;
    struct elf_extent spans[MOST_PERMANENT];
} permanent;

static int note_span(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; i < module->dlpi_phnum && permanent.count < MOST_PERMANENT; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            permanent.spans[permanent.count++] = (struct elf_extent){
                start & -(uintptr_t)getauxval(AT_PAGESZ), start + segment->p_memsz};
    }
    uintptr_t loader = getauxval(AT_BASE);
    return !loader || module->dlpi_addr == loader || permanent.count == MOST_PERMANENT;
}

static void note_spans(void)
{
    dl_iterate_phdr(note_span, NULL);
}

void modules_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, note_spans);
}

static int note_counts(struct dl_phdr_info *module, size_t size, void *counts)
{
    (void)size;
    *(struct module_counts *)counts = (struct module_counts){module->dlpi_adds, module->dlpi_subs};
    return 1;
}

struct module_counts modules_count(void)
{
    struct module_counts counts = {0};
    dl_iterate_phdr(note_counts, &counts);
    return counts;
}

/* The second word of either hash table is a number of symbols that takes in the undefined ones. */
static int imports(struct dl_phdr_info *module, size_t size, void *name)
{
    (void)size;
    const ElfW(Sym) *symbols = elf_loaded_table(module, DT_SYMTAB);
    const char *strings = elf_loaded_table(module, DT_STRTAB);
    const uint32_t *hash = elf_loaded_table(module, DT_GNU_HASH);
    if (!hash)
        hash = elf_loaded_table(module, DT_HASH);
    for (uint32_t i = 1; symbols && strings && hash && i < hash[1]; i++)
        if (symbols[i].st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbols[i].st_info) != STB_WEAK &&
            strcmp(strings + symbols[i].st_name, name) == 0)
            return 1;
    return 0;
}

bool modules_import(const char *name)
{
    return dl_iterate_phdr(imports, (void *)name);
}

static int is_named(struct dl_phdr_info *module, size_t size, void *text)
{
    (void)size;
    return strstr(module->dlpi_name, text) != NULL;
}

bool modules_include(const char *text)
{
    return dl_iterate_phdr(is_named, (void *)text);
}

bool host_has_unseen_threads(void)
{
    return !&is_single_threaded || !is_single_threaded;
}

bool modules_is_permanent(uintptr_t address)
{
    for (size_t i = 0; i < permanent.count; i++)
        if (address >= permanent.spans[i].start && address < permanent.spans[i].end)
            return true;
    return false;
}

/* Of the listed module that starts nearest below. The list may change or be freed meanwhile. */
static uintptr_t listed_base(uintptr_t address)
{
    enum { MOST_LINKS = 1 << 16 };
    uintptr_t base = 0;
    const volatile struct link_map *link = _r_debug.r_map;
    for (int i = 0; link && i < MOST_LINKS; i++, link = link->l_next) {
        uintptr_t start = link->l_addr;
        if (start <= address && start > base)
            base = start;
    }
    return base;
}

/* The loader's state says when it unmaps a module. Some versions, RHEL 8's among them, say nothing
 * while they map one, but none lists it before that is over. */
static bool is_listed(const void *subject)
{
    const volatile struct r_debug *loader = &_r_debug;
    uintptr_t address = (uintptr_t)subject, base = listed_base(address);
    if (!base)
        return false;
    struct elf_bytes table =
        elf_segment_table((struct elf_bytes){(const void *)base, SMALLEST_PAGE});
    ElfW(Phdr) segment;
    for (size_t i = 0; elf_read_segment(table, i, &segment); i++) {
        uintptr_t start = base + segment.p_vaddr;
        if (segment.p_type == PT_LOAD && address >= (start & -(uintptr_t)SMALLEST_PAGE) &&
            address < start + segment.p_memsz)
            return loader->r_state == RT_CONSISTENT;
    }
    return false;
}

bool modules_is_loaded(uintptr_t address)
{
    enum { RESULT_WORDS = 16 };
    uint64_t result[RESULT_WORDS];
    return find_object ? find_object((void *)address, result) == 0
                       : probe_try(is_listed, (const void *)address);
}

/* Only the first page is sure to be there. The word is aligned, as the code that checks it needs.
 */
bool modules_fingerprint(uintptr_t base, struct fingerprint *fingerprint)
{
    const struct elf_bytes page = {(const void *)base, SMALLEST_PAGE};
    *fingerprint = (struct fingerprint){0};
    if (!system_can_read(page.start) || elf_segment_table(page).size == 0)
        return false;
    struct elf_bytes id = elf_build_id(page);
    uintptr_t word = ((uintptr_t)id.start + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
    if (id.size && word + sizeof(uint64_t) <= (uintptr_t)id.start + id.size) {
        fingerprint->address = word;
        memcpy(&fingerprint->value, (const void *)word, sizeof fingerprint->value);
    }
    return true;
}
