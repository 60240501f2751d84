#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

#include "agent/agent.h"
#include "api/resident.h"

enum { MOST_WAITS = 100000, EARLIEST_FRACTION = 64 };

static struct {
    struct board *board;
    pid_t pid;
    pthread_key_t key;
    struct follower *_Atomic followers; /* never freed, so that exit needs no lock */
} process;

static _Thread_local struct {
    struct follower *follower;
    bool is_starting; /* the library may make a thread of its own meanwhile */
} own __attribute__((tls_model("initial-exec")));

struct board *agent_board(void)
{
    return process.board;
}

void agent_fail(const char *reason)
{
    if (!atomic_flag_test_and_set(&process.board->has_failure))
        strncpy(process.board->failure, reason, sizeof process.board->failure - 1);
}

struct slot *agent_new_slot(enum slot_state state, int pid, const char *name)
{
    size_t index = process.board->used_slots++;
    if (index >= BOARD_SLOTS) {
        agent_fail("the command has more threads and programs than can be followed");
        return NULL;
    }
    struct slot *slot = board_slot(process.board, index);
    slot->pid = pid;
    slot->tid = gettid();
    memcpy(slot->name, name, strnlen(name, sizeof slot->name - 1));
    slot->state = state;
    return slot;
}

static bool claim(struct follower *follower, int from)
{
    __typeof__(+follower->state) expected = from;
    return atomic_compare_exchange_strong(&follower->state, &expected, FOLLOWER_BUSY);
}

/* A failure to read in mid-run may pass, as when an event has yet to have its turn. */
static void post(struct follower *follower, enum slot_state state)
{
    long long values[BOARD_EVENTS];
    papillon_origin_t origins[BOARD_EVENTS];
    struct slot *slot = follower->slot;
    if (follower == own.follower)
        prctl(PR_GET_NAME, slot->name, 0, 0, 0);
    if (papillon_resident_read(follower->handle, values, origins) != PAPI_OK) {
        if (state == SLOT_ENDED) {
            agent_fail(papillon_last_reason());
            slot->state = SLOT_FAILED;
        }
        return;
    }
    for (int i = 0; i < process.board->event_count; i++) {
        slot->counts[i].value = values[i];
        slot->counts[i].provenance = (int)origins[i].provenance;
        slot->counts[i].flags |= origins[i].flags;
    }
    if (state == SLOT_ENDED)
        slot->state = state;
}

void agent_post(struct follower *follower)
{
    if (!claim(follower, FOLLOWER_COUNTING))
        return;
    post(follower, SLOT_RUNNING);
    follower->state = FOLLOWER_COUNTING;
}

/* Its own thread may be posting, or ending; but if that is this thread, a handler has interrupted
 * it. */
static bool wait_for(struct follower *follower)
{
    for (int waits = 0; !claim(follower, FOLLOWER_COUNTING); waits++) {
        if (follower->state == FOLLOWER_SPARE || waits == MOST_WAITS)
            return false;
        sched_yield();
    }
    return true;
}

static void finish(struct follower *follower)
{
    post(follower, SLOT_ENDED);
    if (agent_job.flush)
        agent_job.flush(follower);
}

void agent_end_process(void)
{
    if (!process.board || process.pid != getpid())
        return;
    for (struct follower *follower = process.followers; follower; follower = follower->next) {
        if (wait_for(follower)) {
            finish(follower);
            follower->state = FOLLOWER_COUNTING;
        }
    }
}

void agent_resume_process(void)
{
    if (!process.board || process.pid != getpid())
        return;
    for (struct follower *follower = process.followers; follower; follower = follower->next) {
        if (wait_for(follower)) {
            follower->slot->state = SLOT_RUNNING;
            follower->state = FOLLOWER_COUNTING;
        }
    }
}

static void on_sample(int handle, void *address, long long vector, void *context)
{
    (void)handle, (void)vector;
    if (own.follower)
        agent_job.sample(own.follower, address, context);
}

static struct follower *take_follower(void)
{
    struct follower *follower = process.followers;
    while (follower && !claim(follower, FOLLOWER_SPARE))
        follower = follower->next;
    if (follower || !(follower = calloc(1, sizeof *follower)))
        return follower;
    follower->state = FOLLOWER_BUSY;
    follower->next = process.followers;
    while (!atomic_compare_exchange_weak(&process.followers, &follower->next, follower))
        continue;
    return follower;
}

/* If every thread's first sample came after a whole period, short threads that do the same work
 * would all be seen at the same places. Steps of the golden ratio spread them evenly. */
static int first_threshold(const struct slot *slot)
{
    uint32_t place = (uint32_t)board_index(process.board, slot) * 0x9e3779b9U;
    int threshold = process.board->threshold;
    int first = threshold - (int)((uint64_t)threshold * place >> 32);
    return first > threshold / EARLIEST_FRACTION ? first : threshold / EARLIEST_FRACTION;
}

static bool start_counting(struct follower *follower)
{
    own.is_starting = true;
    int result = papillon_resident_start(first_threshold(follower->slot), process.board->threshold,
                                         on_sample, &follower->handle);
    if (result != PAPI_OK && agent_job.can_do_without_samples)
        result = papillon_resident_start(0, 0, NULL, &follower->handle);
    own.is_starting = false;
    return result == PAPI_OK;
}

