enable_language(CXX)
find_package(ZLIB REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Lua 5.4 REQUIRED)

# Only so that it is checked like the rest; the benchmark times the compiler on it.
add_library(engine_bench_inputs OBJECT inputs/unit.c)
add_executable(engine_bench_threads inputs/threads.c)
target_link_libraries(engine_bench_threads PRIVATE Threads::Threads)

file(GLOB sources CONFIGURE_DEPENDS *.c *.S workloads/*.c workloads/*.cpp)
add_executable(engine_bench ${sources})
set_target_properties(engine_bench PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_compile_options(engine_bench PRIVATE -O2)
target_include_directories(engine_bench PRIVATE .)
target_include_directories(engine_bench SYSTEM PRIVATE ${LUA_INCLUDE_DIR})
target_link_libraries(engine_bench PRIVATE papi ZLIB::ZLIB SQLite::SQLite3 ${LUA_LIBRARIES} Threads::Threads m)
