/* When only instructions are counted, a path may leave some for a later block to add. No way out of
 * it may lose them, and no other way in may gain them. */
#include <sys/mman.h>

#include "engine/assembly.h"
#include "engine/scenario.h"

enum { ROUNDS = 1000 };

/* The order in which code first runs decides how it is translated, so each test runs once. */
static void assert_counts(void (*work)(void), long long expected)
{
    assert_int_equal(net_count(COUNTING, work), expected);
}

/* Each loop with the label 9 has these beside its body. */
enum { AROUND_ROUNDS = 2 + 2 * ROUNDS };

/* What follows the call is translated first, by a path that skips the call. */
ASSEMBLY(share_a_call, "mov edi, 0; call 1f; mov edi, 1; call 1f; mov edi, 2\n"
                       "mov edx, 1000; 9: call 1f; dec edx; jnz 9b; ret\n"
                       ".balign 16; 0: ret\n"
                       ".balign 16; 1: cmp edi, 1; je 3f; ja 2f; jb 4f; ud2; .skip 64, 0xcc\n"
                       "2: nop; 3: nop; call 0b; 4: nop; ret");

TEST(a_call_that_two_paths_share_is_counted_once)
{
    assert_counts(share_a_call, 5 + 6 + 7 + AROUND_ROUNDS + ROUNDS * 10);
}

ASSEMBLY(never_return, "mov edi, 0; call 1f; mov edi, 1\n"
                       "mov edx, 1000; 9: call 1f; dec edx; jnz 9b; ret\n"
                       ".balign 16; 0: pop rax; ret\n"
                       ".balign 16; 1: cmp edi, 1; je 2f; jb 3f; ud2; .skip 64, 0xcc\n"
                       "2: call 0b; 3: nop; ret");

TEST(a_call_that_does_not_return_loses_nothing)
{
    assert_counts(never_return, 3 + 5 + AROUND_ROUNDS + ROUNDS * 6);
}

extern char first_page[], second_page[];

static void make_writable(char *page)
{
    assert_int_equal(mprotect(page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
}

ASSEMBLY(jump_into_rewritten_code,
         "call 1f; inc byte ptr [rip + 5f + 1]\n"
         "mov edx, 1000; 9: call 1f; dec edx; jnz 9b; ret\n"
         ".balign 16; 1: nop; nop; nop; jmp 5f\n"
         ".balign 4096; first_page: nop; 5: mov eax, 1; ret; .balign 4096");

TEST(a_jump_into_rewritten_code_loses_nothing)
{
    make_writable(first_page);
    assert_counts(jump_into_rewritten_code, 8 + AROUND_ROUNDS + ROUNDS * 7);
}

ASSEMBLY(pass_a_branch_in_rewritten_code,
         "call 1f; mov edi, 0\n"
         "mov edx, 1000; 9: call 3f; inc byte ptr [rip + 5f + 1]; dec edx; jnz 9b; ret\n"
         ".balign 16; 1: nop; nop; xor eax, eax; jz 2f; ud2; .skip 65, 0xcc; 2: ret\n"
         ".balign 4096; second_page: 3: test edi, edi; jnz 2b\n"
         "5: mov eax, 1; ret; .balign 4096");

TEST(nor_does_a_branch_out_of_it_that_is_not_taken)
{
    make_writable(second_page);
    assert_counts(pass_a_branch_in_rewritten_code, 7 + AROUND_ROUNDS + ROUNDS * 6);
}

SHARED_WITH_ASSEMBLY long next;

/* It begins like the stub of a library's function. */
ASSEMBLY(dispatch_in_a_loop,
         "lea rax, [rip + 3f]; mov [rip + next], rax; mov edx, 1000; call 1f; ret\n"
         ".balign 16; 1: xor eax, eax; 2: jmp [rip + next]\n"
         "3: dec edx; jnz 2b; ret");

TEST(a_loop_may_go_back_to_a_functions_first_jump)
{
    assert_counts(dispatch_in_a_loop, 7 + ROUNDS * 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(a_call_that_two_paths_share_is_counted_once),
        LIBRARY_TEST(a_call_that_does_not_return_loses_nothing),
        LIBRARY_TEST(a_jump_into_rewritten_code_loses_nothing),
        LIBRARY_TEST(nor_does_a_branch_out_of_it_that_is_not_taken),
        LIBRARY_TEST(a_loop_may_go_back_to_a_functions_first_jump),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
