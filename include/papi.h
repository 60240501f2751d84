/* The PAPI 7.2 interface, as Papillon implements it. papillon.h adds where each count came from.
 *
 * Unless its comment says otherwise, a function returns PAPI_OK or a negative error code, and
 * PAPI_perror then gives the reason in words.
 *
 * The names, values and layouts are those of PAPI, by the Innovative Computing Laboratory at the
 * University of Tennessee. NOTICE, in Papillon's documentation, has PAPI's licence notice. */
#ifndef _PAPI
#define _PAPI

#include <limits.h>
#include <signal.h>
#include <sys/types.h>

#include "papiStdEventDefs.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Calls are bound at load time where the compiler allows it, so that the dynamic linker's work is
 * not counted in the first region that a program measures. */
#if defined(__has_attribute)
#if __has_attribute(noplt)
#define PAPILLON_API __attribute__((visibility("default"), noplt))
#else
#define PAPILLON_API __attribute__((visibility("default")))
#endif
#else
#define PAPILLON_API
#endif

/* ---- Versions ---- */

#define PAPI_VERSION_NUMBER(maj, min, rev, inc)                                                    \
    (((maj) << 24) | ((min) << 16) | ((rev) << 8) | (inc))
#define PAPI_VERSION_MAJOR(x)     (((x) >> 24) & 0xff)
#define PAPI_VERSION_MINOR(x)     (((x) >> 16) & 0xff)
#define PAPI_VERSION_REVISION(x)  (((x) >> 8) & 0xff)
#define PAPI_VERSION_INCREMENT(x) ((x)&0xff)

/* Build systems match this line with patterns that allow no blanks between the numbers. */
/* clang-format off */
#define PAPI_VERSION PAPI_VERSION_NUMBER(7,2,0,0)
/* clang-format on */
#define PAPI_VER_CURRENT (PAPI_VERSION & 0xffff0000)

/* ---- Results; PAPI_strerror describes each ---- */

#define PAPI_OK            0
#define PAPI_EINVAL        (-1)
#define PAPI_ENOMEM        (-2)
#define PAPI_ESYS          (-3)
#define PAPI_ECMP          (-4)
#define PAPI_ESBSTR        PAPI_ECMP
#define PAPI_ECLOST        (-5)
#define PAPI_EBUG          (-6)
#define PAPI_ENOEVNT       (-7)
#define PAPI_ECNFLCT       (-8)
#define PAPI_ENOTRUN       (-9)
#define PAPI_EISRUN        (-10)
#define PAPI_ENOEVST       (-11)
#define PAPI_ENOTPRESET    (-12)
#define PAPI_ENOCNTR       (-13)
#define PAPI_EMISC         (-14)
#define PAPI_EPERM         (-15)
#define PAPI_ENOINIT       (-16)
#define PAPI_ENOCMP        (-17)
#define PAPI_ENOSUPP       (-18)
#define PAPI_ENOIMPL       (-19)
#define PAPI_EBUF          (-20)
#define PAPI_EINVAL_DOM    (-21)
#define PAPI_EATTR         (-22)
#define PAPI_ECOUNT        (-23)
#define PAPI_ECOMBO        (-24)
#define PAPI_ECMP_DISABLED (-25)
#define PAPI_EDELAY_INIT   (-26)
#define PAPI_EMULPASS      (-27)
#define PAPI_PARTIAL       (-28)
#define PAPI_NUM_ERRORS    29

/* ---- Sizes ---- */

#define PAPI_MIN_STR_LEN    64
#define PAPI_MAX_STR_LEN    128
#define PAPI_2MAX_STR_LEN   256
#define PAPI_HUGE_STR_LEN   1024
#define PAPI_INIT_SLOTS     64
#define PAPI_PMU_MAX        80
#define PAPI_MAX_INFO_TERMS 12
#define PAPI_MAX_COMP_QUALS 8

#define long_long   long long
#define u_long_long unsigned long long
typedef void *vptr_t;
/* Sources for PAPI 6.0 and earlier have addresses of this type, which strict ISO C hides. */
#if defined(__GLIBC__) && !defined(__USE_MISC)
typedef char *caddr_t;
#endif

/* ---- The library ---- */

/* Bits of PAPI_is_initialized's result. */
#define PAPI_NOT_INITED          0
#define PAPI_LOW_LEVEL_INITED    1
#define PAPI_HIGH_LEVEL_INITED   2
#define PAPI_THREAD_LEVEL_INITED 4

/* Levels for PAPI_set_debug. A failed call never prints or exits, whichever is set. */
#define PAPI_QUIET      0
#define PAPI_VERB_ECONT 1
#define PAPI_VERB_ESTOP 2

/* Pass PAPI_VER_CURRENT, and get it back on success. Any thread may call it, any number of times.
 */
PAPILLON_API int PAPI_library_init(int version);
PAPILLON_API int PAPI_is_initialized(void);
/* Stops and destroys every event set. */
PAPILLON_API void PAPI_shutdown(void);
/* A fixed text for a result code, or NULL if there is no such code. */
PAPILLON_API char *PAPI_strerror(int code);
/* Writes the calling thread's last error and its reason to stderr, after `prefix` if given. */
PAPILLON_API void PAPI_perror(const char *prefix);
#define PAPI_descr_error(code) PAPI_strerror(code)
PAPILLON_API int PAPI_set_debug(int level);

