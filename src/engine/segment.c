#include "engine/segment.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <sys/auxv.h>

#include "engine/system.h"

static bool needs_kernel(void)
{
    return !(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE);
}

const void *segment_base(void)
{
    const void *base = NULL;
    if (needs_kernel())
        system_call(SYS_arch_prctl, ARCH_GET_GS, (uintptr_t)&base, 0, 0);
    else
        __asm__ volatile("rdgsbase %0" : "=r"(base));
    return base;
}

bool segment_set_base(const void *base)
{
    if (needs_kernel())
        return system_call(SYS_arch_prctl, ARCH_SET_GS, (uintptr_t)base, 0, 0) == 0;
    __asm__ volatile("wrgsbase %0" : : "r"(base) : "memory");
    return true;
}
