/* Finds the files that are installed with the library. */
#ifndef BASE_LIBRARY_FILE_H
#define BASE_LIBRARY_FILE_H

#include <limits.h>

/* Gives the absolute path of a program in the folder of libraries: beside the shared library,
 * wherever that has been moved. For the static one, it is where it was meant to be installed, or
 * else in the tree of a Papillon on PATH. No file need be there. It opens a descriptor for a
 * moment. */
void library_file_find(const char *name, char path[PATH_MAX]);

#endif
