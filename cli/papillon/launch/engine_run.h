/* A run of a command under the engine: the shared counts, the launch under the runtime, and what
 * went uncounted. */
#ifndef LAUNCH_ENGINE_RUN_H
#define LAUNCH_ENGINE_RUN_H

#include "engine/remote/handoff.h"
#include "papillon/support/intern.h"

/* How long a process is waited for after the command has ended. A helper that ends when its pipe is
 * closed needs a moment. */
enum { SURVIVOR_PAUSES = 100, SURVIVOR_PAUSE_US = 2000 };

struct engine_run {
    struct shared shared;
    char *runtime; /* its path */
    int attached;  /* the process, if it was running already */
    bool has_ended;
    struct held_file translations;
};

/* The signal witness must exist already, or it would share the counts. Returns why it cannot, or
 * NULL. */
const char *engine_run_create(struct engine_run *run, const struct order *order);

/* The same, for a running process, all of whose threads count from now on. */
const char *engine_run_attach(struct engine_run *run, const struct order *order, int pid);

/* Sends any process that is left back to native code. The counts stay, until the second, which does
 * that too. */
void engine_run_end(struct engine_run *run);
void engine_run_destroy(struct engine_run *run);

/* As execvp, in a child of this process. */
void engine_run_exec(const struct engine_run *run, char **command);

/* Whether any program has run under the engine. */
bool engine_run_has_begun(const struct engine_run *run);

/* Adds a sentence to `problems` for each reason that a thread has given for not being counted. */
void engine_run_explain_gaps(const struct engine_run *run, struct strings *problems);

/* Once the command has ended: the same for processes that it has left. */
void engine_run_explain_survivors(const struct engine_run *run, struct strings *problems);

#endif
