/* delicate MODE MILLISECONDS [ARGUMENT]: does for that long what a careless ptrace stop would
 * spoil, and fails if it has. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#if __has_include(<linux/io_uring.h>)
#include <linux/io_uring.h>
#endif

#define CHECK(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(1)))

enum { SIZE = 1 << 21, PART = SIZE / 4 };

static char sent[SIZE], received[SIZE];
static const char *argument;

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void work_in_the_kernel(size_t size)
{
    int zeros = open("/dev/zero", O_RDONLY);
    CHECK(read(zeros, received, size) == (ssize_t)size);
    close(zeros);
}

static void work_for(double milliseconds)
{
    for (double end = now_ms() + milliseconds; now_ms() < end;)
        work_in_the_kernel(SIZE);
}

/* A stop that is meant for brief work falls in the wait after it, and gives no sample. On a fast
 * processor they all may. Work that lasts by the clock is what shows that there were stops. */
static void be_sampled(void)
{
    work_for(1);
}

static void read_devices(void)
{
    int zeros = open("/dev/zero", O_RDONLY);
    struct iovec parts[] = {{received, PART}, {received + PART, 0}, {received + PART, SIZE - PART}};
    memset(received, 1, SIZE);
    CHECK(readv(zeros, parts, 3) == SIZE && !memchr(received, 1, SIZE));
    CHECK(pread(zeros, received, SIZE, 0) == SIZE);
    CHECK(getrandom(received, SIZE / 16, 0) == SIZE / 16);
    close(zeros);
    work_in_the_kernel(SIZE);
}

static int ends[2];

static void *receive_from_pipe(void *unused)
{
    for (int round = 0; round < 2; round++) {
        ssize_t got = 0;
        for (size_t done = 0; done < SIZE; done += (size_t)got)
            CHECK((got = read(ends[0], received + done, SIZE - done)) > 0);
        CHECK(memcmp(sent, received, SIZE) == 0);
    }
    return unused;
}

static void *receive_from_socket(void *unused)
{
    struct iovec parts[] = {{received, PART}, {received + PART, SIZE - PART}};
    CHECK(recv(ends[0], received, SIZE, MSG_WAITALL) == SIZE && memcmp(sent, received, SIZE) == 0);
    CHECK(recvmsg(ends[0], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_WAITALL) ==
          SIZE);
    CHECK(memcmp(sent, received, SIZE) == 0);
    CHECK(recv(ends[0], received, SIZE, MSG_WAITALL) == SIZE && memcmp(sent, received, SIZE) == 0);
    return unused;
}

static void finish_transfer(pthread_t receiver)
{
    pthread_join(receiver, NULL);
    close(ends[0]);
    close(ends[1]);
}

