/* workload MODE [ARGUMENTS]: work whose profile is known. It is built without frame pointers. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE         __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(1)))

enum { TURNS_IN_A_UNIT = 100000, MEBIBYTE = 1 << 20 };

static bool counts_turns; /* a unit of work is so many turns, and not a millisecond */
static char **operands;

static double thread_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline __attribute__((always_inline)) void turn(void)
{
    for (volatile int i = 0; i < TURNS_IN_A_UNIT; i++) /* the inlined line */
        continue;
}

/* By the thread's own clock, so that the shares hold however busy the machine is. */
static SEPARATE void burn(int units)
{
    double end = thread_ms() + units;
    while (counts_turns ? units-- > 0 : thread_ms() < end)
        turn();
}

/* The assembly keeps the call from becoming a jump, and the functions from being merged. */
#define CALLER(name)                                                                               \
    static SEPARATE void name(int units)                                                           \
    {                                                                                              \
        burn(units);                                                                               \
        __asm__ volatile("# " #name);                                                              \
    }
CALLER(heavy)
CALLER(light)
CALLER(in_child)
CALLER(in_handler)

/* Negative where perf events are refused. */
static int open_task_clock(void)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .exclude_kernel = true};
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
}

/* It lasts 480 ms by either clock. Perf keeps its own, which on a busy machine can fall a little
 * behind the thread's. */
static void *share_out(void *unused)
{
    int task_clock = counts_turns ? -1 : open_task_clock();
    for (int round = 0; round < 3; round++) {
        heavy(120);
        light(40);
    }
    if (task_clock < 0)
        return unused;
    for (long long ns; read(task_clock, &ns, sizeof ns) == sizeof ns && ns < 480000000;)
        turn();
    close(task_clock);
    return unused;
}

static void *share_out_once(void *unused)
{
    heavy(3);
    light(1);
    return unused;
}

static void short_threads(void)
{
    pthread_t thread;
    for (int i = 0; i < 300; i++)
        CHECK(pthread_create(&thread, NULL, share_out_once, NULL) == 0 &&
              pthread_join(thread, NULL) == 0);
}

static void split(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&threads[i], NULL, share_out, NULL) == 0);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

static SEPARATE void tiny(void)
{
    for (volatile int i = 0; i < 10;)
        i++;
}

static SEPARATE void thrice(void)
{
    tiny(), tiny(), tiny();
    __asm__ volatile("");
}

static SEPARATE void once(void)
{
    tiny();
    __asm__ volatile("");
}

/* These have returned long before the engine delivers their samples. */
static void brief_calls(void)
{
    for (int i = 0; i < 100000; i++)
        thrice(), once();
}

static void misses(void)
{
    enum { LINE = 64, BYTES = 16 * MEBIBYTE };
    volatile char *far = calloc(BYTES, 1), near[LINE] = {0};
    CHECK(far);
    for (size_t i = 0; i < 4 * (size_t)BYTES; i += LINE) {
        near[i / LINE % LINE]++;
        (void)far[i % BYTES]; /* the missing line */
    }
    free((void *)far);
}

static SEPARATE void recurse(int depth) // NOLINT(misc-no-recursion)
{
    depth ? recurse(depth - 1) : burn(60);
    __asm__ volatile("");
}

static void recursion(void)
{
    recurse(20);
    recurse(2000);
}

static SEPARATE void large_frame(int units)
{
    volatile char room[MEBIBYTE];
    room[0] = 1;
    burn(units * room[0]);
    __asm__ volatile("");
}

static SEPARATE void by_large_frame(int units)
{
    large_frame(units);
    __asm__ volatile("");
}

static SEPARATE void recurse_widely(int depth) // NOLINT(misc-no-recursion)
{
    volatile char room[1000];
    room[0] = 0;
    depth ? recurse_widely(depth - 1 + room[0]) : burn(150);
    __asm__ volatile("");
}

/* Each is more than a sample brings of the stack. */
static void large_stacks(void)
{
    for (int i = 0; i < 30; i++) {
        by_large_frame(5);
        light(5);
    }
    recurse_widely(400);
}

static void on_signal(int number)
{
    in_handler(60 + 0 * number); // NOLINT(bugprone-signal-handler)
}

static int compare(const void *a, const void *b)
{
    raise(SIGUSR1);
    return *(const char *)a - *(const char *)b;
}

static SEPARATE void sort_and_raise(void)
{
    char letters[] = "ba";
    signal(SIGUSR1, on_signal);
    qsort(letters, 2, 1, compare);
    CHECK(*letters == 'a');
}

static void family(void)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        in_child(60);
        execl("/proc/self/exe", "workload", "burn", (char *)NULL);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void just_burn(void)
{
    light(60);
}

/* Each library is likely to take the place of the one before. */
static void plugins(void)
{
    for (char **path = operands; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        CHECK(library);
        ((void (*)(void (*)(int)))dlsym(library, "enter"))(burn);
        dlclose(library);
    }
}

static volatile sig_atomic_t received[NSIG];

static void count_signal(int number)
{
    received[number]++;
}

static void *wait_between_work(void *unused)
{
    for (int i = 0; i < 100; i++) {
        burn(1);
        CHECK(nanosleep(&(struct timespec){0, 500000}, NULL) == 0 && poll(NULL, 0, 1) == 0);
    }
    return unused;
}

