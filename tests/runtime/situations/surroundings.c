/* What a program finds when it starts, and how it starts another. */
#include <dirent.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "situations.h"

static void print_file(const char *path)
{
    FILE *file = fopen(path, "re");
    NEED(file);
    for (int letter; (letter = getc(file)) != EOF;)
        putchar(letter ? letter : '|');
    putchar('\n');
    fclose(file);
}

static void print_link(const char *path)
{
    char target[4096] = "";
    struct stat status = {0};
    NEED(readlink(path, target, sizeof target - 1) > 0 && stat(path, &status) == 0);
    printf("%s, of %lld bytes\n", target, (long long)status.st_size);
}

static int print_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    printf("module '%s' has %d segments\n", module->dlpi_name, module->dlpi_phnum);
    return 0;
}

static void print_signals(void)
{
    sigset_t blocked, pending;
    stack_t stack;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    sigaltstack(NULL, &stack);
    printf("alternate stack %d\n", stack.ss_flags);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        if (action.sa_handler != SIG_DFL || sigismember(&blocked, number) ||
            sigismember(&pending, number))
            printf("signal %d: %d %d %d\n", number, action.sa_handler == SIG_IGN,
                   sigismember(&blocked, number), sigismember(&pending, number));
    }
}

SITUATION(looking_around)
{
    for (char **argument = own_arguments; *argument; argument++)
        printf("argument '%s'\n", *argument);
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    print_file("/proc/self/cmdline");
    print_file("/proc/self/environ");
    print_file("/proc/self/comm");
    print_link("/proc/self/exe");
    printf("%s on %s, secure %lu\n", (char *)getauxval(AT_EXECFN), (char *)getauxval(AT_PLATFORM),
           getauxval(AT_SECURE));
    dl_iterate_phdr(print_module, NULL);
    print_signals();
    DIR *descriptors = opendir("/proc/self/fd");
    for (struct dirent *entry; descriptors && (entry = readdir(descriptors));)
        printf("descriptor %s\n", entry->d_name);
    work(1);
}

/* Run without random addresses. */
SITUATION(placing_things)
{
    extern char end;
    printf("%p %p %p\n", (void *)own_arguments, (void *)*own_arguments, (void *)environ[0]);
    printf("%#lx %#lx\n", getauxval(AT_RANDOM), getauxval(AT_EXECFN));
    if (getauxval(AT_BASE))
        printf("%p %p\n", (void *)&end, sbrk(0));
}

/* Has each of the programs work. Without random addresses, the stack's limit decides where their
 * libraries lie. */
SITUATION(moving_the_libraries)
{
    for (char **program = arguments; *program; program++) {
        pid_t child = fork();
        if (child == 0) {
            *own_arguments = *program;
            exec_working();
        }
        await(child);
        struct rlimit stack;
        NEED(getrlimit(RLIMIT_STACK, &stack) == 0);
        stack.rlim_cur = (rlim_t)(program - arguments + 1) * (200 << 20);
        NEED(setrlimit(RLIMIT_STACK, &stack) == 0);
    }
}

SITUATION(reading_the_parents_link)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/exe", getppid());
    print_link(path);
    work(1);
}

SITUATION(running_itself_when_deleted)
{
    char target[4096] = "", first[4];
    NEED(unlink(*own_arguments) == 0 && readlink("/proc/self/exe", target, sizeof target - 1) > 0);
    int file = open("/proc/self/exe", O_RDONLY);
    printf("%s as %d has %zd\n", strrchr(target, '/'), file, read(file, first, sizeof first));
    *own_arguments = "/proc/self/exe";
    exec_working();
}

SITUATION(running_by_descriptor)
{
    char *command[] = {"renamed", "working", NULL};
    int file = open(*own_arguments, O_RDONLY | O_CLOEXEC), copy = memfd_create("copy", MFD_CLOEXEC);
    char bytes[65536];
    for (ssize_t size; (size = read(file, bytes, sizeof bytes)) > 0;)
        NEED(write(copy, bytes, (size_t)size) == size);
    const int descriptors[] = {file, copy, open(*own_arguments, O_PATH)};
    for (size_t i = 0; i < 3; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(fexecve(descriptors[i], command, environ));
        await(child);
    }
}

SITUATION(keeping_signals_through_exec)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    sigprocmask(SIG_BLOCK, &one, NULL);
    raise(SIGUSR1);
    signal(SIGHUP, SIG_IGN);
    execl(*own_arguments, "other name", "looking_around", "", "a b", (char *)NULL);
}

/* Tries each of the files. */
SITUATION(failing_to_exec)
{
    static char huge[200000];
    memset(huge, 'a', sizeof huge - 1);
    for (char **path = arguments; *path; path++)
        printf("%s: %s\n", *path, strerror(execv(*path, path) ? errno : 0));
    printf("%s\n", strerror(syscall(SYS_execve, 8, arguments, environ) ? errno : 0));
    printf("%s\n", strerror(syscall(SYS_execve, *own_arguments, 8, environ) ? errno : 0));
    printf("%s\n", strerror(execv(*own_arguments, (char *[]){"a", (char *)8, NULL}) ? errno : 0));
    printf("%s\n", strerror(execv(*own_arguments, (char *[]){huge, NULL}) ? errno : 0));
    printf("next descriptor %d\n", dup(0));
    work(1);
}

SITUATION(changing_root)
{
    NEED(chroot(*arguments) == 0 && chdir("/") == 0 && setgid(65534) == 0 && setuid(65534) == 0);
    work(1);
    *own_arguments = "/situation";
    exec_working();
}
