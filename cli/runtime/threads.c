#include "runtime/threads.h"

#include <string.h>

#include "engine/reading.h"
#include "engine/replay/log.h"
#include "engine/runtime/handlers.h"
#include "engine/system.h"
#include "runtime/image.h"
#include "runtime/machine.h"
#include "runtime/own_memory.h"
#include "runtime/sampling.h"

/* So many engines of ended threads are kept, with their translations, for new threads. */
enum { MOST_SPARES = 8 };

static struct {
    atomic_flag lock;
    struct thread *running, *ended;
    void (*dispatch)(struct engine *engine); /* by which an engine of ours is known */
} threads;

_Atomic bool threads_some_are_native;

void threads_lock(struct engine *engine)
{
    system_unlock(&engine->lock);
    system_lock(&threads.lock);
    system_lock(&engine->lock);
}

void threads_unlock(void)
{
    system_unlock(&threads.lock);
}

static void link_into(struct thread **list, struct thread *thread)
{
    thread->previous = NULL;
    thread->next = *list;
    if (*list)
        (*list)->previous = thread;
    *list = thread;
}

static void unlink_from(struct thread **list, struct thread *thread)
{
    *(thread->previous ? &thread->previous->next : list) = thread->next;
    if (thread->next)
        thread->next->previous = thread->previous;
}

void threads_visit(struct engine *own, void (*visit)(struct engine *engine, void *context),
                   void *context)
{
    struct thread *const lists[] = {threads.running, threads.ended};
    for (size_t i = 0; i < 2; i++) {
        for (const struct thread *thread = lists[i]; thread; thread = thread->next) {
            if (thread->engine != own)
                system_lock(&thread->engine->lock);
            visit(thread->engine, context);
            if (thread->engine != own)
                system_unlock(&thread->engine->lock);
        }
    }
}

struct thread *threads_running(void)
{
    return threads.running;
}

bool threads_caller_is_translated(void)
{
    const struct cpu *attached = machine_attached();
    /* No lock can be taken, since this may have interrupted the thread's own dispatcher. */
    return reading_can_read(attached, sizeof *attached) &&
           attached->hooks.dispatch == threads.dispatch;
}

/* ---- Engines ---- */

/* A new thread's models start empty. */
static bool can_serve_again(const struct thread *thread)
{
    return !instrumentation_logs(&thread->engine->translator.instrumentation) &&
           !thread->engine->translator.rseq.count && !thread->postponed_in_queue;
}

static void free_surplus(unsigned most_spares)
{
    unsigned spares = 0;
    for (struct thread *thread = threads.ended, *next; thread; thread = next) {
        next = thread->next;
        if (thread->is_gone && (!can_serve_again(thread) || ++spares > most_spares)) {
            unlink_from(&threads.ended, thread);
            instance_destroy(thread->engine);
        }
    }
}

void threads_drop_spares(void)
{
    free_surplus(0);
}

static struct thread *take_spare(void)
{
    free_surplus(MOST_SPARES);
    struct thread *thread = threads.ended;
    while (thread && !(thread->is_gone && can_serve_again(thread)))
        thread = thread->next;
    if (!thread)
        return NULL;
    unlink_from(&threads.ended, thread);
    rseq_set_area(&thread->engine->translator.rseq, NULL,
                  thread->engine->translator.rseq.signature);
    thread->is_gone = false;
    thread->task = (struct task){0};
    thread->clock = (struct overhead_clock){0};
    thread->alternate_stack = (stack_t){0};
    thread->entry_point = 0;
    return thread;
}

const char *threads_count_again(struct engine *engine)
{
    struct engine_session *session = &thread_of(engine)->session;
    *session = (struct engine_session){.counters = process.order.counters,
                                       .details = process.order.details,
                                       .geometry = &process.order.geometry};
    sampling_add_to_session(thread_of(engine));
    return process_is_counted() ? instance_add_session(engine, session) : NULL;
}

void threads_follow_order(struct engine *engine)
{
    instance_flush(engine, FLUSH_CODE);
    sessions_forget(&engine->sessions, &engine->replay);
    const char *failure = threads_count_again(engine);
    if (failure)
        process_note_obstacle(failure);
}

