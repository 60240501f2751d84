/* The subcommands. Each is NAME.c here, or in the folder NAME/ if it has several modules. */
#ifndef COMMANDS_COMMANDS_H
#define COMMANDS_COMMANDS_H

#include "common/tool.h"

extern const struct tool stat_command, record_command, report_command, diff_command, list_command,
    doctor_command, run_command;

#endif