static void own_signals(void)
{
    struct sigaction action = {.sa_handler = count_signal}, before;
    stack_t stack;
    pthread_t thread;
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
    CHECK(sigaction(SIGURG, &action, &before) == 0 && before.sa_handler == SIG_DFL);
    CHECK(sigaction(SIGPROF, &action, &before) == 0 && before.sa_handler == SIG_DFL);
    CHECK(pthread_create(&thread, NULL, wait_between_work, NULL) == 0);
    wait_between_work(NULL);
    pthread_join(thread, NULL);
    CHECK(received[SIGURG] == 0 && received[SIGPROF] == 0);
    raise(SIGURG);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {0, 10000}}, NULL);
    while (!received[SIGPROF])
        burn(10);
    CHECK(received[SIGURG] == 1 && received[SIGPROF] == 1);
}

static void *work_deafly(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    heavy(60);
    return unused;
}

static void deaf_thread(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)sysconf(_SC_THREAD_STACK_MIN));
    CHECK(pthread_create(&thread, &attributes, work_deafly, NULL) == 0);
    pthread_join(thread, NULL);
}

/* Holds 64 MiB, says who it is, and works until it is killed. */
static void linger(void)
{
    enum { BYTES = 64 * MEBIBYTE };
    static char *volatile block;
    CHECK(block = malloc(BYTES));
    memset(block, 1, BYTES);
    heavy(100);
    printf("%d\n", getpid());
    fflush(stdout);
    heavy(60000);
}

static void *share_out_for_ever(void *started)
{
    pthread_barrier_wait(started);
    while (!share_out_once(NULL))
        continue;
    return NULL;
}

/* Works in a second thread, and in a third for each line that it reads, until its input ends. */
static void serve(void)
{
    pthread_t thread;
    char line[16];
    static pthread_barrier_t started; /* until a new thread runs, it has every signal blocked */
    pthread_barrier_init(&started, NULL, 2);
    CHECK(pthread_create(&thread, NULL, share_out_for_ever, &started) == 0);
    pthread_barrier_wait(&started);
    puts("ready");
    fflush(stdout);
    while (fgets(line, sizeof line, stdin)) {
        CHECK(pthread_create(&thread, NULL, work_deafly, NULL) == 0);
        pthread_join(thread, NULL);
    }
    CHECK(feof(stdin));
}

/* Its recorder is stopped meanwhile, so nothing takes the samples. */
static void flood(void)
{
    kill(getppid(), SIGSTOP);
    recurse(500);
    recurse_widely(20);
    kill(getppid(), SIGCONT);
}

static void use_much_stack(int number)
{
    volatile char room[MEBIBYTE];
    for (int i = MEBIBYTE - 1; i >= 0; i -= 1024)
        room[i] = (char)number;
    received[number] += room[MEBIBYTE - 1] == number;
}

static void odd_habits(void)
{
    sigset_t all;
    pthread_t thread;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = use_much_stack, .sa_flags = SA_ONSTACK},
              NULL);
    CHECK(raise(SIGUSR1) == 0 && received[SIGUSR1] == 1);
    CHECK(!dlopen("no such library", RTLD_NOW));
    CHECK(pthread_create(&thread, NULL, share_out_once, NULL) == 0 && dlerror());
    pthread_join(thread, NULL);
    signal(SIGURG, count_signal);
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    burn(30);
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0, 1000}) == -1);
    CHECK(raise(SIGURG) == 0 && sigtimedwait(&all, NULL, &(struct timespec){0}) == SIGURG);
}

static SEPARATE void read_zeros(int units)
{
    static char room[MEBIBYTE];
    int zeros = open("/dev/zero", O_RDONLY);
    for (double end = thread_ms() + units; thread_ms() < end;)
        CHECK(read(zeros, room, sizeof room) == sizeof room);
    close(zeros);
}

#define READER(name)                                                                               \
    static SEPARATE void name(int units)                                                           \
    {                                                                                              \
        read_zeros(units);                                                                         \
        __asm__ volatile("# " #name);                                                              \
    }
READER(read_much)
READER(read_little)

static void stay_in_the_kernel(void)
{
    for (int round = 0; round < 4; round++) {
        read_much(120);
        read_little(40);
    }
}

/* The first SIGUSR2 comes after any SIGUSR1, and ends it. */
static void count_signals(void)
{
    signal(SIGUSR1, count_signal);
    signal(SIGUSR2, count_signal);
    puts("ready");
    fflush(stdout);
    while (!received[SIGUSR2])
        continue;
    printf("%d\n", received[SIGUSR1]);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        {"split", split},         {"brief", brief_calls},      {"misses", misses},
        {"recursion", recursion}, {"handler", sort_and_raise}, {"family", family},
        {"burn", just_burn},      {"plugins", plugins},        {"signals", own_signals},
        {"deaf", deaf_thread},    {"linger", linger},          {"flood", flood},
        {"short", short_threads}, {"habits", odd_habits},      {"kernel", stay_in_the_kernel},
        {"count", count_signals}, {"large", large_stacks},     {"serve", serve}};
    counts_turns = getenv("COUNT_TURNS");
    operands = arguments + 2;
    for (size_t i = 0; count > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(arguments[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
