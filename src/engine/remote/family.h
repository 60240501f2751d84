/* The child processes of a process's inheriting sessions.
 *
 * A thread can count in only one segment of shared counts. So the children that count for the same
 * runs are a family, with one segment, and a run adds up all its families. If this process counts
 * for an ancestor too, that one gets a family's totals when the family ends, and has a gap until
 * then. The caller supplies a lock. No function needs the C library. */
#ifndef ENGINE_REMOTE_FAMILY_H
#define ENGINE_REMOTE_FAMILY_H

#include "engine/remote/shared.h"

enum { MAX_INHERITED = 16, MOST_FAMILIES = 32, FAMILY_REASON_SIZE = GAP_REASON_SIZE + 80 };

/* Reasons for lost counts. */
#define FAMILY_TOO_MANY "more than 16 inheriting sets count one thread"
#define FAMILY_LET_GO   "the process let go of its children in order to end"
#define FAMILY_SPARED   "a forked child has forked again; start the set again to count its children"
#define FAMILY_RAW_CLONE                                                                           \
    "a raw clone made a task without thread-local storage of the C library's, which the engine "   \
    "needs"

/* The runs that a child counts for, and what they need counted. A run is any address. */
struct kinship {
    const void *runs[MAX_INHERITED];
    size_t count;
    struct order order;
    const struct shared *ancestor; /* or NULL */
};

/* All zeros is empty. */
struct families {
    struct family {
        struct shared shared; /* its header is NULL if this one is free */
        struct kinship kinship;
        struct gap *gap; /* in the ancestor's counts */
    } all[MOST_FAMILIES];
};

/* Makes `order` serve a session too. */
void family_widen_order(struct order *order, const struct engine_session *session);

/* Finds or makes the family. Returns why it cannot, or NULL. */
const char *family_find(struct families *families, const struct kinship *kinship,
                        struct shared **shared);

/* Adds what the run's children have counted so far. False, with the reason, if some is missing. */
bool family_read(const struct families *families, const void *run, uint64_t totals[ENGINE_COUNTERS],
                 char reason[FAMILY_REASON_SIZE]);

/* Lets go of the children that counted only for this run; for all of them, if it is NULL. */
void family_end_run(struct families *families, const void *run);

/* In a forked child: unmaps every segment but `kept`, which may be NULL. */
void family_forget(struct families *families, const struct shared_header *kept);

#endif
