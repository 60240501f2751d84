/* Turns an exec into a launch under the runtime. No function needs the C library.
 *
 * The program's files are examined and opened first, as the kernel would. Whatever would fail, or
 * is not a plain program for this processor, is left to the kernel. */
#ifndef ENGINE_REMOTE_EXEC_H
#define ENGINE_REMOTE_EXEC_H

#include <linux/limits.h>

#include "engine/arch.h"
#include "engine/remote/handoff.h"

/* The last parts of the runtime's path, and the name of a copy in memory. */
#define RUNTIME_FILE "papillon/runtime"
#define RUNTIME_COPY "papillon-runtime"

enum { SCRIPT_LINE_SIZE = 256, MOST_SCRIPTS = 5 };

struct exec_plan {
    /* Why the program is to run natively, to follow its name. NULL if it can be launched, or if the
     * exec is sure to fail. */
    const char *obstacle;
    bool may_fail;            /* for all that, when it is left to the kernel */
    char name[PATH_MAX + 32]; /* as the kernel would give it to the program */

    /* The rest are exec.c's own. */
    const struct system_call *call;
    const char *const *arguments, *const *environment;
    long argument_count, variable_count;
    struct exec_place {
        int folder;
        const char *path;
        unsigned flags;
    } place;
    int program, interpreter;
    bool is_named_by_file;
    unsigned script_count;
    struct script {
        char line[SCRIPT_LINE_SIZE + 1];
        const char *interpreter, *argument;
    } scripts[MOST_SCRIPTS];
};

/* Where the runtime is. `image` may be NULL; it is the file's contents, for a process that cannot
 * reach `path`. */
struct runtime_file {
    const char *path;
    const void *image;
    size_t size;
};

/* Mapped for a launch with very many arguments. The parent of a vfork must unmap it. */
struct exec_memory {
    void *start;
    size_t size;
};

/* The path that a CALL_EXEC names, and the folder that it is relative to. */
const char *exec_path(const struct system_call *call, int *folder);

/* Before the application starts a task with these flags. */
void exec_note_clone(uint64_t flags);

/* For a CALL_EXEC. `file` is NULL, or else stands for its path until the launch. True if
 * exec_launch is to follow; otherwise the call is to be made as it is. */
bool exec_prepare(struct exec_plan *plan, const struct shared *shared,
                  const struct system_call *call, const char *file);

/* Signals must be blocked. Of the handoff, the caller gives the slot, the signal mask and the
 * traits. Returns only with a negative errno, which is the application's unless `obstacle` has been
 * set. */
long exec_launch(struct exec_plan *plan, const struct shared *shared, struct handoff handoff,
                 const struct runtime_file *runtime, struct exec_memory *memory);

/* A file in memory, to be closed at exec; or -1. */
int exec_make_file(const char *name, const void *contents, size_t size);

/* Writes to a file in memory through a mapping, which the kernel does not count as I/O. */
bool exec_store_at(int file, const void *bytes, size_t size, uint64_t offset);

/* The last part of the plan's name. */
const char *exec_short_name(const char *name);

#endif
