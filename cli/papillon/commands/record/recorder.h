/* Runs the command, and writes its recording as it goes. The measured processes never touch the
 * file, so it stays readable whichever of them, or this one, is killed. */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include "papillon/commands/record/recording_file.h"
#include "papillon/commands/record/sampled_event.h"
#include "papillon/support/intern.h"

struct recorder_outcome {
    int status; /* as from wait */
    long long samples;
    struct recording_fate file;
    struct strings problems; /* the caller's to free */
};

/* `pid` is 0 to record the command. With one, `command` may be empty, and only sets the time. */
struct recorder_outcome recorder_run(int pid, char **command, const struct sampled_event *event,
                                     const char *path);

#endif
