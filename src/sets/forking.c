#include "sets/forking.h"

#include <errno.h>
#include <pthread.h>

#include "base/hooks.h"
#include "engine/entry_point.h"
#include "sets/counting.h"
#include "sets/handles.h"
#include "sets/rates.h"
#include "sets/user_locks.h"

static bool note_counts(struct eventset *set, void *thread)
{
    if (set->state == SET_RUNNING && set->thread == thread)
        set->goes_on_in_child =
            !set->attached_task && !target_is_foreign(&set->target) && counting_note_fork(set);
    return false;
}

static bool leave_parent(struct eventset *set, void *thread)
{
    for (int id = 0; id < SOURCE_COUNT; id++)
        if (set->groups[id] && sources[id]->forked)
            sources[id]->forked(set->groups[id]);
    set->other_readers = set->own_readers = 0;
    set->goes_on_in_child &= set->state == SET_RUNNING && set->thread == thread;
    if (set->state == SET_STOPPED || set->state == SET_FROZEN)
        return false;
    set->state = SET_FROZEN;
    set->is_parents_run = true;
    set->failure.code = PAPI_ECLOST;
    text_copy(set->failure.reason, sizeof set->failure.reason,
              "the parent process started the set, and was not counting the thread that forked; "
              "start it again to count this one");
    return false;
}

static bool resume(struct eventset *set, void *unused)
{
    (void)unused;
    if (set->goes_on_in_child)
        counting_resume(set);
    return false;
}

static void visit_unnoticed(bool (*visit)(struct eventset *set, void *thread))
{
    int saved_errno = errno;
    struct failure earlier;
    error_save(&earlier);
    handles_visit(visit, thread_if_known());
    error_restore(&earlier);
    errno = saved_errno;
}

static void before_fork(void)
{
    const struct thread *thread = thread_if_known();
    if (!thread || !thread->running_sets)
        return;
    rates_note_fork();
    visit_unnoticed(note_counts);
}

static void forget_in_child(void)
{
    user_locks_forget_after_fork();
    thread_forget_after_fork();
    handles_visit(leave_parent, thread_if_known());
}

static void resume_in_child(void)
{
    visit_unnoticed(resume);
    rates_resume();
}

/* It may start the engine, so it is a handler of its own, which runs after all the hooks. */
__attribute__((visibility("hidden"))) void forking_enter_child(void);
ENGINE_ENTRY_POINT(forking_enter_child, resume_in_child);

int forking_register(void)
{
    static bool is_registered;
    int failure = hooks_set_fork(FORK_HOOK_SETS, forget_in_child);
    if (!failure && !is_registered)
        failure = pthread_atfork(before_fork, NULL, forking_enter_child);
    is_registered |= !failure;
    return failure;
}
