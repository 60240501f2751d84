#include "runtime/image.h"

#include <link.h>
#include <string.h>

#include "engine/system.h"

extern const ElfW(Rela) relocations_start[] __attribute__((visibility("hidden"))), relocations_end[]
    __attribute__((visibility("hidden")));

/* All are relative. */
void image_relocate(void)
{
    uintptr_t base = (uintptr_t)image_start;
    for (const ElfW(Rela) *each = relocations_start; (uintptr_t)each < (uintptr_t)relocations_end;
         each++)
        if (each->r_info)
            *(uintptr_t *)(base + each->r_offset) = base + (uintptr_t)each->r_addend;
}

static bool move(long from, const char *to, size_t size)
{
    return system_call5(SYS_mremap, (uintptr_t)from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                        (uintptr_t)to) >= 0;
}

bool image_leave_file(void)
{
    size_t text = (uintptr_t)image_data - (uintptr_t)image_start;
    size_t data =
        ((uintptr_t)image_end - (uintptr_t)image_data + SMALLEST_PAGE - 1) & -(size_t)SMALLEST_PAGE;
    long copy =
        arch_system_call(SYS_mmap, 0, text + data, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, OWN_CALL_MARK | UINT32_MAX, 0);
    if (copy < 0)
        return false;
    memcpy((void *)copy, image_start, text + data);
    bool is_done =
        system_call(SYS_mprotect, (uintptr_t)copy, text, PROT_READ | PROT_EXEC, 0) == 0 &&
        move(copy, image_start, text) && move(copy + (long)text, image_data, data);
    if (!is_done)
        system_unmap((void *)copy, text + data);
    return is_done;
}