static void transfer(void)
{
    static FILE *file;
    struct iovec parts[] = {{sent, PART}, {sent + PART, SIZE - PART}};
    pthread_t receiver;
    for (size_t i = 0; !file && i < SIZE; i++)
        sent[i] = (char)(i % 251);
    if (!file)
        CHECK((file = tmpfile()) && write(fileno(file), sent, SIZE) == SIZE);
    CHECK(pipe(ends) == 0 && pthread_create(&receiver, NULL, receive_from_pipe, NULL) == 0);
    CHECK(write(ends[1], sent, SIZE) == SIZE);
    CHECK(writev(ends[1], parts, 2) == SIZE);
    finish_transfer(receiver);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(pthread_create(&receiver, NULL, receive_from_socket, NULL) == 0);
    CHECK(send(ends[1], sent, SIZE, 0) == SIZE);
    CHECK(sendmsg(ends[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) == SIZE);
    CHECK(sendfile(ends[1], fileno(file), &(off_t){0}, SIZE) == SIZE);
    finish_transfer(receiver);
}

/* These fail with EINTR at a stop, where others are made again. */
static void wait_briefly(void)
{
    static int waiter;
    const struct timespec brief = {0, 20000};
    sigset_t unsent;
    sigemptyset(&unsent);
    sigaddset(&unsent, SIGUSR2);
    waiter = waiter ? waiter : epoll_create1(0);
    for (int i = 0; i < 20; i++) {
        double start = now_ms();
        CHECK(sigtimedwait(&unsent, NULL, &brief) == -1 && errno == EAGAIN);
        CHECK(nanosleep(&brief, NULL) == 0 && now_ms() - start >= 0.04);
        work_in_the_kernel(PART);
    }
    double start = now_ms();
    CHECK(epoll_wait(waiter, &(struct epoll_event){0}, 1, 1) == 0 && now_ms() - start >= 1);
    be_sampled();
}

/* Submits a brief timeout and waits for it, in one call. Without io_uring it only works. */
static void submit_and_wait(void)
{
#ifdef IORING_FEAT_SINGLE_MMAP
    static struct io_uring_params layout;
    static int ring;
    static char *queues;
    static struct io_uring_sqe *request;
    const int access = PROT_READ | PROT_WRITE;
    if (!ring && (ring = (int)syscall(SYS_io_uring_setup, 1, &layout)) > 0) {
        queues = mmap(NULL, layout.sq_off.array + sizeof(int), access, MAP_SHARED, ring,
                      IORING_OFF_SQ_RING);
        request = mmap(NULL, sizeof *request, access, MAP_SHARED, ring, IORING_OFF_SQES);
        CHECK(queues != MAP_FAILED && request != MAP_FAILED);
    }
    for (int i = 0; ring > 0 && i < 20; i++) {
        const struct __kernel_timespec brief = {0, 300000};
        _Atomic unsigned *taken = (void *)(queues + layout.cq_off.head);
        *request =
            (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&brief, .len = 1};
        ++*(_Atomic unsigned *)(queues + layout.sq_off.tail);
        CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
        CHECK(++*taken == *(_Atomic unsigned *)(queues + layout.cq_off.tail));
        work_in_the_kernel(PART);
    }
#endif
    be_sampled();
}

static volatile sig_atomic_t handled;

static void count_signal(int number)
{
    handled += number == SIGRTMIN;
}

static void control_a_job(void)
{
    enum { SIGNALS = 20 };
    int status;
    handled = 0;
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = count_signal}, NULL);
    pid_t child = fork();
    if (child == 0) {
        for (int zeros = open("/dev/zero", O_RDONLY); handled < SIGNALS;)
            CHECK(read(zeros, received, PART) != 0);
        _exit(handled);
    }
    for (int i = 0; i < SIGNALS; i++) {
        usleep(700);
        CHECK(kill(child, SIGSTOP) == 0 && waitpid(child, &status, WUNTRACED) == child);
        CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);
        CHECK(kill(child, SIGCONT) == 0 && waitpid(child, &status, WCONTINUED) == child);
        CHECK(WIFCONTINUED(status) && kill(child, SIGRTMIN) == 0);
    }
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) &&
          WEXITSTATUS(status) == SIGNALS);
}

/* So many arguments keep the exec busy before it decides on privileges. */
static void run_a_program(void)
{
    enum { ARGUMENTS = 20000 };
    static const char *arguments[ARGUMENTS + 1];
    int status;
    for (int i = 0; i < ARGUMENTS; i++)
        arguments[i] = "privileged";
    pid_t child = fork();
    if (child == 0) {
        work_for(15);
        execv(argument, (char **)arguments);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"devices", read_devices}, {"transfers", transfer}, {"waits", wait_briefly},
                 {"ring", submit_and_wait}, {"jobs", control_a_job}, {"runs", run_a_program}};
    if (count > 2 && strcmp(arguments[1], "privileged") == 0)
        return geteuid() == getuid() || count != 20000;
    argument = count > 3 ? arguments[3] : NULL;
    for (size_t i = 0; count > 2 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(arguments[1], modes[i].name) == 0) {
            for (double end = now_ms() + strtod(arguments[2], NULL); now_ms() < end;)
                modes[i].run();
            return 0;
        }
    }
    return 2;
}