static const char *make_thread(struct cpu_hooks hooks, struct thread **made)
{
    struct engine *engine;
    const char *failure = instance_create(hooks, sizeof **made, &engine);
    if (failure)
        return failure;
    struct thread *thread = *made = thread_of(engine);
    thread->engine = engine;
    engine->translator.has_returned = (const uint8_t *)&thread->is_in_code;
    engine->translator.stops_after_call = &engine->translator.is_stale;
    if ((failure = threads_count_again(engine)))
        instance_destroy(engine);
    else if (!instrumentation_logs(&engine->translator.instrumentation))
        arch_note_plain_dispatcher(engine->cpu);
    return failure;
}

const char *threads_create(struct cpu_hooks hooks, struct engine **created)
{
    struct thread *thread = take_spare();
    const char *failure = thread ? NULL : make_thread(hooks, &thread);
    if (failure)
        return failure;
    threads.dispatch = hooks.dispatch;
    thread->stage = THREAD_NEW;
    thread->slot = NO_SLOT;
    link_into(&threads.running, thread);
    *created = thread->engine;
    return NULL;
}

/* ---- Slots ---- */

static void count_in_private(struct engine *engine)
{
    arch_system_call(SYS_mmap, (uintptr_t)&engine->raw.counts, RAW_COUNTS_SIZE,
                     PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                     OWN_CALL_MARK | UINT32_MAX, 0);
}

static void take_slot(struct engine *engine, int slot)
{
    struct thread *thread = thread_of(engine);
    const struct shared *shared = &process.shared;
    engine->replay.classes = engine->translator.classes = &shared->header->classes;
    if (slot == NO_SLOT)
        slot = shared_take_slot_of(shared, thread->sets);
    else
        shared_own_slot(shared, slot, 0);
    own_memory_set_limits(ROOM_MOST);
    if (slot != NO_SLOT && shared_map_slot(shared, slot, &engine->raw.counts)) {
        thread->slot = slot;
        engine->raw.counts.lost_logs += engine->raw.counts.has_pending_log;
        engine->raw.counts.has_pending_log = false;
        if (process.order.lists_threads)
            thread->record = shared_add_record(shared, slot, &engine->raw.counts);
    } else {
        shared_free_slot(shared, slot);
        count_in_private(engine);
        process_note_gap(slot == NO_SLOT ? "is one of more threads than can be counted at once"
                                         : "found no memory for its counts");
    }
    own_memory_set_limits(ROOM_NEEDED);
}

void threads_begin(struct engine *engine, int slot)
{
    struct thread *thread = thread_of(engine);
    instance_bind(engine);
    thread->pid = system_process_id();
    thread->stage = THREAD_RUNNING;
    if (engine->sessions.first == &thread->session) {
        take_slot(engine, slot);
        sampling_begin_thread(engine);
    }
}

/* The other engines are left as they are, since they may have been in the middle of anything. */
void threads_begin_process(struct engine *engine)
{
    struct thread *thread = thread_of(engine);
    threads.running = threads.ended = NULL;
    link_into(&threads.running, thread);
    thread->slot = NO_SLOT;
    thread->record = NULL;
    thread->entry_point = 0;
    thread->clock = (struct overhead_clock){0};
    thread->task = (struct task){0};
    sharing_forget_others(&engine->replay.models.sharing);
    handlers_forget_after_fork(1);
    if (process.order.has_sets && !thread->sets) {
        process.is_released = true;
        count_in_private(engine);
        threads_stop_counting(engine);
    }
    threads_begin(engine, NO_SLOT);
}

void threads_renew_record(struct engine *engine)
{
    struct thread *thread = thread_of(engine);
    if (!thread->record || process.order.period)
        return;
    own_memory_set_limits(ROOM_MOST);
    struct thread_record *record =
        shared_add_record(&process.shared, thread->slot, &engine->raw.counts);
    own_memory_set_limits(ROOM_NEEDED);
    if (record) {
        shared_unmap_record(thread->record);
        thread->record = record;
    }
}

static void give_up_slot(struct thread *thread)
{
    if (thread->record)
        shared_end_record(thread->record);
    shared_free_slot(&process.shared, thread->slot);
    thread->record = NULL;
    thread->slot = NO_SLOT;
}

/* A thread that holds its lock is in the dispatcher, and may be waiting there for anything. */
void threads_settle_others(struct engine *engine, bool are_ending)
{
    int pid = thread_of(engine)->pid;
    for (struct thread *thread = threads.running; thread; thread = thread->next) {
        struct engine *other = thread->engine;
        if (other == engine || !system_try_lock(&other->lock))
            continue;
        if (thread->stage == THREAD_RUNNING && thread->pid == pid && !thread->task.is_borrower &&
            thread->slot != NO_SLOT) {
            log_replay(&other->replay);
            other->raw.counts.has_pending_log = false;
            if (are_ending &&
                process.shared.is_foreign) { /* where nobody can tell that it has died */
                count_in_private(other);
                shared_free_slot(&process.shared, thread->slot);
                thread->slot = NO_SLOT;
            }
        }
        system_unlock(&other->lock);
    }
}

