/* Starts a helper without the application noticing: it gets no child that wait would find and no
 * SIGCHLD, its fork handlers do not run, and none of its pages is made to fault again. */
#ifndef BASE_SPAWN_H
#define BASE_SPAWN_H

#include <stdbool.h>

enum { SPAWN_MOST_FILES = 3 };

/* It runs in a session of its own, with every signal blocked. */
struct helper {
    const char *path;
    const char *const *arguments, *const *environment;
    int files[SPAWN_MOST_FILES]; /* close-on-exec; they become its 0, 1 and 2, and it has no others
                                  */
    int file_count;
};

/* These two return 0 or an errno. The second is for a process that adopts orphans, and gives the
 * helper a parent as base/stand_in.h describes. */
int spawn_orphan(const struct helper *helper);
int spawn_under_stand_in(const struct helper *helper);

/* False under Valgrind and QEMU, whose processes cannot share all their memory. */
bool spawn_can_have_stand_in(void);

#endif
