/* The sessions that are running on an engine, with the models and samplers that they need. */
#ifndef ENGINE_RUNTIME_SESSIONS_H
#define ENGINE_RUNTIME_SESSIONS_H

#include "engine/replay/replay.h"

struct sessions {
    struct engine_session *first;
    unsigned losses;
    const char *loss_reason;
};

/* Only while the thread is outside translated code. Returns why it cannot, or NULL. */
const char *sessions_add(struct sessions *sessions, struct replay *replay,
                         struct engine_session *session);

/* From any thread. */
void sessions_remove(struct sessions *sessions, struct replay *replay,
                     struct engine_session *session);

/* Drops them all without touching those that are their callers'. */
void sessions_forget(struct sessions *sessions, struct replay *replay);

/* Notes that some of the application's code has gone uncounted, which fails every running session.
 */
static inline void sessions_lose(struct sessions *sessions, const char *reason)
{
    sessions->loss_reason = reason;
    sessions->losses++;
}

/* Why the session's counts are not whole, or NULL. */
static inline const char *sessions_loss_of(const struct sessions *sessions,
                                           const struct engine_session *session)
{
    return sessions->losses == session->losses_at_start ? NULL : sessions->loss_reason;
}

#endif
