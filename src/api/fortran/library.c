/* The library, threads, locks and clocks, from Fortran. */
#include <stdlib.h>

#include "api/fortran/character.h"
#include "api/fortran/routine.h"

/* `check` brings the version in. */
static void fortran_library_init(int *check)
{
    FORTRAN_CALL(check, check, PAPI_library_init(*check));
}
FORTRAN_ROUTINE(library_init, LIBRARY_INIT);

static void fortran_is_initialized(int *level)
{
    fortran_answer(level, PAPI_is_initialized());
}
FORTRAN_ROUTINE(is_initialized, IS_INITIALIZED);

static void fortran_shutdown(void)
{
    PAPI_shutdown();
}
FORTRAN_ROUTINE(shutdown, SHUTDOWN);

static void fortran_set_debug(const int *level, int *check)
{
    FORTRAN_CALL(check, level, PAPI_set_debug(*level));
}
FORTRAN_ROUTINE(set_debug, SET_DEBUG);

static void fortran_perror(const char *prefix, character_length_t length)
{
    /* A prefix that cannot be read must not replace the error that it is to introduce. */
    struct failure last;
    error_save(&last);
    char *text;
    character_to_text(prefix, length, &text);
    error_restore(&last);
    PAPI_perror(text && *text ? text : NULL);
    free(text);
}
FORTRAN_ROUTINE(perror, PERROR);

static void fortran_thread_init(unsigned long (*identify)(void), int *check)
{
    fortran_answer(check, PAPI_thread_init(identify));
}
FORTRAN_ROUTINE(thread_init, THREAD_INIT);

/* A Fortran function's INTEGER result is the low half of what C reads. */
static void fortran_thread_id(int *id)
{
    fortran_answer(id, (int)PAPI_thread_id());
}
FORTRAN_ROUTINE(thread_id, THREAD_ID);

static void fortran_register_thread(int *check)
{
    fortran_answer(check, PAPI_register_thread());
}
FORTRAN_ROUTINE(register_thread, REGISTER_THREAD);

static void fortran_unregister_thread(int *check)
{
    fortran_answer(check, PAPI_unregister_thread());
}
FORTRAN_ROUTINE(unregister_thread, UNREGISTER_THREAD);

/* PAPI exports this misspelling too. */
static void fortran_unregster_thread(int *check)
{
    fortran_answer(check, PAPI_unregister_thread());
}
FORTRAN_ROUTINE(unregster_thread, UNREGSTER_THREAD);

static void fortran_lock(const int *lock, int *check)
{
    FORTRAN_CALL(check, lock, PAPI_lock(*lock));
}
FORTRAN_ROUTINE(lock, LOCK);

static void fortran_unlock(const int *lock, int *check)
{
    FORTRAN_CALL(check, lock, PAPI_unlock(*lock));
}
FORTRAN_ROUTINE(unlock, UNLOCK);

#define CLOCK(name, NAME)                                                                          \
    static void fortran_##name(long long *time)                                                    \
    {                                                                                              \
        FORTRAN_STORE(time, PAPI_##name());                                                        \
    }                                                                                              \
    FORTRAN_ROUTINE(name, NAME)

CLOCK(get_real_cyc, GET_REAL_CYC);
CLOCK(get_real_nsec, GET_REAL_NSEC);
CLOCK(get_real_usec, GET_REAL_USEC);
CLOCK(get_virt_cyc, GET_VIRT_CYC);
CLOCK(get_virt_nsec, GET_VIRT_NSEC);
CLOCK(get_virt_usec, GET_VIRT_USEC);
