/* Software-defined events: a library publishes its own counters, and a program reads them through
 * PAPI as "sde:::Library::event". Link with -lsde; PAPI itself need not be there.
 *
 * Every function works from any thread. One that returns int gives SDE_OK or a negative code, and
 * says why on stderr if PAPI_VERBOSE is set.
 *
 * The names, values and layouts are those of PAPI, by the Innovative Computing Laboratory at the
 * University of Tennessee. NOTICE, in Papillon's documentation, has PAPI's licence notice. */
#ifndef PAPI_SDE_LIB_H
#define PAPI_SDE_LIB_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define PAPI_SDE_VERSION_NUMBER(major, minor) (((major) << 16) | (minor))
#define PAPI_SDE_VERSION                      PAPI_SDE_VERSION_NUMBER(1, 0)

/* A mode is one of the first two, or-ed with one of the second two. */
#define PAPI_SDE_RO      0x00
#define PAPI_SDE_RW      0x01 /* PAPI_write may change the variable */
#define PAPI_SDE_DELTA   0x00 /* a reading is the change since PAPI_start */
#define PAPI_SDE_INSTANT 0x10 /* a reading is the value itself */

/* Types. */
#define PAPI_SDE_long_long 0x0
#define PAPI_SDE_int       0x1
#define PAPI_SDE_double    0x2
#define PAPI_SDE_float     0x3

/* How a group combines its members. */
#define PAPI_SDE_SUM 0x0
#define PAPI_SDE_MAX 0x1
#define PAPI_SDE_MIN 0x2

#define SDE_OK      0
#define SDE_EINVAL  (-1)
#define SDE_ENOMEM  (-2)
#define SDE_ECMP    (-4)
#define SDE_ENOEVNT (-7)
#define SDE_EMISC   (-14)

/* Other names for the same calls. */
#define register_fp_counter           register_counter_cb
#define destroy_counter               unregister_counter
#define destroy_counting_set          unregister_counter
#define papi_sde_register_fp_counter  papi_sde_register_counter_cb
#define papi_sde_destroy_counter      papi_sde_unregister_counter
#define papi_sde_destroy_counting_set papi_sde_unregister_counter

/* What a long long from PAPI_read holds. Read a float counter as a double too: it is widened. */
#define GET_DOUBLE_SDE(value)                 (*(double *)&(value))
#define GET_FLOAT_SDE(value)                  (*(float *)&(value))
#define GET_SDE_RECORDER_ADDRESS(value, type) ((type *)(value))

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* A library, from papi_sde_init. */
typedef void *papi_handle_t;

/* Returns an integer, or the bits of a double or float, as the counter's type says. */
typedef long long (*papi_sde_fptr_t)(void *parameter);
typedef int (*papi_sde_cmpr_fptr_t)(void *);

/* A counting set reads as a list of these. The reader frees each one, and its `ptr`. */
typedef struct cset_list_object_s cset_list_object_t;
struct cset_list_object_s {
    uint32_t count;
    uint32_t type_id;
    size_t type_size;
    void *ptr;
    cset_list_object_t *next;
};

/* ---- Libraries ---- */

/* The same name gives the same handle. NULL on failure. */
papi_handle_t papi_sde_init(const char *library_name);

/* Unregisters all the library's events. */
int papi_sde_shutdown(papi_handle_t library);

/* While a library is disabled, whatever would change its created counters, recorders or counting
 * sets succeeds and does nothing. */
int papi_sde_disable(papi_handle_t library);
int papi_sde_enable(papi_handle_t library);

/* ---- Any event ---- */

int papi_sde_describe_counter(papi_handle_t library, const char *name, const char *description);

/* Once this has returned, nothing touches the event's variable or calls its functions. */
int papi_sde_unregister_counter(papi_handle_t library, const char *name);

/* NULL if there is no such event. */
void *papi_sde_get_counter_handle(papi_handle_t library, const char *name);

/* Makes the group if it is new. A member may itself be a group. */
int papi_sde_add_counter_to_group(papi_handle_t library, const char *name, const char *group_name,
                                  uint32_t operation);

/* ---- Counters that the library keeps ---- */

int papi_sde_register_counter(papi_handle_t library, const char *name, int mode, int type,
                              void *variable);
int papi_sde_register_counter_cb(papi_handle_t library, const char *name, int mode, int type,
                                 papi_sde_fptr_t callback, void *parameter);

/* ---- Counters that libsde keeps ---- */

int papi_sde_create_counter(papi_handle_t library, const char *name, int mode, void **counter);
int papi_sde_inc_counter(void *counter, long long increment);
int papi_sde_reset_counter(void *counter);

