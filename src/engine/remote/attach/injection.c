#include "engine/remote/attach/injection.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/remote/attach/confinement.h"
#include "engine/remote/attach/inspect.h"
#include "engine/remote/attach/runtime_image.h"
#include "engine/remote/attach/sequel.h"
#include "engine/remote/attach/tracer.h"

/* One spell of holding a process. */
struct visit {
    struct injection *injection;
    struct runtime_image image;
    struct hold hold;
    int memory; /* as it was before the threads stopped */
    uintptr_t sequel;
    set_mask *sets; /* of each thread */
};

static bool is_ours(const struct visit *visit)
{
    return visit->image.start && visit->image.key.token == visit->injection->shared->key.token;
}

static bool ask(struct visit *visit, struct held *thread, struct request *request)
{
    return runtime_image_ask(&visit->image, &visit->hold, thread, request);
}

/* ---- Holding ---- */

static bool may_stay(const struct held *thread, void *context)
{
    const struct visit *visit = context;
    return runtime_image_catch(&visit->image, visit->memory, thread);
}

static void let_go(struct visit *visit)
{
    if (visit->memory >= 0) {
        runtime_image_await(&visit->image, visit->memory, false);
        close(visit->memory);
    }
    visit->memory = -1;
    hold_release(&visit->hold);
    free(visit->sets);
    visit->sets = NULL;
}

/* An exec may come between the look at the process and its stop. */
static bool try_to_hold(struct visit *visit)
{
    struct hold *hold = &visit->hold;
    for (;;) {
        int tid = inspect_living_thread(hold->pid);
        visit->image.start = 0;
        if (!tid || (visit->memory = inspect_open_memory(tid)) < 0)
            return refusal_explain(hold->refusal, tid ? tid : hold->pid);
        runtime_image_find(&visit->image, tid, visit->memory);
        if (visit->image.start && !is_ours(visit) && !visit->image.is_over)
            return refusal_set(hold->refusal, REFUSAL_UNFIT,
                               "process %d is being counted in software already, by another "
                               "program; let that finish first",
                               hold->pid);
        if (!hold_take(hold))
            return false;
        struct runtime_image now = visit->image;
        runtime_image_find(&now, hold->threads->tid, hold->memory);
        if (now.start == visit->image.start &&
            inspect_peek(visit->memory, processor_pc(&hold->threads->registers), &(char){0}, 1) ==
                inspect_peek(hold->memory, processor_pc(&hold->threads->registers), &(char){0}, 1))
            break;
        let_go(visit);
    }
    visit->sequel = sequel_find_place(hold);
    return (visit->sets = calloc(hold->count, sizeof *visit->sets)) ||
           refusal_set(hold->refusal, REFUSAL_UNFIT, "there is no memory for the list of threads");
}

static bool take_hold(struct visit *visit)
{
    enum { ATTEMPTS = 20, PAUSE_US = 500 };
    struct refusal *refusal = visit->hold.refusal;
    for (int attempt = 1; !try_to_hold(visit); attempt++) {
        bool may_pass = refusal->is_guess ||
                        (refusal->kind == REFUSAL_GONE && inspect_living_thread(visit->hold.pid));
        if (!may_pass || attempt == ATTEMPTS)
            return false;
        let_go(visit);
        *refusal = (struct refusal){0};
        usleep(PAUSE_US);
    }
    return true;
}

/* ---- The threads ---- */

/* Gives each the application's registers. */
static bool recover_all(struct visit *visit)
{
    for (size_t i = 0; i < visit->hold.count; i++) {
        struct held *thread = &visit->hold.threads[i];
        struct request request = {.kind = REQUEST_RECOVER, .registers = thread->registers};
        if (!runtime_image_engine(&visit->image, visit->hold.memory, thread))
            continue;
        if (!ask(visit, thread, &request))
            return false;
        thread->registers = request.registers;
        visit->sets[i] = is_ours(visit) ? request.sets : 0;
    }
    return true;
}

static void arrange_sequels(struct visit *visit)
{
    for (size_t i = 0; i < visit->hold.count; i++)
        sequel_arrange(&visit->hold, visit->sequel, &visit->hold.threads[i]);
}

static bool join_sets(struct visit *visit, int slot)
{
    struct injection *injection = visit->injection;
    if (slot < 0 || (size_t)slot >= shared_slots_used(injection->shared))
        return refusal_set(visit->hold.refusal, REFUSAL_UNFIT,
                           "process %d has no room for the counts of thread %d", injection->pid,
                           injection->tid);
    shared_read_slot(injection->shared, slot, &injection->at_start);
    injection->shared->header->sets[slot] |= injection->sets;
    return true;
}