/* ---- Threads ---- */

#define PAPI_USR1_TLS        0x0
#define PAPI_USR2_TLS        0x1
#define PAPI_TLS_HIGH_LEVEL  0x2
#define PAPI_HIGH_LEVEL_TLS  PAPI_TLS_HIGH_LEVEL
#define PAPI_NUM_TLS         0x3
#define PAPI_TLS_USR1        PAPI_USR1_TLS
#define PAPI_TLS_USR2        PAPI_USR2_TLS
#define PAPI_TLS_NUM         PAPI_NUM_TLS
#define PAPI_TLS_ALL_THREADS 0x10

#define PAPI_USR1_LOCK 0x0
#define PAPI_USR2_LOCK 0x1
#define PAPI_NUM_LOCK  0x2
#define PAPI_LOCK_USR1 PAPI_USR1_LOCK
#define PAPI_LOCK_USR2 PAPI_USR2_LOCK
#define PAPI_LOCK_NUM  PAPI_NUM_LOCK

typedef unsigned long PAPI_thread_id_t;

/* One slot of every thread. `num` gives the room in both arrays, and receives the number filled. */
typedef struct _papi_all_thr_spec {
    int num;
    PAPI_thread_id_t *id;
    void **data;
} PAPI_all_thr_spec_t;

/* Sets the function that names threads. Counting on threads works without it. */
PAPILLON_API int PAPI_thread_init(unsigned long (*identify)(void));
PAPILLON_API unsigned long PAPI_thread_id(void);
PAPILLON_API int PAPI_register_thread(void);
PAPILLON_API int PAPI_unregister_thread(void);
/* `*number` gives the room and receives the number filled; with NULL `ids`, the number there are.
 */
PAPILLON_API int PAPI_list_threads(unsigned long *ids, int *number);
PAPILLON_API int PAPI_set_thr_specific(int tag, void *pointer);
/* With PAPI_TLS_ALL_THREADS in `tag`, `pointer` is the address of a PAPI_all_thr_spec_t. */
PAPILLON_API int PAPI_get_thr_specific(int tag, void **pointer);
PAPILLON_API int PAPI_lock(int lock);
PAPILLON_API int PAPI_unlock(int lock);

/* ---- Events ---- */

#define IS_NATIVE(code)       (((code)&PAPI_NATIVE_MASK) && !((code)&PAPI_PRESET_MASK))
#define IS_PRESET(code)       (((code)&PAPI_PRESET_MASK) && !((code)&PAPI_NATIVE_MASK))
#define IS_USER_DEFINED(code) (((code)&PAPI_PRESET_MASK) && ((code)&PAPI_NATIVE_MASK))

#define PAPI_DERIVED 0x1

/* Which event PAPI_enum_event moves to. */
enum {
    PAPI_ENUM_EVENTS,
    PAPI_ENUM_FIRST,
    PAPI_PRESET_ENUM_FIRST_COMP,
    PAPI_PRESET_ENUM_AVAIL,
    PAPI_PRESET_ENUM_MSC,
    PAPI_PRESET_ENUM_INS,
    PAPI_PRESET_ENUM_IDL,
    PAPI_PRESET_ENUM_BR,
    PAPI_PRESET_ENUM_CND,
    PAPI_PRESET_ENUM_MEM,
    PAPI_PRESET_ENUM_CACH,
    PAPI_PRESET_ENUM_L1,
    PAPI_PRESET_ENUM_L2,
    PAPI_PRESET_ENUM_L3,
    PAPI_PRESET_ENUM_TLB,
    PAPI_PRESET_ENUM_FP,
    PAPI_PRESET_ENUM_CPU,
    PAPI_PRESET_ENUM_CPU_AVAIL,
    PAPI_NTV_ENUM_UMASKS,
    PAPI_NTV_ENUM_UMASK_COMBOS,
    PAPI_NTV_ENUM_IARR,
    PAPI_NTV_ENUM_DARR,
    PAPI_NTV_ENUM_OPCM,
    PAPI_NTV_ENUM_IEAR,
    PAPI_NTV_ENUM_DEAR,
    PAPI_NTV_ENUM_GROUPS
};
#define PAPI_ENUM_ALL PAPI_ENUM_EVENTS

/* A preset's categories, in PAPI_event_info_t's event_type. */
#define PAPI_PRESET_BIT_MSC  (1 << PAPI_PRESET_ENUM_MSC)
#define PAPI_PRESET_BIT_INS  (1 << PAPI_PRESET_ENUM_INS)
#define PAPI_PRESET_BIT_IDL  (1 << PAPI_PRESET_ENUM_IDL)
#define PAPI_PRESET_BIT_BR   (1 << PAPI_PRESET_ENUM_BR)
#define PAPI_PRESET_BIT_CND  (1 << PAPI_PRESET_ENUM_CND)
#define PAPI_PRESET_BIT_MEM  (1 << PAPI_PRESET_ENUM_MEM)
#define PAPI_PRESET_BIT_CACH (1 << PAPI_PRESET_ENUM_CACH)
#define PAPI_PRESET_BIT_L1   (1 << PAPI_PRESET_ENUM_L1)
#define PAPI_PRESET_BIT_L2   (1 << PAPI_PRESET_ENUM_L2)
#define PAPI_PRESET_BIT_L3   (1 << PAPI_PRESET_ENUM_L3)
#define PAPI_PRESET_BIT_TLB  (1 << PAPI_PRESET_ENUM_TLB)
#define PAPI_PRESET_BIT_FP   (1 << PAPI_PRESET_ENUM_FP)

