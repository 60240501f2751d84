#include "engine/destructors.h"

#include <stdexcept>
#include <string>

namespace
{

struct witness {
    int *destroyed; // NOLINT(misc-non-private-member-variables-in-classes)
    ~witness()
    {
        ++*destroyed;
    }
};

} // namespace

// NOLINTNEXTLINE(misc-no-recursion): each level is a frame to unwind.
__attribute__((noinline)) void destructors_around(void (*work)(void), int frames, int *destroyed)
{
    const witness object{destroyed};
    if (frames > 1)
        destructors_around(work, frames - 1, destroyed);
    else
        work();
}

void destructors_throw(int value)
{
    throw std::out_of_range(std::to_string(value));
}

int destructors_catch(void (*work)(void))
{
    try {
        try {
            work();
        } catch (const std::runtime_error &) {
            return -1;
        } catch (...) {
            throw;
        }
    } catch (const std::logic_error &error) {
        return std::stoi(error.what());
    }
    return -1;
}
