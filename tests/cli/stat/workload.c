/* workload MODE ...: commands for `papillon stat` to measure. A turn is four instructions on
 * x86-64, two of them additions of doubles. */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, MEGABYTE = 1 << 20 };

static char *volatile memory;

static void turn(long turns)
{
#ifdef __x86_64__
    __asm__ volatile("1: addsd %%xmm0, %%xmm0; addsd %%xmm1, %%xmm1; dec %0; jnz 1b"
                     : "+r"(turns)
                     :
                     : "xmm0", "xmm1", "cc");
#else
    for (volatile long left = turns; left; left--)
        continue;
#endif
}

static void *work(void *turns)
{
    prctl(PR_SET_NAME, "worker");
    turn(*(long *)turns);
    return NULL;
}

/* The first takes that many turns, the second twice as many, and so on. */
static void in_threads(long turns)
{
    pthread_t threads[THREADS];
    long shares[THREADS];
    for (int i = 0; i < THREADS; i++) {
        shares[i] = (i + 1) * turns;
        pthread_create(&threads[i], NULL, work, &shares[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static pthread_barrier_t has_worked;

static void *work_and_stay(void *turns)
{
    work(turns);
    pthread_barrier_wait(&has_worked);
    pause();
    return NULL;
}

static void leave_a_thread(long turns)
{
    pthread_t thread;
    pthread_barrier_init(&has_worked, NULL, 2);
    pthread_create(&thread, NULL, work_and_stay, &turns);
    pthread_barrier_wait(&has_worked);
}

/* It says when it has the memory, and frees it when its input ends. */
static void hold_until_told(size_t size)
{
    memory = memset(malloc(size), 1, size);
    puts("holding");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    free(memory);
}

static void *hold_after_main(void *size)
{
    while (access("/proc/self/exe", F_OK) == 0)
        usleep(1000);
    hold_until_told((size_t)size);
    return NULL;
}

/* Has another process, or program, take the turns. */
static int delegate(const char *way, char *self, char *turns)
{
    char *arguments[] = {self, "turns", turns, NULL}, line[4096];
    pid_t child = 0;
    int status = 1;
    snprintf(line, sizeof line, "'%s' turns %s", self, turns);
    // NOLINTBEGIN(cert-env33-c,clang-analyzer-security.insecureAPI.vfork)
    if (strcmp(way, "system") == 0)
        return system(line) != 0;
    if (strcmp(way, "popen") == 0)
        return pclose(popen(line, "r")) != 0;
    if (strcmp(way, "exec") == 0 && execl("/no/such/program", "it", NULL) != 0)
        execv(self, arguments);
    if (strcmp(way, "spawn") == 0)
        posix_spawn(&child, self, NULL, NULL, arguments, (char *[]){NULL});
    if (strcmp(way, "fork") == 0 && (child = fork()) == 0) {
        turn(strtol(turns, NULL, 10));
        _exit(0);
    }
    if (strcmp(way, "vfork") == 0 && (child = vfork()) == 0) {
        execv(self, arguments);
        _exit(1);
    }
    // NOLINTEND(cert-env33-c,clang-analyzer-security.insecureAPI.vfork)
    return child <= 0 || waitpid(child, &status, 0) != child || status != 0;
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    const char *mode = arguments[1];
    long number = strtol(arguments[2], NULL, 10);
    if (strcmp(mode, "turns") == 0) {
        turn(number);
    } else if (strcmp(mode, "threads") == 0) {
        in_threads(number);
    } else if (strcmp(mode, "leave") == 0) {
        leave_a_thread(number);
    } else if (strcmp(mode, "killed") == 0) {
        turn(number);
        raise(SIGKILL);
    } else if (strcmp(mode, "closing") == 0) {
        closefrom(3);
        for (int descriptor = 3; descriptor < 1024; descriptor++)
            if (close(descriptor) == 0)
                return 1;
        turn(number);
    } else if (strcmp(mode, "megabytes") == 0) {
        memory = malloc((size_t)number * MEGABYTE);
        memset(memory, 1, (size_t)number * MEGABYTE);
    } else if (strcmp(mode, "sweeps") == 0) {
        memory = calloc(1, 2 * (size_t)MEGABYTE);
        while (number--)
            for (const volatile char *at = memory, *end = at + 2L * MEGABYTE; at < end; at += 64)
                (void)*at;
    } else if (strcmp(mode, "holding") == 0) {
        hold_until_told((size_t)number * MEGABYTE);
    } else if (strcmp(mode, "holding_without_main") == 0) {
        pthread_create(&(pthread_t){0}, NULL, hold_after_main, (void *)(number * MEGABYTE));
        pthread_exit(NULL);
    } else {
        return delegate(mode, arguments[0], arguments[2]);
    }
    return 0;
}
