#include "engine/remote/attach/refusal.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/remote/attach/inspect.h"

bool refusal_set(struct refusal *refusal, enum refusal_kind kind, const char *format, ...)
{
    if (refusal->kind != REFUSAL_NONE)
        return false;
    va_list arguments;
    va_start(arguments, format);
    refusal->kind = kind;
    vsnprintf(refusal->text, sizeof refusal->text, format, arguments);
    va_end(arguments);
    return false;
}

int refusal_yama_scope(void)
{
    char text[16];
    return inspect_text("/proc/sys/kernel/yama/ptrace_scope", text, sizeof text)
               ? (int)strtol(text, NULL, 10)
               : 0;
}

/* The kernel itself would look for the process first. */
static bool is_ptrace_filtered(void)
{
    return ptrace(PTRACE_CONT, 0, 0, 0) != 0 && errno != ESRCH;
}

static bool explain_owner(struct refusal *refusal, int tid, const struct inspect_status *status)
{
    char path[32];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/mem", tid);
    for (int i = 0; i < IDENTITIES; i++) {
        bool is_user = status->users[i] != getuid();
        if (is_user || status->groups[i] != getgid())
            return refusal_set(refusal, REFUSAL_FORBIDDEN,
                               "process %d belongs to another %s (%u); measure it as that one, or "
                               "with CAP_SYS_PTRACE",
                               status->pid, is_user ? "user" : "group",
                               is_user ? status->users[i] : status->groups[i]);
    }
    if (stat(path, &file) == 0 && file.st_uid != getuid())
        return refusal_set(refusal, REFUSAL_FORBIDDEN,
                           "process %d is closed to its user (it is not dumpable); measure it with "
                           "CAP_SYS_PTRACE",
                           status->pid);
    return true;
}

bool refusal_explain(struct refusal *refusal, int tid)
{
    struct inspect_status status, own = {0}, tracer = {0};
    inspect_status(gettid(), &own);
    bool is_capable = own.capabilities >> CAP_SYS_PTRACE & 1;
    int scope = refusal_yama_scope();
    if (!inspect_status(tid, &status) || status.has_ended)
        return refusal_set(refusal, REFUSAL_GONE,
                           "there is no process or thread %d; name one that is running", tid);
    if (is_ptrace_filtered())
        return refusal_set(refusal, REFUSAL_FORBIDDEN,
                           "a seccomp filter forbids ptrace here, as a container's may; run the "
                           "container with --cap-add SYS_PTRACE, or a profile that allows ptrace");
    if (status.tracer) {
        inspect_status(status.tracer, &tracer);
        return refusal_set(refusal, REFUSAL_FORBIDDEN,
                           "process %d has a tracer already, %s (thread %d); detach that first, or "
                           "attach from that thread",
                           status.pid, tracer.name, status.tracer);
    }
    if (!status.has_memory)
        return refusal_set(refusal, REFUSAL_UNFIT,
                           "process %d is the kernel's own, and only user code can be counted",
                           status.pid);
    if (!is_capable && !explain_owner(refusal, tid, &status))
        return false;
    if (scope >= 3)
        return refusal_set(refusal, REFUSAL_FORBIDDEN,
                           "kernel.yama.ptrace_scope is 3, which forbids all tracing until the "
                           "next boot; start the program with papillon stat instead");
    if (scope > 0 && !is_capable)
        return refusal_set(refusal, REFUSAL_FORBIDDEN,
                           "kernel.yama.ptrace_scope is %d, which allows tracing only %s; run "
                           "`sysctl kernel.yama.ptrace_scope=0` as root, or measure as root",
                           scope, scope == 1 ? "one's own descendants" : "with CAP_SYS_PTRACE");
    refusal->is_guess = !refusal->kind;
    return refusal_set(
        refusal, REFUSAL_FORBIDDEN,
        "process %d may not be traced: it has capabilities that the caller lacks, or "
        "a security module (AppArmor, SELinux, Landlock) forbids it; measure it from "
        "where it was started",
        status.pid);
}
