#include "engine/standby.h"

#include <string.h>

#include "engine/code_cache.h"
#include "engine/lifetime.h"
#include "engine/log.h"
#include "engine/restartable.h"
#include "engine/segment.h"
#include "engine/switch.h"
#include "engine/system.h"
#include "engine/system_calls.h"

enum { QUICK_GAP_NS = 50000, QUICK_STARTS = 16, MOST_NEW_TRACES = 32 };

void standby_note_start(struct engine *own)
{
    if (engine_thread.active ||
        (own->stopped_ns && clock_ns(CLOCK_MONOTONIC) - own->stopped_ns < QUICK_GAP_NS))
        own->quick_starts += own->quick_starts < 2 * QUICK_STARTS;
    else /* a standby that has paid its way gets another chance at once */
        own->quick_starts = own->quick_starts == 2 * QUICK_STARTS ? QUICK_STARTS : 0;
}

static struct engine *create(const struct engine *own)
{
    struct engine *standby;
    if (lifetime_create(&standby))
        return NULL;
    standby->is_standby = true;
    standby->thread_id = own->thread_id;
    standby->thread_pointer = own->thread_pointer;
    standby->recipe.logs_records = true; /* only so that the log's filling ends the wait */
    standby->leave = engine_leave_logging;
    memset(standby->stops_at_system_call, true, sizeof standby->stops_at_system_call);
    return standby;
}

bool standby_enter(struct engine *own)
{
    if (own->quick_starts >= QUICK_STARTS && !engine_thread.standby)
        engine_thread.standby = create(own);
    struct engine *standby = engine_thread.standby;
    if (own->quick_starts < QUICK_STARTS || !standby) {
        own->stopped_ns = clock_ns(CLOCK_MONOTONIC);
        return false;
    }
    own->stopped_ns = 0; /* a wait in vain is no quick gap */
    system_calls_run_hook(own);
    restartable_disarm(own);
    if (standby->native_runs != own->native_runs) {
        standby->native_runs = own->native_runs;
        code_cache_distrust(standby, own->loader_generation);
    }
    code_cache_flush_if_changed(standby);
    standby->sections.cell = own->sections.cell;
    standby->sections.signature = own->sections.signature;
    log_restart(standby);
    standby->traces_at_standby = standby->trace_count;
    segment_set_base(standby);
    engine_thread.active = standby;
    return true;
}

bool standby_is_over(const struct engine *standby, bool log_was_full)
{
    return log_was_full || standby->trace_count - standby->traces_at_standby > MOST_NEW_TRACES ||
           (standby->exit != EXIT_COMPUTED &&
            standby->exits[standby->exit].kind == EXIT_SYSTEM_CALL);
}

void standby_destroy(void)
{
    if (engine_thread.standby)
        lifetime_destroy(engine_thread.standby);
    engine_thread.standby = NULL;
}
