#include "situations.h"

extern const struct situation first_situation[] __asm__("__start_situations"),
    past_situations[] __asm__("__stop_situations");

char **own_arguments;

void need(bool condition, const char *text)
{
    if (condition)
        return;
    dprintf(STDERR_FILENO, "%s does not hold: %s\n", text, strerror(errno));
    _exit(99);
}

void work(int units)
{
    volatile double sum = 0;
    for (long i = 0; i < 1000L * units; i++)
        sum = sum + 1;
}

void await(pid_t child)
{
    int status = 0;
    NEED(child > 0 && waitpid(child, &status, __WALL) == child);
    printf("status %#x\n", status & ~0x80); /* whether or not it has dumped core */
}

void exec_working(void)
{
    execl(*own_arguments, *own_arguments, "working", (char *)NULL);
    NEED(false);
    abort();
}

SITUATION(working)
{
    work(1);
    puts("worked");
}

int main(int count, char **arguments)
{
    own_arguments = arguments;
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (const struct situation *each = first_situation; count > 1 && each < past_situations;
         each++) {
        if (strcmp(each->name, arguments[1]) == 0) {
            each->run(arguments + 2);
            return 0;
        }
    }
    return 2;
}
