#include "engine/library/runtime_file.h"

#include <errno.h>
#include <pthread.h>

#include "base/library_file.h"
#include "engine/remote/exec.h"

static char path[PATH_MAX];

static void find(void)
{
    int applications = errno;
    library_file_find(RUNTIME_FILE, path);
    errno = applications;
}

const char *runtime_file_path(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find);
    return path;
}
