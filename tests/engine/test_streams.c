/* Loops that walk several arrays at one speed, of which the engine models only some accesses. The
 * caches are tiny, so that any error in LRU's order soon shows as a miss. */
#include <pthread.h>
#include <stdatomic.h>

#include "engine/assembly.h"
#include "engine/hierarchy.h"
#include "engine/scenario.h"
#include "support/random.h"
#include "support/scratch.h"

enum { WALKS = 100000, STREAMS = 4, THE_CALL_ITSELF = 16 };

static const struct geometry geometry = {{64, 8}, {{4, 4}, {64, 4}, {512, 12}}};

static _Alignas(4096) char data[1 << 14];

static __attribute__((used)) struct walk {
    char *starts[STREAMS];
    long rounds, step;
} walks[WALKS + 1];

/* The third array is one place, and the fourth is walked backwards. */
ASSEMBLY(walk_all, "lea rsi, [rip + walks]\n"
                   "1: mov r8, [rsi]; mov r9, [rsi + 8]; mov r10, [rsi + 16]; mov r11, [rsi + 24]\n"
                   "mov rcx, [rsi + 32]; mov rdi, [rsi + 40]; mov rdx, rdi; neg rdx\n"
                   "2: mov eax, [r8]; add r8, rdi; mov [r9], eax; add eax, [r10]; add r11, rdx\n"
                   "add eax, [r11]; add r9, rdi; dec rcx; jnz 2b\n"
                   "add rsi, 48; cmp qword ptr [rsi], 0; jne 1b; ret");

static void refer_to_walk(struct hierarchy *reference, const struct walk *walk)
{
    for (uintptr_t word = 0; word < STREAMS + 2; word++)
        hierarchy_access(reference, READ, (uintptr_t)walk + 8 * word, 8);
    for (long round = 0; round < walk->rounds; round++) {
        hierarchy_access(reference, READ, (uintptr_t)(walk->starts[0] + round * walk->step), 4);
        hierarchy_access(reference, WRITE, (uintptr_t)(walk->starts[1] + round * walk->step), 4);
        hierarchy_access(reference, READ, (uintptr_t)walk->starts[2], 4);
        hierarchy_access(reference, READ, (uintptr_t)(walk->starts[3] - (round + 1) * walk->step),
                         4);
    }
    hierarchy_access(reference, READ, (uintptr_t)(walk + 1), 8);
}

static struct hierarchy *plan_walks(void)
{
    struct hierarchy *reference = hierarchy_create(&geometry);
    uint64_t seed = 4;
    for (struct walk *walk = walks; walk < walks + WALKS; walk++) {
        for (int i = 0; i < STREAMS; i++)
            walk->starts[i] = data + sizeof data / 2 + 4L * random_between(&seed, -200, 200);
        walk->rounds = random_between(&seed, 1, 1 << random_between(&seed, 3, 7));
        walk->step =
            (random_between(&seed, 0, 1) ? 4L : -4L) * (1 << random_between(&seed, 0, 4) >> 1);
        refer_to_walk(reference, walk);
    }
    return reference;
}

static atomic_int shared_set = PAPI_NULL;

static void assert_walks_like_reference(void)
{
    static const char *const names[] = {"PAPI_L1_LDM", "PAPI_L1_STM", "PAPI_L1_DCA"};
    long long values[3];
    struct hierarchy *reference = plan_walks();
    measure(set_of(COUNTING), only_return, values); /* binds the calls, where that is lazy */
    shared_set = set_of("PAPI_L1_LDM PAPI_L1_STM PAPI_L1_DCA");
    measure(shared_set, walk_all, values);
    for (int i = 0; i < 3; i++) {
        long long expected = hierarchy_count(reference, names[i]);
        assert_in_range(values[i], expected - THE_CALL_ITSELF, expected + THE_CALL_ITSELF);
    }
    hierarchy_destroy(reference);
}

static void start_on_tiny_caches(void)
{
    hierarchy_pretend(&geometry);
    start_library(NULL);
}

static void walk_alone(void)
{
    start_on_tiny_caches();
    assert_walks_like_reference();
}

TEST(streams_miss_as_in_plain_lru)
{
    in_child(walk_alone);
}

static void *read_for_ever(void *unused)
{
    for (long long values[3];;)
        PAPI_read(shared_set, values);
    return unused;
}

static void walk_while_read(void)
{
    pthread_t reader;
    start_on_tiny_caches();
    assert_int_equal(pthread_create(&reader, NULL, read_for_ever, NULL), 0);
    assert_walks_like_reference();
}

TEST(another_threads_reads_change_nothing)
{
    in_child(walk_while_read);
}

static volatile long samples;

static void count_sample(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
    samples++;
}

/* The library's handler interrupts the loops, but is not itself modelled. */
static void walk_while_interrupted(void)
{
    scratch_put("2000000", "sys/devices/system/cpu/cpu0/cpufreq/base_frequency");
    start_on_tiny_caches();
    int clock = set_of("PAPI_TOT_CYC");
    assert_ok(PAPI_overflow(clock, PAPI_TOT_CYC, 200000, 0, count_sample));
    assert_ok(PAPI_start(clock));
    assert_walks_like_reference();
    assert_true(samples > 0);
}

TEST(signals_in_mid_loop_change_nothing)
{
    in_child(walk_while_interrupted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(streams_miss_as_in_plain_lru),
        MACHINE_TEST(another_threads_reads_change_nothing),
        MACHINE_TEST(signals_in_mid_loop_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
