#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *const texts[PAPI_NUM_ERRORS] = {
    [-PAPI_OK] = "No error",
    [-PAPI_EINVAL] = "Invalid argument",
    [-PAPI_ENOMEM] = "Insufficient memory",
    [-PAPI_ESYS] = "A System/C library call failed",
    [-PAPI_ECMP] = "Not supported by component",
    [-PAPI_ECLOST] = "Access to the counters was lost or interrupted",
    [-PAPI_EBUG] = "Internal error",
    [-PAPI_ENOEVNT] = "Event does not exist",
    [-PAPI_ECNFLCT] = "Event exists, but cannot be counted due to hardware resource limits",
    [-PAPI_ENOTRUN] = "EventSet is currently not running",
    [-PAPI_EISRUN] = "EventSet is currently counting",
    [-PAPI_ENOEVST] = "No such EventSet available",
    [-PAPI_ENOTPRESET] = "Event in argument is not a valid preset",
    [-PAPI_ENOCNTR] = "Hardware does not support performance counters",
    [-PAPI_EMISC] = "Unknown error code",
    [-PAPI_EPERM] = "Permission level does not permit operation",
    [-PAPI_ENOINIT] = "PAPI hasn't been initialized yet",
    [-PAPI_ENOCMP] = "Component Index isn't set",
    [-PAPI_ENOSUPP] = "Not supported",
    [-PAPI_ENOIMPL] = "Not implemented",
    [-PAPI_EBUF] = "Buffer size exceeded",
    [-PAPI_EINVAL_DOM] = "EventSet domain is not supported for the operation",
    [-PAPI_EATTR] = "Invalid or missing event attributes",
    [-PAPI_ECOUNT] = "Too many events or attributes",
    [-PAPI_ECOMBO] = "Bad combination of features",
    [-PAPI_ECMP_DISABLED] = "Component containing event is disabled",
    [-PAPI_EDELAY_INIT] = "Delayed initialization component",
    [-PAPI_EMULPASS] = "Event exists, but needs more than one pass to count",
    [-PAPI_PARTIAL] = "Component in use is partially disabled",
};

static _Thread_local struct failure last;

int error_record(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    failure_set_list(&last, code, format, arguments);
    va_end(arguments);
    return code;
}

int error_from_errno(const char *format, ...)
{
    int cause = errno;
    char what[FAILURE_REASON_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);

    int code = PAPI_ESYS;
    if (cause == ENOMEM)
        code = PAPI_ENOMEM;
    else if (cause == EPERM || cause == EACCES)
        code = PAPI_EPERM;
    errno = cause;
    return error_set(code, "%s: %m", what);
}

int error_last(void)
{
    return last.code;
}

const char *error_reason(void)
{
    return last.reason;
}

const char *error_text(int code)
{
    return code <= 0 && code > -PAPI_NUM_ERRORS ? texts[-code] : NULL;
}

void error_save(struct failure *saved)
{
    *saved = last;
}

int error_restore(const struct failure *saved)
{
    last = *saved;
    return last.code;
}
