enable_language(CXX)
find_package(ZLIB REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Lua 5.4 REQUIRED)

# The inherited options include warnings that exist only for C.
get_directory_property(options COMPILE_OPTIONS)
list(TRANSFORM options REPLACE "^-W.*-prototypes$" "$<$<COMPILE_LANGUAGE:C>:\\0>")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp *.S)
add_executable(engine_bench ${sources})
set_target_properties(engine_bench PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_compile_options(engine_bench PRIVATE -O2)
target_include_directories(engine_bench PRIVATE .)
target_include_directories(engine_bench SYSTEM PRIVATE ${LUA_INCLUDE_DIR})
target_link_libraries(engine_bench PRIVATE papi ZLIB::ZLIB SQLite::SQLite3 ${LUA_LIBRARIES} Threads::Threads m)
