/* Runs a piece of a program natively, to show that its assertions are right, and then counted in
 * each of the engine's modes. Every run has a process of its own. */
#ifndef ENGINE_TESTS_SCENARIO_H
#define ENGINE_TESTS_SCENARIO_H

#include <signal.h>

#include "support/measure.h"
#include "support/process.h"

struct scenario {
    void (*before)(void); /* the region; may be NULL */
    void (*inside)(void);
    void (*after)(void); /* may be NULL */
};

/* Also asserts that the count is whole, and goes on exactly after `inside`. */
void scenario_check(struct scenario scenario);
#define assert_invisible(...) scenario_check((struct scenario){__VA_ARGS__})

/* The counted part of a scenario, in the calling process. */
void run_counted(void (*work)(void), const char *events);

/* For a test that makes its own regions, with the events that it is given. */
void in_each_mode(void (*test)(const char *events));

/* Exactly that many instructions, with its return. */
void run_a_million(void);
enum { MILLION = 1000000 };

void install_handler(int signal, void (*handler)(int, siginfo_t *, void *), int flags);

/* Sends the process SIGALRM this often; 0 stops it. */
void set_alarm_period(long microseconds);

/* Runs `work` on a new thread, which is not counted, and waits for it. */
void on_another_thread(void (*work)(void));

#endif
