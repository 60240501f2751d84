#include "engine/translate/modules.h"

#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

#include "engine/system.h"
#include "util/elf.h"

enum { MOST_PERMANENT = 512 };

/* From glibc 2.32 on. */
extern const char is_single_threaded __asm__("__libc_single_threaded") __attribute__((weak));

/* The loader lists the modules that came with the program first, itself among them, and never
 * unloads them. These are the ones up to itself. */
static struct {
    size_t count;
    struct elf_extent spans[MOST_PERMANENT];
} permanent;

static int note_span(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct elf_extent span = elf_loaded_extent(module);
    span.start &= -(uintptr_t)getauxval(AT_PAGESZ);
    permanent.spans[permanent.count++] = span;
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

/* Unchecked, because anything may be there now. */
__attribute__((no_sanitize("address"))) bool modules_still_match(struct fingerprint fingerprint)
{
    return !fingerprint.address ||
           (system_can_read((const void *)(fingerprint.address & -(uintptr_t)SMALLEST_PAGE)) &&
            *(const volatile uint64_t *)fingerprint.address == fingerprint.value);
}
