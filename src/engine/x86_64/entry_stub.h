/* The instructions of an ENGINE_ENTRY_POINT. */
#ifndef ENGINE_X86_64_ENTRY_STUB_H
#define ENGINE_X86_64_ENTRY_STUB_H

#define ENTRY_STUB(body)                                                                           \
    "endbr64\n"                                                                                    \
    "lea " #body "(%rip), %r11\n"                                                                  \
    "jmp switch_entry_gate\n"

#endif
