/* The few functions of the C library that the engine calls, for the runtime. */
#ifndef RUNTIME_LIBC_H
#define RUNTIME_LIBC_H

#include <stddef.h>
#include <stdint.h>

/* What the kernel has told the process, for getauxval and clock_gettime. */
void libc_begin(uintptr_t vdso, uint64_t second_capabilities);

/* The vDSO may make a system call without our mark, and reads the time-stamp counter. */
void libc_avoid_vdso(void);

/* The program is about to change these addresses, which may hold the vDSO or its data. */
void libc_note_change(uintptr_t start, size_t length);

#endif