#define PAPI_NTV_GROUP_AND_MASK 0x00FF0000
#define PAPI_NTV_GROUP_SHIFT    16

enum { PAPI_LOCATION_CORE, PAPI_LOCATION_CPU, PAPI_LOCATION_PACKAGE, PAPI_LOCATION_UNCORE };
enum { PAPI_DATATYPE_INT64, PAPI_DATATYPE_UINT64, PAPI_DATATYPE_FP64, PAPI_DATATYPE_BIT64 };
enum { PAPI_VALUETYPE_RUNNING_SUM, PAPI_VALUETYPE_ABSOLUTE };
enum {
    PAPI_TIMESCOPE_SINCE_START,
    PAPI_TIMESCOPE_SINCE_LAST,
    PAPI_TIMESCOPE_UNTIL_NEXT,
    PAPI_TIMESCOPE_POINT
};
enum {
    PAPI_UPDATETYPE_ARBITRARY,
    PAPI_UPDATETYPE_PUSH,
    PAPI_UPDATETYPE_PULL,
    PAPI_UPDATETYPE_FIXEDFREQ
};

typedef struct event_info {
    unsigned int event_code;
    char symbol[PAPI_HUGE_STR_LEN];
    char short_descr[PAPI_MIN_STR_LEN];
    char long_descr[PAPI_HUGE_STR_LEN];
    int component_index;
    char units[PAPI_MIN_STR_LEN];
    int location;
    int data_type;
    int value_type;
    int timescope;
    int update_type;
    int update_freq;
    unsigned int count; /* terms in `code` and `name`; 0 for a preset that cannot be counted here */
    unsigned int event_type;
    char derived[PAPI_MIN_STR_LEN];
    char postfix[PAPI_2MAX_STR_LEN];
    unsigned int code[PAPI_MAX_INFO_TERMS];
    char name[PAPI_MAX_INFO_TERMS][PAPI_2MAX_STR_LEN];
    char note[PAPI_HUGE_STR_LEN]; /* the provenance, or why the event cannot be counted */
    int num_quals;
    char quals[PAPI_MAX_COMP_QUALS][PAPI_HUGE_STR_LEN];
    char quals_descrs[PAPI_MAX_COMP_QUALS][PAPI_HUGE_STR_LEN];
} PAPI_event_info_t;

PAPILLON_API int PAPI_event_name_to_code(const char *name, int *code);
/* `name` has room for PAPI_MAX_STR_LEN bytes. */
PAPILLON_API int PAPI_event_code_to_name(int code, char *name);
PAPILLON_API int PAPI_get_event_info(int code, PAPI_event_info_t *info);
/* PAPI_OK only if the event can be added to an empty set and will count. */
PAPILLON_API int PAPI_query_event(int code);
PAPILLON_API int PAPI_query_named_event(const char *name);
/* Moves `*code` to another event of its kind; PAPI_ENOEVNT after the last. */
PAPILLON_API int PAPI_enum_event(int *code, int modifier);
PAPILLON_API int PAPI_enum_cmp_event(int *code, int modifier, int component);

/* ---- Event sets ---- */

#define PAPI_NULL (-1)

/* Bits of PAPI_state's result. */
#define PAPI_STOPPED      0x01
#define PAPI_RUNNING      0x02
#define PAPI_PAUSED       0x04
#define PAPI_NOT_INIT     0x08
#define PAPI_OVERFLOWING  0x10
#define PAPI_PROFILING    0x20
#define PAPI_MULTIPLEXING 0x40
#define PAPI_ATTACHED     0x80
#define PAPI_CPU_ATTACHED 0x100

/* `*set` must hold PAPI_NULL. */
PAPILLON_API int PAPI_create_eventset(int *set);
/* Removes every event. */
PAPILLON_API int PAPI_cleanup_eventset(int set);
/* The set must be empty. Writes PAPI_NULL to `*set`. */
PAPILLON_API int PAPI_destroy_eventset(int *set);
PAPILLON_API int PAPI_add_event(int set, int code);
PAPILLON_API int PAPI_add_named_event(int set, const char *name);
PAPILLON_API int PAPI_remove_event(int set, int code);
PAPILLON_API int PAPI_remove_named_event(int set, const char *name);
/* These two stop at the first failure; a positive result is the number that succeeded. */
PAPILLON_API int PAPI_add_events(int set, int *codes, int number);
PAPILLON_API int PAPI_remove_events(int set, int *codes, int number);
/* `*number` gives the room and receives the number filled; with 0 room, the number there are. */
PAPILLON_API int PAPI_list_events(int set, int *codes, int *number);
PAPILLON_API int PAPI_num_events(int set);
PAPILLON_API int PAPI_state(int set, int *state);

