/* What a handler finds in its context is the application's state, and what it leaves there holds.
 */
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "engine/assembly.h"
#include "engine/scenario.h"

enum { PAGE = 4096, CARRY = 1, GENERAL_REGISTERS = 15 };

/* In the order of a context. */
#define EACH_REGISTER                                                                              \
    ".set slot, 0\n"                                                                               \
    ".irp r, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx\n"
#define NEXT_REGISTER "\n.set slot, slot + 1\n.endr\n"

SHARED_WITH_ASSEMBLY long left_with[GENERAL_REGISTERS], left_vector, left_carry, spinning_stack;

/* Only a handler can end the loop, which has every kind of branch. */
ASSEMBLY(spin_until_moved,
         ".irp r, rbx, rbp, r12, r13, r14, r15\n push \\r\n .endr\n"
         "lea rax, [rip + 2f]; push rax; mov [rip + spinning_stack], rsp\n" EACH_REGISTER
         "mov \\r, 100 + slot" NEXT_REGISTER "movq xmm9, r8; clc\n"
         "spinning: call [rsp]; call 2f; jnc 1f; ud2; 1: mov r8, r8; jmp spinning\n"
         "2: mov r11, r11; ret\n"
         "way_out: setc [rip + left_carry]; movq [rip + left_vector], xmm9\n" EACH_REGISTER
         "mov [rip + left_with + 8 * slot], \\r" NEXT_REGISTER
         ".irp r, rax, r15, r14, r13, r12, rbp, rbx\n pop \\r\n .endr\n ret");
extern const char spinning[], way_out[];

static void move_out_of_loop(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    if (machine->gregs[REG_RIP] < (greg_t)spinning || machine->gregs[REG_RIP] >= (greg_t)way_out)
        return;
    for (int i = 0; i < GENERAL_REGISTERS; i++) {
        assert_int_equal(machine->gregs[i], 100 + i);
        machine->gregs[i] = 200 + i;
    }
    assert_in_range(spinning_stack - machine->gregs[REG_RSP], 0, 8);
    assert_int_equal(machine->gregs[REG_EFL] & CARRY, 0);
    assert_int_equal(machine->fpregs->_xmm[9].element[0], 100);
    machine->fpregs->_xmm[9].element[0] = 300;
    machine->gregs[REG_EFL] |= CARRY;
    machine->gregs[REG_RSP] = spinning_stack;
    machine->gregs[REG_RIP] = (greg_t)way_out;
}

static void be_moved_by_a_timer(void)
{
    install_handler(SIGALRM, move_out_of_loop, 0);
    set_alarm_period(150);
    for (int round = 0; round < 500; round++) {
        spin_until_moved();
        for (int i = 0; i < GENERAL_REGISTERS; i++)
            assert_int_equal(left_with[i], 200 + i);
        assert_int_equal(left_vector, 300);
        assert_int_equal(left_carry, 1);
    }
    set_alarm_period(0);
}

TEST(a_timers_handler_sees_and_changes_every_register_and_the_program_counter)
{
    assert_invisible(.inside = be_moved_by_a_timer);
}

SHARED_WITH_ASSEMBLY uintptr_t rcx_in_handler, rcx_afterwards;

/* kill(getpid(), SIGUSR1), whose signal comes as the call returns. */
ASSEMBLY(signal_self, "mov eax, 39; syscall; mov edi, eax; mov esi, 10; mov eax, 62; syscall\n"
                      "after_system_call: mov [rip + rcx_afterwards], rcx; ret");
extern const char after_system_call[];

static void note_rcx(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    rcx_in_handler = (uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RCX];
}

static void take_signal_at_system_call(void)
{
    install_handler(SIGUSR1, note_rcx, 0);
    signal_self();
    assert_int_equal(rcx_in_handler, after_system_call);
    assert_int_equal(rcx_afterwards, after_system_call);
}

TEST(a_system_call_that_ends_in_a_signal_leaves_its_own_address_in_rcx)
{
    assert_invisible(.inside = take_signal_at_system_call);
}

SHARED_WITH_ASSEMBLY char haystack[64] = {[1] = 1};
SHARED_WITH_ASSEMBLY long searches_gone_wrong, ticks;

/* The search ends with rcx above zero, so it would go further if it were started again. */
ASSEMBLY(search_often,
         "mov edx, 1000; mov eax, 1\n"
         "1: lea rdi, [rip + haystack]; mov ecx, 64; repne scasb; cmp ecx, 62; je 2f\n"
         "inc qword ptr [rip + searches_gone_wrong]; 2: dec edx; jnz 1b; ret");

