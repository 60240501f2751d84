#include "engine/modules.h"

#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

#include "engine/engine.h"
#include "engine/system.h"

enum { MOST_PERMANENT = 512 };

/* From glibc 2.32 on. */
extern const char is_single_threaded __asm__("__libc_single_threaded") __attribute__((weak));

/* The loader lists the modules that came with the program first, itself among them, and never
 * unloads them. These are the ones up to itself. */
static struct {
    size_t count;
    struct {
        uintptr_t start, end;
    } spans[MOST_PERMANENT];
} permanent;

static int note_span(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (start == UINTPTR_MAX)
            start = module->dlpi_addr + (segment->p_vaddr & -(uintptr_t)ENGINE_PAGE_SIZE);
        end = module->dlpi_addr + segment->p_vaddr + segment->p_memsz;
    }
    permanent.spans[permanent.count].start = start;
    permanent.spans[permanent.count++].end = end;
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

static int note_unloads(struct dl_phdr_info *module, size_t size, void *unloads)
{
    (void)size;
    *(uint64_t *)unloads = module->dlpi_subs;
    return 1;
}

uint64_t modules_unloads(void)
{
    uint64_t unloads = 0;
    dl_iterate_phdr(note_unloads, &unloads);
    return unloads;
}

bool modules_have_other_users(void)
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

/* Offsets are in the module's first page. */
static size_t find_build_id(const uint8_t *page, size_t offset, size_t end)
{
    for (ElfW(Nhdr) note; offset + sizeof note <= end;) {
        memcpy(&note, page + offset, sizeof note);
        size_t contents = offset + sizeof note + ((note.n_namesz + (size_t)3) & -4UL);
        size_t word = (contents + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
        if (note.n_type == NT_GNU_BUILD_ID && word + sizeof(uint64_t) <= contents + note.n_descsz)
            return word + sizeof(uint64_t) <= end ? word : 0;
        offset = contents + ((note.n_descsz + (size_t)3) & -4UL);
    }
    return 0;
}

bool modules_fingerprint(uintptr_t base, struct fingerprint *fingerprint)
{
    const ElfW(Ehdr) *header = (const void *)base;
    *fingerprint = (struct fingerprint){0};
    if (!system_can_read(header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff != sizeof *header ||
        header->e_phnum > (ENGINE_PAGE_SIZE - sizeof *header) / sizeof(ElfW(Phdr)))
        return false;
    const ElfW(Phdr) *segment = (const void *)(header + 1);
    for (const ElfW(Phdr) *past = segment + header->e_phnum; segment < past; segment++) {
        if (segment->p_type != PT_NOTE || segment->p_offset > ENGINE_PAGE_SIZE ||
            segment->p_filesz > ENGINE_PAGE_SIZE - segment->p_offset)
            continue;
        size_t offset = find_build_id((const uint8_t *)base, segment->p_offset,
                                      segment->p_offset + segment->p_filesz);
        if (offset) {
            fingerprint->address = base + offset;
            memcpy(&fingerprint->value, (const void *)fingerprint->address, sizeof(uint64_t));
        }
    }
    return true;
}

/* Unchecked, because anything may be there now. */
__attribute__((no_sanitize("address"))) bool modules_still_match(struct fingerprint fingerprint)
{
    return !fingerprint.address ||
           (system_can_read((const void *)(fingerprint.address & -(uintptr_t)ENGINE_PAGE_SIZE)) &&
            *(const volatile uint64_t *)fingerprint.address == fingerprint.value);
}