/* A thread that fails stays native, and the rest are entered all the same. */
static bool enter_all(struct visit *visit)
{
    bool is_done = true;
    for (size_t i = 0; i < visit->hold.count; i++) {
        struct held *thread = &visit->hold.threads[i];
        sequel_arrange(&visit->hold, visit->sequel, thread);
        struct request request = {.kind = REQUEST_ENTER,
                                  .registers = thread->registers,
                                  .rseq_area = thread->rseq_area,
                                  .rseq_signature = thread->rseq_signature,
                                  .sets = visit->sets[i],
                                  .pid = visit->hold.pid,
                                  .tid = thread->tid};
        bool is_entered = ask(visit, thread, &request);
        if (is_entered)
            thread->registers = request.registers;
        is_done &=
            is_entered && (thread->tid != visit->injection->tid || join_sets(visit, request.slot));
    }
    return is_done;
}

/* A process that needs the runtime goes on translated, with nothing counted. */
static void evict(struct visit *visit)
{
    struct request request = {.kind = REQUEST_END};
    if (!recover_all(visit) || !ask(visit, visit->hold.threads, &request))
        return;
    if (!request.is_native) {
        enter_all(visit);
        return;
    }
    runtime_image_await(&visit->image, visit->hold.memory, false);
    if (request.may_unmap)
        runtime_image_unmap(&visit->image, &visit->hold);
    visit->image.start = 0;
}

/* ---- Starting ---- */

struct code_list {
    struct visit *visit;
    struct request request;
    size_t length;
};

static bool send_code(struct code_list *list)
{
    list->length = 0;
    return ask(list->visit, list->visit->hold.threads, &list->request);
}

static bool note_code(const struct maps_entry *entry, const char *line, void *context)
{
    struct code_list *list = context;
    if (!entry->is_executable || (intptr_t)entry->start < 0)
        return true;
    if (list->length + strlen(line) + 2 > sizeof list->request.text && !send_code(list))
        return false;
    list->length += (size_t)snprintf(list->request.text + list->length,
                                     sizeof list->request.text - list->length, "%s\n", line);
    return true;
}

/* The process may have no /proc of its own to find its code in, or no descriptor to spare. */
static bool list_code(struct visit *visit)
{
    struct code_list list = {visit, {.kind = REQUEST_NOTE_CODE}, 0};
    inspect_each_mapping(visit->hold.threads->tid, note_code, &list);
    return !visit->hold.refusal->kind && send_code(&list);
}

/* Where its path may lead to another file, an exec runs a copy of the image. */
static bool begin(struct visit *visit, bool is_first, bool has_filter)
{
    int tid = visit->hold.threads->tid;
    struct request request = {.kind = REQUEST_BEGIN,
                              .is_first = is_first,
                              .key = visit->injection->shared->key,
                              .is_foreign = !inspect_shares_namespace(tid, "pid"),
                              .has_filter = has_filter,
                              .vdso = inspect_auxiliary_value(tid, AT_SYSINFO_EHDR),
                              .second_capabilities = inspect_auxiliary_value(tid, AT_HWCAP2),
                              .sequel =
                                  visit->sequel ? visit->sequel + processor_facts.call_length : 0};
    if (inspect_shares_namespace(tid, "mnt"))
        snprintf(request.text, PATH_MAX, "%s", visit->injection->runtime);
    return ask(visit, visit->hold.threads, &request);
}

static bool check_threads(const struct visit *visit)
{
    const struct hold *hold = &visit->hold;
    bool is_found = !visit->injection->tid;
    for (const struct held *thread = hold->threads; thread < hold->threads + hold->count;
         thread++) {
        is_found |= thread->tid == visit->injection->tid;
        if (processor_engine(hold->memory, &thread->registers) &&
            !runtime_image_engine(&visit->image, hold->memory, thread))
            return refusal_set(hold->refusal, REFUSAL_UNFIT,
                               "process %d is being counted in software already, by itself or by "
                               "another version of Papillon; attach when that has stopped",
                               hold->pid);
    }
    return is_found || refusal_explain(hold->refusal, visit->injection->tid);
}

/* A runtime that is there already is used again, whoever has left it. */
static void start(struct visit *visit)
{
    bool is_first = !visit->image.start, was_ours = is_ours(visit), has_filter = false;
    if (!check_threads(visit) ||
        (is_first && (!confinement_allows_runtime(&visit->hold, &has_filter) ||
                      !runtime_image_map(&visit->image, &visit->hold))))
        return;
    bool is_ready = recover_all(visit) && begin(visit, is_first, has_filter) && list_code(visit);
    if ((is_ready || was_ours) && enter_all(visit))
        return;
    if (!was_ours)
        evict(visit);
}

static void pay_visit(struct injection *injection, bool is_helper, struct refusal *refusal,
                      bool starts)
{
    struct visit visit = {.injection = injection, .memory = -1};
    visit.hold = (struct hold){injection->pid, is_helper, refusal, may_stay, &visit, .memory = -1};
    if (!runtime_image_open(&visit.image, injection->runtime, refusal))
        return;
    if (take_hold(&visit)) {
        if (starts)
            start(&visit);
        else if (is_ours(&visit))
            evict(&visit);
        if (!visit.image.start)
            arrange_sequels(&visit);
    }
    let_go(&visit);
    runtime_image_close(&visit.image);
}

