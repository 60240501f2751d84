/* A Python program and the workers of its pools are one run. Those may be new programs, or load the
 * library only after their fork, so they inherit nothing from it and must find their way in /proc.
 */
#ifndef UTIL_PYTHON_FAMILY_H
#define UTIL_PYTHON_FAMILY_H

#include <stdbool.h>
#include <stdint.h>

struct python_family {
    uint64_t id;      /* 0 if there is none */
    int64_t start_ns; /* of the program, by the real-time clock; the library may come much later */
    bool is_worker;
};

/* It makes no system call unless the program is named like Python. */
struct python_family python_family_find(void);

#endif
