#include "engine/library/children.h"

#include <linux/sched.h>

#include "engine/library/audit.h"
#include "engine/library/cancellation.h"
#include "engine/library/inherit.h"
#include "engine/library/runtime_file.h"
#include "engine/reading.h"
#include "engine/replay/log.h"
#include "engine/runtime/dispatch.h"
#include "engine/runtime/handlers.h"
#include "engine/system.h"

/* ---- Starting ---- */

/* What libc gives a thread, and so a sign that it has thread-local storage for the engine to use.
 */
static const uint64_t thread_flags =
    CLONE_VM | CLONE_THREAD | CLONE_SIGHAND | CLONE_SETTLS | CLONE_CHILD_CLEARTID;

static bool start_thread(struct engine *engine, const struct clone *clone, long *result)
{
    struct engine *child = inherit_prepare_task(engine);
    if (!child)
        return false;
    guest_of(child)->frees_itself = true;
    handlers_thread_entered(); /* now, or the handlers might be unwrapped before it runs */
    *result = arch_clone(engine->cpu, clone, child->cpu);
    if (*result < 0) {
        inherit_destroy_task(engine, child);
        handlers_thread_left();
    }
    return true;
}

/* The child borrows this thread's variables while that waits. It has an engine of its own, so that
 * sessions which do not inherit see nothing of it. */
static bool start_borrower(struct engine *engine, const struct clone *clone, long *result)
{
    struct shared shared;
    struct engine *child =
        inherit_find_shared(engine, &shared) ? inherit_prepare_task(engine) : NULL;
    if (!child)
        return false;
    struct guest *guest = guest_of(child);
    const struct gate_state gate = arch_gate;
    guest->is_borrower = true;
    child->translator.map.watcher =
        NULL; /* it could not probe with its parent's record of the handlers */
    child->cpu->thread_pointer = engine->cpu->thread_pointer;
    system_unlock(&engine->lock);
    *result = arch_clone(engine->cpu, clone, child->cpu);
    system_lock(&engine->lock);
    arch_gate = gate;
    engine_thread.own = engine;
    if (guest->is_at_work) { /* it was killed with the lock */
        sessions_lose(&child->sessions,
                      "the child of a vfork was killed while the engine worked for it");
        system_unlock(&child->lock);
    }
    if (guest->exec_memory.start)
        system_unmap(guest->exec_memory.start, guest->exec_memory.size);
    inherit_destroy_task(engine, child);
    return true;
}

/* False if the child is to start natively. */
static bool start_counted(struct engine *engine, const struct clone *clone, long *result)
{
    uint64_t flags = clone->flags;
    if (flags & CLONE_NEWPID)
        inherit_note_namespace();
    if (clone->stack && (flags & thread_flags) == thread_flags)
        return start_thread(engine, clone, result);
    if (!(flags & (CLONE_VM | CLONE_SETTLS)))
        return inherit_fork(engine, clone, result);
    if ((flags & (CLONE_VFORK | CLONE_SETTLS | CLONE_SIGHAND)) == CLONE_VFORK)
        return start_borrower(engine, clone, result);
    inherit_lose_child(&engine->sessions, FAMILY_RAW_CLONE);
    return false;
}

struct call_outcome children_start(struct engine *engine, const struct system_call *call)
{
    struct clone clone;
    long result;
    if (!system_calls_read_clone(call, &clone))
        return system_calls_forward(engine, call);
    exec_note_clone(clone.flags);
    if (clone.flags & CLONE_THREAD)
        cancellation_prepare();
    if (inherit_counts_children(&engine->sessions) && start_counted(engine, &clone, &result))
        return system_calls_done(engine, result);
    guest_of(engine)->is_cloning = true;
    guest_of(engine)->mask_before_clone = engine->cpu->signal_mask;
    arch_resume_clone(engine->cpu, clone.stack);
    return (struct call_outcome){.is_resumed = true};
}

static void begin_task(struct engine *engine)
{
    inherit_begin_task(engine);
    if (guest_of(engine)->is_borrower) {
        instance_bind(engine);
        engine_thread.own = engine;
        arch_gate.active = engine->cpu;
    } else {
        guest_bind(engine);
        guest_activate(engine);
    }
}

