/* Each thread's last error: a PAPI code and its reason in words. Usable in a signal handler. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <papi.h>
#include <stdbool.h>

#include "util/failure.h"

/* Lets the compiler follow the paths of failure. */
static inline int error_is_negative(int code)
{
    return code < 0 ? code : PAPI_EBUG;
}

int error_record(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Records the error and returns `code`. An argument may be error_reason() itself. Keeps errno. */
#define error_set(...) error_is_negative(error_record(__VA_ARGS__))

/* Records "<what>: <text of errno>" under the code that suits errno. */
int error_from_errno(const char *format, ...) __attribute__((format(printf, 1, 2)));

static inline int error_out_of_memory(void)
{
    return error_set(PAPI_ENOMEM, "out of memory");
}

static inline int error_null_argument(const char *name)
{
    return error_set(PAPI_EINVAL, "%s is NULL", name);
}

/* A lack of descriptors or memory says nothing about what the machine can count. */
static inline bool error_may_pass(int code)
{
    return code == PAPI_ESYS || code == PAPI_ENOMEM;
}

/* PAPI_OK if the thread has had no error. */
int error_last(void);

/* The code of an error that is known to have been recorded. */
static inline int error_code(void)
{
    return error_is_negative(error_last());
}

const char *error_reason(void);

/* The fixed text of a code, or NULL if there is no such code. */
const char *error_text(int code);

/* Copy the last error and put it back, around work that may meet failures which are not the
 * caller's. The second also records any other failure, and returns its code. */
void error_save(struct failure *saved);
int error_restore(const struct failure *saved);

#endif
