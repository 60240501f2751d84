#include "sets/process.h"

#include <sched.h>
#include <stdio.h>

#include "base/hooks.h"
#include "base/lock.h"
#include "base/notice.h"
#include "base/settings.h"
#include "events/components.h"
#include "events/user_file.h"
#include "machine/memory.h"
#include "machine/modules.h"
#include "sets/counting.h"
#include "sets/forking.h"
#include "sets/handles.h"
#include "sets/sampling.h"
#include "sets/thread.h"
#include "sources/thread_clock.h"

static _Atomic int level;

int process_level(void)
{
    return level;
}

void process_add_level(int more)
{
    level |= more;
}

static bool freeze_if_counting(struct eventset *set, void *thread)
{
    if (set->state == SET_RUNNING && set->thread == thread)
        counting_freeze(set);
    return false;
}

static void end_thread(void)
{
    struct thread *thread = thread_if_known();
    if (!thread)
        return;
    if (thread->shortcut.owner) {
        lock_take(LOCK_LIBRARY); /* or a shutdown might destroy the set meanwhile */
        handles_discard(thread->shortcut.handle);
        lock_release(LOCK_LIBRARY);
    }
    if (thread->running_sets)
        handles_visit(freeze_if_counting, thread);
    while (thread->running_sets)
        sched_yield(); /* another thread is stopping one */
    thread_end(thread);
}

static int prepare(void)
{
    if (settings_load() != PAPI_OK) {
        notice_refusal("%s", error_reason()); /* few programs say why initialisation failed */
        return error_code();
    }
    if (forking_register() != 0)
        return error_out_of_memory();
    thread_clock_initialise();
    components_disable_listed();
    /* A wrong file costs only the events that it defines, and the notices say why. */
    char path[PATH_MAX];
    struct text trimmed = settings_trimmed(SETTING_USER_EVENTS);
    snprintf(path, sizeof path, "%.*s", (int)trimmed.length, trimmed.start);
    if (*path)
        user_file_load(path);
    return PAPI_OK;
}

static int bring_up(void)
{
    hooks_set_exit(EXIT_HOOK_SETS, end_thread);
    if (!thread_current() || prepare() != PAPI_OK)
        return error_code();
    level = PAPI_LOW_LEVEL_INITED;
    return PAPI_OK;
}

int process_initialise(void)
{
    lock_take(LOCK_LIBRARY);
    int result = level ? PAPI_OK : bring_up();
    lock_release(LOCK_LIBRARY);
    return result;
}

int process_load_events(const char *path)
{
    lock_take(LOCK_LIBRARY);
    int result = user_file_load(path);
    lock_release(LOCK_LIBRARY);
    return result;
}

static bool stop_for_good(struct eventset *set, void *unused)
{
    (void)unused;
    if (set->state != SET_STOPPED)
        counting_stop(set, NULL);
    return true;
}

void process_shut_down(void)
{
    lock_take(LOCK_LIBRARY);
    if (level) {
        struct failure earlier;
        error_save(&earlier);
        level = PAPI_NOT_INITED;
        handles_visit(stop_for_good, NULL);
        thread_forget_all();
        engine_release_thread();
        sampling_release_signal();
        events_forget();
        modules_forget();
        memory_forget();
        error_restore(&earlier);
    }
    lock_release(LOCK_LIBRARY);
}
