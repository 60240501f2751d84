add_test_programs(papi)

include(CheckLanguage)
check_language(Fortran)
if(NOT CMAKE_Fortran_COMPILER)
  add_skipped_test(fortran_programs "there is no Fortran compiler")
  return()
endif()
enable_language(Fortran)

file(GLOB sources CONFIGURE_DEPENDS *.F *.f90)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fortran_${name} ${source})
  # The sanitizers are the C compiler's.
  set_target_properties(fortran_${name} PROPERTIES COMPILE_OPTIONS "" LINKER_LANGUAGE C)
  target_link_libraries(fortran_${name} PRIVATE papi)
  # Else the dynamic linker would be counted in the first region that calls each routine.
  target_link_options(fortran_${name} PRIVATE LINKER:-z,now)
  add_test(NAME fortran_${name} COMMAND fortran_${name})
  set_tests_properties(fortran_${name} PROPERTIES TIMEOUT 120 ENVIRONMENT
                       "PAPILLON_SOURCE=software;PAPI_OUTPUT_DIRECTORY=${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
