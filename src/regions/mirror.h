/* A saver's way into the journal. For each of the program's addresses there is a view of what
 * the program has there, and a place for a private copy, which starts zeroed.
 *
 * The program may have written anything. An address that is not in the journal gives NULL. */
#ifndef REGIONS_MIRROR_H
#define REGIONS_MIRROR_H

#include "regions/journal.h"

/* Starts zeroed. */
struct mirror {
    int file; /* -1 for this process's own */
    const struct journal_head *head;
    size_t count;
    struct mirrored_chunk {
        struct journal_chunk chunk;
        char *view, *copy;
    } chunks[JOURNAL_MOST_CHUNKS];
    size_t latest; /* that an address was in */
};

/* Of the journal in that file, or of this process's own. */
bool mirror_open(struct mirror *mirror, int file);
void mirror_open_own(struct mirror *mirror);

void *mirror_view(struct mirror *mirror, const void *address, size_t size);
void *mirror_place(struct mirror *mirror, const void *address, size_t size);

/* These two copy to the place, and return that. */
void *mirror_copy(struct mirror *mirror, const void *address, size_t size);
char *mirror_copy_text(struct mirror *mirror, const char *address);

/* Zeroes all the places, and frees their memory. */
void mirror_clear(struct mirror *mirror);

#endif
