/* The library's side of remote/service.h. */
#ifndef ENGINE_LIBRARY_SERVED_H
#define ENGINE_LIBRARY_SERVED_H

#include "engine/remote/service.h"

/* False if there is no runtime to serve the thread. */
bool served_start(struct engine_session *session, uint64_t totals[ENGINE_COUNTERS],
                  const char **failure);

/* As their namesakes in engine.h, for a session that the runtime has started. */
const char *served_read(struct engine_session *session, uint64_t totals[ENGINE_COUNTERS]);
size_t served_take_samples(struct engine_session *session, struct engine_sampler *sampler,
                           struct engine_sample *samples, size_t room);
void served_stop(struct engine_session *session);
void served_disinherit(struct engine_session *session);
void served_release_thread(void);

#endif
