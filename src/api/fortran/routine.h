/* What the Fortran routines share. Each is a static function, fortran_NAME, that takes everything
 * by reference and passes it on to the public C call. */
#ifndef API_FORTRAN_ROUTINE_H
#define API_FORTRAN_ROUTINE_H

#include <papi.h>
#include <stddef.h>

#include "base/error.h"
#include "engine/entry_point.h"

/* Compilers differ in how they spell a routine's symbol, so each is exported four ways. */
#define FORTRAN_SPELLINGS(define, name, NAME)                                                      \
    define(papif_##name, fortran_##name);                                                          \
    define(papif_##name##_, fortran_##name);                                                       \
    define(papif_##name##__, fortran_##name);                                                      \
    define(PAPIF_##NAME, fortran_##name)

#define FORTRAN_ALIAS(symbol, body)                                                                \
    extern __typeof__(body)(symbol) __attribute__((alias(#body), visibility("default")))

/* An entry point needs a body under a name of its own. */
#define FORTRAN_ENTRY_POINT(symbol, body)                                                          \
    extern __typeof__(body)(symbol) __attribute__((visibility("default")));                        \
    static __typeof__(body) body_of_##symbol __attribute__((alias(#body), used));                  \
    ENGINE_ENTRY_POINT(symbol, body_of_##symbol)

#define FORTRAN_ROUTINE(name, NAME) FORTRAN_SPELLINGS(FORTRAN_ALIAS, name, NAME)
/* For a routine that may start counting. It has at most twelve arguments, hidden ones included. */
#define FORTRAN_STARTING_ROUTINE(name, NAME) FORTRAN_SPELLINGS(FORTRAN_ENTRY_POINT, name, NAME)

/* Evaluates `value`, and stores it unless the argument at `place` is absent. */
#define FORTRAN_STORE(place, value)                                                                \
    do {                                                                                           \
        __typeof__(*(place)) stored = (value);                                                     \
        if (place)                                                                                 \
            *(place) = stored;                                                                     \
    } while (0)

static inline void fortran_answer(int *check, int result)
{
    FORTRAN_STORE(check, result);
}

/* Stores the result of `call` in `check`, provided that the arguments which it reads are there. */
#define FORTRAN_CALL(check, present, call)                                                         \
    fortran_answer(check, (present) ? (call) : error_null_argument("an argument of the routine"))

#endif
