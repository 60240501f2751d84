#include "regions/regions.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hooks.h"
#include "base/lock.h"
#include "base/notice.h"
#include "base/process_mark.h"
#include "base/settings.h"
#include "events/catalogue.h"
#include "regions/journal.h"
#include "regions/keeper.h"
#include "regions/obstacles.h"
#include "regions/output.h"
#include "regions/process_one.h"
#include "regions/self_saving.h"
#include "sets/process.h"
#include "sets/thread.h"
#include "util/keeper_file.h"
#include "util/keepers.h"

enum { NAME_LIMIT = 65535, USUAL_RECORDS = 100000, MOST_RECORDS = 1000000000 };

/* What is kept of each thread that has begun a region. It outlives the thread. */
struct region_thread {
    struct region_thread *next;
    struct counters counters;
    struct call_log log;
    int64_t look_ns; /* when to see whether the process is to save its report */
};

/* Changed under LOCK_REGIONS. Whoever sees `records` may read the rest without it. */
static struct {
    bool follows_exit, has_plan, has_keeper;
    int exit_status;
    struct plan plan;    /* the threads use the copy in `records` */
    size_t most_records; /* for each thread */
    struct output output;
    pid_t pid;
    unsigned mark;
    struct process_records *_Atomic records;
    struct region_thread *first, *last;
    /* The parent's, in a forked child. A thread may have been in the middle of changing one, so
     * they cannot be freed; left alone, they stay in the parent's pages and cost nothing. */
    struct region_thread *inherited;
} process;

static _Thread_local struct region_thread *own __attribute__((tls_model("initial-exec")));

static struct run_origin origin;

/* So that a process that is forked before any region is still of its parent's run. */
__attribute__((constructor(101))) static void note_origin(void)
{
    origin = run_origin_here();
    if (origin.pid == 1) {
        obstacles_note_start();
        process_one_prepare();
    }
}

static void close_counters(struct region_thread *thread)
{
    lock_take(LOCK_REGIONS);
    counters_close(&thread->counters);
    lock_release(LOCK_REGIONS);
}

static void halt(struct region_thread *thread, const char *reason)
{
    call_log_lose_open(&thread->log, reason);
    close_counters(thread);
}

/* A child of _Fork or a bare clone has its parent's counters, and no journal. */
static inline bool is_unannounced_child(void)
{
    return process.mark != process_mark_get();
}

/* A destructor of the program's may yet end it. */
static bool has_open_region(void)
{
    return own && own->log.open_count > 0;
}

static void end_thread(void)
{
    if (own && !is_unannounced_child())
        halt(own, "its thread ended inside it");
}

static void after_fork_in_child(void)
{
    for (struct region_thread *thread = process.first; thread; thread = thread->next)
        close_counters(thread);
    if (process.last) {
        process.last->next = process.inherited;
        process.inherited = process.first;
    }
    process.first = process.last = own = NULL;
    process.records = NULL;
    journal_forget();
    self_saving_forget();
}

static void note_exit(int status, void *unused)
{
    (void)unused;
    process.exit_status = status & UINT8_MAX;
}

static void store_own_report(struct process_records *records)
{
    struct report report = {.plan = records->plan,
                            .run = &records->run,
                            .threads = records->threads,
                            .pid = process.pid,
                            .exit_status = process.exit_status};
    bool has_turn = records_take_turn(records);
    report_survey(&report);
    output_store_report(&process.output, &report, &records->saved);
    records->has_exited = true;
    if (has_turn)
        pthread_mutex_unlock(&records->storing);
    journal_remove_name();
    output_print(&process.output, &report);
    if (process.pid == 1 && process.has_keeper) /* its end kills its children's keepers */
        keepers_await();
}

/* A destructor runs after the program's own exit handlers, which may yet end regions. The child of
 * a vfork or a bare clone has its parent's records, and must not report them. */
__attribute__((destructor(101))) static void report_at_exit(void)
{
    struct process_records *records = process.records;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (records && process.pid == getpid() && !is_unannounced_child())
        store_own_report(records);
    if (origin.pid == 1 && getpid() == 1)
        process_one_save_journals(&origin);
    pthread_setcancelstate(cancel_state, NULL);
}

static unsigned long thread_number(void)
{
    return (unsigned long)gettid();
}

