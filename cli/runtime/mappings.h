/* Where the program has code (host_find_code). The runtime sees it being mapped, so it needs /proc
 * only for code that has come some other way. */
#ifndef RUNTIME_MAPPINGS_H
#define RUNTIME_MAPPINGS_H

#include "engine/runtime/system_calls.h"

enum code_kind { CODE_NONE, CODE_FIXED, CODE_CHANGING, CODE_UNREADABLE, CODE_WITH_KEY };

/* Before the program starts. */
void mappings_add(uintptr_t start, size_t size, enum code_kind kind);

/* The same, for a line of /proc/PID/maps. */
void mappings_add_listed(char *line);

/* When no thread is translated any more. */
void mappings_forget(void);

/* For memory with this protection, which `is_private_file` if only a system call can change it. */
enum code_kind mappings_kind(uint64_t protection, bool is_private_file);

/* The application's calls of these kinds, its shmat and shmdt, and its madvise. */
call_handler mappings_map, mappings_remap, mappings_change, mappings_attach, mappings_advise;

/* The program may write to any code from now on, through /proc/PID/mem. */
void mappings_distrust_all(struct engine *engine);

/* Around a fork. */
void mappings_hold(void);
void mappings_release(void);

#endif