static void visit_to_start(void *injection, bool is_helper, struct refusal *refusal)
{
    pay_visit(injection, is_helper, refusal, true);
}

bool injection_start(struct injection *injection, struct refusal *refusal)
{
    return tracer_run(injection->pid, visit_to_start, injection, refusal);
}

/* ---- Ending ---- */

struct segment_search {
    const struct shared *shared;
    int tid;
    bool is_found;
};

/* The kernel gives a segment's number as its inode's. */
static bool note_segment(const struct maps_entry *entry, const char *line, void *context)
{
    (void)line;
    struct segment_search *search = context;
    uint64_t token = 0;
    if (entry->inode != (uint64_t)search->shared->key.segment || entry->offset ||
        strncmp(entry->path, "/SYSV", strlen("/SYSV")) != 0)
        return true;
    int memory = inspect_open_memory(search->tid);
    if (memory >= 0) {
        inspect_peek(memory, entry->start + offsetof(struct shared_header, token), &token,
                     sizeof token);
        close(memory);
    }
    search->is_found = token == search->shared->key.token;
    return !search->is_found;
}

bool injection_is_in(const struct shared *shared, int pid)
{
    struct segment_search search = {shared, inspect_living_thread(pid), false};
    if (search.tid)
        inspect_each_mapping(search.tid, note_segment, &search);
    return search.is_found;
}

static void visit_to_end(void *injection, bool is_helper, struct refusal *refusal)
{
    pay_visit(injection, is_helper, refusal, false);
}

/* A killed process keeps its slots, and its number may be another's by now. */
static void end_in(const struct shared *shared, const char *runtime, int pid)
{
    if (pid && pid != getpid() && injection_is_in(shared, pid))
        tracer_run(pid, visit_to_end, &(struct injection){shared, runtime, pid, .tid = 0},
                   &(struct refusal){0});
}

static void end_in_owners(const struct shared *shared, const char *runtime, int except)
{
    for (size_t slot = 0; slot < shared_slots_used(shared); slot++) {
        uint64_t owner = shared->header->owners[slot];
        if (owner && !(owner & OWNER_IS_FOREIGN) && OWNER_PID(owner) != except)
            end_in(shared, runtime, except = OWNER_PID(owner));
    }
}

/* A thread that sees the end by itself must leave the image behind, so the end is told late. The
 * second round is for processes that have started during the first. */
void injection_end(const struct shared *shared, const char *runtime, int pid)
{
    end_in(shared, runtime, pid);
    end_in_owners(shared, runtime, pid);
    shared->header->is_over = true;
    end_in_owners(shared, runtime, pid);
}

/* ---- Before the start ---- */

int injection_check(int tid, struct refusal *refusal)
{
    struct inspect_status status;
    if (!inspect_status(tid, &status))
        return refusal_explain(refusal, tid);
    if (status.pid == getpid())
        return refusal_set(refusal, REFUSAL_UNFIT,
                           "thread %d is of the caller's own process, in which software can count "
                           "only a thread that starts the set itself, or is inherited",
                           tid);
    int memory = inspect_open_memory(inspect_living_thread(status.pid));
    if (memory >= 0)
        close(memory);
    if (memory >= 0 || errno != EACCES)
        return status.pid;
    refusal_explain(refusal, tid);
    if (refusal->is_guess || refusal->kind == REFUSAL_GONE) /* which a start looks into */
        *refusal = (struct refusal){0};
    return refusal->kind ? 0 : status.pid;
}

struct creation {
    struct shared *shared;
    const struct order *order;
    int pid, tid;
};

static bool enter_ipc_namespace(int tid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/ns/ipc", tid);
    int namespace = open(path, O_RDONLY | O_CLOEXEC);
    bool is_entered = namespace >= 0 && setns(namespace, CLONE_NEWIPC) == 0;
    if (namespace >= 0)
        close(namespace);
    return is_entered;
}

static void create_counts(void *context, bool is_helper, struct refusal *refusal)
{
    const struct creation *creation = context;
    struct inspect_status status;
    if (is_helper && !enter_ipc_namespace(creation->tid)) {
        refusal_set(refusal, REFUSAL_FORBIDDEN,
                    "process %d is in another IPC namespace, as a container's are; measure it from "
                    "inside that, or as root",
                    creation->pid);
        return;
    }
    int result = shared_create(creation->shared, creation->order);
    if (result < 0)
        refusal_set(refusal, REFUSAL_UNFIT,
                    "the kernel gave no System V shared memory for the counts (%s)",
                    strerror(-result));
    else if (inspect_status(creation->tid, &status))
        shared_admit_user(creation->shared, status.users[IDENTITY_EFFECTIVE]);
}

bool injection_create_counts(struct shared *shared, const struct order *order, int pid,
                             struct refusal *refusal)
{
    struct creation creation = {shared, order, pid, inspect_living_thread(pid)};
    if (!inspect_shares_namespace(creation.tid, "ipc"))
        return tracer_run_in_helper(create_counts, &creation, refusal);
    create_counts(&creation, false, refusal);
    return !refusal->kind;
}
