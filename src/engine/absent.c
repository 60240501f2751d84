/* Takes the engine's place in a build without it: every start is refused. */
#include "engine/engine.h"

const char *engine_unavailable(void)
{
    return "this build has no engine, which needs x86-64";
}

const char *engine_start(struct engine_session *session, uint64_t totals[ENGINE_COUNTERS])
{
    (void)session, (void)totals;
    return engine_unavailable();
}

const char *engine_read(struct engine_session *session, uint64_t totals[ENGINE_COUNTERS])
{
    (void)session, (void)totals;
    return engine_unavailable();
}

size_t engine_take_samples(struct engine_session *session, struct engine_sampler *sampler,
                           struct engine_sample *samples, size_t room)
{
    (void)session, (void)sampler, (void)samples, (void)room;
    return 0;
}

void engine_stop(struct engine_session *session)
{
    (void)session;
}

void engine_announce_last_read(bool is_next)
{
    (void)is_next;
}

void engine_disinherit(struct engine_session *session)
{
    (void)session;
}

struct engine_activity *engine_activity(void)
{
    static struct engine_activity idle;
    return &idle;
}

void engine_note_work(void)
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

bool engine_can_attach(int task, struct refusal *refusal)
{
    (void)task, (void)refusal;
    return false;
}

bool engine_attach(struct engine_attachment *attachment, uint64_t totals[ENGINE_COUNTERS],
                   struct refusal *refusal)
{
    (void)attachment, (void)totals, (void)refusal;
    return false;
}

bool engine_read_attached(const struct engine_attachment *attachment,
                          uint64_t totals[ENGINE_COUNTERS], struct refusal *refusal)
{
    (void)attachment, (void)totals, (void)refusal;
    return false;
}

void engine_detach(struct engine_attachment *attachment)
{
    (void)attachment;
}

void engine_forget_attachments(void)
{
}
