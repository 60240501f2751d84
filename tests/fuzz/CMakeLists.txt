add_test_programs(layers)
target_compile_definitions(fuzz_inputs PRIVATE FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")

add_executable(replay_recordings replay_recordings.c recording_fuzzer.c)
target_link_libraries(replay_recordings PRIVATE papillon_commands)
file(GLOB kept_recordings CONFIGURE_DEPENDS recordings/*)
add_test(NAME fuzz_recordings COMMAND replay_recordings ${kept_recordings})

# Only `make fuzz`, which configures for Clang, links these. They take the library's archives, since
# libpapi.so does not load with libFuzzer's coverage in it.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.c)
target_include_directories(fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzzer PRIVATE layers -fsanitize=fuzzer)

add_executable(recording_fuzzer EXCLUDE_FROM_ALL recording_fuzzer.c)
target_link_libraries(recording_fuzzer PRIVATE commands papillon_common entry_points layers -fsanitize=fuzzer)
target_link_options(recording_fuzzer PRIVATE LINKER:--as-needed)
