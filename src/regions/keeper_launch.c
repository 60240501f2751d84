#include "regions/keeper_launch.h"

#include <errno.h>
#include <fcntl.h>
#include <papillon.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/library_file.h"
#include "base/settings.h"
#include "base/spawn.h"
#include "regions/handover.h"
#include "util/keeper_file.h"

enum { LONGEST_START_MS = 10000 };

/* A copy of the keeper's file, from src/keeper/image/. The keeper itself has none. */
extern const char keeper_image[] __attribute__((weak, visibility("hidden")));
extern const char keeper_image_end[] __attribute__((weak, visibility("hidden")));

/* One that is slow is taken to be on its way. */
static const char *await_start(int answer)
{
    struct pollfd wanted = {.fd = answer, .events = POLLIN};
    bool has_failed = TEMP_FAILURE_RETRY(poll(&wanted, 1, LONGEST_START_MS)) == 1 &&
                      read(answer, &(char){0}, 1) != 1;
    return has_failed ? "it ended at once" : NULL;
}

/* Of the environment it gets only what it needs to start and to describe the machine, and so none
 * of what tools preload. `image` is -1, or the file that it is to have as descriptor 2. */
static const char *run(const char *path, int image, int journal, const char *handover)
{
    static const char *const wanted[] = {"LD_LIBRARY_PATH=", "PAPILLON_SYSROOT=", "TMPDIR="};
    const char *environment[COUNT_OF(wanted) + 1] = {0};
    size_t count = 0;
    for (char **entry = environ; entry && *entry && count < COUNT_OF(wanted); entry++)
        for (size_t i = 0; i < COUNT_OF(wanted); i++)
            if (strncmp(*entry, wanted[i], strlen(wanted[i])) == 0)
                environment[count++] = *entry;
    int answer[2];
    if (pipe2(answer, O_CLOEXEC) != 0)
        return strerror(errno);
    const char *arguments[] = {KEEPER_NAME, (KEEPER_PROTOCOL), handover ? KEEPER_SERVE : NULL,
                               handover, NULL};
    struct helper keeper = {
        path, arguments, environment, {journal, answer[1], image}, image < 0 ? 2 : 3};
    int failure = handover ? spawn_under_stand_in(&keeper) : spawn_orphan(&keeper);
    close(answer[1]);
    const char *reason = failure ? strerror(failure) : await_start(answer[0]);
    close(answer[0]);
    return reason;
}

/* To write past the limit would raise a signal. */
static bool run_image(int journal, const char *handover)
{
    size_t size = (uintptr_t)keeper_image_end - (uintptr_t)keeper_image;
    struct rlimit limit;
    if (!size || getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size)
        return false;
    int image = memfd_create(KEEPER_NAME, MFD_CLOEXEC);
    if (image < 0)
        return false;
    bool is_running = write(image, keeper_image, size) == (ssize_t)size &&
                      !run(KEEPER_COPY, image, journal, handover);
    close(image);
    return is_running;
}

/* The file comes first, since some systems forbid a program that is in none, or report it. */
const char *keeper_launch(int journal, const char *handover)
{
    char path[PATH_MAX];
    struct text chosen = settings_trimmed(SETTING_KEEPER);
    if (chosen.length && memchr(chosen.start, '/', chosen.length))
        snprintf(path, PATH_MAX, "%.*s", TEXT_ARGUMENT(chosen));
    else
        library_file_find(KEEPER_FILE, path);
    const char *reason = run(path, -1, journal, handover);
    return reason && !run_image(journal, handover) ? reason : NULL;
}

const char *keeper_launch_through(int connection, int journal)
{
    int failure = handover_send(connection, journal);
    return failure ? strerror(failure) : await_start(connection);
}
