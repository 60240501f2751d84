/* Answers the requests of the program's own libpapi: see engine/remote/service.h. */
#ifndef RUNTIME_SERVICE_H
#define RUNTIME_SERVICE_H

#include "engine/runtime/system_calls.h"

bool service_is_request(const struct engine *engine, const struct system_call *call);

call_handler service_answer;

#endif
