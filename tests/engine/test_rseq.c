/* The kernel aborts a restartable sequence that is interrupted, in a counted region as outside. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "engine/assembly.h"
#include "engine/scenario.h"

/* glibc registers an area for each thread since 2.35, and says where. */
extern const ptrdiff_t __rseq_offset __attribute__((weak));
extern const unsigned __rseq_size __attribute__((weak));

/* The start of the kernel's struct rseq. */
struct area {
    volatile uint32_t cpu_at_start, cpu;
    volatile uint64_t section;
};

enum { SIGNATURE = 0x53053053, REGISTERED_SIZE = 32 };

/* The descriptor `name`_section, for the labels `name`_start, _committed and _aborted. */
#define DESCRIBE(name)                                                                             \
    ".pushsection .data; .balign 32\n" #name "_section: .long 0, 0\n"                              \
    ".quad " #name "_start, " #name "_committed - " #name "_start, " #name "_aborted\n"            \
    ".popsection\n"
#define ENTER(name)     "lea rax, [rip + " #name "_section]; mov [rdi + 8], rax\n" #name "_start:\n"
#define COMMITTED(name) #name "_committed: mov eax, 1; ret\n"
#define ABORTED(name)   ".long 0x53053053\n" #name "_aborted: xor eax, eax; ret\n"

/* Each takes the area and one more argument, and says whether it committed. */
typedef int sequence(struct area *area, void *argument);

/* The pause between the load and the store is where a sum is lost if nothing aborts. */
ASSEMBLY(add_on_this_cpu,
         DESCRIBE(add) ENTER(add) "mov edx, [rdi + 4]; mov rax, [rsi + 8 * rdx]; mov ecx, 100\n"
                                  "1: dec ecx; jnz 1b\n"
                                  "inc rax; mov [rsi + 8 * rdx], rax\n" COMMITTED(add)
                                      ABORTED(add));

/* Says that it has begun, and spins until it is told to commit. */
ASSEMBLY(wait_in_section,
         DESCRIBE(wait) ENTER(wait) "mov dword ptr [rsi], 1\n"
                                    "1: cmp dword ptr [rsi + 4], 0; je 1b\n"
                                    "mov dword ptr [rsi], 0\n" COMMITTED(wait) ABORTED(wait));

ASSEMBLY(load_in_section,
         DESCRIBE(load) ENTER(load) "mov rax, [rsi]; mov [rsi], rax\n" COMMITTED(load)
             ABORTED(load));

extern const char wait_start[], wait_committed[], wait_aborted[], load_aborted[];

static struct area *own_area(void)
{
    return (struct area *)((char *)__builtin_thread_pointer() + __rseq_offset);
}

static int attempt(void (*function)(void), void *argument)
{
    return ((sequence *)function)(own_area(), argument);
}

static void need_rseq(void)
{
    if (!&__rseq_size || __rseq_size == 0)
        skip_because("libc has not registered restartable sequences");
}

static void move_to(int cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    assert_int_equal(sched_setaffinity(0, sizeof only, &only), 0);
}

static void share_one_cpu(void)
{
    move_to(sched_getcpu());
}

static void assert_registered(void)
{
    cpu_set_t allowed;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    for (int cpu = 0, visited = 0; cpu < CPU_SETSIZE && visited < 4; cpu++) {
        if (CPU_ISSET(cpu, &allowed)) {
            move_to(cpu);
            assert_int_equal(own_area()->cpu, cpu);
            visited++;
        }
    }
    sched_setaffinity(0, sizeof allowed, &allowed);
    assert_int_equal(syscall(SYS_rseq, own_area(), REGISTERED_SIZE, 0, SIGNATURE), -1);
    assert_true(errno == EBUSY || __rseq_size > REGISTERED_SIZE);
}

TEST(libcs_registration_holds_in_and_after_a_region)
{
    need_rseq();
    assert_invisible(.inside = assert_registered, .after = assert_registered);
}

enum { ADDERS = 4, ADDITIONS = 300000 };

static long sums[CPU_SETSIZE * 8];

static void *add_many(void *events)
{
    long long values[2];
    int set = events ? set_of(events) : PAPI_NULL;
    if (events)
        assert_ok(PAPI_start(set));
    for (int i = 0; i < ADDITIONS; i++)
        while (!attempt(add_on_this_cpu, sums))
            continue;
    if (events) {
        assert_ok(PAPI_stop(set, values));
        assert_true(values[0] > 200LL * ADDITIONS);
    }
    return NULL;
}

static void add_in_threads(const char *events)
{
    pthread_t threads[ADDERS];
    share_one_cpu();
    for (int i = 0; i < ADDERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, add_many, (void *)events), 0);
    for (int i = 0; i < ADDERS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(sums[sched_getcpu()], ADDERS * ADDITIONS);
}

static void add_natively(void)
{
    add_in_threads(NULL);
}

TEST(a_per_cpu_counter_loses_nothing_between_counted_threads)
{
    need_rseq();
    in_child(add_natively);
    in_each_mode(add_in_threads);
}

static volatile struct {
    int has_begun, may_commit;
} waiting;

/* The other thread runs only by taking the processor, so a section that it finds begun was
 * preempted. */
static void *release_preempted_section(void *unused)
{
    while (!waiting.has_begun)
        usleep(200);
    waiting.may_commit = 1;
    return unused;
}

