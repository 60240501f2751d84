/* The program that saves regions (regions/keeper.h), for those who start it or must overlook it. */
#ifndef UTIL_KEEPER_FILE_H
#define UTIL_KEEPER_FILE_H

#define KEEPER_NAME "papillon-keeper"
#define KEEPER_FILE "papillon/" KEEPER_NAME /* in the folder of libraries */

/* The path by which the library runs its copy, spelt as nothing else would. */
#define KEEPER_COPY "/proc/self/./fd/./2"

/* Its first argument, since only one of the same build can read the records. */
#define KEEPER_PROTOCOL "papillon-" PAPILLON_VERSION

/* One of these may follow. */
#define KEEPER_SERVE                                                                               \
    "--serve"                /* NAME: it has a stand-in, and takes more journals at that socket    \
                              */
#define KEEPER_LATE "--late" /* DIRECTORY: the program had none, and its report goes there */

/* Its parent, where it cannot be an orphan (base/stand_in.h). */
#define STAND_IN_NAME "papillon-parent"

#endif
