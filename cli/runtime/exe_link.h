/* /proc/PID/exe. Only a privileged process can make the kernel's link name the program. For any
 * other it names the runtime, and the system calls that follow it are given the program instead. */
#ifndef RUNTIME_EXE_LINK_H
#define RUNTIME_EXE_LINK_H

#include <linux/limits.h>

#include "engine/runtime/system_calls.h"

/* Before the program starts, if the link is not its own. `file` is its descriptor. */
void exe_link_begin(int file, uintptr_t code_start);

/* The program that the path would lead to natively. It gives a descriptor, to be closed, if the
 * path in `found` needs one; and otherwise -1. Nothing is found unless the path is such a link. */
int exe_link_resolve(int folder, const char *path, char found[PATH_MAX]);

/* The same, also through symbolic links. */
int exe_link_resolve_for_exec(int folder, const char *path, char found[PATH_MAX]);

/* What an open file is called. */
bool exe_link_path_of(int file, char path[PATH_MAX]);

/* For a call that may name such a link, or /proc/PID/mem; NULL if it does not. */
call_handler *exe_link_handler(const struct system_call *call);

#endif
