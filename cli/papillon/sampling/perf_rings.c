#include "papillon/sampling/perf_rings.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "papillon/support/containers.h"

enum { LARGEST_RECORD = UINT16_MAX + 1, WAKEUPS_AT_ONCE = 256 };

struct perf_ring {
    int descriptor;
    struct perf_event_mmap_page *page;
    size_t size;
    uint64_t head, tail;
    struct perf_event_header header; /* of the next record, as is the stamp */
    struct record_stamp stamp;
};

/* A ring wakes each of its events. One whose threads have all ended is ready for ever, so only
 * changes count. */
static void watch(struct perf_rings *rings, int descriptor)
{
    struct epoll_event wanted = {.events = EPOLLIN | EPOLLET};
    if (!rings->scratch) {
        rings->scratch = tool_allocate(LARGEST_RECORD, 1);
        rings->waiter = epoll_create1(EPOLL_CLOEXEC);
    }
    epoll_ctl(rings->waiter, EPOLL_CTL_ADD, descriptor, &wanted);
}

static void forget_wakeups(int waiter)
{
    struct epoll_event wakeups[WAKEUPS_AT_ONCE];
    while (epoll_wait(waiter, wakeups, WAKEUPS_AT_ONCE, 0) == WAKEUPS_AT_ONCE)
        continue;
}

void perf_rings_keep(struct perf_rings *rings, int descriptor)
{
    if (descriptor >= 0)
        *ARRAY_ADD(rings->descriptors, rings->descriptor_count) = descriptor;
}

int perf_rings_add(struct perf_rings *rings, int descriptor, size_t size, bool may_shrink)
{
    size_t page_size = (size_t)getpagesize();
    void *page;
    while ((page = mmap(NULL, size + page_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                        0)) == MAP_FAILED &&
           may_shrink && size > page_size)
        size /= 2;
    perf_rings_keep(rings, descriptor);
    if (page == MAP_FAILED)
        return -1;
    watch(rings, descriptor);
    *ARRAY_ADD(rings->items, rings->count) =
        (struct perf_ring){.descriptor = descriptor, .page = page, .size = size};
    return (int)rings->count - 1;
}

uint64_t perf_rings_join(struct perf_rings *rings, int ring, int descriptor)
{
    uint64_t id = 0;
    if (ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, rings->items[ring].descriptor) == 0)
        ioctl(descriptor, PERF_EVENT_IOC_ID, &id);
    perf_rings_keep(rings, descriptor);
    return id;
}

/* Gives the bytes where they are, or in `room` if they wrap round. */
static const void *bytes_at(const struct perf_ring *ring, uint64_t position, size_t size,
                            void *room)
{
    const char *data = (const char *)ring->page + getpagesize();
    size_t start = position & (ring->size - 1), first = ring->size - start;
    if (size <= first)
        return data + start;
    memcpy(room, data + start, first);
    memcpy((char *)room + first, data, size - first);
    return room;
}

/* False if the ring has no record from before `limit`. */
static bool look_ahead(struct perf_ring *ring, uint64_t limit)
{
    struct record_stamp room;
    if (ring->tail >= ring->head)
        return false;
    memcpy(&ring->header, bytes_at(ring, ring->tail, sizeof ring->header, &room),
           sizeof ring->header);
    if (ring->header.size < sizeof ring->header + sizeof room) {
        ring->tail = ring->head;
        return false;
    }
    size_t place = ring->header.type == PERF_RECORD_SAMPLE ? sizeof ring->header
                                                           : ring->header.size - sizeof room;
    memcpy(&ring->stamp, bytes_at(ring, ring->tail + place, sizeof room, &room), sizeof room);
    return ring->stamp.time <= limit;
}

/* The kernel's clock does not have the offset of a time namespace, so the limit is found among the
 * records: the latest time in the rings, before they are looked at again. */
static uint64_t latest_time(const struct perf_rings *rings)
{
    uint64_t latest = 0;
    for (size_t i = 0; i < rings->count; i++) {
        struct perf_ring ring = rings->items[i];
        ring.head = __atomic_load_n(&ring.page->data_head, __ATOMIC_ACQUIRE);
        for (; look_ahead(&ring, UINT64_MAX); ring.tail += ring.header.size)
            latest = ring.stamp.time > latest ? ring.stamp.time : latest;
    }
    return latest;
}

/* What caused a record was written before that record's time. So it is in its ring by the time
 * that the heads are read, and comes first. */
bool perf_rings_drain(struct perf_rings *rings, record_taker *take, void *context)
{
    if (!rings->count)
        return false;
    forget_wakeups(rings->waiter);
    uint64_t limit = latest_time(rings);
    size_t *ready = tool_allocate(rings->count, sizeof *ready), count = 0;
    bool is_filling = false;
    for (size_t i = 0; i < rings->count; i++) {
        struct perf_ring *ring = &rings->items[i];
        ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        is_filling |= ring->head - ring->tail > ring->size / 2;
        if (look_ahead(ring, limit))
            ready[count++] = i;
    }
    while (count) {
        size_t first = 0;
        for (size_t i = 1; i < count; i++)
            if (rings->items[ready[i]].stamp.time < rings->items[ready[first]].stamp.time)
                first = i;
        struct perf_ring *ring = &rings->items[ready[first]];
        take(context, bytes_at(ring, ring->tail, ring->header.size, rings->scratch), &ring->stamp);
        ring->tail += ring->header.size;
        __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
        if (!look_ahead(ring, limit))
            ready[first] = ready[--count];
    }
    free(ready);
    return is_filling;
}

size_t perf_rings_least_size(const struct perf_rings *rings)
{
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < rings->count; i++)
        least = rings->items[i].size < least ? rings->items[i].size : least;
    return least;
}

void perf_rings_close(struct perf_rings *rings)
{
    for (size_t i = 0; i < rings->count; i++)
        munmap(rings->items[i].page, rings->items[i].size + (size_t)getpagesize());
    for (size_t i = rings->descriptor_count; i-- > 0;)
        close(rings->descriptors[i]);
    if (rings->scratch)
        close(rings->waiter);
    free(rings->items);
    free(rings->descriptors);
    free(rings->scratch);
    *rings = (struct perf_rings){0};
}