static void begin_thread(bool starts_program)
{
    char name[BOARD_NAME_SIZE] = "";
    int saved_errno = errno;
    prctl(PR_GET_NAME, name, 0, 0, 0);
    struct slot *slot = agent_new_slot(SLOT_RUNNING, process.pid, name);
    struct follower *follower = slot ? take_follower() : NULL;
    if (slot)
        slot->starts_program = starts_program;
    if (follower) {
        follower->slot = slot;
        if (agent_job.begin_thread)
            agent_job.begin_thread(follower);
        pthread_setspecific(process.key, own.follower = follower);
        bool is_counting = start_counting(follower);
        follower->state = is_counting ? FOLLOWER_COUNTING : FOLLOWER_SPARE;
        own.follower = is_counting ? follower : NULL;
    }
    if (slot && !own.follower) {
        agent_fail(follower ? papillon_last_reason() : "out of memory");
        slot->state = SLOT_FAILED;
    }
    errno = saved_errno;
}

static void end_thread(void *unused)
{
    (void)unused;
    struct follower *follower = own.follower;
    if (!follower || !wait_for(follower))
        return;
    finish(follower);
    own.follower = NULL;
    papillon_resident_end(follower->handle);
    follower->state = FOLLOWER_SPARE;
}

/* A follower that was busy at the fork may be in any state, so its set is left alone. */
static void after_fork_in_child(void)
{
    process.pid = getpid();
    own.follower = NULL;
    for (struct follower *follower = process.followers; follower; follower = follower->next) {
        if (follower->state == FOLLOWER_COUNTING)
            papillon_resident_end(follower->handle);
        follower->state = FOLLOWER_SPARE;
    }
    if (agent_job.begin_process)
        agent_job.begin_process(true);
    begin_thread(false);
}

static void at_exit(int status, void *unused)
{
    (void)status, (void)unused;
    agent_end_process();
}

/* A command that is measured inside another has a board of its own, perhaps for another job. */
static struct board *map_board(void)
{
    const char *path = secure_getenv(BOARD_VARIABLE);
    struct stat file;
    int descriptor = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return NULL;
    struct board *board =
        fstat(descriptor, &file) == 0 && (size_t)file.st_size > sizeof *board
            ? mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
            : MAP_FAILED;
    close(descriptor);
    if (board == MAP_FAILED)
        return NULL;
    madvise(board, (size_t)file.st_size, MADV_DONTDUMP);
    return strcmp(basename(board->agent), agent_job.file) == 0 ? board : NULL;
}

/* This runs before every other library's constructor (-z initfirst), so that theirs are counted,
 * and so its handler at exit runs after their destructors. Even the C library has not set `environ`
 * yet. */
__attribute__((constructor)) static void begin_process(int count, char **arguments,
                                                       char **environment)
{
    (void)count, (void)arguments;
    const char *names[BOARD_EVENTS];
    int saved_errno = errno;
    if (!environ)
        environ = environment;
    if ((process.board = map_board())) {
        process.pid = getpid();
        for (int i = 0; i < process.board->event_count; i++)
            names[i] = process.board->events[i];
        if (papillon_resident_prepare(names, process.board->event_count,
                                      process.board->is_multiplexed) != PAPI_OK ||
            pthread_key_create(&process.key, end_thread) != 0) {
            agent_fail(papillon_last_reason());
            process.board = NULL;
        }
    }
    if (process.board) {
        pthread_atfork(NULL, NULL, after_fork_in_child);
        on_exit(at_exit, NULL);
        at_quick_exit(agent_end_process);
        if (agent_job.begin_process)
            agent_job.begin_process(false);
        begin_thread(true);
    }
    errno = saved_errno;
}

enum interface { POSIX, STANDARD };

static void *creator(enum interface interface)
{
    static void *found[2];
    if (!found[interface])
        found[interface] = dlsym(RTLD_NEXT, interface == POSIX ? "pthread_create" : "thrd_create");
    return found[interface];
}

/* Later, dlsym would clear an error that the program has yet to ask for. */
__attribute__((constructor(101))) static void find_creators(void)
{
    creator(POSIX);
    creator(STANDARD);
    dlerror();
}

struct routine {
    void *(*posix)(void *);
    thrd_start_t standard;
    void *argument;
};

static struct routine enter(void *given)
{
    struct routine routine = *(struct routine *)given;
    free(given);
    begin_thread(false);
    return routine;
}

static void *run_posix_thread(void *given)
{
    struct routine routine = enter(given);
    return routine.posix(routine.argument);
}

static int run_standard_thread(void *given)
{
    struct routine routine = enter(given);
    return routine.standard(routine.argument);
}

/* NULL if the new thread is not to be followed. */
static struct routine *wrap(struct routine routine)
{
    if (!process.board || own.is_starting || process.pid != getpid())
        return NULL;
    struct routine *copy = malloc(sizeof *copy);
    if (copy)
        *copy = routine;
    else
        agent_fail("out of memory");
    return copy;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
AGENT_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                void *(*start)(void *), void *argument)
{
    __typeof__(pthread_create) *real = (__typeof__(real))creator(POSIX);
    struct routine *routine = wrap((struct routine){.posix = start, .argument = argument});
    int result = routine ? real(thread, attributes, run_posix_thread, routine)
                         : real(thread, attributes, start, argument);
    if (result != 0)
        free(routine);
    return result;
}

AGENT_EXPORT int thrd_create(thrd_t *thread, thrd_start_t start, void *argument)
{
    __typeof__(thrd_create) *real = (__typeof__(real))creator(STANDARD);
    struct routine *routine = wrap((struct routine){.standard = start, .argument = argument});
    int result =
        routine ? real(thread, run_standard_thread, routine) : real(thread, start, argument);
    if (result != thrd_success)
        free(routine);
    return result;
}

AGENT_EXPORT void _exit(int status)
{
    agent_end_process();
    for (;;)
        syscall(SYS_exit_group, status);
}

AGENT_EXPORT void _Exit(int status)
{
    _exit(status);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
