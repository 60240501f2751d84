/* A failure as a value: a PAPI code, and its reason in words. Usable in a signal handler. */
#ifndef UTIL_FAILURE_H
#define UTIL_FAILURE_H

#include <stdarg.h>

enum { FAILURE_REASON_SIZE = 256 };

struct failure {
    int code;
    char reason[FAILURE_REASON_SIZE];
};

/* These return `code`, and keep errno. An argument may be the failure's own reason. */
int failure_set(struct failure *failure, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
int failure_set_list(struct failure *failure, int code, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

#endif
