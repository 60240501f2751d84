/* The ring buffers into which perf events write, read as one stream in the order of time. */
#ifndef SAMPLING_PERF_RINGS_H
#define SAMPLING_PERF_RINGS_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a sample starts with, and any other record ends with. */
struct record_stamp {
    uint32_t pid, tid;
    uint64_t time, id;
};

/* Starts zeroed. */
struct perf_rings {
    struct perf_ring *items;
    size_t count;
    int *descriptors; /* of every event that writes to one of them */
    size_t descriptor_count;
    int waiter; /* an epoll descriptor, which is readable once a ring has passed its watermark */
    uint64_t *scratch;
};

/* Maps a ring of `size` bytes, a power of two, for an event; or a smaller one if it `may_shrink`
 * and no more may be locked in memory. Returns its number, or -1 with errno set. Here and below,
 * the descriptor is the rings' to close, whatever the result. */
int perf_rings_add(struct perf_rings *rings, int descriptor, size_t size, bool may_shrink);

/* Has a further event write to that ring. Returns the id that its records have, or 0. */
uint64_t perf_rings_join(struct perf_rings *rings, int ring, int descriptor);

/* For an event that writes nothing, but is to last as long. It may be -1. */
void perf_rings_keep(struct perf_rings *rings, int descriptor);

typedef void record_taker(void *context, const struct perf_event_header *record,
                          const struct record_stamp *stamp);

/* Hands over the records that were written before the call. True if a ring was filling up. */
bool perf_rings_drain(struct perf_rings *rings, record_taker *take, void *context);

size_t perf_rings_least_size(const struct perf_rings *rings);

/* Leaves them zeroed. */
void perf_rings_close(struct perf_rings *rings);

#endif
