/* For the tests of programs that never exit. Each adopts the keepers, to wait for them or to kill
 * them. Each helper asserts that it succeeds. */
#ifndef REGIONS_KEEPING_H
#define REGIONS_KEEPING_H

#include <time.h>

#include "regions/reports.h"

enum { STEPS = 5, PAGES = 300, PATIENCE_SECONDS = 60 };

int keeping_setup(void **state);
int keeping_teardown(void **state);
#define KEEPER_TEST(name) cmocka_unit_test_setup_teardown(name, keeping_setup, keeping_teardown)

#define AWAIT(condition)                                                                           \
    for (time_t limit = time(NULL) + PATIENCE_SECONDS; !(condition); usleep(10000))                \
    assert_true(time(NULL) < limit)

/* ---- In the test ---- */

pid_t start(void (*program)(void));
/* Returns its status, once all that it has started has ended too. */
int run_to_the_end(void (*program)(void));
/* Runs it until it stops itself. */
pid_t run_to_a_stop(void (*program)(void));

/* Any but `known`; 0 if there is none. */
pid_t find_child_of(pid_t parent, pid_t known);
#define find_child(known) find_child_of(getpid(), known)

void end_process(pid_t pid);
void wait_for_all(void);

/* `keeper` is asked to save at once, unless it is 0. */
void await_files(const char *pattern, size_t count, pid_t keeper);
void await_saved_work(void);
void remove_reports(void);

/* A pattern for the files that programs without a keeper have left. */
const char *left_journals(void);

bool is_incomplete(json_t *report);
void assert_work_is_kept(json_t *report);
void assert_nothing_hidden(void);

/* ---- In the program ---- */

void adopt_orphans(void);

/* A burst of regions in two threads, inside "main", which stays open. */
void work(void);

/* Works, and stops itself before it ends "main". */
void stalling_program(void);

#endif
