/* Serves the tracer that puts the runtime into a running process, or takes it out of one. See
 * remote/request.h. */
#ifndef RUNTIME_REQUESTS_H
#define RUNTIME_REQUESTS_H

#include "engine/remote/request.h"

/* For the landmarks. */
extern struct request requests_latest;
void requests_serve(void);

#endif