static void count_tick(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
    ticks++;
}

static void search_under_a_timer(void)
{
    install_handler(SIGALRM, count_tick, 0);
    set_alarm_period(150);
    while (ticks < 500)
        search_often();
    set_alarm_period(0);
    assert_int_equal(searches_gone_wrong, 0);
}

TEST(a_signal_does_not_restart_a_string_search_that_has_ended)
{
    assert_invisible(.inside = search_under_a_timer);
}

SHARED_WITH_ASSEMBLY uintptr_t target;
SHARED_WITH_ASSEMBLY long answer;

ASSEMBLY(call_target, "push rax; mov eax, 1; call [rip + target]\n"
                      "after_call: mov [rip + answer], rax; pop rax; ret");
extern const char after_call[];

static volatile struct {
    uintptr_t pc, address, return_address;
    long rax;
    int code, count;
} fault;

static void note_fault(const siginfo_t *info, const greg_t *registers)
{
    fault.pc = (uintptr_t)registers[REG_RIP];
    fault.address = (uintptr_t)info->si_addr;
    fault.return_address = *(const uintptr_t *)registers[REG_RSP];
    fault.rax = registers[REG_RAX];
    fault.code = info->si_code;
    fault.count++;
}

static void return_for_callee(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    note_fault(info, registers);
    registers[REG_RIP] = (greg_t)fault.return_address;
    registers[REG_RSP] += 8;
    registers[REG_RAX] = -1;
}

static void assert_call_faults(const void *callee, const void *pc, const void *address, int code)
{
    install_handler(SIGSEGV, return_for_callee, 0);
    target = (uintptr_t)callee;
    for (int round = 1; round <= 3; round++) {
        call_target();
        assert_int_equal(answer, -1);
        assert_int_equal(fault.count, round);
        assert_int_equal(fault.pc, pc);
        assert_int_equal(fault.address, address);
        assert_int_equal(fault.return_address, after_call);
        assert_int_equal(fault.code, code);
    }
}

static void call_null(void)
{
    assert_call_faults(NULL, NULL, NULL, SEGV_MAPERR);
}

TEST(a_call_through_null_faults_there_and_counting_goes_on)
{
    assert_invisible(.inside = call_null);
}

ASSEMBLY(add_twice, "add eax, 1000; second_addition: add eax, 2000; ret");
extern const char second_addition[];

