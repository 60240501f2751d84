/* The library's side of host.h. It asks the kernel about the program's mappings, through /proc. */
#ifndef ENGINE_LIBRARY_MEMORY_H
#define ENGINE_LIBRARY_MEMORY_H

#include <stdint.h>

/* Why the kernel cannot be asked, or NULL. */
const char *memory_unavailable(void);

/* Tells of each mapping that can be read, but not run. Returns why it cannot, or NULL. */
const char *memory_each_data_mapping(void (*note)(uintptr_t start, uintptr_t end, void *context),
                                     void *context);

#endif
