/* A program to attach to.
 *   target serve INPUT OUTPUT   routine_serve on those descriptors
 *   target threads FIFO...      a thread that serves each; the answers go nowhere
 *   target again FILE           a second thread runs this again and again, until the file is there
 *   target spin FILE            creates the file, and spins for a minute */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#include "routines.h"

enum { MOST_THREADS = 8, BYSTANDERS = 30 };

static void *serve_fifo(void *path)
{
    routine_serve(open(path, O_RDWR), open("/dev/null", O_WRONLY));
    return NULL;
}

static void *run_again(void *arguments)
{
    usleep(300);
    execv(*(char **)arguments, arguments);
    _exit(1);
}

static void *wait_for_good(void *unused)
{
    pause();
    _exit(1);
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t threads[MOST_THREADS];
    struct itimerval left;
    if (getitimer(ITIMER_REAL, &left) == 0 && !timerisset(&left.it_value))
        alarm(60); /* in case its test fails; it outlasts an exec */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (count == 4 && strcmp(arguments[1], "serve") == 0) {
        routine_serve((int)strtol(arguments[2], NULL, 10), (int)strtol(arguments[3], NULL, 10));
    } else if (count == 3 && strcmp(arguments[1], "spin") == 0) {
        close(creat(arguments[2], 0600));
        routine_keep_registers(&(bool){false}, &(uint64_t){0});
        return 1;
    } else if (count == 3 && strcmp(arguments[1], "again") == 0) {
        if (access(arguments[2], F_OK) == 0)
            return 0;
        /* With so many, the exec often comes when some have been seized and others not. */
        for (int i = 0; i < BYSTANDERS; i++)
            pthread_create(&threads[0], NULL, wait_for_good, NULL);
        pthread_create(&threads[1], NULL, run_again, arguments);
        wait_for_good(NULL);
    } else if (count > 2 && count - 2 <= MOST_THREADS) {
        for (int i = 2; i < count; i++)
            pthread_create(&threads[i - 2], NULL, serve_fifo, arguments[i]);
        for (int i = 2; i < count; i++)
            pthread_join(threads[i - 2], NULL);
    }
    return 0;
}
