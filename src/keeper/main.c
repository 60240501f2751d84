/* The keeper of one process's regions: see regions/keeper.h. Its standard input is the journal.
 *
 * It saves a report when the program has died. It also does so from time to time before that, since
 * a scheduler may kill both at once. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/time.h>
#include <unistd.h>

#include "regions/saver.h"
#include "util/clock.h"
#include "util/keeper_file.h"

static void only_wake(int signal)
{
    (void)signal;
}

/* What a scheduler sends to all of a job's processes is a reason to save, and not to end. Any other
 * signal stays blocked. */
static void wake_at_signals(void)
{
    static const int signals[] = {SIGALRM, SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU};
    sigset_t wakers;
    sigemptyset(&wakers);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        sigaction(signals[i], &(struct sigaction){.sa_handler = only_wake}, NULL);
        sigaddset(&wakers, signals[i]);
    }
    sigprocmask(SIG_UNBLOCK, &wakers, NULL);
}

/* A rank is often bound to one processor, where the keeper would take the time from its regions. */
static void use_any_processor(void)
{
    cpu_set_t all[8];
    memset(all, UINT8_MAX, sizeof all);
    sched_setaffinity(0, sizeof all, all);
}

/* The alarm repeats, in case the first comes before the wait has begun. */
static bool has_program_ended_within(int64_t ns)
{
    struct timeval pause = {ns / NS_PER_SECOND, ns % NS_PER_SECOND / 1000};
    setitimer(ITIMER_REAL, &(struct itimerval){pause, pause}, NULL);
    bool has_ended = flock(STDIN_FILENO, LOCK_SH) == 0 || errno != EINTR;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return has_ended;
}

int main(int count, char **arguments)
{
    struct saver saver = {0};
    if (count != 2 || strcmp(arguments[1], KEEPER_PROTOCOL) != 0) {
        fputs(KEEPER_NAME ": only the libpapi of Papillon " PAPILLON_VERSION " can run this\n",
              stderr);
        return EXIT_FAILURE;
    }
    while (open("/dev/null", O_RDWR) == STDOUT_FILENO) /* so that no report is taken for stderr */
        continue;
    int64_t pause = mirror_open(&saver.mirror, STDIN_FILENO) ? saver_start(&saver) : -1;
    if (pause < 0 || chdir("/") != 0)
        return EXIT_FAILURE;
    use_any_processor();
    wake_at_signals();
    while (!has_program_ended_within(pause))
        pause = saver_save(&saver, REPORT_SO_FAR);
    saver_save(&saver, REPORT_AFTER_DEATH);
    return EXIT_SUCCESS;
}
