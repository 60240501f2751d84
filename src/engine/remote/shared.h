/* The shared counts: a System V memory segment in which the threads of other processes count, and
 * from which a reader can take their totals at any moment. Such a segment needs no descriptor, no
 * file and no path, so a process can find it again after any exec.
 *
 * A thread's raw counts are the pages of a slot. Nothing is ever moved out of a slot: its next
 * thread goes on adding to it. So no count is lost or doubled, whenever a process is killed.
 *
 * The measured program can write here, so neither side trusts a size or an index that it reads. No
 * function needs the C library, and all may run in a signal handler. */
#ifndef ENGINE_REMOTE_SHARED_H
#define ENGINE_REMOTE_SHARED_H

#include <pthread.h>
#include <stdatomic.h>

#include "engine/raw_counts.h"
#include "engine/remote/sample_buffer.h"

enum { MOST_SLOTS = 1 << 15, MOST_THREAD_RECORDS = 1 << 18, NO_SLOT = -1 };
enum { THREAD_NAME_SIZE = 16, MOST_GAPS = 16, GAP_REASON_SIZE = 160 };

/* A reader may tell threads apart by event sets, with a bit for each. A slot is used again only by
 * a thread of the same sets. */
typedef uint64_t set_mask;
enum { MOST_SETS = 63 };

/* What to count. */
struct order {
    engine_mask counters;
    unsigned details; /* of enum engine_detail */
    struct geometry geometry;
    bool lists_threads;
    bool has_sets;       /* so a new process that is in none goes on natively */
    int64_t period;      /* between samples; 0 for none */
    engine_mask sampled; /* 0 for nanoseconds of the thread's time */
};

/* Work that has gone uncounted, for one reason. */
struct gap {
    _Atomic enum { GAP_FREE, GAP_CLAIMED, GAP_WRITTEN } state;
    _Atomic int count;
    int pid; /* of the first */
    char name[2 * THREAD_NAME_SIZE];
    char reason[GAP_REASON_SIZE]; /* follows the name, as in "is a 32-bit program" */
};

struct totals {
    uint64_t of[ENGINE_COUNTERS];
    uint64_t
        pending_logs; /* that the models have not seen; for good, if their threads were killed */
};

/* A thread's share is what its slot gains from `at_start` until the slot's next record. */
struct thread_record {
    alignas(512) _Atomic bool is_written;
    _Atomic bool has_ended;
    _Atomic bool lacks_work; /* it has gone on natively */
    bool is_foreign;         /* its numbers may be of another PID namespace */
    int pid, tid, slot;
    char name[THREAD_NAME_SIZE];
    struct totals at_start;
};

/* A slot's owner is 0, or its process above its thread, with these flags. */
#define OWNER_IS_IN_EXEC ((uint64_t)1 << 63)
#define OWNER_IS_FOREIGN ((uint64_t)1 << 62) /* its numbers are of another PID namespace */
#define OWNER_PID(owner) ((int)((owner) >> 32 & 0x3fffffff))
#define OWNER_TID(owner) ((int)(uint32_t)(owner))

/* The start of the segment. Any sample buffer follows it, then the thread records, and then the
 * slots. */
struct shared_header {
    alignas(4096) uint64_t token;
    struct order order;
    _Atomic bool is_over; /* nobody will read any more */
    union {
        /* A reader may hold this as a robust mutex. The kernel marks it if that reader dies. */
        pthread_mutex_t mutex;
        _Atomic uint32_t word;
    } reader;
    _Atomic uint64_t admitted; /* for shared_admit_user */
    _Atomic uint32_t slots_used, records_used;
    _Atomic uint64_t start_up[ENGINE_COUNTERS]; /* before each program's entry point */
    _Atomic int64_t longest_sleep_ns;           /* that any thread has asked for, if it is timed */
    _Atomic uint64_t own_bytes_read, own_reads; /* by the runtime, in all processes */
    struct gap gaps[MOST_GAPS];
    struct weight_classes classes;
    _Atomic uint64_t owners[MOST_SLOTS];
    _Atomic set_mask inherited_sets;   /* a new task is in those of these that its parent is in */
    _Atomic set_mask sets[MOST_SLOTS]; /* the top bit tells that the slot has been used */
};

/* All that a process needs to find a segment. */
struct shared_key {
    uint64_t token;
    int segment;
    uint32_t slots, records;
    uint32_t sample_bytes;
};

struct shared {
    struct shared_header *header;
    struct shared_key key;
    bool is_foreign; /* this process may be in another PID namespace than the reader */
};

/* ---- For the reader, which maps all of it ---- */

/* Returns a negative errno, or 0. The segment goes when no process has it mapped. */
int shared_create(struct shared *shared, const struct order *order);

/* Lets the threads go. */
void shared_destroy(struct shared *shared);

/* For a forked copy of the reader, which has no say in that. */
void shared_forget(struct shared *shared);

void shared_read(const struct shared *shared, struct totals *totals);

/* The present totals of a slot, with all its earlier threads. */
void shared_read_slot(const struct shared *shared, int slot, struct totals *totals);

/* The same as shared_read, for the slots that are in any of these sets. */
void shared_read_sets(const struct shared *shared, set_mask sets, struct totals *totals);

/* Takes every slot out of them, and ends their inheritance. */
void shared_empty_sets(const struct shared *shared, set_mask sets);

size_t shared_slots_used(const struct shared *shared);
size_t shared_records_used(const struct shared *shared);
const struct thread_record *shared_record(const struct shared *shared, size_t index);

/* If the order has a period. */
struct sample_buffer *shared_samples(const struct shared *shared);

/* Whether any mapping of it is left but the reader's. */
bool shared_has_users(const struct shared *shared);

/* ---- For the threads that count ---- */

/* Maps the header. False if the segment is gone, or out of this process's reach. */
bool shared_attach(struct shared *shared, struct shared_key key);

/* Why shared_attach would fail after an exec, to follow the program's name; or NULL. */
const char *shared_out_of_reach(const struct shared *shared);

/* A copy that is safe to act on. */
struct order shared_order(const struct shared *shared);

/* Before the process takes another user's identity, so that it stays in reach. */
void shared_admit_user(const struct shared *shared, unsigned user);

bool shared_is_over(const struct shared *shared);

/* NO_SLOT if all are taken. The owner is the calling thread. */
int shared_take_slot(const struct shared *shared);
int shared_take_slot_of(const struct shared *shared, set_mask sets);
void shared_own_slot(const struct shared *shared, int slot, uint64_t flags);
void shared_free_slot(const struct shared *shared, int slot);

/* None for NO_SLOT. */
set_mask shared_sets_of(const struct shared *shared, int slot);

/* Puts the slot's pages in the place of `counts`. */
bool shared_map_slot(const struct shared *shared, int slot, struct raw_counts *counts);

/* NULL if there is no room. */
struct sample_buffer *shared_map_samples(const struct shared *shared);

/* Adds totals that were counted elsewhere. False if there is no room. */
bool shared_add_totals(const struct shared *shared, const struct totals *totals);

/* A record for the calling thread, in a page of its own mapping; NULL if there is no room. */
struct thread_record *shared_add_record(const struct shared *shared, int slot,
                                        const struct raw_counts *counts);

/* Both unmap the record. The first notes that the thread has ended, and its last name. */
void shared_end_record(struct thread_record *record);
void shared_unmap_record(struct thread_record *record);

/* `name` is NULL for the calling thread's. The result can be taken back by lowering its count. */
struct gap *shared_note_gap(const struct shared *shared, const char *name, const char *reason);

#endif
