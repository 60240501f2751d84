/* One run of the command, and what it counted. */
#ifndef STAT_SINGLE_RUN_H
#define STAT_SINGLE_RUN_H

#include "papillon/commands/stat/attached_set.h"

/* They follow the listed events. */
enum { RESOURCE_ELAPSED, RESOURCE_MEMORY, RESOURCES };

struct run_request {
    char **command;
    int pid; /* of a running process; any command then only sets the time */
    const struct event_list *list;
    bool is_native; /* the engine is not to run */
    bool by_thread;
    int interval_ms; /* 0 for none */
    void (*on_interval)(const struct stat_interval *interval);
};

struct single_run {
    struct count counts[MOST_EVENTS + RESOURCES];
    struct run_info info;
    int status;
    bool used_engine;
    struct stat_breakdown breakdown; /* with no metrics */
    struct uncounted_events uncounted;
    struct strings problems;
};

void single_run_measure(const struct run_request *request, struct single_run *run);

/* Leaves it zeroed. */
void single_run_free(struct single_run *run);

#endif
