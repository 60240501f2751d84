#include "util/failure.h"

#include <errno.h>
#include <stdio.h>

int failure_set_list(struct failure *failure, int code, const char *format, va_list arguments)
{
    int saved_errno = errno;
    struct failure next = {.code = code};
    vsnprintf(next.reason, sizeof next.reason, format, arguments);
    *failure = next;
    errno = saved_errno;
    return code;
}

int failure_set(struct failure *failure, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    failure_set_list(failure, code, format, arguments);
    va_end(arguments);
    return code;
}
