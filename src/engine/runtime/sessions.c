#include "engine/runtime/sessions.h"

#include "engine/replay/log.h"
#include "engine/replay/sampling.h"

static bool models_code(const struct sessions *sessions, const struct models *models)
{
    const struct engine_session *session = sessions->first;
    while (session && !(session->details & ENGINE_EACH_FETCH))
        session = session->next;
    return session || models->caches.depth > 1;
}

const char *sessions_add(struct sessions *sessions, struct replay *replay,
                         struct engine_session *session)
{
    struct models *models = &replay->models;
    if (!models_prepare(models, session))
        return "there is no memory for the models";
    log_replay(replay);
    bool modelled_code = models_code(sessions, models);
    session->next = sessions->first;
    session->losses_at_start = sessions->losses;
    sessions->first = session;
    models_serve(models, sessions->first);
    /* As the unseen code before the region would. */
    if (models_code(sessions, models) && !modelled_code)
        l1_cache_forget_code(&models->caches.first);
    for (size_t i = 0; i < session->sampler_count; i++)
        samplers_add(&replay->samplers, session->samplers[i]);
    sampling_cancel_budget(replay);
    return NULL;
}

void sessions_remove(struct sessions *sessions, struct replay *replay,
                     struct engine_session *session)
{
    for (size_t i = 0; i < session->sampler_count; i++)
        samplers_remove(&replay->samplers, session->samplers[i]);
    session->engine = NULL;
    struct engine_session **link = &sessions->first;
    while (*link && *link != session)
        link = &(*link)->next;
    if (*link)
        *link = session->next;
    models_serve(&replay->models, sessions->first);
}

void sessions_forget(struct sessions *sessions, struct replay *replay)
{
    sessions->first = NULL;
    samplers_forget(&replay->samplers);
    models_serve(&replay->models, sessions->first);
}
