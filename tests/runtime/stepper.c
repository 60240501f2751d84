/* stepper PROGRAM ARGUMENT...: prints how many instructions a program of one thread runs from its
 * exec to its exit, by the processor's own single-stepping. */
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned long long pc_of(pid_t child)
{
    struct user_regs_struct registers = {0};
    ptrace(PTRACE_GETREGS, child, 0, &registers);
    return registers.rip;
}

int main(int count, char **arguments)
{
    pid_t child = count > 1 ? fork() : -1;
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
            execv(arguments[1], arguments + 1);
        _exit(1);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || !WIFSTOPPED(status))
        return 1;
    long long instructions = 1; /* the last, from which it does not come back */
    for (unsigned long long before = pc_of(child);;) {
        if (ptrace(PTRACE_SINGLESTEP, child, 0, 0) != 0 || waitpid(child, &status, 0) != child)
            return 1;
        if (!WIFSTOPPED(status))
            break;
        unsigned long long now = pc_of(child);
        instructions += now != before; /* a rep instruction traps at each round, and counts once */
        before = now;
    }
    printf("%lld\n", instructions);
    return 0;
}