/* Counts the calling thread, from zero. `values` below has one place for each event of the set. */
PAPILLON_API int PAPI_start(int set);
PAPILLON_API int PAPI_read(int set, long long *values);
/* Also gives PAPI_get_real_cyc at the time of the read. */
PAPILLON_API int PAPI_read_ts(int set, long long *values, long long *cycles);
/* Adds the counts to `values`, and sets them to zero without losing any. */
PAPILLON_API int PAPI_accum(int set, long long *values);
PAPILLON_API int PAPI_reset(int set);
/* Makes the counts go on from `values`. */
PAPILLON_API int PAPI_write(int set, long long *values);
/* `values` may be NULL. */
PAPILLON_API int PAPI_stop(int set, long long *values);

/* ---- Sampling ---- */

#define PAPI_OVERFLOW_FORCE_SW 0x40
#define PAPI_OVERFLOW_HARDWARE 0x80

#define PAPI_PROFIL_POSIX     0x0
#define PAPI_PROFIL_RANDOM    0x1
#define PAPI_PROFIL_WEIGHTED  0x2
#define PAPI_PROFIL_COMPRESS  0x4
#define PAPI_PROFIL_BUCKET_16 0x8
#define PAPI_PROFIL_BUCKET_32 0x10
#define PAPI_PROFIL_BUCKET_64 0x20
#define PAPI_PROFIL_FORCE_SW  0x40
#define PAPI_PROFIL_DATA_EAR  0x80
#define PAPI_PROFIL_INST_EAR  0x100
#define PAPI_PROFIL_BUCKETS   (PAPI_PROFIL_BUCKET_16 | PAPI_PROFIL_BUCKET_32 | PAPI_PROFIL_BUCKET_64)

/* Runs in a signal handler. Bit i of `vector` stands for the set's event i; `context` is a
 * ucontext_t. */
typedef void (*PAPI_overflow_handler_t)(int set, void *address, long long vector, void *context);

/* A histogram of code addresses: address a falls in bucket (a - pr_off) * pr_scale / 131072. */
typedef struct _papi_sprofil {
    void *pr_base;
    unsigned pr_size; /* bytes at pr_base */
    vptr_t pr_off;
    unsigned pr_scale;
} PAPI_sprofil_t;

/* Each of these three samples once in `threshold` events; a threshold of 0 turns that off. */
PAPILLON_API int PAPI_overflow(int set, int code, int threshold, int flags,
                               PAPI_overflow_handler_t handler);
PAPILLON_API int PAPI_profil(void *buffer, unsigned size, vptr_t offset, unsigned scale, int set,
                             int code, int threshold, int flags);
PAPILLON_API int PAPI_sprofil(PAPI_sprofil_t *regions, int count, int set, int code, int threshold,
                              int flags);
/* Turns a handler's `vector` into positions in the set. `*number` is the room, then the number
 * filled. */
PAPILLON_API int PAPI_get_overflow_event_index(int set, long long vector, int *positions,
                                               int *number);

/* ---- Clocks: real is elapsed time, virt is the calling thread's processor time ---- */

PAPILLON_API long long PAPI_get_real_cyc(void);
PAPILLON_API long long PAPI_get_real_nsec(void);
PAPILLON_API long long PAPI_get_real_usec(void);
PAPILLON_API long long PAPI_get_virt_cyc(void);
PAPILLON_API long long PAPI_get_virt_nsec(void);
PAPILLON_API long long PAPI_get_virt_usec(void);

/* ---- The machine ---- */

#define PAPI_VENDOR_UNKNOWN       0
#define PAPI_VENDOR_INTEL         1
#define PAPI_VENDOR_AMD           2
#define PAPI_VENDOR_IBM           3
#define PAPI_VENDOR_CRAY          4
#define PAPI_VENDOR_SUN           5
#define PAPI_VENDOR_FREESCALE     6
#define PAPI_VENDOR_ARM           7
#define PAPI_VENDOR_MIPS          8
#define PAPI_VENDOR_ARM_ARM       0x41
#define PAPI_VENDOR_ARM_BROADCOM  0x42
#define PAPI_VENDOR_ARM_CAVIUM    0x43
#define PAPI_VENDOR_ARM_FUJITSU   0x46
#define PAPI_VENDOR_ARM_HISILICON 0x48
#define PAPI_VENDOR_ARM_APM       0x50
#define PAPI_VENDOR_ARM_QUALCOMM  0x51

/* The fields of a cache's or a TLB's `type`. */
#define PAPI_MH_TYPE_EMPTY       0x0
#define PAPI_MH_TYPE_INST        0x1
#define PAPI_MH_TYPE_DATA        0x2
#define PAPI_MH_TYPE_VECTOR      0x4
#define PAPI_MH_TYPE_TRACE       0x8
#define PAPI_MH_TYPE_UNIFIED     (PAPI_MH_TYPE_INST | PAPI_MH_TYPE_DATA)
#define PAPI_MH_CACHE_TYPE(type) ((type)&0xf)

#define PAPI_MH_TYPE_WT                  0x00
#define PAPI_MH_TYPE_WB                  0x10
#define PAPI_MH_CACHE_WRITE_POLICY(type) ((type)&0xf0)

#define PAPI_MH_TYPE_UNKNOWN                   0x000
#define PAPI_MH_TYPE_LRU                       0x100
#define PAPI_MH_TYPE_PSEUDO_LRU                0x200
#define PAPI_MH_TYPE_FIFO                      0x400
#define PAPI_MH_CACHE_REPLACEMENT_POLICY(type) ((type)&0xf00)

