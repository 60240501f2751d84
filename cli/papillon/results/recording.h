/* A recording of `papillon record`, and its reader. The file is a line of JSON for the head, and
 * one for each batch of samples; the reader adds the batches up as it goes. */
#ifndef RESULTS_RECORDING_H
#define RESULTS_RECORDING_H

#include "papillon/results/measurement.h"
#include "papillon/support/containers.h"

#define RECORDING_FORMAT    "papillon-recording"
#define RECORDING_EXTENSION "rec"
enum { RECORDING_VERSION = 1 };

#define RECORDING_TIME_UNDER_ENGINE                                                                \
    "time was sampled under the engine, and includes the engine's own: either the command uses "   \
    "libpapi, or both perf_event_open and ptrace were refused"

struct recording_head {
    struct run_info run;
    const char *event, *unit;
    long long period;
    papillon_origin_t origin;
    bool uses_engine;
};

struct recording_end {
    long long exit_status, peak_memory;
    struct strings problems;
};

/* A program or a library. Its size and time tell it from others if its build ID is "". */
struct recorded_module {
    const char *path, *build_id;
    long long size, modified_ns;
};

/* What lies beyond a sample's outermost frame. Recordings hold these numbers. */
enum stack_end {
    STACK_WHOLE,
    STACK_TOO_DEEP,
    STACK_BROKEN,    /* no unwind table says where the next caller is */
    STACK_JUMPED,    /* the thread left it by a jump before it could be read */
    STACK_IN_KERNEL, /* it has no frames */
    STACK_ENDS
};

enum { MOST_FRAMES = 512, FRAME_ADDRESS_BITS = 40 };

/* With no module, the address is an enum stack_end. */
struct recorded_frame {
    size_t caller, module; /* each numbered from 1; 0 is none */
    uint64_t address;
};

struct memory_point {
    long long ms, bytes;
};

struct recorded_thread {
    long long id; /* unique in the recording, as a tid need not be */
    int pid, tid;
    const char *name; /* NULL if the recording was cut short before it */
    long long counted, sampled;
    struct memory_point *points; /* of its process, if it is the first thread */
    size_t point_count;
};

/* A frame, with the samples of the stacks that end in it. */
struct recorded_stack {
    struct recorded_frame frame;
    size_t depth;
    long long value;
};

/* Every value is in the event's unit, and `counted` plus `sampled` over all threads fits. */
struct recording {
    struct recording_head head; /* its origin is merged with every batch's */
    bool is_polled;
    struct recorded_module *modules;
    size_t module_count;
    struct recorded_stack *stacks; /* by the number of the frame */
    size_t stack_count;
    MAP_OF(struct recorded_thread) threads;
    long long samples, lost, elapsed_ms, sum;
    bool has_end;
    struct recording_end end;
    const char *damage; /* why the rest of the file could not be read, or NULL */
};

/* Whether it is a regular file that starts as a recording does. */
bool recording_is_at(const char *path);

/* Returns NULL if at least the first line is good, or else a new string with the cause. The
 * recording is to be freed either way. */
char *recording_read(struct recording *recording, FILE *file);
void recording_free(struct recording *recording);

#endif
