#include "engine/remote/shared.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "engine/system.h"

enum { FEWEST_SLOTS = 32, RECORDS_FOR_A_SLOT = MOST_THREAD_RECORDS / MOST_SLOTS };

/* A segment is mapped whole for a moment, so it takes at most this part of a limited address space.
 */
enum { PART_OF_ADDRESS_SPACE = 64 };

/* The slots of killed threads are looked for each time that so many more have been taken. */
enum { SLOTS_BETWEEN_SWEEPS = 128 };

#define SLOT_IS_USED ((set_mask)1 << MOST_SETS)

static size_t record_offset(const struct shared_key *key, size_t index)
{
    return sizeof(struct shared_header) + key->sample_bytes + index * sizeof(struct thread_record);
}

static size_t slot_offset(const struct shared_key *key, size_t slot)
{
    return record_offset(key, key->records) + slot * RAW_COUNTS_SIZE;
}

static size_t size_of(const struct shared_key *key)
{
    return slot_offset(key, key->slots);
}

static long control(const struct shared_key *key, int request, struct shmid_ds *status)
{
    return system_call(SYS_shmctl, (unsigned)key->segment, (unsigned)request, (uintptr_t)status, 0);
}

static long attach(const struct shared_key *key)
{
    long address = system_call(SYS_shmat, (unsigned)key->segment, 0, 0, 0);
    if (address >= 0)
        system_call(SYS_madvise, (uintptr_t)address, size_of(key), MADV_DONTDUMP, 0);
    return address;
}

static void read_counts(const struct shared_header *header, const struct raw_counts *counts,
                        struct totals *totals)
{
    raw_counts_read(counts, &header->classes, ENGINE_EXACT_MASK, totals->of);
    totals->pending_logs = counts->lost_logs + counts->has_pending_log;
}

/* ---- The reader ---- */

/* A machine that does not overcommit its memory may give only a smaller one. */
static long make_segment(struct shared_key *key, bool lists_threads)
{
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
    system_call(SYS_prlimit64, 0, RLIMIT_AS, 0, (uintptr_t)&space);
    for (key->slots = MOST_SLOTS;; key->slots /= 2) {
        key->records = lists_threads ? key->slots * RECORDS_FOR_A_SLOT : 0;
        bool is_least = key->slots == FEWEST_SLOTS;
        if (size_of(key) - key->sample_bytes > space.rlim_cur / PART_OF_ADDRESS_SPACE && !is_least)
            continue;
        long segment = system_call(SYS_shmget, IPC_PRIVATE, size_of(key), SHM_NORESERVE | 0600, 0);
        if (segment >= 0 || is_least)
            return segment;
    }
}

int shared_create(struct shared *shared, const struct order *order)
{
    struct shared_key key = {.token = (uint64_t)system_thread_ns()};
    system_call(SYS_getrandom, (uintptr_t)&key.token, sizeof key.token, GRND_NONBLOCK, 0);
    key.sample_bytes = order->period ? sizeof(struct sample_buffer) : 0;
    long segment = make_segment(&key, order->lists_threads);
    if (segment < 0)
        return (int)segment;
    key.segment = (int)segment;
    long address = attach(&key);
    control(&key, IPC_RMID, NULL);
    if (address < 0)
        return (int)address;
    *shared = (struct shared){.header = (struct shared_header *)address, .key = key};
    shared->header->token = key.token;
    shared->header->order = *order;
    return 0;
}

void shared_destroy(struct shared *shared)
{
    shared->header->is_over = true;
    shared_forget(shared);
}

void shared_forget(struct shared *shared)
{
    system_unmap(shared->header, size_of(&shared->key));
    shared->header = NULL;
}

size_t shared_slots_used(const struct shared *shared)
{
    uint32_t used = shared->header->slots_used;
    return used < shared->key.slots ? used : shared->key.slots;
}

size_t shared_records_used(const struct shared *shared)
{
    uint32_t used = shared->header->records_used;
    return used < shared->key.records ? used : shared->key.records;
}

const struct thread_record *shared_record(const struct shared *shared, size_t index)
{
    return (const struct thread_record *)((const char *)shared->header +
                                          record_offset(&shared->key, index));
}

void shared_read_slot(const struct shared *shared, int slot, struct totals *totals)
{
    const char *counts = (const char *)shared->header + slot_offset(&shared->key, (size_t)slot);
    read_counts(shared->header, (const struct raw_counts *)counts, totals);
}

