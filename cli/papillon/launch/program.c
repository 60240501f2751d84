#include "papillon/launch/program.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/tool.h"

char *obstacle_find_program(const char *program)
{
    const char *folders = getenv("PATH");
    if (!folders)
        folders = "/bin:/usr/bin";
    for (size_t length; !strchr(program, '/'); folders += length + 1) {
        length = strcspn(folders, ":");
        char *path = tool_print("%.*s%s%s", (int)length, folders, length ? "/" : "", program);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
        if (!folders[length])
            break;
    }
    return tool_print("%s", program);
}

static bool gains_privilege(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 &&
           (((file.st_mode & S_ISUID) && file.st_uid != getuid()) ||
            ((file.st_mode & S_ISGID) && file.st_gid != getgid()) ||
            (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0));
}

/* The dynamic linker itself names no interpreter either, but may be run as a program. */
static enum obstacle examine(int descriptor, const char *path)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    if (pread(descriptor, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return OBSTACLE_NONE;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return OBSTACLE_FOREIGN;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (pread(descriptor, &segment, sizeof segment,
                  (off_t)(header.e_phoff + i * sizeof segment)) != sizeof segment ||
            segment.p_type == PT_INTERP)
            return OBSTACLE_NONE;
    return strncmp(basename(path), "ld-", 3) == 0 ? OBSTACLE_NONE : OBSTACLE_STATIC;
}

enum obstacle obstacle_of(const char *program)
{
    char *path = obstacle_find_program(program);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    enum obstacle obstacle =
        gains_privilege(path) ? OBSTACLE_PRIVILEGED : examine(descriptor, path);
    if (descriptor >= 0)
        close(descriptor);
    free(path);
    return obstacle;
}

const char *obstacle_text(enum obstacle obstacle)
{
    static const char *const texts[] = {
        [OBSTACLE_NONE] = "did not load the agent",
        [OBSTACLE_STATIC] = "is statically linked",
        [OBSTACLE_PRIVILEGED] = "gains privileges when it starts (setuid)",
        [OBSTACLE_FOREIGN] = "is a 32-bit program",
    };
    return texts[obstacle];
}
