/* Calls, returns and indirect branches leave the stack, registers, flags and counts as they would
 * be natively, wherever a signal finds them. */
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/assembly.h"
#include "engine/differential/stepper.h"
#include "engine/scenario.h"
#include "support/random.h"

enum { PAGE = 4096 };

SHARED_WITH_ASSEMBLY long rounds, signals, is_to_stop, pointer;
SHARED_WITH_ASSEMBLY long *progress; /* shared with the tracer: the rounds so far */

/* These compare without touching the flags. They change RCX. */
#define EXPECT_ZERO "jrcxz 8f; ud2; 8:\n"
#define EXPECT_IN(place, address)                                                                  \
    "lea rcx, [rip + " address "]; not rcx; mov rax, " place                                       \
    "; lea rcx, [rcx + rax + 1];" EXPECT_ZERO
#define EXPECT_STATE "jnc 9f; jno 9f; jz 9f; lea rcx, [rcx - 77]; jrcxz 8f; 9: ud2; 8:\n"
#define CALL(target, label)                                                                        \
    "lea rdx, [rip + " label "]; mov ecx, 77; call " target "; " label                             \
    ":" EXPECT_STATE EXPECT_IN("[rsp - 8]", label)
#define CALLEE(name)                                                                               \
    name ":" EXPECT_STATE "mov rcx, [rsp]; not rcx; lea rcx, [rcx + rdx + 1];" EXPECT_ZERO         \
         "mov ecx, 77; ret\n"

enum { STATE = 5, CALL_AND_RETURN = 3 + STATE + 5 + (STATE + 4 + 2) };

/* The two halves are 64 KB apart, so their targets push each other out of any cache that is indexed
 * by the low bits. R10 and R11 count the rounds, each in blocks of its own and in one together. */
// clang-format off
#define HALF(n)                                                                                    \
    "half_" n ":" CALL("callee_" n, "direct_" n)                                                   \
    "lea rsi, [rip + callee_" n "]\n" CALL("rsi", "indirect_" n)                                   \
    "mov [rip + pointer], rsi\n" CALL("stub", "stubbed_" n)                                        \
    "lea rax, [rip + jumped_" n "]; mov ecx, 77; jmp rax\n" CALLEE("callee_" n)                    \
    "jumped_" n ":" EXPECT_STATE

ASSEMBLY(transfer_until_stopped,
         "xor r10d, r10d; xor r11d, r11d; jmp round\n"
         ".balign 16; stub: jmp [rip + pointer]\n"
         ".balign 256; round: mov al, 0x7f; add al, 1; stc\n"
         HALF("1") "lea r10, [r10 + 1]; jmp half_2\n"
         ".org half_1 + 0x10000, 0xcc\n"
         HALF("2") "inc r11; jz wrong; cmp r10, r11; jne wrong\n"
         "mov rax, [rip + progress]; mov [rax], r11\n"
         "cmp qword ptr [rip + is_to_stop], 0; je round\n"
         "mov [rip + rounds], r11; ret; wrong: ud2");
// clang-format on

enum { OF_A_ROUND = 3 + 2 * (3 * CALL_AND_RETURN + 3 + 3 + STATE) + 2 + 8, OUTSIDE_ROUNDS = 5 };

/* It leaves other values in the engine's spill slots. The C library's restorer has two
 * instructions.
 */
ASSEMBLY(count_signal, "mov ecx, 5; call 1f; inc qword ptr [rip + signals]; 1: ret");
enum { OF_A_SIGNAL = 5 + 2, SIGNALS = 1200, MOST_STEPS = 40 };

ASSEMBLY(ask_to_stop, "inc qword ptr [rip + is_to_stop]; ret");
enum { OF_THE_STOP = 2 + 2 };

static void be_interrupted(const char *events, bool is_generated)
{
    long long empty[4], values[4];
    int set = set_of(events);
    uintptr_t first = (uintptr_t)transfer_until_stopped & -(uintptr_t)PAGE;
    if (is_generated)
        assert_int_equal(mprotect((void *)first, (uintptr_t)transfer_until_stopped_end - first,
                                  PROT_READ | PROT_WRITE | PROT_EXEC),
                         0);
    install_handler(SIGUSR1, (void (*)(int, siginfo_t *, void *))count_signal, 0);
    install_handler(SIGUSR2, (void (*)(int, siginfo_t *, void *))ask_to_stop, 0);
    measure(set, only_return, empty);
    measure(set, only_return, empty);
    assert_int_equal(ptrace(PTRACE_TRACEME, 0, NULL, NULL), 0);
    measure(set, transfer_until_stopped, values);
    assert_true(signals > 0);
    assert_int_equal(values[0] - empty[0] + 1,
                     OUTSIDE_ROUNDS + rounds * OF_A_ROUND + signals * OF_A_SIGNAL + OF_THE_STOP);
}

static void assert_stops(pid_t child)
{
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSTOPPED(status));
    assert_true(WSTOPSIG(status) == SIGSTOP || WSTOPSIG(status) == SIGTRAP);
}

static void stop_in_a_later_round(pid_t child)
{
    int status = 0;
    for (long seen = *progress; __atomic_load_n(progress, __ATOMIC_RELAXED) < seen + 2; usleep(1)) {
        if (waitpid(child, &status, WNOHANG) == 0)
            continue;
        assert_true(WIFSTOPPED(status)); /* for a signal that the dispatcher had blocked */
        assert_int_equal(WSTOPSIG(status), SIGUSR1);
        assert_int_equal(ptrace(PTRACE_CONT, child, NULL, (void *)(long)SIGUSR1), 0);
    }
    assert_int_equal(kill(child, SIGSTOP), 0);
    assert_stops(child);
}

