#include "common/tool.h"
#include "papillon/symbols/symbols.h"

struct symbols *symbols_open(const struct recorded_module *module, const char *folder,
                             char **problem)
{
    (void)module, (void)folder;
    *problem =
        tool_print("this build lacks libdw, so functions have only addresses. Install the "
                   "package libdw-dev and build Papillon again, or report on another machine");
    return NULL;
}

void symbols_locate(struct symbols *symbols, uint64_t address, struct location *location)
{
    (void)symbols, (void)address, (void)location;
}

void symbols_close(struct symbols *symbols)
{
    (void)symbols;
}
