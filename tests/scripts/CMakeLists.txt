# The tests of the checks in scripts/.
add_script_tests(layers layers.sh)
add_script_tests(strict strict.sh)

add_executable(skipper skipper.c)
target_link_libraries(skipper PRIVATE test_support)
add_script_tests(skips skips.sh $<TARGET_FILE:skipper>)