/* Programs count on the first region to do PAPI_library_init and PAPI_thread_init for them. */
static int bring_up_library(void)
{
    int result = process_initialise();
    if (result != PAPI_OK || thread_identifier() || !settings_is_on(SETTING_REGION_THREADS, true))
        return result;
    result = thread_set_identifier(thread_number);
    if (result == PAPI_OK)
        process_add_level(PAPI_THREAD_LEVEL_INITED);
    return result;
}

static int register_handlers(void)
{
    hooks_set_exit(EXIT_HOOK_REGIONS, end_thread);
    hooks_delay_exit_if(has_open_region);
    if (hooks_arm_exit(EXIT_HOOK_REGIONS) != 0 ||
        hooks_set_fork(FORK_HOOK_REGIONS, after_fork_in_child) != 0)
        return error_out_of_memory();
    process.follows_exit = process.follows_exit || on_exit(note_exit, NULL) == 0;
    return PAPI_OK;
}

static void explain_plan(const struct plan *plan)
{
    for (size_t i = 0; i < plan->dropped_count; i++)
        output_explain(&process.output, "Warning", "\"%s\" is not recorded: %s",
                       plan->dropped[i].name, plan->dropped[i].reason);
    for (size_t i = 0; i < plan->count; i++)
        output_explain(&process.output, "Info", "Recording %s (%s)", plan->columns[i].name,
                       catalogue_origin_text((papillon_origin_t){plan->columns[i].provenance, 0}));
}

static size_t choose_most_records(void)
{
    struct text text = settings_trimmed(SETTING_REGION_RECORDS);
    uint64_t number;
    if (text_to_number(text, &number) && number <= MOST_RECORDS)
        return number;
    if (text.length)
        notice("PAPILLON_REGION_RECORDS must be a number up to %d, not \"%.40s\"; %d is used",
               MOST_RECORDS, settings_text(SETTING_REGION_RECORDS), USUAL_RECORDS);
    return USUAL_RECORDS;
}

static int prepare_process(void)
{
    if (process.has_plan)
        return PAPI_OK;
    int result = process.output.directory ? PAPI_OK : output_choose(&process.output);
    if (result == PAPI_OK)
        result = plan_make(&process.plan);
    if (result != PAPI_OK)
        return result;
    process.has_plan = true;
    process.most_records = choose_most_records();
    explain_plan(&process.plan);
    return PAPI_OK;
}

static int prepare_records(void)
{
    if (process.records)
        return PAPI_OK;
    process.pid = getpid();
    process.mark = process_mark_set();
    const char *obstacle;
    process.records = keeper_start(&process.plan, &origin, process.output.directory, &obstacle);
    if (!process.records)
        return error_code();
    process.has_keeper = !obstacle && settings_is_on(SETTING_KEEPER, true);
    if (obstacle) {
        output_explain(&process.output, "Info",
                       "The program saves its own report as it runs, since " KEEPER_NAME
                       " cannot start: %s",
                       obstacle);
        self_saving_start();
    }
    return PAPI_OK;
}

static int add_thread(void)
{
    struct region_thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return error_out_of_memory();
    struct process_records *records = process.records;
    thread->counters = (struct counters){.plan = records->plan, .handle = PAPI_NULL};
    if (!call_log_prepare(&thread->log, counters_width(&process.plan), process.most_records)) {
        free(thread);
        return error_code();
    }
    if (process.last) {
        process.last->log.records->next = thread->log.records;
        process.last->next = thread;
    } else {
        records->threads = thread->log.records;
        process.first = thread;
    }
    process.last = own = thread;
    return PAPI_OK;
}

/* The events that were dropped on the way are not the caller's errors. */
static int start_counting(void)
{
    struct failure earlier;
    error_save(&earlier);
    int earlier_errno = errno;
    int result = bring_up_library();
    if (result != PAPI_OK)
        return result;
    lock_take(LOCK_REGIONS);
    result = register_handlers();
    if (result == PAPI_OK)
        result = prepare_process();
    if (result == PAPI_OK)
        result = prepare_records();
    if (result == PAPI_OK && !own)
        result = add_thread();
    if (result == PAPI_OK)
        result = counters_start(&own->counters);
    lock_release(LOCK_REGIONS);
    if (result == PAPI_OK) {
        error_restore(&earlier);
        errno = earlier_errno;
    }
    return result;
}

