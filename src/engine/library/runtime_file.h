/* Where the runtime's file is, for a library that must start it or put it into another process. */
#ifndef ENGINE_LIBRARY_RUNTIME_FILE_H
#define ENGINE_LIBRARY_RUNTIME_FILE_H

/* As library_file_find gives it. The first call opens a descriptor for a moment, and is not for a
 * signal handler. */
const char *runtime_file_path(void);

#endif
