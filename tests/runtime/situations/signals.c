/* Signals that come at any moment, and code that changes. */
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

#include "situations.h"

enum { QUEUED = 3000, PATTERN = 0x5a };

static _Atomic int received, out_of_order;

static void note_value(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    out_of_order += info->si_value.sival_int != received++;
}

static void *send_values(void *thread)
{
    for (int i = 0; i < QUEUED; i++) {
        while (pthread_sigqueue(*(pthread_t *)thread, SIGRTMIN, (union sigval){.sival_int = i}) !=
               0)
            continue;
        while (i % 4 == 0 && received < i)
            sched_yield();
    }
    return NULL;
}

/* It is in the engine's dispatcher for much of the time. */
SITUATION(receiving_in_order)
{
    pthread_t self = pthread_self(), sender;
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = note_value, .sa_flags = SA_SIGINFO},
              NULL);
    NEED(pthread_create(&sender, NULL, send_values, &self) == 0);
    while (received < QUEUED) {
        munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
        sched_yield();
    }
    pthread_join(sender, NULL);
    printf("%d out of order\n", out_of_order);
}

static void count_expiries(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    received++;
    out_of_order += info->si_code != SI_TIMER;
}

/* A timer has its place in the queue already. */
SITUATION(receiving_with_a_full_queue)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    timer_t timer;
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = count_expiries, .sa_flags = SA_SIGINFO},
              NULL);
    NEED(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    NEED(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}) == 0);
    for (int i = 0; i < 200; i++) {
        timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 50000}}, NULL);
        while (received == i)
            getppid();
    }
    printf("%d, %d of another kind\n", received, out_of_order);
}

enum { BURST = 300 };

static void count_arrival(int number)
{
    (void)number;
    received++;
}

static void send_while_stopped(pid_t target, int first, int kinds)
{
    NEED(kill(target, SIGSTOP) == 0 && waitpid(target, NULL, WUNTRACED) == target);
    for (int i = 0; i < BURST; i++)
        NEED(kill(target, first + i % kinds) == 0);
    NEED(kill(target, SIGCONT) == 0);
}

/* Nearly all of the child's time goes to a call that the dispatcher makes. */
static void receive_burst(int first, int kinds, int flags)
{
    _Atomic int *rounds =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < kinds; i++)
            sigaction(first + i,
                      &(struct sigaction){.sa_handler = count_arrival, .sa_flags = flags}, NULL);
        char *pages = mmap(NULL, 4 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (; received < BURST; ++*rounds)
            NEED(mmap(pages, 4 << 20, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0) == pages);
        printf("%d received\n", received);
        _exit(0);
    }
    while (*rounds < 3)
        usleep(1000);
    send_while_stopped(child, first, kinds);
    await(child);
}

SITUATION(receiving_a_burst)
{
    for (int i = 0; i < 4; i++) /* in case one finds the child elsewhere */
        receive_burst(SIGRTMIN, 1, SA_NODEFER);
    receive_burst(SIGRTMIN, SIGRTMAX - SIGRTMIN + 1, 0);
}

static _Atomic int ticks, spoilt;

static void tick(int number)
{
    (void)number;
    ticks++;
}

static void wait_on_alternate_stack(int number)
{
    volatile int own[64];
    for (int i = 0; i < 64; i++)
        own[i] = number + i;
    for (int until = ticks + 200; ticks < until;)
        getppid();
    for (int i = 0; i < 64; i++)
        spoilt += own[i] != number + i;
}

SITUATION(nesting_on_an_alternate_stack)
{
    static char stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_ONSTACK}, NULL);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = wait_on_alternate_stack, .sa_flags = SA_ONSTACK},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int i = 0; i < 3; i++) {
        raise(SIGUSR1);
        for (int until = ticks + 200; ticks < until;)
            getppid();
    }
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    printf("%d spoilt, %d blocked\n", spoilt,
           sigismember(&blocked, SIGALRM) + sigismember(&blocked, SIGTERM));
    work(1);
}

static char *volatile lowest_in_handler;

static void note_frame(int number)
{
    (void)number;
    lowest_in_handler = __builtin_frame_address(0);
}

SITUATION(watching_below_the_handlers_frame)
{
    static char stack[1 << 16];
    memset(stack, PATTERN, sizeof stack);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_frame, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    const char *first = stack;
    while (*first == PATTERN)
        first++;
    printf("%td bytes below\n", lowest_in_handler - first);
}

static const uint8_t return_one[] = {0xb8, 1, 0, 0, 0, 0xc3}; /* mov eax, 1; ret */

static int (*volatile under_key)(void);

static void call_under_key(int number)
{
    received = number * under_key();
}

/* A handler begins with no right to any key. With "later", the code becomes executable only after
 * it has its key, together with code that has none. */