void children_arrive(struct engine *engine)
{
    struct guest *guest = guest_of(engine);
    if (guest->is_new_process)
        inherit_begin_process(engine);
    system_lock(&engine->lock);
    if (engine->thread_id == 0)
        begin_task(engine);
    if (guest->is_cloning) {
        arch_set_call_result(engine->cpu, arch_call_result(engine->cpu));
        engine->cpu->signal_mask = guest->mask_before_clone;
    }
    if (guest->exec_gap) /* the exec has failed */
        guest->exec_gap->count--;
    guest->exec_gap = NULL;
    guest->is_cloning = false;
}

/* ---- Ending ---- */

struct call_outcome children_end_thread(struct engine *engine, const struct system_call *call)
{
    (void)call;
    struct guest *guest = guest_of(engine);
    audit_run(engine, &(bool){false});
    inherit_end_thread(engine);
    if (inherit_ancestor())
        shared_free_slot(inherit_ancestor(), guest->slot);
    guest->slot = NO_SLOT;
    return (struct call_outcome){.obstacle = "the thread that was counted has ended"};
}

struct call_outcome children_end_process(struct engine *engine, const struct system_call *call)
{
    if (!guest_of(engine)->is_borrower)
        inherit_end_process(engine);
    return children_end_thread(engine, call);
}

/* ---- Exec ---- */

/* False if the new program is not to be counted. */
static bool find_heir(struct engine *engine, struct shared *shared)
{
    if (guest_of(engine)->is_borrower)
        return inherit_find_shared(engine, shared);
    if (guest_of(engine)->slot == NO_SLOT || !inherit_ancestor())
        return false;
    *shared = *inherit_ancestor();
    return true;
}

void children_admit_user(struct engine *engine, unsigned user)
{
    struct shared shared;
    if (user != UINT32_MAX && find_heir(engine, &shared))
        shared_admit_user(&shared, user);
}

/* The thread keeps its slot, unless its parent is going to free that. */
static struct call_outcome launch(struct engine *engine, const struct system_call *call)
{
    (void)call;
    struct guest *guest = guest_of(engine);
    struct exec_plan *plan = guest->exec_plan;
    const struct shared *shared = guest->exec_shared;
    struct handoff handoff = {.slot = guest->is_borrower ? shared_take_slot(shared) : guest->slot,
                              .signal_mask = engine->cpu->signal_mask};
    log_replay(&engine->replay);
    guest->is_at_work = false;
    system_unlock(&engine->lock);
    long result =
        exec_launch(plan, shared, handoff, &(struct runtime_file){.path = runtime_file_path()},
                    &guest->exec_memory);
    system_lock(&engine->lock);
    guest->is_at_work = true;
    if (guest->is_borrower)
        shared_free_slot(shared, handoff.slot);
    if (!plan->obstacle)
        return system_calls_done(engine, result);
    shared_note_gap(shared, exec_short_name(plan->name), plan->obstacle);
    return (struct call_outcome){.obstacle = plan->obstacle};
}

static struct call_outcome run_plan(struct engine *engine, struct exec_plan *plan,
                                    const struct shared *shared)
{
    struct guest *guest = guest_of(engine);
    if (!guest->is_borrower)
        inherit_end_process(engine);
    guest->exec_plan = plan;
    guest->exec_shared = shared;
    struct call_outcome outcome = dispatch_run_call(engine, launch);
    guest->exec_plan = NULL;
    guest->exec_shared = NULL;
    return outcome;
}

struct call_outcome children_exec(struct engine *engine, const struct system_call *call)
{
    struct shared shared;
    struct exec_plan plan;
    int folder;
    const char *path = exec_path(call, &folder);
    if (!find_heir(engine, &shared) || reading_path_length(path) < 0)
        return (struct call_outcome){0};
    audit_run(engine, &(bool){false});
    inherit_keep_up(engine);
    if (host_is_debugged())
        plan.obstacle = "was started under a debugger, which must see it as it is";
    else if (exec_prepare(&plan, &shared, call, NULL))
        return run_plan(engine, &plan, &shared);
    if (plan.obstacle) { /* noted first, since a call that works never returns */
        guest_of(engine)->exec_gap = shared_note_gap(&shared, exec_short_name(path), plan.obstacle);
        call_filter_set(&guest_of(engine)->call_filter, true);
    }
    return (struct call_outcome){0};
}
