/* Takes the place of this folder in the command of a build without the engine. */
#include "engine/remote/attach/injection.h"

static bool refuse(struct refusal *refusal)
{
    *refusal =
        (struct refusal){REFUSAL_UNFIT, "this build has no engine, which needs x86-64", false};
    return false;
}

bool injection_create_counts(struct shared *shared, const struct order *order, int pid,
                             struct refusal *refusal)
{
    (void)shared, (void)order, (void)pid;
    return refuse(refusal);
}

int injection_check(int tid, struct refusal *refusal)
{
    (void)tid;
    return refuse(refusal);
}

bool injection_start(struct injection *injection, struct refusal *refusal)
{
    (void)injection;
    return refuse(refusal);
}

void injection_end(const struct shared *shared, const char *runtime, int pid)
{
    (void)runtime, (void)pid;
    shared->header->is_over = true;
}
