/* Signals a thread when an increment takes a created counter past a multiple of a threshold. */
#ifndef LIBSDE_ALARM_H
#define LIBSDE_ALARM_H

#include "libsde/event.h"

/* NULL if there is no memory. */
struct alarm *alarm_claim(struct sde_event *event, int64_t threshold);
void alarm_release(struct alarm *alarm);

/* The rest may run in a signal handler. */

/* For the calling thread. */
void alarm_arm(struct alarm *alarm, int signal);
/* Thresholds are measured from here. */
void alarm_set_origin(struct alarm *alarm, long long origin);
/* No signal is sent once this has returned. */
void alarm_disarm(struct alarm *alarm);

void alarms_ring(struct sde_event *event, long long before, long long increment);
void alarms_after_fork(struct sde_event *event);

#endif