#define PAPI_MH_TYPE_TLB  0x1000
#define PAPI_MH_TYPE_PREF 0x2000

#define PAPI_MH_TYPE_RD_ALLOC                 0x10000
#define PAPI_MH_TYPE_WR_ALLOC                 0x20000
#define PAPI_MH_TYPE_RW_ALLOC                 0x40000
#define PAPI_MH_CACHE_ALLOCATION_POLICY(type) ((type)&0xf0000)

#define PAPI_MH_MAX_LEVELS            6 /* descriptors in one level */
#define PAPI_MAX_MEM_HIERARCHY_LEVELS 4

/* In both descriptors sizes are in bytes; an associativity of SHRT_MAX is full, and 0 is unknown.
 */
typedef struct _papi_mh_tlb_info {
    int type;
    int num_entries;
    int page_size;
    int associativity;
} PAPI_mh_tlb_info_t;

typedef struct _papi_mh_cache_info {
    int type;
    int size;
    int line_size;
    int num_lines;
    int associativity;
} PAPI_mh_cache_info_t;

typedef struct _papi_mh_level_info {
    PAPI_mh_tlb_info_t tlb[PAPI_MH_MAX_LEVELS];
    PAPI_mh_cache_info_t cache[PAPI_MH_MAX_LEVELS];
} PAPI_mh_level_t;

typedef struct _papi_mh_info {
    int levels;
    PAPI_mh_level_t level[PAPI_MAX_MEM_HIERARCHY_LEVELS];
} PAPI_mh_info_t;

typedef struct _papi_hw_info {
    int ncpu;    /* logical processors in a NUMA node */
    int threads; /* in a core */
    int cores;   /* in a socket */
    int sockets;
    int nnodes;
    int totalcpus;
    int vendor;
    char vendor_string[PAPI_MAX_STR_LEN];
    int model;
    char model_string[PAPI_MAX_STR_LEN];
    float revision;
    int cpuid_family;
    int cpuid_model;
    int cpuid_stepping;
    int cpu_max_mhz;
    int cpu_min_mhz;
    PAPI_mh_info_t mem_hierarchy;
    int virtualized;
    char virtual_vendor_string[PAPI_MAX_STR_LEN];
    char virtual_vendor_version[PAPI_MAX_STR_LEN];
    float mhz; /* the nominal frequency, as is clock_mhz */
    int clock_mhz;
    int reserved[8];
} PAPI_hw_info_t;

/* NULL on failure. */
PAPILLON_API const PAPI_hw_info_t *PAPI_get_hardware_info(void);

/* ---- The process ---- */

typedef struct _papi_address_map {
    char name[PAPI_HUGE_STR_LEN];
    vptr_t text_start;
    vptr_t text_end;
    vptr_t data_start;
    vptr_t data_end;
    vptr_t bss_start;
    vptr_t bss_end;
} PAPI_address_map_t;

typedef struct _papi_program_info {
    char fullname[PAPI_HUGE_STR_LEN];
    PAPI_address_map_t address_info;
} PAPI_exe_info_t;

typedef struct _papi_shared_lib_info {
    PAPI_address_map_t *map;
    int count;
} PAPI_shlib_info_t;

/* In kilobytes, except pagesize, which is in bytes. */
typedef struct _dmem_t {
    long long peak;
    long long size;
    long long resident;
    long long high_water_mark;
    long long shared;
    long long text;
    long long library;
    long long heap;
    long long locked;
    long long stack;
    long long pagesize;
    long long pte;
} PAPI_dmem_info_t;

/* The same fields as positions in a Fortran array. */
#define PAPIF_DMEM_VMPEAK     1
#define PAPIF_DMEM_VMSIZE     2
#define PAPIF_DMEM_RESIDENT   3
#define PAPIF_DMEM_HIGH_WATER 4
#define PAPIF_DMEM_SHARED     5
#define PAPIF_DMEM_TEXT       6
#define PAPIF_DMEM_LIBRARY    7
#define PAPIF_DMEM_HEAP       8
#define PAPIF_DMEM_LOCKED     9
#define PAPIF_DMEM_STACK      10
#define PAPIF_DMEM_PAGESIZE   11
#define PAPIF_DMEM_PTE        12
#define PAPIF_DMEM_MAXVAL     12

/* Works before PAPI_library_init too. */
PAPILLON_API int PAPI_get_dmem_info(PAPI_dmem_info_t *info);
/* These two return NULL on failure. The libraries are those loaded at the time of the call. */
PAPILLON_API const PAPI_exe_info_t *PAPI_get_executable_info(void);
PAPILLON_API const PAPI_shlib_info_t *PAPI_get_shared_lib_info(void);

/* ---- Components ---- */

