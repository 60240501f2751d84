/* The memory that a process's records are in. It is a file in memory, so that another process can
 * read it, and go on reading once this one has died. A forked child gets none of it. */
#ifndef REGIONS_JOURNAL_H
#define REGIONS_JOURNAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { JOURNAL_MOST_CHUNKS = 128 };

/* The start of the file. Records point to each other by the writer's addresses. */
struct journal_head {
    void *root;
    _Atomic size_t chunk_count;
    struct journal_chunk {
        char *address;
        size_t offset; /* 0 if it is plain memory, and not in the file */
        size_t size;
    } chunks[JOURNAL_MOST_CHUNKS];
};

/* Makes the file. Returns a descriptor for the caller to close, or -1 with errno set; the journal
 * is then plain memory, as it is without this call.
 *
 * Its mappings keep an exclusive flock on the file, until the process ends or calls exec. The
 * descriptor has no part in that, so it can wait for the lock. */
int journal_share(void);

/* In place of that: makes a new file that outlasts the process, with the same lock. False unless
 * `path` is in memory, as a disk would cost page faults, and there is room to spare. The file is
 * given up when that runs short. */
bool journal_leave_at(const char *path);
void journal_remove_name(void);

const struct journal_head *journal_own_head(void);

/* Tells a reader where to start. */
void journal_set_root(void *root);

/* Zeroed memory whose pages are all present; NULL if there is none. It is never freed. */
void *journal_take(size_t size);

/* Starts afresh, as a forked child must before any other call. */
void journal_forget(void);

#endif
