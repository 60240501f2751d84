/* Named regions, recorded by each thread and reported when the process exits or dies.
 *
 * Once a thread is counting, these take no lock. They are not for signal handlers, though a handler
 * that interrupts one may call exit. */
#ifndef REGIONS_REGIONS_H
#define REGIONS_REGIONS_H

int regions_begin(const char *name);
int regions_read(const char *name);
int regions_end(const char *name);

/* Stops the calling thread's counters until its next region. Its open regions are lost. */
int regions_stop(void);

#endif
