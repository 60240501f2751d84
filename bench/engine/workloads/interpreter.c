/* Lua on a script with loops, tables, method calls, closures, strings and garbage. */
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

#include "fail.h"
#include "workloads.h"

static const char script[] =
    "local function count_primes(limit)\n"
    "  local composite, count = {}, 0\n"
    "  for i = 1, limit do composite[i] = false end\n"
    "  for i = 2, limit do\n"
    "    if not composite[i] then\n"
    "      count = count + 1\n"
    "      for multiple = i * i, limit, i do composite[multiple] = true end\n"
    "    end\n"
    "  end\n"
    "  return count\n"
    "end\n"
    "local Vector = {}\n"
    "Vector.__index = Vector\n"
    "local function vector(x, y) return setmetatable({x = x, y = y}, Vector) end\n"
    "function Vector:plus(other, scale)\n"
    "  return vector(self.x + other.x * scale, self.y + other.y * scale)\n"
    "end\n"
    "local function orbit(steps)\n"
    "  local place, speed = vector(1, 0), vector(0, 1.1)\n"
    "  for _ = 1, steps do\n"
    "    local distance = math.sqrt(place.x * place.x + place.y * place.y)\n"
    "    speed = speed:plus(place, -0.01 / (distance * distance * distance))\n"
    "    place = place:plus(speed, 0.01)\n"
    "  end\n"
    "  return math.floor(place.x * 1e9)\n"
    "end\n"
    "local function collatz(limit)\n"
    "  local steps = 0\n"
    "  local function after(n) return n % 2 == 0 and n // 2 or 3 * n + 1 end\n"
    "  for start = 1, limit do\n"
    "    local n = start\n"
    "    while n > 1 do n, steps = after(n), steps + 1 end\n"
    "  end\n"
    "  return steps\n"
    "end\n"
    "local function tally_words(count)\n"
    "  local words, tallies, total = {}, {}, 0\n"
    "  for i = 1, count do words[i] = 'word' .. i * i % 1009 end\n"
    "  for word in table.concat(words, ' '):gmatch('%w+') do\n"
    "    tallies[word] = (tallies[word] or 0) + 1\n"
    "    total = total + tallies[word]\n"
    "  end\n"
    "  return total\n"
    "end\n"
    "return count_primes(100000) + orbit(12000) + collatz(2000) + tally_words(12000)\n";

uint64_t lua_run(void)
{
    lua_State *state = luaL_newstate();
    if (!state)
        fail("Lua could not start");
    luaL_openlibs(state);
    if (luaL_dostring(state, script))
        fail("Lua: %s", lua_tostring(state, -1));
    uint64_t checksum = (uint64_t)lua_tointeger(state, -1);
    lua_close(state);
    return checksum;
}
