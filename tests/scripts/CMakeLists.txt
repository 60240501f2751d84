# The tests of the checks: those in scripts/, and those that other tests are written with.
# They run none of the product, so a sanitizer has nothing to find in them.
if(PAPILLON_SANITIZE)
  return()
endif()

foreach(script conformance harness layers strict)
  add_script_tests(${script} ${script}.sh)
endforeach()

add_executable(skipper skipper.c)
target_link_libraries(skipper PRIVATE test_support)
add_script_tests(skips skips.sh $<TARGET_FILE:skipper>)