/* The dispatcher would take the trap flag for the program's. */
static bool can_step(pid_t child)
{
    enum { PUSHF = 0x9c, POPF = 0x9d };
    struct user_regs_struct registers;
    assert_int_equal(ptrace(PTRACE_GETREGS, child, NULL, &registers), 0);
    uint8_t opcode = (uint8_t)ptrace(PTRACE_PEEKTEXT, child, (void *)registers.rip, NULL);
    return opcode != PUSHF && opcode != POPF;
}

/* A timer's signal favours some instructions, so each comes after a random number of steps. */
static void interrupt_everywhere(const char *events, bool is_generated)
{
    uint64_t random = 1;
    stepper_need_ptrace();
    progress = shared_memory(sizeof *progress);
    pid_t child = fork_test();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        be_interrupted(events, is_generated);
        _exit(0);
    }
    for (int sent = 0; sent < SIGNALS; sent++) {
        stop_in_a_later_round(child);
        for (int steps = random_between(&random, 0, MOST_STEPS); steps > 0 && can_step(child);
             steps--) {
            assert_int_equal(ptrace(PTRACE_SINGLESTEP, child, NULL, NULL), 0);
            assert_stops(child);
        }
        assert_int_equal(ptrace(PTRACE_CONT, child, NULL, (void *)(long)SIGUSR1), 0);
    }
    stop_in_a_later_round(child);
    assert_int_equal(ptrace(PTRACE_DETACH, child, NULL, (void *)(long)SIGUSR2), 0);
    assert_child_succeeds(child);
}

TEST(a_signal_at_any_instruction_changes_nothing_while_instructions_are_counted)
{
    interrupt_everywhere(COUNTING, false);
}

TEST(nor_does_it_with_several_counters)
{
    interrupt_everywhere("PAPI_TOT_INS PAPI_LD_INS PAPI_BR_NTK", false);
}

TEST(nor_does_it_with_a_model)
{
    interrupt_everywhere(MODELLING, false);
}

TEST(nor_does_it_in_code_that_may_change)
{
    interrupt_everywhere(COUNTING, true);
}

SHARED_WITH_ASSEMBLY uintptr_t *thread_of_returns;

ASSEMBLY(return_through_constants,
         "mov edx, 1000; mov rsi, rsp; 1: mov rsp, [rip + thread_of_returns]; ret\n"
         "first_word: ret; second_word: mov rsp, rsi; dec edx; jnz 1b; ret");
extern const char first_word[], second_word[];

static void protect_thread_of_returns(void)
{
    uintptr_t *words = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    words[0] = (uintptr_t)first_word;
    words[1] = (uintptr_t)second_word;
    assert_int_equal(mprotect(words, PAGE, PROT_READ), 0);
    thread_of_returns = words;
}

TEST(returns_that_serve_as_jumps_may_take_their_targets_from_read_only_memory)
{
    assert_invisible(.before = protect_thread_of_returns, .inside = return_through_constants);
}

/* The counter shares an aligned word with the loop's last instructions. */
ASSEMBLY(count_beside_code,
         "mov ecx, 100000; 1: inc byte ptr [rip + 2f]; dec ecx; jnz 1b; ret; 2: .byte 0");

static uint8_t *generated;

static void run_generated(void)
{
    ((void (*)(void))generated)();
}

TEST(generated_code_may_keep_a_variable_beside_itself)
{
    size_t size = (size_t)(count_beside_code_end - (const char *)count_beside_code);
    generated =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(++generated, (const void *)count_beside_code, size);
    run_counted(run_generated, COUNTING);
    assert_int_equal(generated[size - 1], 100000 % 256);
    assert_int_equal(net_count(COUNTING, (void (*)(void))generated), 2 + 3 * 100000);
}

/* The first call goes through a stub that binds the pointer, as a dynamic linker's does. */
ASSEMBLY(call_lazily_bound,
         "lea rax, [rip + 3f]; mov [rip + pointer], rax; mov edx, 1000\n"
         "1: call 2f; dec edx; jnz 1b; ret\n"
         ".balign 16; 2: jmp [rip + pointer]\n"
         "3: push 1000; pop rax; lea rax, [rip + 4f]; mov [rip + pointer], rax; jmp rax\n"
         ".balign 16; 4: nop; ret");

TEST(a_lazily_bound_function_is_counted_before_and_after_it_is_bound)
{
    for (int run = 0; run < 2; run++)
        assert_int_equal(net_count(COUNTING, call_lazily_bound), 3 + 1000 * 6 + 5 + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(a_signal_at_any_instruction_changes_nothing_while_instructions_are_counted),
        LIBRARY_TEST(nor_does_it_with_several_counters),
        LIBRARY_TEST(nor_does_it_with_a_model),
        LIBRARY_TEST(nor_does_it_in_code_that_may_change),
        LIBRARY_TEST(returns_that_serve_as_jumps_may_take_their_targets_from_read_only_memory),
        LIBRARY_TEST(generated_code_may_keep_a_variable_beside_itself),
        LIBRARY_TEST(a_lazily_bound_function_is_counted_before_and_after_it_is_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
