/* The runtime's memory (host_map), kept out of the program's way: it lies far from the program's,
 * is never locked, and does not count against the limits on the process's memory. */
#ifndef RUNTIME_OWN_MEMORY_H
#define RUNTIME_OWN_MEMORY_H

#include "engine/runtime/system_calls.h"
#include "runtime/process.h"
#include "runtime/ranges.h"

/* Takes over the limits, and leaves all the room that they allow until the next host_map. */
void own_memory_begin(void);

/* For memory that is the runtime's, but not from host_map. */
void own_memory_add(const void *start, size_t size);

/* All of it. */
struct ranges *own_memory_ranges(void);

/* Gives the kernel the limits with all the room that they allow, or with what the runtime needs, or
 * as the program knows them. A hard limit cannot be raised again, so the third leaves that. */
enum room { ROOM_MOST, ROOM_NEEDED, ROOM_NONE_SOFTLY, ROOM_NONE };
void own_memory_set_limits(enum room room);

/* The process's traits with this task's present limits, for an exec. */
struct process_traits own_memory_traits(struct task *task);

/* Once the child of a vfork, which had this task, has gone. */
void own_memory_end_loan(const struct task *task);

/* The application's prlimit64, setrlimit or getrlimit. */
call_handler own_memory_change_limit;
bool own_memory_is_about_limit(const struct system_call *call);

/* For a process that may have called mlockall before the runtime came. */
void own_memory_learn_locking(void);

/* As shared_attach. The whole segment is mapped for a moment, which must not fill it. */
bool own_memory_attach_shared(struct shared *shared, struct shared_key key);

/* Its mlockall and munlockall. */
call_handler own_memory_lock_all;

/* Whether the call, whose first arguments are an address and a length, would touch the runtime's
 * memory. A program that has read its mappings from /proc may take that for its own. */
bool own_memory_is_in_the_way(const struct system_call *call);

/* Makes such a call for each stretch that is the program's. */
long own_memory_forward_around(const struct system_call *call);

/* Around a fork. */
void own_memory_hold(void);
void own_memory_release(bool is_child);

#endif