typedef struct _papi_component_option {
    char name[PAPI_MAX_STR_LEN];
    char short_name[PAPI_MIN_STR_LEN];
    char description[PAPI_MAX_STR_LEN];
    char version[PAPI_MIN_STR_LEN];
    char support_version[PAPI_MIN_STR_LEN];
    char kernel_version[PAPI_MIN_STR_LEN];
    char disabled_reason[PAPI_HUGE_STR_LEN];
    int disabled;
    char partially_disabled_reason[PAPI_HUGE_STR_LEN];
    int partially_disabled;
    int initialized;
    int CmpIdx;
    int num_cntrs;
    int num_mpx_cntrs;
    int num_preset_events;
    int num_native_events;
    int default_domain;
    int available_domains;
    int default_granularity;
    int available_granularities;
    int hardware_intr_sig;
    int component_type;
    char *pmu_names[PAPI_PMU_MAX];
    int reserved[8];
    unsigned int hardware_intr : 1;
    unsigned int precise_intr : 1;
    unsigned int posix1b_timers : 1;
    unsigned int kernel_profile : 1;
    unsigned int kernel_multiplex : 1;
    unsigned int fast_counter_read : 1;
    unsigned int fast_real_timer : 1;
    unsigned int fast_virtual_timer : 1;
    unsigned int attach : 1;
    unsigned int attach_must_ptrace : 1;
    unsigned int cntr_umasks : 1;
    unsigned int cpu : 1;
    unsigned int inherit : 1;
    unsigned int reserved_bits : 19;
} PAPI_component_info_t;

PAPILLON_API int PAPI_num_components(void);
/* NULL on failure. */
PAPILLON_API const PAPI_component_info_t *PAPI_get_component_info(int component);
/* These three return a component's index. */
PAPILLON_API int PAPI_get_component_index(const char *name);
PAPILLON_API int PAPI_get_event_component(int code);
PAPILLON_API int PAPI_get_eventset_component(int set);
#define PAPI_COMPONENT_INDEX(code) PAPI_get_event_component(code)
/* Lets options be set on a set that has no events yet. */
PAPILLON_API int PAPI_assign_eventset_component(int set, int component);
/* These two come before PAPI_library_init. */
PAPILLON_API int PAPI_disable_component(int component);
PAPILLON_API int PAPI_disable_component_by_name(const char *name);
/* How many events can be counted at once; the second is for component 0. */
PAPILLON_API int PAPI_num_cmp_hwctrs(int component);
PAPILLON_API int PAPI_num_hwctrs(void);

/* ---- Options ---- */

/* Domains: the processor modes that are counted. */
#define PAPI_DOM_USER       0x1
#define PAPI_DOM_KERNEL     0x2
#define PAPI_DOM_OTHER      0x4
#define PAPI_DOM_SUPERVISOR 0x8
#define PAPI_DOM_ALL        (PAPI_DOM_USER | PAPI_DOM_KERNEL | PAPI_DOM_OTHER | PAPI_DOM_SUPERVISOR)
#define PAPI_DOM_MIN        PAPI_DOM_USER
#define PAPI_DOM_MAX        PAPI_DOM_ALL
#define PAPI_DOM_HWSPEC     0x80000000

/* Granularities: whose work is counted. */
#define PAPI_GRN_THR     0x1
#define PAPI_GRN_PROC    0x2
#define PAPI_GRN_PROCG   0x4
#define PAPI_GRN_SYS     0x8
#define PAPI_GRN_SYS_CPU 0x10
#define PAPI_GRN_MIN     PAPI_GRN_THR
#define PAPI_GRN_MAX     PAPI_GRN_SYS_CPU

#define PAPI_MULTIPLEX_DEFAULT  0x0
#define PAPI_MULTIPLEX_FORCE_SW 0x1
#define PAPI_INHERIT_NONE       0
#define PAPI_INHERIT_ALL        1

#define PAPI_DETACH           1
#define PAPI_DEBUG            2
#define PAPI_MULTIPLEX        3
#define PAPI_DEFDOM           4
#define PAPI_DOMAIN           5
#define PAPI_DEFGRN           6
#define PAPI_GRANUL           7
#define PAPI_DEF_MPX_NS       8
#define PAPI_MAX_MPX_CTRS     11
#define PAPI_PROFIL           12
#define PAPI_PRELOAD          13
#define PAPI_CLOCKRATE        14
#define PAPI_MAX_HWCTRS       15
#define PAPI_HWINFO           16
#define PAPI_EXEINFO          17
#define PAPI_MAX_CPUS         18
#define PAPI_ATTACH           19
#define PAPI_SHLIBINFO        20
#define PAPI_LIB_VERSION      21
#define PAPI_COMPONENTINFO    22
#define PAPI_DATA_ADDRESS     23
#define PAPI_INSTR_ADDRESS    24
#define PAPI_DEF_ITIMER       25
#define PAPI_DEF_ITIMER_NS    26
#define PAPI_CPU_ATTACH       27
#define PAPI_INHERIT          28
#define PAPI_USER_EVENTS_FILE 29

typedef struct _papi_itimer_option {
    int itimer_num;
    int itimer_sig;
    int ns;
    int flags;
} PAPI_itimer_option_t;

typedef struct _papi_inherit_option {
    int eventset;
    int inherit;
} PAPI_inherit_option_t;

typedef struct _papi_domain_option {
    int def_cidx;
    int eventset;
    int domain;
} PAPI_domain_option_t;

typedef struct _papi_granularity_option {
    int def_cidx;
    int eventset;
    int granularity;
} PAPI_granularity_option_t;

typedef struct _papi_preload_option {
    char lib_preload_env[PAPI_MAX_STR_LEN];
    char lib_preload_sep;
    char lib_dir_env[PAPI_MAX_STR_LEN];
    char lib_dir_sep;
} PAPI_preload_info_t;

