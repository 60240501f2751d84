# Whole programs that were not written for the library, counted through LD_PRELOAD.
if(NOT PAPILLON_TESTS OR NOT PAPILLON_ENGINE)
  return()
endif()

add_library(whole_preload MODULE tests/whole/preload.c)
target_link_libraries(whole_preload PRIVATE papi)

find_package(OpenMP QUIET COMPONENTS C)
if(OpenMP_C_FOUND)
  add_executable(whole_openmp tests/whole/openmp.c)
  # The test counts square-root instructions, so each root must be one of them.
  target_compile_options(whole_openmp PRIVATE -O2 -fno-tree-vectorize)
  target_link_libraries(whole_openmp PRIVATE OpenMP::OpenMP_C m)
  set(whole_openmp $<TARGET_FILE:whole_openmp>)
endif()

# Each function test_NAME in the script is the test whole_NAME.
set(whole_script ${PROJECT_SOURCE_DIR}/tests/whole/programs.sh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${whole_script})
file(STRINGS ${whole_script} whole_functions REGEX "^test_[a-z_]+\\(\\)")
string(REGEX MATCHALL "test_[a-z_]+" whole_functions "${whole_functions}")
foreach(function ${whole_functions})
  string(REGEX REPLACE "^test_" "" name ${function})
  if(PAPILLON_SANITIZE)
    add_test(NAME whole_${name} COMMAND ${CMAKE_COMMAND} -E echo
             "skipped: a sanitized library cannot be preloaded into a program that is not")
  else()
    add_test(NAME whole_${name} COMMAND ${whole_script} ${name} $<TARGET_FILE:whole_preload> ${whole_openmp})
  endif()
  set_tests_properties(whole_${name} PROPERTIES TIMEOUT 120 SKIP_REGULAR_EXPRESSION "^skipped: ")
endforeach()
