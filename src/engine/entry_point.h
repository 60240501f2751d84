/* Defines an exported function that may start the engine.
 *
 * The engine must take over exactly where the library returns to the application, so such a
 * function is a jump to `body` through the engine's gate. `body` is a static function of the same
 * type, with at most twelve integer or pointer arguments. */
#ifndef ENGINE_ENTRY_POINT_H
#define ENGINE_ENTRY_POINT_H

#ifdef PAPILLON_ENGINE
/* The build names the back end's entry_stub.h, which defines ENTRY_STUB(body): that jump, as text
 * for the assembler. */
#include ENGINE_ENTRY_STUB

#define ENGINE_ENTRY_POINT(name, body)                                                             \
    static __typeof__(name) *const body##_is_used __attribute__((used)) = body;                    \
    __asm__(".pushsection .text\n"                                                                 \
            ".globl " #name "\n"                                                                   \
            ".type " #name ", %function\n" #name ":\n"                                             \
            ".cfi_startproc\n" ENTRY_STUB(body) ".cfi_endproc\n"                                   \
                                                ".size " #name ", . - " #name "\n"                 \
                                                ".popsection")
#else
#define ENGINE_ENTRY_POINT(name, body) extern __typeof__(body)(name) __attribute__((alias(#body)))
#endif

#endif