void shared_read_sets(const struct shared *shared, set_mask sets, struct totals *totals)
{
    *totals = (struct totals){0};
    for (size_t slot = 0; slot < shared_slots_used(shared); slot++) {
        struct totals own;
        if (!(shared->header->sets[slot] & sets))
            continue;
        shared_read_slot(shared, (int)slot, &own);
        for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
            totals->of[counter] += own.of[counter];
        totals->pending_logs += own.pending_logs;
    }
}

void shared_empty_sets(const struct shared *shared, set_mask sets)
{
    shared->header->inherited_sets &= ~sets;
    for (size_t slot = 0; slot < shared_slots_used(shared); slot++)
        shared->header->sets[slot] &= ~sets;
}

void shared_read(const struct shared *shared, struct totals *totals)
{
    shared_read_sets(shared, SLOT_IS_USED, totals);
}

struct sample_buffer *shared_samples(const struct shared *shared)
{
    return (struct sample_buffer *)(shared->header + 1);
}

bool shared_has_users(const struct shared *shared)
{
    struct shmid_ds status = {0};
    control(&shared->key, IPC_STAT, &status);
    return status.shm_nattch > 1;
}

/* ---- The threads ---- */

/* Its number may be another segment's by now, or in this namespace. */
static bool read_status(const struct shared_key *key, struct shmid_ds *status)
{
    *status = (struct shmid_ds){0};
    return control(key, IPC_STAT, status) == 0 && status->shm_segsz == size_of(key);
}

const char *shared_out_of_reach(const struct shared *shared)
{
    enum { FOR_THE_REST = 1 << 20 };
    struct shmid_ds status;
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
    if (control(&shared->key, IPC_STAT, &status) == -EACCES)
        return "was started as a user with whom the counts cannot be shared";
    if (!read_status(&shared->key, &status))
        return "was started in another IPC namespace, from which counts cannot be shared";
    system_call(SYS_prlimit64, 0, RLIMIT_AS, 0, (uintptr_t)&space);
    return space.rlim_max / 2 < size_of(&shared->key) + FOR_THE_REST
               ? "was given a hard limit on its address space that leaves no room for the counts"
               : NULL;
}

static bool is_sound(struct cache_shape shape, uint32_t most_sets, uint32_t most_ways)
{
    return shape.sets <= most_sets && shape.ways <= most_ways &&
           !(shape.line_size & (shape.line_size - 1));
}

/* Another user who has been admitted must not be able to make the models overrun their tables. */
struct order shared_order(const struct shared *shared)
{
    enum { MOST_SETS_OF_A_MODEL = 1 << 24, MOST_WAYS = 1 << 15 };
    struct order order = shared->header->order;
    atomic_signal_fence(memory_order_seq_cst);
    const struct geometry *geometry = &order.geometry;
    bool fits = geometry->cache_depth <= MODEL_CACHE_LEVELS;
    for (int level = 0; level < MODEL_CACHE_LEVELS; level++)
        fits &= is_sound(geometry->data[level], MOST_SETS_OF_A_MODEL, MOST_WAYS);
    for (int level = 0; level < MODEL_TLB_LEVELS; level++)
        fits &= is_sound(geometry->instruction_tlbs[level], MOST_SETS_OF_A_MODEL, MOST_WAYS) &&
                is_sound(geometry->data_tlbs[level], MOST_SETS_OF_A_MODEL, MOST_WAYS);
    if (order.counters & ENGINE_CACHE_MASK)
        fits &= is_sound(geometry->instructions, L1_MOST_SETS, L1_MOST_WAYS) &&
                is_sound(geometry->data[0], L1_MOST_SETS, L1_MOST_WAYS) &&
                geometry->instructions.sets && geometry->data[0].sets;
    return fits ? order : (struct order){0};
}

bool shared_attach(struct shared *shared, struct shared_key key)
{
    struct shmid_ds status;
    long address = read_status(&key, &status) ? attach(&key) : -1;
    if (address < 0)
        return false;
    struct shared_header *header = (struct shared_header *)address;
    size_t kept = header->token == key.token ? sizeof *header : 0;
    system_unmap((char *)header + kept, size_of(&key) - kept);
    shared->header = kept ? header : NULL;
    shared->key = key;
    return kept;
}

