#include "util/pattern.h"

#include <fnmatch.h>
#include <string.h>

#include "util/text.h"

bool pattern_is_one(const char *name)
{
    return strchr(name, '*');
}

bool pattern_matches(const char *pattern, const char *name)
{
    struct text short_pattern = text_of(pattern), rest = text_of(name);
    const char *device = strstr(name, ":device_");
    return fnmatch(pattern, name, FNM_CASEFOLD) == 0 ||
           (device && text_skip_prefix(&rest, "nvml:::") &&
            text_skip_prefix(&short_pattern, "nvml:::") &&
            fnmatch(short_pattern.start, device + 1, FNM_CASEFOLD) == 0);
}
