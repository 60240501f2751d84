#include "regions/keeper.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/library_file.h"
#include "base/own_io.h"
#include "base/process_mark.h"
#include "base/settings.h"
#include "base/spawn.h"
#include "regions/journal.h"
#include "util/keeper_file.h"

enum { LONGEST_WAIT_SECONDS = 30 };

struct confinement {
    bool has_filter, may_add_filter;
};

static bool note_confinement(char *line, void *context)
{
    struct confinement *found = context;
    char *colon = strchr(line, ':');
    if (!colon)
        return true;
    *colon = '\0';
    unsigned long long value = strtoull(colon + 1, NULL, 16);
    found->has_filter |= strcmp(line, "Seccomp") == 0 && value;
    found->may_add_filter |= (strcmp(line, "NoNewPrivs") == 0 && value) ||
                             (strcmp(line, "CapEff") == 0 && value & 1ULL << CAP_SYS_ADMIN);
    return true;
}

/* A filter may kill at the very attempt. One that the process could not have installed itself is a
 * container's, under which programs start others all the time. */
static bool may_be_in_sandbox(void)
{
    char line[128];
    struct confinement found = {0};
    return !file_each_line("/proc/thread-self/status", line, sizeof line, note_confinement,
                           &found) ||
           (found.has_filter && found.may_add_filter);
}

/* An orphan goes to the nearest such ancestor, which might take it for a child of its own. */
static bool adopts_orphans(const struct run_origin *origin)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper, 0, 0, 0);
    return is_subreaper || getpid() == 1 || origin->pid == 1;
}

/* The first process there closes the namespace for good when it ends, and adopts all orphans. On
 * some kernels the link leads nowhere until there is one. */
static bool starts_children_in_other_namespace(void)
{
    static const char link[] = "/proc/thread-self/ns/pid_for_children";
    struct stat own, childrens;
    return stat("/proc/thread-self/ns/pid", &own) == 0 && lstat(link, &childrens) == 0 &&
           (stat(link, &childrens) != 0 || childrens.st_ino != own.st_ino);
}

static const char *find_obstacle(const struct run_origin *origin)
{
    if (getauxval(AT_SECURE))
        return "the program is privileged";
    if (may_be_in_sandbox())
        return "the program may be in a sandbox";
    if (!process_mark_get())
        return "the kernel cannot hide memory from a child";
    if (adopts_orphans(origin))
        return "it would become a child of the program, which is process 1 or a subreaper";
    return starts_children_in_other_namespace()
               ? "the program's children go in another PID namespace"
               : NULL;
}

static void find_program(char path[PATH_MAX])
{
    struct text chosen = settings_trimmed(SETTING_KEEPER);
    if (chosen.length && memchr(chosen.start, '/', chosen.length))
        snprintf(path, PATH_MAX, "%.*s", (int)chosen.length, chosen.start);
    else
        library_file_find(KEEPER_FILE, path);
}

/* Of the environment it gets only what it needs to start and to describe the machine, and so none
 * of what tools preload. */
static int launch(int file)
{
    char path[PATH_MAX];
    find_program(path);
    static const char *const wanted[] = {"LD_LIBRARY_PATH=", "PAPILLON_SYSROOT=", "TMPDIR="};
    const char *environment[COUNT_OF(wanted) + 1] = {0};
    size_t count = 0;
    for (char **entry = environ; entry && *entry && count < COUNT_OF(wanted); entry++)
        for (size_t i = 0; i < COUNT_OF(wanted); i++)
            if (strncmp(*entry, wanted[i], strlen(wanted[i])) == 0)
                environment[count++] = *entry;
    return spawn_orphan(path, (const char *[]){KEEPER_NAME, KEEPER_PROTOCOL, NULL}, environment,
                        file);
}

static void make_mutex(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

static struct process_records *make_records(const struct plan *plan,
                                            const struct run_origin *origin, const char *directory)
{
    struct arena arena = {0};
    struct process_records *records = arena_allocate(&arena, sizeof *records);
    if (!records || !(records->plan = plan_copy(plan, &arena)) ||
        !(records->directory = arena_copy_text(&arena, directory)))
        return NULL;
    records->pid = getpid();
    run_identify(origin, &records->run);
    struct own_io_section section;
    own_io_begin(&section);
    output_folder_claim(directory, &records->run,
                        records->run.rank == NO_RANK && records->pid == origin->pid,
                        &records->saved);
    own_io_end(&section);
    clock_gettime(CLOCK_REALTIME, &records->begun);
    make_mutex(&records->storing);
    return records;
}

struct process_records *keeper_start(const struct plan *plan, const struct run_origin *origin,
                                     const char *directory, const char **obstacle)
{
    bool is_wanted = directory[0] == '/' && settings_is_on(SETTING_KEEPER, true);
    *obstacle = is_wanted ? find_obstacle(origin) : NULL;
    int file = -1, failure = 0;
    if (is_wanted && !*obstacle && (file = journal_share()) < 0)
        failure = errno;
    struct process_records *records = make_records(plan, origin, directory);
    journal_set_root(records);
    if (file >= 0) {
        failure = records ? launch(file) : 0;
        close(file);
    }
    if (failure)
        *obstacle = strerror(failure);
    return records;
}

bool keeper_take_turn(struct process_records *records)
{
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += LONGEST_WAIT_SECONDS;
    int result = pthread_mutex_timedlock(&records->storing, &limit);
    return (result == EOWNERDEAD ? pthread_mutex_consistent(&records->storing) : result) == 0;
}