static void be_preempted(void)
{
    for (int round = 0; round < 10; round++) {
        pthread_t thread;
        waiting.has_begun = waiting.may_commit = 0;
        assert_int_equal(pthread_create(&thread, NULL, release_preempted_section, NULL), 0);
        while (!waiting.has_begun)
            assert_false(attempt(wait_in_section, (void *)&waiting));
        pthread_join(thread, NULL);
    }
}

TEST(a_section_that_is_preempted_aborts)
{
    need_rseq();
    assert_invisible(.before = share_one_cpu, .inside = be_preempted);
}

static volatile int signals_at_abort;

static void note_abort(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    const char *pc = (const char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    assert_false(pc >= wait_start && pc < wait_committed);
    signals_at_abort += pc == wait_aborted;
}

static void be_signalled(void)
{
    install_handler(SIGALRM, note_abort, 0);
    set_alarm_period(500);
    while (signals_at_abort < 20)
        assert_false(attempt(wait_in_section, (void *)&waiting));
    set_alarm_period(0);
}

TEST(a_signal_aborts_a_section_and_its_handler_sees_the_abort_address)
{
    need_rseq();
    assert_invisible(.inside = be_signalled);
}

static void expect_abort(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    assert_int_equal(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP], load_aborted);
    assert_int_equal(own_area()->section, 0);
    signals_at_abort++;
}

static void fault_in_section(void)
{
    install_handler(SIGSEGV, expect_abort, 0);
    while (!signals_at_abort)
        assert_false(attempt(load_in_section, NULL));
}

TEST(a_fault_aborts_a_section)
{
    need_rseq();
    assert_invisible(.inside = fault_in_section);
}

/* These take a descriptor and the cell's own address, and fault in the section. */
#define FAULTING(name, arm) arm "\n" #name "_start: mov rax, [0]; nop\n" COMMITTED(name)
ASSEMBLY(arm_by_field, FAULTING(field, "mov rax, [rsi]; mov [rdi + 8], rax") ABORTED(field));
ASSEMBLY(arm_by_pointer,
         FAULTING(pointer, "mov rdx, [rsi + 8]; mov rax, [rsi]; mov [rdx], rax") ABORTED(pointer));
ASSEMBLY(arm_by_segment, FAULTING(segment, "sub rdi, fs:0; mov rax, [rsi]; mov fs:[rdi + 8], rax")
                             ABORTED(segment));
ASSEMBLY(arm_far_from_abort,
         ".skip 8192, 0x90\n" FAULTING(
             far,
             "mov rax, [rsi]; mov [rdi + 8], rax") ".skip 8192, 0xcc\n.pushsection abort_handlers, "
                                                   "\"ax\"\n" ABORTED(far) ".popsection");

#define LABELS(name) extern const char name##_start[], name##_committed[], name##_aborted[]
LABELS(field);
LABELS(pointer);
LABELS(segment);
LABELS(far);

static const char *expected_abort;

static void expect_chosen_abort(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    assert_int_equal(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP], expected_abort);
    signals_at_abort++;
}

static void fault_in_built_section(void (*function)(void), const char *start, const char *committed,
                                   const char *aborted)
{
    uint64_t *descriptor = aligned_alloc(32, 32);
    memcpy(descriptor,
           (uint64_t[]){0, (uintptr_t)start, (uint64_t)(committed - start), (uintptr_t)aborted},
           32);
    const volatile void *arguments[] = {descriptor, &own_area()->section};
    expected_abort = aborted;
    for (signals_at_abort = 0; !signals_at_abort;)
        assert_false(attempt(function, arguments));
    own_area()->section = 0;
    free(descriptor);
}

static void fault_in_built_sections(void)
{
    install_handler(SIGSEGV, expect_chosen_abort, 0);
    fault_in_built_section(arm_by_field, field_start, field_committed, field_aborted);
    fault_in_built_section(arm_by_pointer, pointer_start, pointer_committed, pointer_aborted);
    fault_in_built_section(arm_by_segment, segment_start, segment_committed, segment_aborted);
    fault_in_built_section(arm_far_from_abort, far_start, far_committed, far_aborted);
}

TEST(a_section_whose_descriptor_is_built_at_run_time_is_protected_from_its_first_run)
{
    need_rseq();
    assert_invisible(.inside = fault_in_built_sections);
}

ASSEMBLY(give_5, "mov eax, 5; ret");
SHARED_WITH_ASSEMBLY _Alignas(32) struct {
    long number;
    void (*run)(void);
    long size;
    const char *name;
} lookalike = {0, give_5, 100, "a row of some table"};
ASSEMBLY(run_the_row, "lea rax, [rip + lookalike]; jmp [rax + 8]");

static void run_what_a_table_names(void)
{
    int (*volatile run)(void) = (int (*)(void))run_the_row;
    assert_int_equal(run(), 5);
}

TEST(a_table_that_looks_like_a_descriptor_is_none)
{
    assert_invisible(.inside = run_what_a_table_names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(libcs_registration_holds_in_and_after_a_region),
        LIBRARY_TEST(a_per_cpu_counter_loses_nothing_between_counted_threads),
        LIBRARY_TEST(a_section_that_is_preempted_aborts),
        LIBRARY_TEST(a_signal_aborts_a_section_and_its_handler_sees_the_abort_address),
        LIBRARY_TEST(a_fault_aborts_a_section),
        LIBRARY_TEST(
            a_section_whose_descriptor_is_built_at_run_time_is_protected_from_its_first_run),
        LIBRARY_TEST(a_table_that_looks_like_a_descriptor_is_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
