#include "papillon/launch/shared_counts.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/tool.h"
#include "papillon/support/output.h"

/* What a new program or thread may use before the agent counts it, and after. */
enum { UNSEEN_PROGRAM_NS = 5000000, UNSEEN_THREAD_NS = 500000, UNSEEN_ANYWAY_NS = 50000000 };

/* They decide what the events mean, so a command that clears its environment must not lose them. */
static const char *const settings[] = {"PAPILLON_SOURCE", "PAPILLON_SYSROOT",
                                       "PAPI_USER_EVENTS_FILE", "LIBPFM_FORCE_PMU"};

static struct {
    pid_t owner;
    char folder[PATH_MAX - 64], board[PATH_MAX], job[PATH_MAX], link[PATH_MAX];
} files;

static void remove_files(void)
{
    if (files.owner != getpid())
        return;
    unlink(files.board);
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
    snprintf(files.board, sizeof files.board, "%s/board", files.folder);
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

static void list_variables(struct board *board)
{
    size_t count = 0;
    snprintf(board->variables[count++], PATH_MAX, "%s=%s/board", BOARD_VARIABLE, files.folder);
    for (size_t i = 0; i < LENGTH(settings); i++)
        if (getenv(settings[i]))
            snprintf(board->variables[count++], PATH_MAX, "%s=%s", settings[i],
                     getenv(settings[i]));
    /* Else a program built with AddressSanitizer refuses to run with anything preloaded. */
    const char *options = getenv("ASAN_OPTIONS");
    snprintf(board->variables[count], PATH_MAX, "ASAN_OPTIONS=verify_asan_link_order=0%s%s",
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

void *boards_add_job_file(struct board *board, size_t size)
{
    snprintf(board->job, sizeof board->job, "%s", files.job);
    return map_new_file(files.job, size, size);
}

struct board *boards_create(const char *agent, const char *const *events, int event_count,
                            bool is_multiplexed, int threshold)
{
    make_folder();
    struct board *board = map_new_file(files.board, board_offset(event_count, BOARD_SLOTS),
                                       board_offset(event_count, 1024));
    find_agent(agent, board->agent);
    list_variables(board);
    for (; board->event_count < event_count; board->event_count++)
        snprintf(board->events[board->event_count], sizeof *board->events, "%s",
                 events[board->event_count]);
    board->is_multiplexed = is_multiplexed;
    board->threshold = threshold;
    return board;
}

void boards_destroy(struct board *board)
{
    munmap(board, board_offset(board->event_count, BOARD_SLOTS));
    remove_files();
}

size_t boards_slot_count(const struct board *board)
{
    size_t used = board->used_slots;
    return used < BOARD_SLOTS ? used : BOARD_SLOTS;
}

bool boards_is_thread(const struct slot *slot)
{
    return slot->state != SLOT_UNUSED && slot->state != SLOT_EXPECTED;
}

bool boards_was_entered(struct board *board)
{
    for (size_t i = 0; i < boards_slot_count(board); i++)
        if (board_slot(board, i)->state == SLOT_RUNNING ||
            board_slot(board, i)->state == SLOT_ENDED)
            return true;
    return false;
}

/* Adds to a process's balance, and returns it. */
static json_int_t adjust(json_t *balances, int pid, int change)
{
    char key[16];
    snprintf(key, sizeof key, "%d", pid);
    json_int_t balance = json_integer_value(json_object_get(balances, key)) + change;
    json_object_set_new(balances, key, json_integer(balance));
    return balance;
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

static void add_problem(json_t *problems, char *sentence)
{
    json_array_append_new(problems, output_text(sentence));
    free(sentence);
}

static void explain(json_t *problems, struct gap gap, const char *what)
{
    if (gap.count == 0)
        return;
    char *more = gap.count > 1 ? tool_print(" and %zu more", gap.count - 1) : tool_print("%s", "");
    add_problem(problems, tool_print("%.*s (process %d)%s: %s", BOARD_NAME_SIZE, gap.first->name,
                                     gap.first->pid, more, what));
    free(more);
}

/* Each program that was expected must have started, and so must the command itself. */
static struct gap find_unentered(struct board *board, pid_t command)
{
    struct gap gap = {0};
    json_t *balances = json_object();
    adjust(balances, command, -(boards_slot_count(board) && board_slot(board, 0)->pid == command));
    for (size_t i = 0; i < boards_slot_count(board); i++)
        if (board_slot(board, i)->starts_program)
            adjust(balances, board_slot(board, i)->pid, 1);
    for (size_t i = 0; i < boards_slot_count(board); i++)
        if (board_slot(board, i)->state == SLOT_EXPECTED &&
            adjust(balances, board_slot(board, i)->pid, -1) < 0)
            widen(&gap, board_slot(board, i));
    json_decref(balances);
    return gap;
}

void boards_explain_gaps(struct board *board, const struct launch *launch, int clock,
                         json_t *problems)
{
    struct gap killed = {0}, running = {0};
    size_t earlier = json_array_size(problems);
    long long seen_ns = UNSEEN_ANYWAY_NS;
    for (size_t i = 0; i < boards_slot_count(board); i++) {
        const struct slot *slot = board_slot(board, i);
        if (slot->state == SLOT_RUNNING)
            widen(slot->pid != launch->pid && kill(slot->pid, 0) == 0 ? &running : &killed, slot);
        seen_ns += slot->counts[clock].value +
                   (slot->starts_program ? UNSEEN_PROGRAM_NS : UNSEEN_THREAD_NS);
    }
    explain(problems, find_unentered(board, launch->pid),
            "could not be entered, as a static or setuid program cannot, so its work is missing");
    explain(problems, killed, "was killed, so its last moments are missing");
    explain(problems, running, "is still running, so only its work so far is counted");
    if (*board->failure)
        add_problem(problems, tool_print("a thread's work is missing: %.*s",
                                         (int)sizeof board->failure, board->failure));
    double user_ns =
        (double)launch->usage.ru_utime.tv_sec * 1e9 + (double)launch->usage.ru_utime.tv_usec * 1e3;
    if (json_array_size(problems) == earlier && user_ns > 1.1 * (double)seen_ns)
        add_problem(
            problems,
            tool_print("about %.0f%% of the command's time was in threads or processes that could "
                       "not be followed, such as those of a bare clone",
                       100 * (1 - (double)(seen_ns - UNSEEN_ANYWAY_NS) / user_ns)));
}
