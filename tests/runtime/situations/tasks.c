/* Threads and processes, however they begin and end. */
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <time.h>

#include "situations.h"

static void *work_once(void *unused)
{
    work(1);
    return unused;
}

static int work_in_clone(void *unused)
{
    work_once(unused);
    return 7;
}

SITUATION(cloning_by_hand)
{
    static _Alignas(16) char stack[1 << 16];
    const int kinds[] = {0, CLONE_VM, CLONE_VM | CLONE_VFORK,
                         CLONE_VM | CLONE_SIGHAND | CLONE_FILES};
    for (size_t i = 0; i < 4; i++)
        await(clone(work_in_clone, stack + sizeof stack, kinds[i] | SIGCHLD, NULL));
}

static int exec_in_clone(void *unused)
{
    (void)unused;
    exec_working();
}

SITUATION(sharing_descriptors_with_an_exec)
{
    static _Alignas(16) char stack[1 << 16];
    const int kinds[] = {0, CLONE_VM, CLONE_VM | CLONE_VFORK};
    for (size_t i = 0; i < 3; i++) {
        await(clone(exec_in_clone, stack + sizeof stack, kinds[i] | CLONE_FILES | SIGCHLD, NULL));
        printf("next descriptor %d\n", dup(STDOUT_FILENO));
    }
}

static sem_t done;

static void work_and_post(union sigval unused)
{
    (void)unused;
    work(1);
    sem_post(&done);
}

SITUATION(using_a_thread_of_libc)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = work_and_post};
    timer_t timer;
    sem_init(&done, 0, 0);
    NEED(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    NEED(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000}}, NULL) == 0);
    while (sem_wait(&done) != 0)
        continue;
}

static void work_in_destructor(void *unused)
{
    work_once(unused);
}

static void *set_key(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, key);
    return NULL;
}

SITUATION(working_in_a_key_destructor)
{
    pthread_key_t key;
    pthread_t thread;
    NEED(pthread_key_create(&key, work_in_destructor) == 0);
    NEED(pthread_create(&thread, NULL, set_key, &key) == 0);
    pthread_join(thread, NULL);
}

static void *start_more(void *unused)
{
    for (int i = 0; i < 50; i++) {
        pthread_t thread;
        NEED(pthread_create(&thread, NULL, work_once, NULL) == 0);
        pid_t child = i % 10 ? -1 : fork();
        if (child == 0)
            _exit(work_in_clone(NULL));
        pthread_join(thread, NULL);
        NEED(child < 0 || waitpid(child, NULL, 0) == child);
    }
    return unused;
}

SITUATION(churning)
{
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        NEED(pthread_create(&threads[i], NULL, start_more, NULL) == 0);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void *work_and_wait(void *unused)
{
    work_and_post((union sigval){0});
    pause();
    return unused;
}

static void leave_a_thread_waiting(void)
{
    pthread_t thread;
    sem_init(&done, 0, 0);
    NEED(pthread_create(&thread, NULL, work_and_wait, NULL) == 0 && sem_wait(&done) == 0);
}

SITUATION(being_killed)
{
    for (int i = 0; i < 150; i++) { /* more than are left before their slots are used again */
        pid_t child = fork();
        if (child == 0) {
            leave_a_thread_waiting();
            raise(SIGKILL);
        }
        NEED(waitpid(child, NULL, 0) == child);
    }
    work(1);
    raise(SIGKILL);
}

static void *exec_from_thread(void *unused)
{
    work_once(unused);
    exec_working();
}

SITUATION(calling_exec_in_a_thread)
{
    pthread_t thread;
    leave_a_thread_waiting();
    NEED(pthread_create(&thread, NULL, exec_from_thread, NULL) == 0);
    pause();
}

SITUATION(spawning_with_nothing)
{
    static char *many[5000] = {"name", "working"};
    for (size_t i = 2; i + 1 < 5000; i++)
        many[i] = "more";
    clearenv();
    closefrom(3);
    pid_t child;
    printf("%s\n", strerror(posix_spawn(&child, "/absent", NULL, NULL, many, NULL)));
    NEED(posix_spawn(&child, *own_arguments, NULL, NULL, many, NULL) == 0);
    await(child);
}

SITUATION(pausing)
{
    pause();
}

SITUATION(killing_children_as_they_start)
{
    for (int i = 0; i < 30; i++) {
        pid_t child;
        NEED(posix_spawn(&child, *own_arguments, NULL, NULL, (char *[]){"name", "pausing", NULL},
                         NULL) == 0);
        kill(child, SIGKILL);
        await(child);
    }
}

/* Says when it is ready, waits until the file exists, and then says whether it runs natively. */
SITUATION(outliving)
{
    int ends[2];
    char ready;
    NEED(pipe(ends) == 0);
    if (fork() > 0) {
        NEED(read(ends[0], &ready, 1) == 1);
        return;
    }
    work(1);
    NEED(write(ends[1], "", 1) == 1);
    while (access(*arguments, F_OK) != 0)
        usleep(1000);
    /* The processor notes where its last x87 instruction was. */
    uint32_t state[7];
    uintptr_t place;
    __asm__ volatile("lea 1f(%%rip), %1\n1: fldz\nfnstenv %0\nfninit" : "=m"(state), "=r"(place));
    puts(state[3] == (uint32_t)place ? "native" : "translated");
    *own_arguments = "/proc/self/exe";
    exec_working();
}

static _Atomic pid_t borrower;

static int set_handlers_for_ever(void *unused)
{
    for (borrower = getpid();;)
        signal(SIGUSR1, SIG_IGN);
    return unused != NULL;
}

static void *kill_borrowers(void *unused)
{
    for (int i = 0; i < 6; i++) {
        while (!borrower)
            sched_yield();
        usleep(300);
        kill(atomic_exchange(&borrower, 0), SIGKILL);
    }
    return unused;
}

SITUATION(killing_the_child_of_a_vfork)
{
    static _Alignas(16) char stack[1 << 16];
    pthread_t thread;
    NEED(pthread_create(&thread, NULL, kill_borrowers, NULL) == 0);
    for (int i = 0; i < 6; i++) {
        await(clone(set_handlers_for_ever, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD,
                    NULL));
        signal(SIGUSR2, SIG_IGN);
    }
    work(1);
}

/* Gives up, with status 1, if nobody has seen its parent end. */
static int outlive_parent(void *pipe_end)
{
    enum { PATIENCE_MS = 20000 };
    kill(getppid(), SIGTERM);
    return poll(&(struct pollfd){.fd = *(int *)pipe_end, .events = POLLIN}, 1, PATIENCE_MS) != 1;
}

SITUATION(terminating_the_parent_of_a_vfork)
{
    static _Alignas(16) char stack[1 << 16];
    int ends[2], status = 0;
    NEED(pipe(ends) == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0);
    pid_t parent = fork();
    if (parent == 0) {
        signal(SIGTERM, _exit);
        signal(SIGTERM, SIG_DFL);
        clone(outlive_parent, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, ends);
        _exit(0);
    }
    await(parent);
    NEED(write(ends[1], "", 1) == 1 && wait(&status) > 0);
    printf("its child: %#x\n", status);
}

SITUATION(crashing)
{
    static volatile char lines[1 << 20];
    for (size_t i = 0; i < sizeof lines; i += 4096)
        lines[i] = 1;
    __builtin_trap();
}

SITUATION(calling_as_a_32_bit_program)
{
    enum { GETPID = 20 };
    long result = GETPID;
    __asm__ volatile("int $0x80" : "+a"(result) : : "memory", "r8", "r9", "r10", "r11");
    printf("%d\n", result == getpid());
}
