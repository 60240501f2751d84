/* Runs the command, and writes its recording as it goes. The measured processes never touch the
 * file, so it stays readable whichever of them, or this one, is killed. */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include <jansson.h>

#include "papillon/commands/record/sampled_event.h"

struct outcome {
    int status; /* as from wait */
    long long samples;
    int write_error;  /* an errno, or 0 */
    json_t *problems; /* strings; the caller's to free */
};

struct outcome recorder_run(char **command, const struct sampled_event *event, const char *path);

#endif
