/* The keeper of one process's regions: see regions/keeper.h. Its standard input is the journal, and
 * a byte on its standard output says that it is at work. util/keeper_file.h has its arguments.
 *
 * It saves a report when the program has died. It also does so from time to time before that, since
 * a scheduler may kill both at once, as the end of a container's process 1 does. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/stand_in.h"
#include "regions/handover.h"
#include "regions/saver.h"
#include "util/clock.h"
#include "util/keeper_file.h"

enum { LOOKING_FOR_EXEC_NS = 500 * NS_PER_MS, RETRY_US = 10000 };

static volatile sig_atomic_t is_asked_to_save;

static void note_signal(int signal)
{
    if (signal != SIGALRM)
        is_asked_to_save = true;
}

/* What a scheduler sends to all of a job's processes is a reason to save, and not to end. Any other
 * signal stays blocked. */
static void wake_at_signals(void)
{
    static const int signals[] = {SIGALRM, SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU};
    sigset_t wakers;
    sigemptyset(&wakers);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        sigaction(signals[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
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

/* A stand-in holds on to the journal's lock after an exec, so that must be looked for. */
static bool has_program_gone_within(int64_t ns, bool has_stand_in)
{
    if (!has_stand_in)
        return has_program_ended_within(ns);
    for (is_asked_to_save = false; ns >= NS_PER_MS && !is_asked_to_save; ns -= LOOKING_FOR_EXEC_NS)
        if (has_program_ended_within(ns < LOOKING_FOR_EXEC_NS ? ns : LOOKING_FOR_EXEC_NS) ||
            stand_in_is_left_behind())
            return true;
    return false;
}

/* So that no report is taken for one of these. */
static void silence(int descriptor)
{
    int nothing = open("/dev/null", O_RDWR);
    if (nothing >= 0 && nothing != descriptor) {
        dup2(nothing, descriptor);
        close(nothing);
    }
}

static bool open_journal(struct saver *saver, int64_t *pause)
{
    return mirror_open(&saver->mirror, STDIN_FILENO) && (*pause = saver_start(saver)) >= 0;
}

static int keep(bool has_stand_in)
{
    struct saver saver = {0};
    int64_t pause;
    if (!open_journal(&saver, &pause) || chdir("/") != 0)
        return EXIT_FAILURE;
    use_any_processor();
    wake_at_signals();
    bool is_heard = write(STDOUT_FILENO, "", 1) == 1;
    (void)is_heard; /* the program may have stopped waiting */
    silence(STDOUT_FILENO);
    while (!has_program_gone_within(pause, has_stand_in))
        pause = saver_save(&saver, REPORT_SO_FAR);
    saver_save(&saver, REPORT_AFTER_DEATH);
    return has_stand_in && stand_in_is_left_behind() ? STAND_IN_FREE_MEMORY : EXIT_SUCCESS;
}

/* The directory in the journal is not to be trusted, as the program may have been in a sandbox. */
static int save_late(const char *directory)
{
    struct saver saver = {0};
    int64_t pause;
    if (!open_journal(&saver, &pause))
        return EXIT_SUCCESS;
    text_copy(saver.directory, sizeof saver.directory, directory);
    return saver_save_late(&saver) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int keep_for_sender(int connection)
{
    int journal = handover_receive(connection);
    if (journal < 0 || dup2(journal, STDIN_FILENO) < 0 || dup2(connection, STDOUT_FILENO) < 0)
        return EXIT_FAILURE;
    close(journal);
    close(connection);
    return keep(false);
}

static void stop_serving(int signal)
{
    (void)signal;
    _exit(EXIT_SUCCESS);
}

/* In a process of its own, which ends with `keeper`. Nobody else has a use for the signal. */
_Noreturn static void serve(int listener, pid_t keeper)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGRTMAX);
    sigaction(SIGRTMAX, &(struct sigaction){.sa_handler = stop_serving}, NULL);
    sigprocmask(SIG_UNBLOCK, &ending, NULL);
    if (prctl(PR_SET_PDEATHSIG, SIGRTMAX, 0, 0, 0) != 0 || getppid() != keeper || chdir("/") != 0)
        _exit(EXIT_SUCCESS);
    dup2(listener, STDIN_FILENO);
    close(listener);
    silence(STDOUT_FILENO);
    signal(SIGCHLD, SIG_IGN);
    for (;;) {
        int connection = accept(STDIN_FILENO, NULL, NULL);
        if (connection < 0)
            usleep(RETRY_US);
        else if (fork() == 0)
            _exit(keep_for_sender(connection));
        else
            close(connection);
    }
}

static void start_serving(const char *name)
{
    pid_t self = getpid();
    int listener = handover_listen(name);
    if (listener < 0)
        return;
    if (fork() == 0)
        serve(listener, self);
    close(listener);
}

int main(int count, char **arguments)
{
    const char *option = count == 4 ? arguments[2] : "";
    bool serves = strcmp(option, KEEPER_SERVE) == 0, is_late = strcmp(option, KEEPER_LATE) == 0;
    if ((count != 2 && !serves && !is_late) || strcmp(arguments[1], KEEPER_PROTOCOL) != 0) {
        fputs(KEEPER_NAME ": only the libpapi of Papillon " PAPILLON_VERSION " can run this\n",
              stderr);
        return EXIT_FAILURE;
    }
    prctl(PR_SET_NAME, KEEPER_NAME, 0, 0, 0); /* the library's copy has no file to be named after */
    silence(STDERR_FILENO);
    if (serves)
        start_serving(arguments[3]);
    return is_late ? save_late(arguments[3]) : keep(serves);
}
