/* What keeps an agent out of a program. */
#ifndef LAUNCH_PROGRAM_H
#define LAUNCH_PROGRAM_H

enum obstacle { OBSTACLE_NONE, OBSTACLE_STATIC, OBSTACLE_PRIVILEGED, OBSTACLE_FOREIGN };

/* The file that execvp would run, as a new string. */
char *obstacle_find_program(const char *program);

/* `program` is looked for in PATH, as execvp does. */
enum obstacle obstacle_of(const char *program);

/* Such as "is statically linked". */
const char *obstacle_text(enum obstacle obstacle);

#endif
