/* The program that saves regions (regions/keeper.h), for those who start it or must overlook it. */
#ifndef UTIL_KEEPER_FILE_H
#define UTIL_KEEPER_FILE_H

#define KEEPER_NAME "papillon-keeper"
#define KEEPER_FILE "papillon/" KEEPER_NAME /* in the folder of libraries */

#endif
