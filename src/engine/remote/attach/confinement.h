/* Whether a process's limits on its system calls let the runtime work. */
#ifndef ENGINE_REMOTE_ATTACH_CONFINEMENT_H
#define ENGINE_REMOTE_ATTACH_CONFINEMENT_H

#include "engine/remote/attach/hold.h"

/* False, with a refusal, unless that is sure. `has_filter` gets whether any thread has one. */
bool confinement_allows_runtime(const struct hold *hold, bool *has_filter);

#endif
