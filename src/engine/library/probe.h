/* Looks at the program's code where it may be gone, or go at any moment. It takes no descriptor, so
 * it also works in a program that has entered a sandbox. */
#ifndef ENGINE_LIBRARY_PROBE_H
#define ENGINE_LIBRARY_PROBE_H

#include "engine/gate.h"

/* Between these two, the thread may use probe_try. They need signals blocked. */
void probe_begin(void);
void probe_end(void);

/* False if `look` gives false, or faults. */
bool probe_try(bool (*look)(const void *subject), const void *subject);

/* Whether these pages all belong to one of the kernel's mappings. That ceases when a part of it is
 * protected or replaced. Some kernels say no for special mappings, such as the vDSO. */
bool probe_is_one_mapping(uintptr_t start, uintptr_t end);

bool probe_is_writable(uintptr_t page);

#endif