/* Puts add_twice where only its first bytes can run. */
static char *place_across_pages(long executable_bytes)
{
    char *pages = mmap(NULL, 2L * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *code = pages + PAGE - executable_bytes;
    memcpy(code, (const void *)add_twice, (size_t)(add_twice_end - (const char *)add_twice));
    assert_int_equal(mprotect(pages, PAGE, PROT_READ | PROT_EXEC), 0);
    return code;
}

static void call_data(void)
{
    char *code = place_across_pages(0);
    assert_call_faults(code, code, code, SEGV_ACCERR);
    assert_int_equal(fault.rax, 1);
}

TEST(a_call_into_data_faults_there_and_counting_goes_on)
{
    assert_invisible(.inside = call_data);
}

static void run_off_the_page(void)
{
    long first_length = second_addition - (const char *)add_twice;
    for (long overhang = 0; overhang <= 2; overhang += 2) {
        char *code = place_across_pages(first_length + overhang);
        fault.count = 0;
        assert_call_faults(code, code + first_length, code + first_length + overhang, SEGV_ACCERR);
        assert_int_equal(fault.rax, 1001);
    }
}

TEST(code_that_runs_on_into_data_faults_at_the_instruction_that_crosses)
{
    assert_invisible(.inside = run_off_the_page);
}

static void allow_execution(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    note_fault(info, ((ucontext_t *)context)->uc_mcontext.gregs);
    assert_int_equal(mprotect(info->si_addr, PAGE, PROT_READ | PROT_EXEC), 0);
}

static void call_code_made_on_demand(void)
{
    install_handler(SIGSEGV, allow_execution, 0);
    target = (uintptr_t)place_across_pages(0);
    call_target();
    assert_int_equal(answer, 3001);
    assert_int_equal(fault.count, 1);
}

TEST(a_handler_can_make_the_callee_executable_and_retry)
{
    assert_invisible(.inside = call_code_made_on_demand);
}

SHARED_WITH_ASSEMBLY char *small_stack_top;
SHARED_WITH_ASSEMBLY long depth;

ASSEMBLY(overflow_the_stack, "push rbp; mov rbp, rsp; mov rsp, [rip + small_stack_top]\n"
                             "deeper: inc qword ptr [rip + depth]; overflowing: call deeper\n"
                             "overflowed: leave; ret");
extern const char overflowing[], overflowed[];

static void end_recursion(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    stack_t stack;
    assert_true(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_ONSTACK);
    assert_int_equal(registers[REG_RIP], overflowing);
    assert_int_equal(registers[REG_RSP], small_stack_top - PAGE);
    assert_ptr_equal(info->si_addr, small_stack_top - PAGE - 8);
    registers[REG_RIP] = (greg_t)overflowed;
}

static void recover_from_overflow(void)
{
    static char alternate[1 << 17];
    char *pages = mmap(NULL, 2L * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(pages, PAGE, PROT_NONE), 0);
    small_stack_top = pages + 2L * PAGE;
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    install_handler(SIGSEGV, end_recursion, SA_ONSTACK);
    overflow_the_stack();
    assert_int_equal(depth, PAGE / 8 + 1);
}

TEST(a_stack_overflows_at_the_same_depth_and_its_handler_recovers)
{
    assert_invisible(.inside = recover_from_overflow);
}

ASSEMBLY(
    step_twice,
    "pushfq; or qword ptr [rsp], 0x100; popfq; mov r11, [rsp]; after_one: nop; after_two: ret");
extern const char after_one[], after_two[];

static const char *steps[3];
static size_t step_count;

static void note_step(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    steps[step_count++] = (const char *)registers[REG_RIP];
    if (step_count == 2)
        registers[REG_EFL] &= ~0x100;
}

static void step_in_a_region(const char *events)
{
    long long values[2];
    int set = set_of(events);
    install_handler(SIGTRAP, note_step, 0);
    assert_ok(PAPI_start(set));
    step_twice();
    assert_fails(PAPI_stop(set, values), PAPI_ECLOST, "trap flag");
    assert_int_equal(step_count, 2);
    assert_ptr_equal(steps[0], after_one);
    assert_ptr_equal(steps[1], after_two);
}

TEST(a_program_that_steps_itself_goes_on_natively_and_fails_the_read)
{
    in_each_mode(step_in_a_region);
}

ASSEMBLY(break_here, "nop; int3; after_break: ret");
extern const char after_break[];

/* The tracer must find the thread in the program's own code, where it put the breakpoint. */
static void stop_for_a_debugger(const char *events)
{
    pid_t child = fork_test();
    if (child == 0) {
        int set = set_of(events);
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            _exit(0);
        assert_ok(PAPI_start(set));
        break_here();
        assert_fails(PAPI_stop(set, NULL), PAPI_ECLOST, "breakpoint");
        _exit(0);
    }
    int status;
    struct user_regs_struct registers;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (!WIFSTOPPED(status)) {
        skip_part_because("ptrace is refused here");
        return;
    }
    assert_int_equal(ptrace(PTRACE_GETREGS, child, NULL, &registers), 0);
    assert_int_equal(registers.rip, after_break);
    assert_int_equal(ptrace(PTRACE_DETACH, child, NULL, NULL), 0);
    assert_child_succeeds(child);
}

TEST(a_debuggers_breakpoint_is_met_natively_and_fails_the_read)
{
    in_each_mode(stop_for_a_debugger);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(a_timers_handler_sees_and_changes_every_register_and_the_program_counter),
        LIBRARY_TEST(a_system_call_that_ends_in_a_signal_leaves_its_own_address_in_rcx),
        LIBRARY_TEST(a_signal_does_not_restart_a_string_search_that_has_ended),
        LIBRARY_TEST(a_call_through_null_faults_there_and_counting_goes_on),
        LIBRARY_TEST(a_call_into_data_faults_there_and_counting_goes_on),
        LIBRARY_TEST(code_that_runs_on_into_data_faults_at_the_instruction_that_crosses),
        LIBRARY_TEST(a_handler_can_make_the_callee_executable_and_retry),
        LIBRARY_TEST(a_stack_overflows_at_the_same_depth_and_its_handler_recovers),
        LIBRARY_TEST(a_program_that_steps_itself_goes_on_natively_and_fails_the_read),
        LIBRARY_TEST(a_debuggers_breakpoint_is_met_natively_and_fails_the_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
