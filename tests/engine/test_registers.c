/* The engine borrows registers that a loop does not use. Whichever they are, the program gets them
 * back. */
#include "engine/assembly.h"
#include "engine/scenario.h"

enum { REGISTERS = 15, FIRST_VALUE = 1000 };

SHARED_WITH_ASSEMBLY long found[REGISTERS];

#define EACH(name)                                                                                 \
    ".irp " name ", rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n"

/* For each two registers, a loop that reads all the others, and one that spares RCX as well. */
// clang-format off
ASSEMBLY(run_crowded_loops,
         "push rbx; push rbp; push r12; push r13; push r14; push r15; push rax\n"
         ".set number, 0\n"
         EACH("name") "mov \\name, 1000 + number\n.set number, number + 1\n.endr\n"
         EACH("first") EACH("second") ".irp third, rsp, rcx\n"
         "mov qword ptr [rsp], 50; 1:\n"
         EACH("name")
         ".ifnc \\name, \\first\n.ifnc \\name, \\second\n.ifnc \\name, \\third\n"
         "cmp [rsp], \\name\n"
         ".endif\n.endif\n.endif\n"
         ".endr\n"
         "dec qword ptr [rsp]; jnz 1b\n"
         ".endr\n.endr\n.endr\n"
         ".set number, 0\n"
         EACH("name") "mov [rip + found + 8 * number], \\name\n.set number, number + 1\n.endr\n"
         "pop rax; pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx; ret");
// clang-format on

static void ignore_sample(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
}

static void assert_registers_survive(const char *name, int threshold)
{
    long long value;
    need_event(name);
    int set = set_of(name);
    if (threshold)
        assert_ok(PAPI_overflow(set, code_of(name), threshold, 0, ignore_sample));
    measure(set, run_crowded_loops, &value);
    for (int i = 0; i < REGISTERS; i++)
        assert_int_equal(found[i], FIRST_VALUE + i);
}

static const char *const events[] = {"PAPI_TOT_INS", "PAPI_LD_INS", "PAPI_L1_DCA",
                                     "PAPI_L2_TCM",  "PAPI_TLB_DM", "PAPI_BR_MSP"};

TEST(a_crowded_loop_keeps_its_registers_when_counted)
{
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        assert_registers_survive(events[i], 0);
}

TEST(a_crowded_loop_keeps_its_registers_when_sampled)
{
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        assert_registers_survive(events[i], 1009);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(a_crowded_loop_keeps_its_registers_when_counted),
        LIBRARY_TEST(a_crowded_loop_keeps_its_registers_when_sampled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
