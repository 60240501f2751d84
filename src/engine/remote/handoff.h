/* What a process tells the runtime that it has exec run in its new program's place.
 *
 * It travels as three more strings at the end of the environment, which the runtime removes: this
 * struct in letters, the runtime's own path, and the name that the program was asked for by. */
#ifndef ENGINE_REMOTE_HANDOFF_H
#define ENGINE_REMOTE_HANDOFF_H

#include "engine/remote/shared.h"

enum { HANDOFF_STRINGS = 3 };

/* The limits that the engine's memory counts against. */
enum { LIMIT_ON_SPACE, LIMIT_ON_DATA, MEMORY_LIMITS };

/* As the program knows it. */
struct memory_limit {
    uint64_t soft, hard;
    uint64_t ceiling; /* past which the process may not raise the kernel's hard limit */

    /* What the kernel was last given, and by which process; 0 if that is not known. */
    uint64_t given_soft, given_hard;
    int giver;
};

/* A file in memory that another process holds open. */
struct held_file {
    int pid, descriptor; /* `pid` is 0 if there is none */
    uint64_t device, inode;
};

/* What the runtime knows of a process, and the process keeps through an exec. Zeros stand
 * for what is not known. */
struct process_traits {
    bool has_limits;
    bool has_filter;   /* of seccomp */
    bool has_no_clock; /* it has forbidden itself the time-stamp counter */
    struct memory_limit limits[MEMORY_LIMITS];
    struct held_file translations; /* that the processes of a run share; it may be sealed */
};

struct handoff {
    struct shared_key key;
    bool is_foreign;
    bool is_named_by_file; /* and not by the last part of its path */
    int slot;
    int program, interpreter; /* descriptors; the second may be -1 */
    uint64_t signal_mask;
    struct process_traits traits;
};

/* It begins with this, and has two letters for each byte. */
#define HANDOFF_NAME "PAPILLON_HANDOFF="
enum { HANDOFF_LENGTH = sizeof HANDOFF_NAME - 1 + 2 * sizeof(struct handoff) };

static inline void handoff_write(const struct handoff *handoff, char text[HANDOFF_LENGTH + 1])
{
    for (const char *name = HANDOFF_NAME; *name;)
        *text++ = *name++;
    for (size_t i = 0; i < 2 * sizeof *handoff; i++)
        *text++ = (char)('a' + (((const uint8_t *)handoff)[i / 2] >> i % 2 * 4 & 15));
    *text = '\0';
}

static inline bool handoff_read(struct handoff *handoff, const char *text)
{
    for (const char *name = HANDOFF_NAME; *name;)
        if (*text++ != *name++)
            return false;
    for (size_t i = 0; i < sizeof *handoff; i++, text += 2) {
        if (!text[0] || !text[1])
            return false;
        ((uint8_t *)handoff)[i] = (uint8_t)((text[0] - 'a') | (text[1] - 'a') << 4);
    }
    return !*text;
}

#endif