void threads_stop_counting(struct engine *engine)
{
    instance_flush(engine, FLUSH_CODE);
    count_in_private(engine);
    give_up_slot(thread_of(engine));
    engine->replay.classes = engine->translator.classes = &engine->classes;
    sessions_forget(&engine->sessions, &engine->replay);
    engine->tuning = (struct tuning){0};
    instance_retune(engine);
}

set_mask threads_sets_of_child(const struct engine *engine)
{
    set_mask sets = shared_sets_of(&process.shared, thread_of(engine)->slot);
    return sets ? sets & process.shared.header->inherited_sets : 0;
}

static void move_to_slot(struct engine *engine, int slot)
{
    log_replay(&engine->replay);
    own_memory_set_limits(ROOM_MOST);
    if (slot != NO_SLOT && shared_map_slot(&process.shared, slot, &engine->raw.counts))
        thread_of(engine)->slot = slot;
    else
        process_note_gap("started a process whose work could not be told from its own");
    own_memory_set_limits(ROOM_NEEDED);
}

int threads_lend_slot(struct engine *engine)
{
    int own = thread_of(engine)->slot;
    set_mask sets = threads_sets_of_child(engine);
    if (sets != shared_sets_of(&process.shared, own))
        move_to_slot(engine, shared_take_slot_of(&process.shared, sets));
    return own;
}

void threads_take_slot_back(struct engine *engine, int slot)
{
    int lent = thread_of(engine)->slot;
    if (lent == slot)
        return;
    move_to_slot(engine, slot);
    shared_free_slot(&process.shared, lent);
}

int threads_take_slot_for_exec(const struct engine *engine, const struct shared *shared)
{
    bool is_same = shared->header == process.shared.header;
    return shared_take_slot_of(shared,
                               is_same ? shared_sets_of(shared, thread_of(engine)->slot) : 0);
}

void threads_end(struct engine *engine)
{
    struct thread *thread = thread_of(engine);
    free_surplus(MOST_SPARES);
    sharing_leave(&engine->replay.models.sharing);
    give_up_slot(thread);
    unlink_from(&threads.running, thread);
    link_into(&threads.ended, thread);
}

/* ---- Going native ---- */

bool threads_may_go_native(const struct engine *engine)
{
    const struct task *task = &thread_of(engine)->task;
    return process.has_own_exe_link && !task->is_strict && !task->user_dispatch.mode;
}

/* The thread itself unmaps it. */
static void disown(const struct engine *engine)
{
    uintptr_t start = (uintptr_t)engine->cpu;
    own_memory_hold();
    ranges_remove(own_memory_ranges(), start,
                  (start + engine->size + SMALLEST_PAGE - 1) & -(uintptr_t)SMALLEST_PAGE);
    own_memory_release(false);
}

void threads_free_all(void)
{
    struct ranges *own = own_memory_ranges();
    threads.running = threads.ended = NULL;
    process.shared.header = NULL;
    ranges_remove(own, (uintptr_t)image_start, (uintptr_t)image_limit);
    for (size_t i = 0; i < own->count; i++)
        system_unmap((void *)own->all[i].start, own->all[i].end - own->all[i].start);
    ranges_clear(own);
}

size_t threads_leave(struct engine *engine)
{
    struct thread *thread = thread_of(engine);
    threads_some_are_native = true;
    log_replay(&engine->replay);
    rseq_disarm(&engine->translator.rseq, &engine->translator.cache);
    engine->raw.counts.has_pending_log = false;
    if (thread->record && process_is_counted())
        thread->record->lacks_work = true;
    if (thread->task.is_borrower)
        return 0;
    threads_lock(engine);
    give_up_slot(thread);
    unlink_from(&threads.running, thread);
    size_t size = instance_destroy_parts(engine);
    disown(engine);
    if (!threads.running) {
        threads_drop_spares();
        own_memory_set_limits(ROOM_NONE);
    }
    if (!threads.running && !threads.ended)
        threads_free_all();
    threads_unlock();
    handlers_thread_left();
    return size;
}
