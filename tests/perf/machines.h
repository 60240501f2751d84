/* Machines for the fake kernel: each has its PMUs there, and its files in the test's directory,
 * laid out as Linux lays them out. */
#ifndef PERF_MACHINES_H
#define PERF_MACHINES_H

#include "perf/fake_kernel.h"
#include "support/measure.h"
#include "support/scratch.h"

#define DEVICES "sys/bus/event_source/devices/"

int machine_enter(void **state);
int machine_leave(void **state);
#define FAKE_TEST(name) cmocka_unit_test_setup_teardown(name, machine_enter, machine_leave)

enum { CORE_TYPE = PERF_TYPE_RAW, ATOM_TYPE = 10, ARM_TYPE = 8 };

/* Each of these starts the library afresh. */
void machine_x86(const char *vendor, int family, int model);
void machine_x86_guest(const char *vendor, int family, int model);
void machine_skylake(void);
/* Alder Lake, with these processors of each kind. */
void machine_hybrid(const char *core_cpus, const char *atom_cpus);
/* It advertises the common events whose bits are set. */
void machine_arm(int implementer, int part, uint64_t common_events);
/* With all the common events. The revision 0x12 is r1p2. */
void machine_arm_revision(int implementer, int part, int revision);
/* An Intel hybrid of which only the cores of that PMU are online. */
void machine_small_cores(int family, int model, const char *pmu);

/* The rate of the default fake, in a nanosecond. */
#define RATE(code) ((long long)((code)&0xff) + 1)

/* The few nanoseconds of the fake's own calls are allowed for. */
#define assert_counts(value, rate, ns) assert_in_range(value, (rate) * (ns), (rate) * ((ns) + 32))

/* To within `thousandths`. */
#define assert_near(value, expected, thousandths)                                                  \
    assert_in_range(value, (expected) - (expected) / 1000 * (thousandths),                         \
                    (expected) + (expected) / 1000 * (thousandths))

int multiplexed_set_of(const char *names);

#endif
