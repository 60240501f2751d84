/* What glibc lacks before 2.30. The build puts this ahead of every file where that is so. */
#ifndef UTIL_OLD_GLIBC_H
#define UTIL_OLD_GLIBC_H

#include <sys/syscall.h>

#define gettid() ((pid_t)syscall(SYS_gettid))

#endif
