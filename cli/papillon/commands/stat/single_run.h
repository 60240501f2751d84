/* One run of the command, and what it counted. */
#ifndef STAT_SINGLE_RUN_H
#define STAT_SINGLE_RUN_H

#include "papillon/commands/stat/attached_set.h"

/* They follow the chosen events. */
enum { RESOURCE_ELAPSED, RESOURCE_MEMORY, RESOURCES };

struct request {
    char **command;
    const struct choice *choice;
    bool is_native; /* the engine is not to run */
    bool by_thread;
    int interval_ms; /* 0 for none */
    void (*on_interval)(const json_t *interval);
};

struct trial {
    struct count counts[MOST_CHOSEN + RESOURCES];
    int status;
    bool used_engine;
    json_t *threads, *intervals, *unavailable, *problems;
};

void trial_run(const struct request *request, struct trial *trial);
void trial_free(struct trial *trial);

#endif