typedef struct _papi_mpx_info {
    int timer_sig;
    int timer_num;
    int timer_us;
} PAPI_mpx_info_t;

typedef int (*PAPI_debug_handler_t)(int code);

typedef struct _papi_debug_option {
    int level;
    PAPI_debug_handler_t handler;
} PAPI_debug_option_t;

typedef struct _papi_attach_option {
    int eventset;
    unsigned long tid;
} PAPI_attach_option_t;

typedef struct _papi_cpu_option {
    int eventset;
    unsigned int cpu_num;
} PAPI_cpu_option_t;

typedef struct _papi_multiplex_option {
    int eventset;
    int ns;
    int flags;
} PAPI_multiplex_option_t;

typedef struct _papi_addr_range_option {
    int eventset;
    vptr_t start;
    vptr_t end;
    int start_off;
    int end_off;
} PAPI_addr_range_option_t;

typedef char *PAPI_user_defined_events_file_t;

typedef union {
    PAPI_preload_info_t preload;
    PAPI_debug_option_t debug;
    PAPI_inherit_option_t inherit;
    PAPI_granularity_option_t granularity;
    PAPI_granularity_option_t defgranularity;
    PAPI_domain_option_t domain;
    PAPI_domain_option_t defdomain;
    PAPI_attach_option_t attach;
    PAPI_cpu_option_t cpu;
    PAPI_multiplex_option_t multiplex;
    PAPI_itimer_option_t itimer;
    PAPI_hw_info_t *hw_info;
    PAPI_shlib_info_t *shlib_info;
    PAPI_exe_info_t *exe_info;
    PAPI_component_info_t *cmp_info;
    PAPI_addr_range_option_t addr;
    PAPI_user_defined_events_file_t events_file;
} PAPI_option_t;

/* An option that is a single number is returned, and then `option` may be NULL. */
PAPILLON_API int PAPI_get_opt(int which, PAPI_option_t *option);
PAPILLON_API int PAPI_get_cmp_opt(int which, PAPI_option_t *option, int component);
PAPILLON_API int PAPI_set_opt(int which, PAPI_option_t *option);

/* These four set the default for event sets that are given a component afterwards. */
PAPILLON_API int PAPI_set_domain(int domain);
PAPILLON_API int PAPI_set_cmp_domain(int domain, int component);
PAPILLON_API int PAPI_set_granularity(int granularity);
PAPILLON_API int PAPI_set_cmp_granularity(int granularity, int component);

/* Makes a set count another thread or process, or the caller again. */
PAPILLON_API int PAPI_attach(int set, unsigned long task);
PAPILLON_API int PAPI_detach(int set);

/* A multiplexed set may hold more hardware events than the PMU has counters. */
PAPILLON_API int PAPI_multiplex_init(void);
PAPILLON_API int PAPI_set_multiplex(int set);
/* 1 or 0. */
PAPILLON_API int PAPI_get_multiplex(int set);

/* ---- Rates ---- */

/* A thread's first call starts counting and gives zeros. Each later one gives the seconds, the
 * counts and the rate since the call before. */
PAPILLON_API int PAPI_flips_rate(int code, float *real_time, float *cpu_time,
                                 long long *instructions, float *millions_a_second);
PAPILLON_API int PAPI_flops_rate(int code, float *real_time, float *cpu_time, long long *operations,
                                 float *millions_a_second);
PAPILLON_API int PAPI_ipc(float *real_time, float *cpu_time, long long *instructions,
                          float *per_cycle);
/* A `code` of 0 means PAPI_TOT_INS. */
PAPILLON_API int PAPI_epc(int code, float *real_time, float *cpu_time, long long *reference_cycles,
                          long long *cycles, long long *events, float *per_cycle);
PAPILLON_API int PAPI_rate_stop(void);

/* ---- The calls of PAPI 5, on one set for each thread ---- */

PAPILLON_API int PAPI_num_counters(void);
PAPILLON_API int PAPI_start_counters(int *codes, int number);
/* These two set the counts to zero. */
PAPILLON_API int PAPI_read_counters(long long *values, int number);
PAPILLON_API int PAPI_accum_counters(long long *values, int number);
/* Also ends PAPI_flops and PAPI_flips. */
PAPILLON_API int PAPI_stop_counters(long long *values, int number);
/* The times and the count are since the first call, and the rate since the call before. */
PAPILLON_API int PAPI_flops(float *real_time, float *cpu_time, long long *operations,
                            float *millions_a_second);
PAPILLON_API int PAPI_flips(float *real_time, float *cpu_time, long long *instructions,
                            float *millions_a_second);

/* ---- Named regions, reported in a file when the program ends ---- */

/* None of these needs PAPI_library_init. */
PAPILLON_API int PAPI_hl_region_begin(const char *region);
PAPILLON_API int PAPI_hl_read(const char *region);
PAPILLON_API int PAPI_hl_region_end(const char *region);
/* Stops the calling thread's counting, until its next region. */
PAPILLON_API int PAPI_hl_stop(void);

/* ---- Devices ---- */

typedef enum {
    PAPI_DEV_TYPE_ID__CPU,
    PAPI_DEV_TYPE_ID__CUDA,
    PAPI_DEV_TYPE_ID__ROCM,
    PAPI_DEV_TYPE_ID__MAX_NUM
} PAPI_dev_type_id_e;