/* A segment has its creator and one owner. Only a second other user opens it to all. Several may be
 * at this at once, so the header decides, and each sets what that says until it stays the same. */
void shared_admit_user(const struct shared *shared, unsigned user)
{
    struct shmid_ds status;
    _Atomic uint64_t *admitted = &shared->header->admitted;
    const uint64_t one = (uint64_t)1 << 32, all = (uint64_t)1 << 33;
    if (!read_status(&shared->key, &status) || user == status.shm_perm.cuid)
        return;
    uint64_t state = 0;
    if (!atomic_compare_exchange_strong(admitted, &state, one | user) && (uint32_t)state != user)
        *admitted |= all;
    do {
        state = *admitted;
        status.shm_perm.uid = (uint32_t)state;
        status.shm_perm.mode = state & all ? 0666 : 0600;
        control(&shared->key, IPC_SET, &status);
    } while (*admitted != state);
}

bool shared_is_over(const struct shared *shared)
{
    const struct shared_header *header = shared->header;
    return atomic_load_explicit(&header->is_over, memory_order_relaxed) ||
           (atomic_load_explicit(&header->reader.word, memory_order_relaxed) & FUTEX_OWNER_DIED);
}

static uint64_t as_owner(const struct shared *shared)
{
    return (uint64_t)system_process_id() << 32 | (uint32_t)system_thread_id() |
           (shared->is_foreign ? OWNER_IS_FOREIGN : 0);
}

/* An exec gives a thread its process's number. */
static bool has_died(uint64_t owner)
{
    int thread = owner & OWNER_IS_IN_EXEC ? OWNER_PID(owner) : OWNER_TID(owner);
    return !(owner & OWNER_IS_FOREIGN) &&
           system_call(SYS_tgkill, (unsigned)OWNER_PID(owner), (unsigned)thread, 0, 0) == -ESRCH;
}

static void sweep(const struct shared *shared, size_t used)
{
    for (size_t slot = 0; slot < used; slot++) {
        uint64_t owner = shared->header->owners[slot];
        if (owner && has_died(owner))
            atomic_compare_exchange_strong(&shared->header->owners[slot], &owner, 0);
    }
}

set_mask shared_sets_of(const struct shared *shared, int slot)
{
    return slot == NO_SLOT ? 0 : shared->header->sets[slot] & ~SLOT_IS_USED;
}

static int take_free_slot(const struct shared *shared, size_t used, uint64_t owner, set_mask sets)
{
    for (size_t slot = 0; slot < used; slot++) {
        _Atomic uint64_t *place = &shared->header->owners[slot];
        set_mask found = 0;
        if (*place)
            continue;
        bool suits = atomic_compare_exchange_strong(&shared->header->sets[slot], &found,
                                                    sets | SLOT_IS_USED) ||
                     found == (sets | SLOT_IS_USED);
        if (suits && atomic_compare_exchange_strong(place, &(uint64_t){0}, owner))
            return (int)slot;
    }
    return NO_SLOT;
}

int shared_take_slot(const struct shared *shared)
{
    return shared_take_slot_of(shared, 0);
}

int shared_take_slot_of(const struct shared *shared, set_mask sets)
{
    uint64_t owner = as_owner(shared);
    for (;;) {
        uint32_t used = (uint32_t)shared_slots_used(shared);
        bool is_full = used == shared->key.slots;
        int slot = take_free_slot(shared, used, owner, sets);
        if (slot == NO_SLOT && !shared->is_foreign &&
            (is_full || used % SLOTS_BETWEEN_SWEEPS == 0)) {
            sweep(shared, used);
            slot = take_free_slot(shared, used, owner, sets);
        }
        if (slot != NO_SLOT || is_full)
            return slot;
        atomic_compare_exchange_strong(&shared->header->slots_used, &used, used + 1);
    }
}

void shared_own_slot(const struct shared *shared, int slot, uint64_t flags)
{
    if (slot != NO_SLOT)
        shared->header->owners[slot] = as_owner(shared) | flags;
}

void shared_free_slot(const struct shared *shared, int slot)
{
    if (slot != NO_SLOT)
        shared->header->owners[slot] = 0;
}

/* Any part can be had through the header's mapping, with no permission: mremap makes a longer twin
 * of a shared mapping. The part goes to `place`, unless that is NULL. */