SITUATION(running_code_under_a_key)
{
    const size_t page = 4096;
    uint8_t *code =
        mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, return_one, sizeof return_one);
    memcpy(code + page, return_one, sizeof return_one);
    under_key = (int (*)(void))(code + page);
    bool is_later = strcmp(*arguments, "later") == 0;
    int key = pkey_alloc(0, is_later ? PKEY_DISABLE_ACCESS : PKEY_DISABLE_WRITE);
    NEED(key > 0);
    NEED(pkey_mprotect(code + page, page, is_later ? PROT_READ : PROT_READ | PROT_EXEC, key) == 0);
    NEED(mprotect(code, is_later ? 2 * page : page, PROT_READ | PROT_EXEC) == 0);
    printf("%d\n", ((int (*)(void))code)());
    printf("%d\n", under_key());
    signal(SIGUSR1, call_under_key);
    raise(SIGUSR1);
    printf("%d\n", received);
}

SITUATION(rewriting_a_mapped_file)
{
    int file = open("code", O_RDWR | O_CREAT | O_EXCL, 0600);
    NEED(write(file, return_one, sizeof return_one) == sizeof return_one);
    void *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
    NEED(code != MAP_FAILED);
    for (uint8_t value = 2; value < 5; value++) {
        NEED(pwrite(file, &value, 1, 1) == 1);
        printf("%d\n", ((int (*)(void))code)());
    }
    NEED(unlink("code") == 0);
}

/* mov eax, 1; ret */
__asm__(".pushsection .text\n.balign 4096\npatched: mov $1, %eax\nret\n.balign 4096\n.popsection");
int patched(void);

static int (*volatile call_patched)(void) = patched;
static _Atomic int seen;
static sigjmp_buf at_fault;

static void leave_fault(int number)
{
    siglongjmp(at_fault, number);
}

static void *call_until_fault(void *unused)
{
    if (!sigsetjmp(at_fault, true))
        for (;;)
            seen = call_patched();
    return unused;
}

static void wait_to_see(int value)
{
    while (seen != value)
        sched_yield();
    printf("saw %d\n", value);
}

SITUATION(patching_under_another_thread)
{
    uint8_t *code = (uint8_t *)call_patched;
    pthread_t thread;
    signal(SIGSEGV, leave_fault);
    NEED(pthread_create(&thread, NULL, call_until_fault, NULL) == 0);
    wait_to_see(1);
    int memory = open("/proc/self/mem", O_RDWR | O_CREAT, 0600);
    NEED(pwrite(memory, "\2", 1, (off_t)(code + 1)) == 1);
    wait_to_see(2);
    NEED(mprotect(code, 4096, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    code[1] = 3;
    wait_to_see(3);
    NEED(mprotect(code, 4096, PROT_READ) == 0);
    pthread_join(thread, NULL);
}

/* Neither has a return or an indirect branch between its waiting and its call of `patched`. */
__asm__(".pushsection .text\n"
        "spin_then_call: incq (%rsi)\ncmpl $0, (%rdi)\nje spin_then_call\njmp patched\n"
        "read_then_call: mov $1, %edx\nxor %eax, %eax\nsyscall\njmp patched\n.popsection");
int spin_then_call(_Atomic int *may_go, _Atomic long *spins);
int read_then_call(int descriptor, char *byte);

static void patch(uint8_t value)
{
    uint8_t *code = (uint8_t *)call_patched;
    NEED(mprotect(code, 4096, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    code[1] = value;
    NEED(mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
}

enum { ROUNDS = 100 };

static _Atomic int reader, rounds_read;

static void *read_and_call(void *descriptor)
{
    char byte;
    for (reader = (int)syscall(SYS_gettid); rounds_read <= ROUNDS; rounds_read++)
        seen = read_then_call(*(int *)descriptor, &byte);
    return NULL;
}

static bool is_asleep(int thread)
{
    char text[256] = "";
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread);
    int file = open(text, O_RDONLY);
    NEED(read(file, text, sizeof text - 1) > 0 && close(file) == 0);
    return strstr(text, ") S ");
}

SITUATION(patching_while_another_thread_waits)
{
    static const char bytes[ROUNDS];
    int ends[2];
    pthread_t thread;
    NEED(pipe(ends) == 0 && write(ends[1], bytes, ROUNDS) == ROUNDS);
    NEED(pthread_create(&thread, NULL, read_and_call, ends) == 0);
    while (rounds_read < ROUNDS || !is_asleep(reader))
        sched_yield();
    patch(2);
    NEED(write(ends[1], bytes, 1) == 1 && pthread_join(thread, NULL) == 0);
    printf("saw %d\n", seen);
}

static _Atomic int may_go = 1;
static _Atomic long spins, rehearsals;

static void *spin_and_call(void *unused)
{
    for (int i = 0; i < ROUNDS; i++)
        spin_then_call(&may_go, &rehearsals);
    may_go = 0;
    spin_then_call(&may_go, &spins);
    return unused;
}

SITUATION(patching_while_another_thread_spins)
{
    pthread_t thread;
    NEED(pthread_create(&thread, NULL, spin_and_call, NULL) == 0);
    while (spins < ROUNDS)
        sched_yield();
    patch(2);
    may_go = 1;
    pthread_join(thread, NULL);
}
