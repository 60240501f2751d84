/* Brings the library up and down, and carries it through fork and the end of each thread. */
#ifndef SETS_PROCESS_H
#define SETS_PROCESS_H

/* Does nothing if the library is up already. */
int process_initialise(void);
void process_shut_down(void);

/* Adds the events that a file defines. */
int process_load_events(const char *path);

/* PAPI_is_initialized's bits. Usable in a signal handler. */
int process_level(void);
void process_add_level(int more);

#endif
