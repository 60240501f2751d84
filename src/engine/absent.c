/* Takes the engine's place in a build without it: every start is refused. */
#include "engine/engine.h"

const char *engine_unavailable(void)
{
    return "this build has no engine, which needs x86-64 and Zydis";
}

const char *engine_start(struct engine_use *use, uint64_t totals[ENGINE_COUNTERS])
{
    (void)use, (void)totals;
    return engine_unavailable();
}

const char *engine_read(struct engine_use *use, uint64_t totals[ENGINE_COUNTERS])
{
    (void)use, (void)totals;
    return engine_unavailable();
}

size_t engine_take_samples(struct engine_use *use, struct engine_watch *watch,
                           struct engine_sample *samples, size_t room)
{
    (void)use, (void)watch, (void)samples, (void)room;
    return 0;
}

void engine_stop(struct engine_use *use)
{
    (void)use;
}

void engine_disinherit(struct engine_use *use)
{
    (void)use;
}

struct engine_activity *engine_activity(void)
{
    static struct engine_activity idle;
    return &idle;
}

void engine_end_standby(void)
{
}

void engine_adopt_signal_handlers(void)
{
}

bool engine_before_next_system_call(void (*hook)(void))
{
    (void)hook;
    return false;
}

void engine_release_thread(void)
{
}

void engine_forget_after_fork(void)
{
}
