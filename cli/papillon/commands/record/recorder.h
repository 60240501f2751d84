/* Runs the command, and writes its recording as it goes. The measured processes never touch the
 * file, so it stays readable whichever of them, or this one, is killed. */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include "papillon/support/intern.h"

struct sampled_event {
    PAPI_event_info_t info;
    papillon_provenance_t provenance;
    bool needs_engine;
    int period;
};

struct recorder_outcome {
    int status; /* as from wait */
    long long samples;
    int write_error;         /* an errno, or 0 */
    struct strings problems; /* the caller's to free */
};

struct recorder_outcome recorder_run(char **command, const struct sampled_event *event,
                                     const char *path);

#endif