static void *map_part(const struct shared *shared, size_t offset, size_t size, void *place)
{
    long twin =
        system_call(SYS_mremap, (uintptr_t)shared->header, 0, offset + size, MREMAP_MAYMOVE);
    if (twin < 0)
        return NULL;
    long part = twin + (long)offset;
    if (place)
        part = system_call5(SYS_mremap, (uintptr_t)part, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                            (uintptr_t)place);
    system_unmap((void *)twin, offset + (part < 0 ? size : 0));
    return part < 0 ? NULL : (void *)part;
}

bool shared_map_slot(const struct shared *shared, int slot, struct raw_counts *counts)
{
    return map_part(shared, slot_offset(&shared->key, (size_t)slot), RAW_COUNTS_SIZE, counts);
}

struct sample_buffer *shared_map_samples(const struct shared *shared)
{
    return shared->key.sample_bytes
               ? map_part(shared, sizeof *shared->header, shared->key.sample_bytes, NULL)
               : NULL;
}

bool shared_add_totals(const struct shared *shared, const struct totals *totals)
{
    int slot = shared_take_slot(shared);
    struct raw_counts *counts =
        slot == NO_SLOT
            ? NULL
            : map_part(shared, slot_offset(&shared->key, (size_t)slot), RAW_COUNTS_SIZE, NULL);
    if (counts) {
        struct totals read_again = *totals; /* which assumes its hits a second time */
        raw_counts_assume_hits(read_again.of);
        for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
            counts->totals[counter] +=
                totals->of[counter] - (read_again.of[counter] - totals->of[counter]);
        system_unmap(counts, RAW_COUNTS_SIZE);
    }
    shared_free_slot(shared, slot);
    return counts != NULL;
}

static void read_name(char name[THREAD_NAME_SIZE])
{
    system_call(SYS_prctl, PR_GET_NAME, (uintptr_t)name, 0, 0);
}

struct thread_record *shared_add_record(const struct shared *shared, int slot,
                                        const struct raw_counts *counts)
{
    size_t index = shared->header->records_used++, offset = record_offset(&shared->key, index);
    char *page = index < shared->key.records
                     ? map_part(shared, offset & -(size_t)SMALLEST_PAGE, SMALLEST_PAGE, NULL)
                     : NULL;
    if (!page)
        return NULL;
    system_call(SYS_madvise, (uintptr_t)page, SMALLEST_PAGE, MADV_DONTFORK, 0);
    struct thread_record *record = (struct thread_record *)(page + offset % SMALLEST_PAGE);
    record->pid = system_process_id();
    record->tid = system_thread_id();
    record->slot = slot;
    record->is_foreign = shared->is_foreign;
    read_name(record->name);
    read_counts(shared->header, counts, &record->at_start);
    record->is_written = true;
    return record;
}

void shared_end_record(struct thread_record *record)
{
    read_name(record->name);
    record->has_ended = true;
    shared_unmap_record(record);
}

void shared_unmap_record(struct thread_record *record)
{
    system_unmap((void *)((uintptr_t)record & -(uintptr_t)SMALLEST_PAGE), SMALLEST_PAGE);
}

static void copy_text(char *to, size_t size, const char *from)
{
    size_t length = strlen(from);
    memcpy(to, from, length < size ? length : size - 1);
}

/* When they run out, the last stands for every further reason too. */
struct gap *shared_note_gap(const struct shared *shared, const char *name, const char *reason)
{
    struct gap *gap = shared->header->gaps;
    for (; gap + 1 < shared->header->gaps + MOST_GAPS && gap->state != GAP_FREE; gap++)
        if (gap->state == GAP_WRITTEN && strncmp(gap->reason, reason, sizeof gap->reason - 1) == 0)
            break;
    __typeof__(+gap->state) expected = GAP_FREE;
    bool is_new = atomic_compare_exchange_strong(&gap->state, &expected, GAP_CLAIMED);
    if (is_new)
        copy_text(gap->reason, sizeof gap->reason, reason);
    if (gap->count++ == 0) {
        gap->pid = system_process_id();
        memset(gap->name, 0, sizeof gap->name);
        if (name)
            copy_text(gap->name, sizeof gap->name, name);
        else
            read_name(gap->name);
    }
    if (is_new)
        gap->state = GAP_WRITTEN;
    return gap;
}
