#include "papillon/commands/stat/subject.h"

#include <poll.h>
#include <unistd.h>

#include "papillon/sampling/procfs.h"

enum { PIDFD_OPEN = 434, LOOKING_NS = 20 * NS_PER_MS };

void subject_prepare(struct subject *subject, int pid, char **command,
                     const struct engine_run *engine)
{
    *subject = (struct subject){.is_running = pid, .end = -1};
    if (pid) {
        subject->target = target_prepare(pid, command, NULL);
        subject->end = (int)syscall(PIDFD_OPEN, pid, 0);
    } else {
        subject->target.launch = launch_prepare(command, engine);
    }
    subject->pid = pid ? pid : subject->target.launch.pid;
}

void subject_release(struct subject *subject)
{
    if (subject->is_running)
        target_release(&subject->target);
    else
        launch_release(&subject->target.launch);
}

long long subject_elapsed_ns(const struct subject *subject)
{
    return subject->is_running ? target_elapsed_ns(&subject->target)
                               : launch_elapsed_ns(&subject->target.launch);
}

/* Its first thread may have ended before the others. */
static bool has_ended(const struct subject *subject)
{
    struct pollfd end = {subject->end, POLLIN, 0};
    if (subject->end >= 0)
        return poll(&end, 1, 0) > 0;
    struct id_list threads = procfs_threads(subject->pid);
    free(threads.items);
    return threads.count <= 1 && !procfs_is_alive(subject->pid, subject->pid);
}

static bool wait_for_running(struct subject *subject, long long until_ns)
{
    for (;;) {
        long long look_ns = subject_elapsed_ns(subject) + LOOKING_NS;
        bool is_over = target_wait(&subject->target, subject->end,
                                   until_ns >= 0 && until_ns < look_ns ? until_ns : look_ns) ||
                       has_ended(subject);
        subject->elapsed_ns = subject_elapsed_ns(subject);
        if (is_over || (until_ns >= 0 && subject->elapsed_ns >= until_ns))
            return is_over;
    }
}

bool subject_wait(struct subject *subject, long long until_ns)
{
    if (subject->is_running)
        return wait_for_running(subject, until_ns);
    struct launch *launch = &subject->target.launch;
    bool is_over = launch_wait(launch, until_ns);
    subject->elapsed_ns = launch->elapsed_ns;
    return is_over;
}

void subject_reap(struct subject *subject)
{
    if (subject->is_running)
        return;
    launch_reap(&subject->target.launch);
    subject->status = subject->target.launch.status;
}

const struct rusage *subject_usage(const struct subject *subject)
{
    return subject->is_running ? NULL : &subject->target.launch.usage;
}

void subject_finish(struct subject *subject)
{
    if (subject->end >= 0)
        close(subject->end);
    if (subject->is_running)
        subject->status = target_finish(&subject->target);
}
