/* The executable and the shared libraries of this process. Any thread may call these. */
#ifndef MACHINE_MODULES_H
#define MACHINE_MODULES_H

#include <papi.h>

/* Both return NULL, with the error recorded, on failure. Results stay valid until modules_forget.
 */
const PAPI_exe_info_t *modules_executable(void);
const PAPI_shlib_info_t *modules_libraries(void);

/* The rest of the first name that begins with `prefix`, among the libraries that loaded modules
 * were linked against; else "". */
void modules_find_needed(const char *prefix, char *rest, size_t size);

/* Frees every result. No other thread may be in this module. */
void modules_forget(void);

#endif
