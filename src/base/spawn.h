/* Starts a helper without the application noticing: it gets no child and no SIGCHLD, its fork
 * handlers do not run, and none of its pages is made to fault again. */
#ifndef BASE_SPAWN_H
#define BASE_SPAWN_H

/* Runs `path` in a session of its own, with every signal blocked, and with no descriptor but
 * `input`, as its standard input. Returns 0 or an errno. */
int spawn_orphan(const char *path, const char *const *arguments, const char *const *environment,
                 int input);

#endif
