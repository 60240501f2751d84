#include "papillon/launch/shared_counts.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "papillon/support/containers.h"

/* What a new program or thread may use before the agent counts it, and after. */
enum { UNSEEN_PROGRAM_NS = 5000000, UNSEEN_THREAD_NS = 500000, UNSEEN_ANYWAY_NS = 50000000 };

/* They decide what the events mean, so a command that clears its environment must not lose them. */
static const char *const settings[] = {"PAPILLON_SOURCE", "PAPILLON_SYSROOT",
                                       "PAPI_USER_EVENTS_FILE", "LIBPFM_FORCE_PMU"};

static struct {
    pid_t owner;
    char folder[PATH_MAX - 64], counts[PATH_MAX], job[PATH_MAX], link[PATH_MAX];
} files;

static void remove_files(void)
{
    if (files.owner != getpid())
        return;
    unlink(files.counts);
    unlink(files.job);
    unlink(files.link);
    rmdir(files.folder);
    files.owner = 0;
}

static void make_folder(void)
{
    const char *base = getenv("TMPDIR");
    char *absolute = realpath(base && *base ? base : P_tmpdir, NULL);
    if (absolute)
        snprintf(files.folder, sizeof files.folder, "%s/papillon-XXXXXX", absolute);
    if (!absolute || !mkdtemp(files.folder))
        tool_fail("cannot make a temporary directory in %s: %s", base && *base ? base : P_tmpdir,
                  strerror(errno));
    free(absolute);
    snprintf(files.counts, sizeof files.counts, "%s/counts", files.folder);
    snprintf(files.job, sizeof files.job, "%s/job", files.folder);
    snprintf(files.link, sizeof files.link, "%s/lib", files.folder);
    files.owner = getpid();
    atexit(remove_files);
}

/* LD_PRELOAD cannot hold a path with a space or a colon. */
static void find_agent(const char *agent, char path[PATH_MAX])
{
    char *file = launch_library_folder();
    bool is_linked = strpbrk(file, " :") && symlink(file, files.link) == 0;
    char *whole = tool_print("%s/papillon/%s", is_linked ? files.link : file, agent);
    if (access(whole, R_OK) != 0)
        tool_fail("cannot read %s: %s", whole, strerror(errno));
    snprintf(path, PATH_MAX, "%s", whole);
    free(whole);
    free(file);
}

static void list_variables(struct board *shared)
{
    size_t count = 0;
    snprintf(shared->variables[count++], PATH_MAX, "%s=%s/counts", BOARD_VARIABLE, files.folder);
    for (size_t i = 0; i < LENGTH(settings); i++)
        if (getenv(settings[i]))
            snprintf(shared->variables[count++], PATH_MAX, "%s=%s", settings[i],
                     getenv(settings[i]));
    /* Else a program built with AddressSanitizer refuses to run with anything preloaded. */
    const char *options = getenv("ASAN_OPTIONS");
    snprintf(shared->variables[count], PATH_MAX, "ASAN_OPTIONS=verify_asan_link_order=0%s%s",
             options ? ":" : "", options ? options : "");
}

/* The first `reserved` bytes get their room at once, since a full disk would later be a SIGBUS. */
static void *map_new_file(const char *path, size_t size, size_t reserved)
{
    /* A limit on the size of files must give an error, and not a signal. */
    void (*on_too_large)(int) = signal(SIGXFSZ, SIG_IGN);
    int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    void *memory = descriptor >= 0 && ftruncate(descriptor, (off_t)size) == 0 &&
                           (errno = posix_fallocate(descriptor, 0, (off_t)reserved)) == 0
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                       : MAP_FAILED;
    if (memory == MAP_FAILED)
        tool_fail("cannot make %s: %s", path, strerror(errno));
    signal(SIGXFSZ, on_too_large);
    close(descriptor);
    return memory;
}

void *shared_counts_add_file(struct board *shared, size_t size)
{
    snprintf(shared->job, sizeof shared->job, "%s", files.job);
    return map_new_file(files.job, size, size);
}

struct board *shared_counts_create(const char *agent, const char *const *events, int event_count,
                                   bool is_multiplexed, int threshold)
{
    make_folder();
    struct board *shared = map_new_file(files.counts, board_offset(event_count, BOARD_SLOTS),
                                        board_offset(event_count, 1024));
    find_agent(agent, shared->agent);
    list_variables(shared);
    for (; shared->event_count < event_count; shared->event_count++)
        snprintf(shared->events[shared->event_count], sizeof *shared->events, "%s",
                 events[shared->event_count]);
    shared->is_multiplexed = is_multiplexed;
    shared->threshold = threshold;
    return shared;
}

