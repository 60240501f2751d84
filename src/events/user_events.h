/* The events that users define in files. A definition that is wrong is kept, with its flaw, so that
 * using its name gives the cause. */
#ifndef EVENTS_USER_EVENTS_H
#define EVENTS_USER_EVENTS_H

#include "events/event.h"

enum { MAX_USER_EVENTS = 4096 };

/* These two return NULL if there is none, and record no error. A preset is found if it was
 * redefined. */
const struct event *user_events_by_code(int code);
const struct event *user_events_by_name(struct text name);

struct user_definition {
    const char *name, *short_description, *description, *note;
    const struct derived *derived; /* NULL if `flaw` is given */
    const char *flaw;
};

/* Copies all of it. One thread at a time. */
int user_events_add(const struct user_definition *definition);

void user_events_forget(void);

#endif
