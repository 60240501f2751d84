# Whole programs that were not written for the library, counted through LD_PRELOAD.
if(NOT PAPILLON_ENGINE)
  add_skipped_test(whole_programs "this build has no engine")
  return()
endif()

add_library(whole_preload MODULE preload.c)
target_link_libraries(whole_preload PRIVATE papi)

find_package(OpenMP QUIET COMPONENTS C)
if(OpenMP_C_FOUND)
  add_executable(whole_openmp openmp.c)
  # The test counts square-root instructions, so each root must be one of them.
  target_compile_options(whole_openmp PRIVATE -O2 -fno-tree-vectorize)
  target_link_libraries(whole_openmp PRIVATE OpenMP::OpenMP_C m)
  set(whole_openmp $<TARGET_FILE:whole_openmp>)
endif()

if(PAPILLON_SANITIZE)
  add_skipped_test(whole_programs "a sanitized library cannot be preloaded into a program that is not")
else()
  add_script_tests(whole programs.sh $<TARGET_FILE:whole_preload> ${whole_openmp})
endif()