void shared_counts_destroy(struct board *shared)
{
    munmap(shared, board_offset(shared->event_count, BOARD_SLOTS));
    remove_files();
}

size_t shared_counts_slots(const struct board *shared)
{
    size_t used = shared->used_slots;
    return used < BOARD_SLOTS ? used : BOARD_SLOTS;
}

const struct slot *shared_counts_thread(struct board *shared, size_t slot)
{
    const struct slot *own = board_slot(shared, slot);
    enum slot_state state = own->state;
    return state != SLOT_UNUSED && state != SLOT_EXPECTED ? own : NULL;
}

/* The measured program may be writing it, so its end is not trusted. */
const char *shared_counts_name(const struct slot *slot)
{
    char name[BOARD_NAME_SIZE + 1] = "";
    return intern(memcpy(name, slot->name, BOARD_NAME_SIZE));
}

bool shared_counts_agent_ran(struct board *shared)
{
    for (size_t i = 0; i < shared_counts_slots(shared); i++)
        if (board_slot(shared, i)->state == SLOT_RUNNING ||
            board_slot(shared, i)->state == SLOT_ENDED)
            return true;
    return false;
}

struct gap {
    size_t count;
    const struct slot *first;
};

static void widen(struct gap *gap, const struct slot *slot)
{
    if (gap->count++ == 0)
        gap->first = slot;
}

static void explain(struct strings *problems, struct gap gap, const char *what)
{
    if (gap.count == 0)
        return;
    const char *more = gap.count > 1 ? intern_print(" and %zu more", gap.count - 1) : "";
    strings_add(problems, intern_print("%s (process %d)%s: %s", shared_counts_name(gap.first),
                                       gap.first->pid, more, what));
}

struct process_starts {
    int pid;
    int unexpected; /* programs that started, less those that were expected */
};

/* Each program that was expected must have started, and so must the command itself. */
static struct gap find_unentered(struct board *shared, pid_t command)
{
    struct gap gap = {0};
    size_t count = shared_counts_slots(shared);
    MAP_OF(struct process_starts) processes = {0};
    MAP_ITEM(processes, pid, command)->unexpected =
        -(count && board_slot(shared, 0)->pid == command);
    for (size_t i = 0; i < count; i++)
        if (board_slot(shared, i)->starts_program)
            MAP_ITEM(processes, pid, board_slot(shared, i)->pid)->unexpected++;
    for (size_t i = 0; i < count; i++)
        if (board_slot(shared, i)->state == SLOT_EXPECTED &&
            --MAP_ITEM(processes, pid, board_slot(shared, i)->pid)->unexpected < 0)
            widen(&gap, board_slot(shared, i));
    MAP_FREE(processes);
    return gap;
}

void shared_counts_explain_gaps(struct board *shared, const struct launch *launch, int clock,
                                struct strings *problems)
{
    struct gap killed = {0}, running = {0};
    size_t earlier = problems->count;
    long long seen_ns = UNSEEN_ANYWAY_NS;
    for (size_t i = 0; i < shared_counts_slots(shared); i++) {
        const struct slot *slot = board_slot(shared, i);
        if (slot->state == SLOT_RUNNING)
            widen(slot->pid != launch->pid && kill(slot->pid, 0) == 0 ? &running : &killed, slot);
        seen_ns += slot->counts[clock].value +
                   (slot->starts_program ? UNSEEN_PROGRAM_NS : UNSEEN_THREAD_NS);
    }
    explain(problems, find_unentered(shared, launch->pid),
            "could not be entered, as a static or setuid program cannot, so its work is missing");
    explain(problems, killed, "was killed, so its last moments are missing");
    explain(problems, running, "is still running, so only its work so far is counted");
    if (*shared->failure)
        strings_add(problems, intern_print("a thread's work is missing: %.*s",
                                           (int)sizeof shared->failure, shared->failure));
    double user_ns =
        (double)launch->usage.ru_utime.tv_sec * 1e9 + (double)launch->usage.ru_utime.tv_usec * 1e3;
    if (problems->count == earlier && user_ns > 1.1 * (double)seen_ns)
        strings_add(problems,
                    intern_print(
                        "about %.0f%% of the command's time was in threads or processes that could "
                        "not be followed, such as those of a bare clone",
                        100 * (1 - (double)(seen_ns - UNSEEN_ANYWAY_NS) / user_ns)));
}
