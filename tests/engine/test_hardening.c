/* Where memory may not be both writable and executable, the engine says that it cannot count.
 * One that has its memory already goes on, and is exact. Code that a protection key forbids
 * reading runs natively. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/scenario.h"

/* Linux 6.3 has these, and older headers lack them. */
enum { SET_MDWE = 65, GET_MDWE = 66, REFUSE_EXEC_GAIN = 1 };

enum { BOTH = PROT_WRITE | PROT_EXEC };

static void refuse_by_prctl(void)
{
    assert_int_equal(prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0), 0);
}

/* As systemd's MemoryDenyWriteExecute: no mapping is both, and none becomes executable. */
static void refuse_by_filter(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, BOTH),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, BOTH, 4, 5),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pkey_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    filter_system_calls(filter, sizeof filter / sizeof *filter);
}

static void (*refuse)(void);

static void harden(void)
{
    refuse();
    assert_ptr_equal(mmap(NULL, 1, BOTH, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MAP_FAILED);
}

static const char refusal[] = "writable and executable";

static void assert_counts_a_million(int set)
{
    long long empty[2], values[2];
    measure(set, only_return, empty); /* binds the calls, where that is lazy */
    measure(set, only_return, empty);
    measure(set, run_a_million, values);
    assert_int_equal(values[0] - empty[0] + 1, MILLION);
}

static void assert_stopped(int set)
{
    int state = 0;
    assert_ok(PAPI_state(set, &state));
    assert_true(state & PAPI_STOPPED);
}

static void harden_first(const char *events)
{
    (void)events;
    harden();
    int set = set_of("perf::TASK-CLOCK");
    assert_fails(PAPI_query_named_event("PAPI_TOT_INS"), PAPI_ENOEVNT, refusal);
    assert_fails(PAPI_add_named_event(set, "PAPI_TOT_INS"), PAPI_ENOEVNT, refusal);
    assert_fails(PAPI_add_named_event(set, "PAPI_L1_DCA"), PAPI_ENOEVNT, refusal);
    assert_int_equal(PAPI_num_events(set), 1);

    long long ns = 0;
    measure(set, run_a_million, &ns);
    assert_true(ns > 0);
}

static void harden_before_start(const char *events)
{
    int set = set_of(events);
    harden();
    assert_fails(PAPI_start(set), PAPI_ECMP, refusal);
    assert_stopped(set);
}

/* The million instructions are first met, and translated, after the hardening. */
static void harden_between_regions(const char *events)
{
    long long values[2];
    int set = set_of(events);
    measure(set, only_return, values);
    harden();
    assert_counts_a_million(set);
}

static void harden_in_a_region(const char *events)
{
    run_counted(harden, events);
}

static int shared_set;

static void be_refused_at_start(void)
{
    assert_fails(PAPI_start(shared_set), PAPI_ECMP, refusal);
    assert_stopped(shared_set);
}

/* Each thread and process needs an engine of its own. */
static void harden_before_other_tasks(const char *events)
{
    long long values[2];
    shared_set = set_of(events);
    measure(shared_set, only_return, values);
    harden();
    on_another_thread(be_refused_at_start);
    in_child(be_refused_at_start);
    assert_counts_a_million(shared_set);
}

static void harden_before_an_inheriting_thread(const char *events)
{
    long long values[2];
    int set = set_of(events);
    assert_ok(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, PAPI_INHERIT_ALL}}));
    assert_ok(PAPI_start(set));
    harden();
    on_another_thread(run_a_million);
    assert_fails(PAPI_stop(set, values), PAPI_ECLOST, "not counted");
}

static void assert_refuses_without_memory(void (*how)(void))
{
    refuse = how;
    in_each_mode(harden_first);
    in_each_mode(harden_before_start);
    in_each_mode(harden_before_other_tasks);
    in_each_mode(harden_before_an_inheriting_thread);
}

static void assert_goes_on_with_memory(void (*how)(void))
{
    refuse = how;
    in_each_mode(harden_between_regions);
    in_each_mode(harden_in_a_region);
}

static void need_mdwe(void)
{
    if (prctl(GET_MDWE, 0, 0, 0, 0) < 0)
        skip_because("this kernel has no PR_SET_MDWE");
}

TEST(under_mdwe_a_new_engine_is_refused_with_the_reason)
{
    need_mdwe();
    assert_refuses_without_memory(refuse_by_prctl);
}

TEST(under_mdwe_an_engine_that_has_run_counts_exactly)
{
    need_mdwe();
    assert_goes_on_with_memory(refuse_by_prctl);
}

TEST(under_a_filter_a_new_engine_is_refused_with_the_reason)
{
    assert_refuses_without_memory(refuse_by_filter);
}

TEST(under_a_filter_an_engine_that_has_run_counts_exactly)
{
    assert_goes_on_with_memory(refuse_by_filter);
}

static void run_code_under_a_key(const char *events)
{
    static const uint8_t return_seven[] = {0xb8, 7, 0, 0, 0, 0xc3}; /* mov eax, 7; ret */
    long long values[2];
    void *code = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, return_seven, sizeof return_seven);
    int key = pkey_alloc(0, 0), set = set_of(events);
    assert_int_equal(pkey_mprotect(code, 1, PROT_READ | PROT_EXEC, key), 0);
    assert_ok(PAPI_start(set));
    for (int call = 0; call < 6; call++) { /* until all of the way there is translated */
        pkey_set(key, call < 5 ? 0 : PKEY_DISABLE_ACCESS);
        assert_int_equal(((int (*)(void))code)(), 7);
    }
    assert_fails(PAPI_stop(set, values), PAPI_ECLOST, "a protection key forbids");
    assert_int_equal(pkey_get(key), PKEY_DISABLE_ACCESS);
}

static void run_code_under_a_lenient_key(const char *events)
{
    static const uint8_t three_instructions[] = {0x90, 0x90, 0xc3}; /* nop; nop; ret */
    void *code = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, three_instructions, sizeof three_instructions);
    assert_int_equal(pkey_mprotect(code, 1, PROT_READ | PROT_WRITE | PROT_EXEC,
                                   pkey_alloc(0, PKEY_DISABLE_WRITE)),
                     0);
    assert_int_equal(net_count(events, (void (*)(void))code), 3);
}

TEST(code_that_a_protection_key_only_keeps_from_being_written_is_counted)
{
    if (pkey_alloc(0, 0) < 0)
        skip_because("this machine has no protection keys");
    in_each_mode(run_code_under_a_lenient_key);
}

TEST(code_under_a_protection_key_runs_and_the_read_fails_with_the_reason)
{
    if (pkey_alloc(0, 0) < 0)
        skip_because("this machine has no protection keys");
    in_each_mode(run_code_under_a_key);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(under_mdwe_a_new_engine_is_refused_with_the_reason),
        LIBRARY_TEST(under_mdwe_an_engine_that_has_run_counts_exactly),
        LIBRARY_TEST(under_a_filter_a_new_engine_is_refused_with_the_reason),
        LIBRARY_TEST(under_a_filter_an_engine_that_has_run_counts_exactly),
        LIBRARY_TEST(code_that_a_protection_key_only_keeps_from_being_written_is_counted),
        LIBRARY_TEST(code_under_a_protection_key_runs_and_the_read_fails_with_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
