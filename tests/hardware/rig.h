/* What the tests of a PMU share. They run on real processors, with tolerances that suit any, and
 * under emulation, where the figures are exact. The emulator's runner says which it is by setting
 * PAPILLON_TEST_PMU to "emulated", or to "absent" for a guest with no PMU. */
#ifndef HARDWARE_RIG_H
#define HARDWARE_RIG_H

#include <linux/perf_event.h>

#include "support/measure.h"
#include "support/process.h"

#define MILLION 1000000LL

bool is_emulated(void);
bool is_emulated_without_pmu(void);

/* Asks the kernel, not the library. */
bool pmu_counts(void);

/* Skips the test if the machine lacks something. The emulated one lacks nothing, so there it fails.
 */
void need(bool present, const char *why_not);
void need_emulator(void);

/* Defines a test that needs a PMU. List it with HARDWARE_TEST. */
#define PMU_TEST(name)                                                                             \
    static void name##_body(void);                                                                 \
    TEST(name)                                                                                     \
    {                                                                                              \
        need(pmu_counts(), "this machine has no PMU that may be used");                            \
        name##_body();                                                                             \
    }                                                                                              \
    static void name##_body(void)

/* The library comes up as it does for a user, choosing its own source. */
int start_on_hardware(void **state);
#define HARDWARE_TEST(name) cmocka_unit_test_setup_teardown(name, start_on_hardware, stop_library)

/* The emulator's fillers stay at 0, so only PAPILLON_SOURCE=hardware accepts them. */
int start_for_fillers(void **state);
#define FILLER_TEST(name) cmocka_unit_test_setup_teardown(name, start_for_fillers, stop_library)

/* Executes this many instructions, a multiple of 100, and a handful more. */
void run_instructions(long long count);
/* The addresses of that loop. */
extern char run_rounds_end[];
void run_rounds(long rounds);
bool is_in_loop(const void *address);

/* Starts the set, runs the instructions, and stops it. */
void measure_loop(int set, long long instructions, long long *values);

/* `value` is the count of a loop of `instructions`, and of the few calls around it. */
void check_instructions(long long value, long long instructions, const char *file, int line);
void check_cycles(long long value, long long instructions, const char *file, int line);
void check_between(long long value, long long lowest, long long highest, const char *file,
                   int line);
#define assert_instructions(value, instructions)                                                   \
    check_instructions(value, instructions, __FILE__, __LINE__)
#define assert_cycles(value, instructions) check_cycles(value, instructions, __FILE__, __LINE__)
/* As assert_in_range, but signed. */
#define assert_between(value, lowest, highest)                                                     \
    check_between(value, lowest, highest, __FILE__, __LINE__)

/* Profiles `work` at each million cycles, and returns how many samples fell in the loop. */
long long profile_loop(void (*work)(void), long long *cycles);

/* Fillers are raw events that each take a counter of their own. What they count does not matter. */
enum { MOST_FILLERS = 40 };
unsigned filler_code(int index);
int add_filler(int set, int index);

/* perf_event_open in user mode. A `cpu` of -1 means the calling thread, wherever it runs. */
int open_event(struct perf_event_attr attributes, int cpu);
bool can_open(struct perf_event_attr attributes, int cpu);

/* Keeps the calling thread on its processor, and returns that. */
int stay_on_this_cpu(void);
void need_cpu_events(void);

/* Only the emulated machine may be changed. */
void change_kernel_setting(const char *name, int value);

int set_domain(int set, int domain);
int attach_to_cpu(int set, int cpu);

#endif
