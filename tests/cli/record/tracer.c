/* tracer: attaches again and again to a child that is busy in the kernel, and fails if it cannot.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    static char room[1 << 21];
    int status, attachments = 0;
    pid_t child = fork();
    for (int zeros = open("/dev/zero", O_RDONLY); child == 0;)
        if (read(zeros, room, sizeof room) < 0)
            return 1;
    while (attachments < 1000 && ptrace(PTRACE_ATTACH, child, 0, 0) == 0 &&
           waitpid(child, &status, 0) == child && ptrace(PTRACE_DETACH, child, 0, 0) == 0) {
        attachments++;
        usleep(200);
    }
    kill(child, SIGKILL);
    return waitpid(child, &status, 0) != child || attachments < 1000;
}
