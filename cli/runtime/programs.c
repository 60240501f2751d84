#include "runtime/programs.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "engine/reading.h"
#include "engine/system.h"
#include "runtime/exe_link.h"
#include "runtime/heirs.h"
#include "runtime/image.h"
#include "runtime/own_memory.h"
#include "runtime/threads.h"
#include "util/keeper_file.h"

/* Where the new program is to count; NULL if nobody reads there. */
static const struct shared *shared_for(const struct thread *thread)
{
    const struct shared *shared =
        thread->task.is_borrower ? &thread->child_shared : &process.shared;
    if (shared->header == process.shared.header)
        return process_is_counted() ? shared : NULL;
    return shared->header && !shared_is_over(shared) ? shared : NULL;
}

/* The gap must be noted first, since a call that works never returns. */
static void leave_to_kernel(struct task *task, const char *name, const char *obstacle,
                            bool may_fail)
{
    task->is_in_native_exec = true;
    if (obstacle && task->exec_shared)
        task->exec_gap = shared_note_gap(task->exec_shared, exec_short_name(name), obstacle);
    own_memory_set_limits(obstacle && !may_fail ? ROOM_NONE : ROOM_NONE_SOFTLY);
}

void programs_undo_native_exec(struct engine *engine)
{
    struct task *task = &thread_of(engine)->task;
    if (task->exec_gap)
        task->exec_gap->count--;
    task->exec_gap = NULL;
    task->is_in_native_exec = false;
    own_memory_set_limits(ROOM_NEEDED);
}

/* The thread keeps its slot, unless that is its parent's. */
static long launch(struct engine *engine, struct exec_plan *plan)
{
    struct thread *thread = thread_of(engine);
    bool is_borrower = thread->task.is_borrower;
    const struct shared *shared = thread->task.exec_shared;
    if (!is_borrower) {
        threads_lock(engine);
        heirs_end_process();
        threads_settle_others(engine, false);
        threads_unlock();
    }
    struct handoff handoff = {.slot = is_borrower ? threads_take_slot_for_exec(engine, shared)
                                                  : thread->slot,
                              .signal_mask = engine->cpu->signal_mask,
                              .traits = thread->task.exec_traits};
    const struct runtime_file runtime = {process.runtime_path, image_start,
                                         (uintptr_t)image_end - (uintptr_t)image_start};
    own_memory_set_limits(ROOM_MOST);
    engine->raw.counts.has_pending_log = thread->task.is_at_work = false;
    system_unlock(&engine->lock);
    long result = exec_launch(plan, shared, handoff, &runtime, &thread->exec_memory);
    system_lock(&engine->lock);
    thread->task.is_at_work = true;
    own_memory_set_limits(ROOM_NEEDED);
    if (is_borrower)
        shared_free_slot(shared, handoff.slot);
    return result;
}

static struct call_outcome run_plan(struct engine *engine, const struct system_call *call)
{
    (void)call;
    struct task *task = &thread_of(engine)->task;
    long result = launch(engine, task->exec_plan);
    task->exec_obstacle = task->exec_plan->obstacle;
    return task->exec_obstacle ? (struct call_outcome){.obstacle = task->exec_obstacle}
                               : system_calls_done(engine, result);
}

/* A call that is made in translated code would follow the link to the runtime. */
static struct call_outcome run_natively_by_name(struct engine *engine,
                                                const struct system_call *call)
{
    struct task *task = &thread_of(engine)->task;
    struct system_call changed = *call;
    changed.arguments[(uint32_t)call->number == SYS_execveat] = (uintptr_t)task->exec_file;
    task->is_at_work = false;
    system_unlock(&engine->lock);
    system_set_signal_mask(engine->cpu->signal_mask);
    long result = system_forward(&changed);
    system_set_signal_mask(ALL_SIGNALS);
    system_lock(&engine->lock);
    task->is_at_work = true;
    return system_calls_done(engine, result);
}

static bool can_run(int folder, const char *path)
{
    return system_call(SYS_faccessat, (unsigned)folder, (uintptr_t)path, X_OK, 0) == 0;
}

/* How much it does depends on the clock, and none of that is the command's work. */
static bool is_keeper_of_regions(const char *path)
{
    return reading_path_length(path) >= 0 &&
           (strcmp(exec_short_name(path), KEEPER_NAME) == 0 || strcmp(path, KEEPER_COPY) == 0);
}

void programs_exec(struct engine *engine, const struct system_call *call)
{
    struct task *task = &thread_of(engine)->task;
    struct exec_plan plan;
    char file[PATH_MAX];
    int folder;
    const char *path = exec_path(call, &folder), *obstacle = task->exec_obstacle;
    int copy = exe_link_resolve_for_exec(folder, path, file);
    task->exec_traits = own_memory_traits(task);
    task->exec_obstacle = NULL;
    task->exec_plan = &plan;
    task->exec_file = file;
    task->exec_shared = is_keeper_of_regions(path) ? NULL : shared_for(thread_of(engine));
    if (task->has_debugger)
        obstacle = "was started under a debugger, which must see it as it is";
    if (!task->exec_shared)
        obstacle = "outlives the measurement";
    if (obstacle)
        leave_to_kernel(task, path, reading_path_length(path) < 0 ? NULL : obstacle,
                        !can_run(folder, path));
    else if (exec_prepare(&plan, task->exec_shared, call, *file ? file : NULL))
        dispatch_run_call(engine, run_plan); /* with an obstacle, the thread comes to it again */
    else
        leave_to_kernel(task, plan.name, plan.obstacle, plan.may_fail);
    if (task->is_in_native_exec && *file)
        dispatch_run_call(engine, run_natively_by_name);
    if (copy >= 0)
        system_call(SYS_close, (unsigned)copy, 0, 0, 0);
    task->exec_plan = NULL;
    task->exec_file = NULL;
}
