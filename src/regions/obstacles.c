#include "regions/obstacles.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process_mark.h"
#include "base/spawn.h"

static enum { NOT_PROCESS_1, STARTED_FREE, STARTED_WITH_FILTER } start;

struct confinement {
    bool has_filter, may_add_filter;
    unsigned long long filters; /* 0 before Linux 5.9 */
};

/* The signs of Kubernetes, of Podman, LXC and systemd, and of Docker. */
static bool is_in_container(void)
{
    return secure_getenv("KUBERNETES_SERVICE_HOST") || secure_getenv("container") ||
           access("/.dockerenv", F_OK) == 0;
}

void obstacles_note_start(void)
{
    start = is_in_container() && prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0 ? STARTED_WITH_FILTER
                                                                       : STARTED_FREE;
}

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
    if (strcmp(line, "Seccomp_filters") == 0)
        found->filters = value;
    return true;
}

static bool read_confinement(const char *path, struct confinement *found)
{
    char line[128];
    *found = (struct confinement){0};
    return file_each_line(path, line, sizeof line, note_confinement, found);
}

static bool has_container_a_filter(void)
{
    struct confinement first;
    if (start != NOT_PROCESS_1)
        return start == STARTED_WITH_FILTER;
    return is_in_container() && read_confinement("/proc/1/status", &first) && first.has_filter;
}

/* A filter may kill at the very attempt. A container's does not, since programs start others there
 * all the time. That is one which the process could not have installed, or else its only one. */
static bool may_be_in_sandbox(void)
{
    struct confinement own;
    if (!read_confinement("/proc/thread-self/status", &own))
        return true;
    return own.has_filter && own.may_add_filter && !(own.filters == 1 && has_container_a_filter());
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

const char *obstacles_find(void)
{
    if (getauxval(AT_SECURE))
        return "the program is privileged";
    if (may_be_in_sandbox())
        return "the program may be in a sandbox";
    if (!process_mark_get())
        return "the kernel cannot hide memory from a child";
    if (starts_children_in_other_namespace())
        return "the program's children go in another PID namespace";
    if (obstacles_adopts_orphans() && !spawn_can_have_stand_in())
        return "it would become a child of the program, which is process 1 or a subreaper";
    return NULL;
}

bool obstacles_adopts_orphans(void)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper, 0, 0, 0);
    return is_subreaper || getpid() == 1;
}