/* ---- Recorders: series of values of one size ---- */

/* Also makes NAME:CNT and, unless `compare` is NULL, NAME:MIN, :Q1, :MED, :Q3 and :MAX. */
int papi_sde_create_recorder(papi_handle_t library, const char *name, size_t size,
                             int (*compare)(const void *, const void *), void **recorder);
int papi_sde_record(void *recorder, size_t size, const void *value);
int papi_sde_reset_recorder(void *recorder);

int papi_sde_compare_long_long(const void *left, const void *right);
int papi_sde_compare_int(const void *left, const void *right);
int papi_sde_compare_double(const void *left, const void *right);
int papi_sde_compare_float(const void *left, const void *right);

/* ---- Counting sets: elements, and how often each is present ---- */

/* Elements are the same if they have the same `type_id` and first `key_size` bytes. */
int papi_sde_create_counting_set(papi_handle_t library, const char *name, void **set);
int papi_sde_counting_set_insert(void *set, size_t size, size_t key_size, const void *element,
                                 uint32_t type_id);
int papi_sde_counting_set_remove(void *set, size_t key_size, const void *element, uint32_t type_id);

/* ---- Listing a library's events without running it ---- */

typedef struct papi_sde_fptr_struct_s {
    papi_handle_t (*init)(const char *);
    int (*shutdown)(papi_handle_t);
    int (*register_counter)(papi_handle_t, const char *, int, int, void *);
    int (*register_counter_cb)(papi_handle_t, const char *, int, int, papi_sde_fptr_t, void *);
    int (*unregister_counter)(papi_handle_t, const char *);
    int (*describe_counter)(papi_handle_t, const char *, const char *);
    int (*add_counter_to_group)(papi_handle_t, const char *, const char *, uint32_t);
    int (*create_counter)(papi_handle_t, const char *, int, void **);
    int (*inc_counter)(void *, long long);
    int (*create_recorder)(papi_handle_t, const char *, size_t, int (*)(const void *, const void *),
                           void **);
    int (*create_counting_set)(papi_handle_t, const char *, void **);
    int (*counting_set_insert)(void *, size_t, size_t, const void *, uint32_t);
    int (*counting_set_remove)(void *, size_t, const void *, uint32_t);
    int (*record)(void *, size_t, const void *);
    int (*reset_recorder)(void *);
    int (*reset_counter)(void *);
    void *(*get_counter_handle)(papi_handle_t, const char *);
} papi_sde_fptr_struct_t;

#define POPULATE_SDE_FPTR_STRUCT(calls)                                                            \
    do {                                                                                           \
        (calls).init = papi_sde_init;                                                              \
        (calls).shutdown = papi_sde_shutdown;                                                      \
        (calls).register_counter = papi_sde_register_counter;                                      \
        (calls).register_counter_cb = papi_sde_register_counter_cb;                                \
        (calls).unregister_counter = papi_sde_unregister_counter;                                  \
        (calls).describe_counter = papi_sde_describe_counter;                                      \
        (calls).add_counter_to_group = papi_sde_add_counter_to_group;                              \
        (calls).create_counter = papi_sde_create_counter;                                          \
        (calls).inc_counter = papi_sde_inc_counter;                                                \
        (calls).create_recorder = papi_sde_create_recorder;                                        \
        (calls).create_counting_set = papi_sde_create_counting_set;                                \
        (calls).counting_set_insert = papi_sde_counting_set_insert;                                \
        (calls).counting_set_remove = papi_sde_counting_set_remove;                                \
        (calls).record = papi_sde_record;                                                          \
        (calls).reset_recorder = papi_sde_reset_recorder;                                          \
        (calls).reset_counter = papi_sde_reset_counter;                                            \
        (calls).get_counter_handle = papi_sde_get_counter_handle;                                  \
    } while (0)

/* The instrumented library may define this. A tool calls it to have the events registered. */
papi_handle_t papi_sde_hook_list_events(papi_sde_fptr_struct_t *calls);

/* ---- Messages ---- */

extern int _sde_be_verbose; /* starts as 1 if PAPI_VERBOSE is set */
extern int _sde_debug;      /* 0 until the program sets it */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#define SDEDBG(...)                                                                                \
    {                                                                                              \
        (void)(_sde_debug && fprintf(stderr, __VA_ARGS__));                                        \
    }

static inline __attribute__((format(printf, 1, 2), unused)) void SDE_ERROR(const char *format, ...)
{
    char reason[2048];
    va_list arguments;
    if (!_sde_be_verbose)
        return;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    fprintf(stderr, "PAPI SDE Error: %s\n", reason);
}

#endif