static inline __attribute__((always_inline)) bool is_counting(void)
{
    return own && own->counters.handle != PAPI_NULL && !is_unannounced_child();
}

static int check_name(const char *name)
{
    if (strnlen(name, NAME_LIMIT + 1) <= NAME_LIMIT)
        return PAPI_OK;
    return error_set(PAPI_EINVAL, "a region's name may have at most %d bytes", NAME_LIMIT);
}

/* After a failed reading nothing that is open can be measured. The next region starts afresh. */
static int give_up(void)
{
    struct failure cause;
    error_save(&cause);
    halt(own, cause.reason);
    return error_is_negative(error_restore(&cause));
}

/* Few programs look at what these calls return, so the report, or else a notice, tells of it. */
static int fail_to_begin(const char *name)
{
    static atomic_flag has_spoken = ATOMIC_FLAG_INIT;
    if (own && call_log_begin(&own->log, name))
        return give_up();
    if (!atomic_flag_test_and_set(&has_spoken))
        notice("the region \"%.200s\" is not recorded: %s", name, error_reason());
    return own ? give_up() : error_code();
}

static int open_call(const char *name)
{
    struct call *call = call_log_begin(&own->log, name);
    if (!call)
        return fail_to_begin(name);
    call->engine_mark = counters_engine_mark(&own->counters);
    if (counters_read_start(&own->counters, call->values) == PAPI_OK)
        return PAPI_OK;

    /* That was the fault of what went before, such as PAPI_shutdown, so this call is spared. */
    call_log_lose_earlier(&own->log, error_reason());
    close_counters(own);
    if (start_counting() != PAPI_OK)
        return give_up();
    call->engine_mark = counters_engine_mark(&own->counters);
    return counters_read_start(&own->counters, call->values) == PAPI_OK ? PAPI_OK : give_up();
}

int regions_begin(const char *name)
{
    if (check_name(name) != PAPI_OK)
        return error_code();
    if (!is_counting()) {
        if (process.records && is_unannounced_child())
            return error_set(PAPI_ENOSUPP, "a child cannot have regions unless fork has made it");
        if (start_counting() != PAPI_OK)
            return fail_to_begin(name);
    }
    return open_call(name);
}

/* Finds the open call, and what it has measured. It reads first, so that the search is left out. */
static inline int measure(const char *name, struct call **call, long long *values)
{
    if (counters_read_end(&own->counters, values) != PAPI_OK)
        return give_up();
    if (!(*call = call_log_find_open(&own->log, name))) {
        if (check_name(name) != PAPI_OK)
            return error_code();
        output_explain(&process.output, "Warning", "No region \"%s\" is open.", name);
        return error_set(PAPI_EINVAL, "this thread has no open region \"%.200s\"", name);
    }
    counters_subtract(own->counters.plan, (*call)->values, values, values);
    counters_flag_clocks(&own->counters, (*call)->engine_mark);
    return PAPI_OK;
}

static int complete(struct call_log *log, struct call *call, const long long *values)
{
    int64_t now_ns = call->values[0] + values[0];
    if (call->is_to_fold)
        counters_fold(own->counters.plan, values, call->path);
    for (size_t i = 0; i < log->width; i++)
        call->values[i] = values[i];
    call_log_complete(log, call);
    if (__builtin_expect(now_ns >= own->look_ns, false))
        own->look_ns = self_saving_look(&own->counters, log, now_ns);
    return PAPI_OK;
}

static inline int record(const char *name,
                         int (*keep)(struct call_log *, struct call *, const long long *))
{
    if (!is_counting())
        return error_set(PAPI_ENOTRUN,
                         "this thread is not counting, so it has no open region \"%.160s\"", name);
    struct call *call = NULL;
    long long values[own->log.width];
    int result = measure(name, &call, values);
    return result == PAPI_OK ? keep(&own->log, call, values) : result;
}

int regions_read(const char *name)
{
    return record(name, call_log_add_read);
}

int regions_end(const char *name)
{
    return record(name, complete);
}

int regions_stop(void)
{
    if (!is_counting())
        return error_set(PAPI_ENOEVNT, "this thread is not counting any region");
    halt(own, "PAPI_hl_stop was called inside it");
    return PAPI_OK;
}
