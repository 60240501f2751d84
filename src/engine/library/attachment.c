/* Sessions that count another process. All that name one process, or its counted descendants, share
 * a segment, and are told apart there by their bits. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "engine/library/runtime_file.h"
#include "engine/remote/attach/injection.h"
#include "engine/remote/attach/reader.h"
#include "engine/remote/family.h"
#include "engine/system.h"

struct attached_process {
    struct attached_process *next;
    int pid;
    struct shared shared;
    struct order order;
    set_mask sets;
    unsigned next_set;

    /* The thread that starts a session may end, so another stands for this process's life. */
    pthread_t keeper;
    sem_t has_begun, must_end;
};

static struct {
    pthread_mutex_t lock;
    struct attached_process *first;
} attached = {PTHREAD_MUTEX_INITIALIZER, NULL};

static void *keep(void *context)
{
    struct attached_process *process = context;
    reader_lock(&process->shared);
    sem_post(&process->has_begun);
    while (sem_wait(&process->must_end) != 0)
        continue;
    reader_unlock(&process->shared);
    return NULL;
}

static bool start_keeper(struct attached_process *process)
{
    sigset_t all, before;
    sigfillset(&all);
    sem_init(&process->has_begun, false, 0);
    sem_init(&process->must_end, false, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool is_started = pthread_create(&process->keeper, NULL, keep, process) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    while (is_started && sem_wait(&process->has_begun) != 0)
        continue;
    return is_started;
}

static struct attached_process *create(int pid, struct refusal *refusal)
{
    struct attached_process *process = calloc(1, sizeof *process);
    if (!process) {
        refusal_set(refusal, REFUSAL_UNFIT, "there is no memory");
        return NULL;
    }
    *process = (struct attached_process){attached.first, pid, .order.has_sets = true};
    if (injection_create_counts(&process->shared, &process->order, pid, refusal)) {
        if (start_keeper(process))
            return attached.first = process;
        refusal_set(refusal, REFUSAL_UNFIT, "no thread can be started to keep the counts");
        shared_destroy(&process->shared);
    }
    free(process);
    return NULL;
}

static void destroy(struct attached_process *process)
{
    struct attached_process **link = &attached.first;
    while (*link != process)
        link = &(*link)->next;
    *link = process->next;
    injection_end(&process->shared, runtime_file_path(), process->pid);
    sem_post(&process->must_end);
    pthread_join(process->keeper, NULL);
    shared_destroy(&process->shared);
    free(process);
}

/* A thread that starts as a set stops may still take its bit, so bits are used in turn. */
static set_mask take_set(struct attached_process *process)
{
    for (int tries = 0; tries < MOST_SETS; tries++) {
        set_mask set = (set_mask)1 << process->next_set++ % MOST_SETS;
        if (!(process->sets & set)) {
            process->sets |= set;
            shared_empty_sets(&process->shared, set);
            return set;
        }
    }
    return 0;
}

static void drop_set(struct attached_process *process, set_mask set)
{
    process->sets &= ~set;
    shared_empty_sets(&process->shared, set);
    if (!process->sets)
        destroy(process);
}

static int count_gaps(const struct shared *shared, const struct gap **last)
{
    int count = 0;
    for (const struct gap *gap = shared->header->gaps; gap < shared->header->gaps + MOST_GAPS;
         gap++) {
        count += gap->count;
        *last = gap->count > 0 ? gap : *last;
    }
    return count;
}

static bool start(struct engine_attachment *attachment, int pid, uint64_t totals[ENGINE_COUNTERS],
                  struct refusal *refusal)
{
    struct attached_process *process = attached.first;
    while (process && !injection_is_in(&process->shared, pid))
        process = process->next;
    if (!process && !(process = create(pid, refusal)))
        return false;
    struct injection injection = {&process->shared, runtime_file_path(), pid, attachment->task,
                                  .sets = take_set(process)};
    if (!injection.sets)
        return refusal_set(refusal, REFUSAL_UNFIT, "at most %d sets can count one process at once",
                           MOST_SETS);
    family_widen_order(&process->order, attachment->session);
    process->order.details |= engine_activity()->is_timed ? ENGINE_TIMED : 0;
    process->shared.header->order = process->order;
    if (attachment->session->inherits)
        process->shared.header->inherited_sets |= injection.sets;
    attachment->gaps_at_start = count_gaps(&process->shared, &(const struct gap *){NULL});
    if (!injection_start(&injection, refusal)) {
        drop_set(process, injection.sets);
        return false;
    }
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        totals[counter] = injection.at_start.of[counter];
    attachment->process = process;
    attachment->set = injection.sets;
    return true;
}

static int lock(void)
{
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_mutex_lock(&attached.lock);
    return cancellation;
}

static void unlock(int cancellation)
{
    pthread_mutex_unlock(&attached.lock);
    pthread_setcancelstate(cancellation, NULL);
}

bool engine_can_attach(int task, struct refusal *refusal)
{
    return injection_check(task, refusal);
}

bool engine_attach(struct engine_attachment *attachment, uint64_t totals[ENGINE_COUNTERS],
                   struct refusal *refusal)
{
    int cancellation = lock(), pid = injection_check(attachment->task, refusal);
    bool is_started = pid && start(attachment, pid, totals, refusal);
    unlock(cancellation);
    return is_started;
}

bool engine_read_attached(const struct engine_attachment *attachment,
                          uint64_t totals[ENGINE_COUNTERS], struct refusal *refusal)
{
    const struct shared *shared = &attachment->process->shared;
    const struct gap *gap = NULL;
    struct totals read;
    shared_read_sets(shared, attachment->set, &read);
    for (int counter = 0; counter < ENGINE_COUNTERS; counter++)
        totals[counter] = read.of[counter];
    return count_gaps(shared, &gap) <= attachment->gaps_at_start || !gap ||
           refusal_set(refusal, REFUSAL_UNFIT, "%.*s (process %d) %.*s", (int)sizeof gap->name,
                       gap->name, gap->pid, (int)sizeof gap->reason, gap->reason);
}

void engine_detach(struct engine_attachment *attachment)
{
    int cancellation = lock();
    if (attachment->process)
        drop_set(attachment->process, attachment->set);
    attachment->process = NULL;
    unlock(cancellation);
}

void engine_forget_attachments(void)
{
    for (struct attached_process *process; (process = attached.first);) {
        attached.first = process->next;
        shared_forget(&process->shared);
        free(process);
    }
    attached.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

/* A thread that spins would never learn by itself that its reader has gone. */
__attribute__((destructor)) static void end_all(void)
{
    if (pthread_mutex_trylock(&attached.lock) != 0)
        return;
    for (const struct attached_process *process = attached.first; process; process = process->next)
        injection_end(&process->shared, runtime_file_path(), process->pid);
    pthread_mutex_unlock(&attached.lock);
}