enum {
    PAPI_DEV_TYPE_ENUM__FIRST = 0,
    PAPI_DEV_TYPE_ENUM__CPU = 1 << PAPI_DEV_TYPE_ID__CPU,
    PAPI_DEV_TYPE_ENUM__CUDA = 1 << PAPI_DEV_TYPE_ID__CUDA,
    PAPI_DEV_TYPE_ENUM__ROCM = 1 << PAPI_DEV_TYPE_ID__ROCM,
    PAPI_DEV_TYPE_ENUM__ALL = (1 << PAPI_DEV_TYPE_ID__MAX_NUM) - 1
};

/* An attribute's name has its type: INT, UINT, ULONG, or CHAR for a const char pointer. */
typedef enum {
    PAPI_DEV_TYPE_ATTR__INT_PAPI_ID,
    PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID,
    PAPI_DEV_TYPE_ATTR__CHAR_NAME,
    PAPI_DEV_TYPE_ATTR__INT_COUNT,
    PAPI_DEV_TYPE_ATTR__CHAR_STATUS
} PAPI_dev_type_attr_e;

typedef enum {
    PAPI_DEV_ATTR__CPU_CHAR_NAME,
    PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE,
    PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_SIZE,
    PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_SIZE,
    PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_SIZE,
    PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_LINE_SIZE,
    PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_LINE_SIZE,
    PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_LINE_SIZE,
    PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_LINE_SIZE,
    PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_LINE_COUNT,
    PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_LINE_COUNT,
    PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_LINE_COUNT,
    PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_LINE_COUNT,
    PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_ASSOC,
    PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_ASSOC,
    PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_ASSOC,
    PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC,
    PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT,
    PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT,
    PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT,
    PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT,
    PAPI_DEV_ATTR__CPU_UINT_FAMILY,
    PAPI_DEV_ATTR__CPU_UINT_MODEL,
    PAPI_DEV_ATTR__CPU_UINT_STEPPING,
    PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE,
    PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY,
    PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA,
    PAPI_DEV_ATTR__CUDA_ULONG_UID,
    PAPI_DEV_ATTR__CUDA_CHAR_DEVICE_NAME,
    PAPI_DEV_ATTR__CUDA_UINT_WARP_SIZE,
    PAPI_DEV_ATTR__CUDA_UINT_SHM_PER_BLK,
    PAPI_DEV_ATTR__CUDA_UINT_SHM_PER_SM,
    PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_X,
    PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_Y,
    PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_Z,
    PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_X,
    PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_Y,
    PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_Z,
    PAPI_DEV_ATTR__CUDA_UINT_THR_PER_BLK,
    PAPI_DEV_ATTR__CUDA_UINT_SM_COUNT,
    PAPI_DEV_ATTR__CUDA_UINT_MULTI_KERNEL,
    PAPI_DEV_ATTR__CUDA_UINT_MAP_HOST_MEM,
    PAPI_DEV_ATTR__CUDA_UINT_MEMCPY_OVERLAP,
    PAPI_DEV_ATTR__CUDA_UINT_UNIFIED_ADDR,
    PAPI_DEV_ATTR__CUDA_UINT_MANAGED_MEM,
    PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MAJOR,
    PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MINOR,
    PAPI_DEV_ATTR__CUDA_UINT_BLK_PER_SM,
    PAPI_DEV_ATTR__ROCM_ULONG_UID,
    PAPI_DEV_ATTR__ROCM_CHAR_DEVICE_NAME,
    PAPI_DEV_ATTR__ROCM_UINT_WAVEFRONT_SIZE,
    PAPI_DEV_ATTR__ROCM_UINT_WORKGROUP_SIZE,
    PAPI_DEV_ATTR__ROCM_UINT_WAVE_PER_CU,
    PAPI_DEV_ATTR__ROCM_UINT_SHM_PER_WG,
    PAPI_DEV_ATTR__ROCM_UINT_WG_DIM_X,
    PAPI_DEV_ATTR__ROCM_UINT_WG_DIM_Y,
    PAPI_DEV_ATTR__ROCM_UINT_WG_DIM_Z,
    PAPI_DEV_ATTR__ROCM_UINT_GRD_DIM_X,
    PAPI_DEV_ATTR__ROCM_UINT_GRD_DIM_Y,
    PAPI_DEV_ATTR__ROCM_UINT_GRD_DIM_Z,
    PAPI_DEV_ATTR__ROCM_UINT_CU_COUNT,
    PAPI_DEV_ATTR__ROCM_UINT_SIMD_PER_CU,
    PAPI_DEV_ATTR__ROCM_UINT_COMP_CAP_MAJOR,
    PAPI_DEV_ATTR__ROCM_UINT_COMP_CAP_MINOR
} PAPI_dev_attr_e;

/* Each call gives the next kind of device among `kinds`; after the last it fails, and starts again.
 */
PAPILLON_API int PAPI_enum_dev_type(int kinds, void **handle);
PAPILLON_API int PAPI_get_dev_type_attr(void *handle, PAPI_dev_type_attr_e attribute, void *value);
PAPILLON_API int PAPI_get_dev_attr(void *handle, int device, PAPI_dev_attr_e attribute,
                                   void *value);

#ifdef __cplusplus
}
#endif

#endif
