/* The application's FS and GS. The engine has the real GS base, so an instruction that would use it
 * is rewritten to add the application's, from the thread's state. None of this disturbs the flags.
 */
#ifndef ENGINE_X86_64_SEGMENTS_H
#define ENGINE_X86_64_SEGMENTS_H

#include "engine/x86_64/registers.h"

/* In a pc map entry's spilled registers, which never have RSP: the application's GS base has been
 * added to RSI. */
#define RSI_HAS_GS_BASE REGISTER_BIT(RSP)

/* Where the thread's state has the base of FROM_THREAD_POINTER or FROM_SECOND_POINTER. */
static inline struct address segment_base(enum address_origin origin)
{
    return origin == FROM_THREAD_POINTER ? CPU_FIELD(common.thread_pointer) : CPU_FIELD(gs_base);
}

/* The same place as an address in FS or GS, but FROM_ZERO and with `spare` for its base. The
 * address may have that for its own base. */
struct address segment_resolve(struct emitter *emitter, enum reg spare, struct address address);

/* mov to, qword [from], for any address of the application's. That may have `to` and `spare`. */
void segment_load(struct code *code, enum reg to, enum reg spare, struct address from);

/* As arch_emit_copy, for an instruction that has an `emulation`. */
void segment_emulate(struct emitter *emitter, const struct instruction *instruction);

#endif
