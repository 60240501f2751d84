/* What a recorder or a counting set holds, under a lock of its own. */
#ifndef LIBSDE_STORE_H
#define LIBSDE_STORE_H

#include <pthread.h>

#include "libsde/event.h"

/* Of one record or element. */
enum { MAX_ITEM_SIZE = 1 << 30 };

struct element {
    struct element *next;
    size_t hash, size, key_size;
    uint32_t count, type_id;
    unsigned char bytes[];
};

struct store {
    pthread_mutex_t mutex;
    bool is_lost;         /* the process forked while another thread was changing it */
    _Atomic size_t count; /* may be read without the lock */

    unsigned char *records;
    size_t most_records;   /* that it has held, which a reset leaves room for */
    unsigned char *sorted; /* the first `sorted_count` records, in order */
    size_t sorted_count;

    struct element **buckets;
    size_t bucket_count;
};

struct store *store_create(void);
void store_destroy(struct store *store);
void store_after_fork(struct store *store);

/* Enters an event of this kind and locks its store. */
const struct sde_failure *store_open(struct sde_event *event, enum kind kind,
                                     const struct definition **definition);
void store_close(struct sde_event *event, const struct definition *definition);

/* The same for a change that the library makes. `*definition` is NULL if there is nothing to do. */
int store_open_handle(void *handle, enum kind kind, const struct definition **definition);

#endif
