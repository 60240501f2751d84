# The Fortran headers. The routines are C, in libpapi, so only the tests need a Fortran compiler.
set(headers ${PROJECT_SOURCE_DIR}/include)
set(fortran_headers fpapi.h f77papi.h f90papi.h)
list(TRANSFORM fortran_headers PREPEND ${fortran_include}/)

add_custom_command(
  OUTPUT ${fortran_include}/probe.c
  COMMAND ${CMAKE_COMMAND} -DINCLUDE=${headers} -DOUTPUT=${fortran_include}/probe.c
          -P ${CMAKE_CURRENT_SOURCE_DIR}/fortran_probe.cmake
  DEPENDS fortran_probe.cmake ${headers}/papi.h ${headers}/papiStdEventDefs.h
  VERBATIM)
add_library(papillon_fortran_probe OBJECT ${fortran_include}/probe.c)
target_include_directories(papillon_fortran_probe PRIVATE ${headers})
# The object must hold the assembler's output, which link-time optimisation would put off.
target_compile_options(papillon_fortran_probe PRIVATE -fno-lto)

add_custom_command(
  OUTPUT ${fortran_headers}
  COMMAND ${CMAKE_COMMAND} -DPROBE=$<TARGET_OBJECTS:papillon_fortran_probe> -DOUTPUT=${fortran_include}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/fortran_headers.cmake
  DEPENDS fortran_headers.cmake papillon_fortran_probe $<TARGET_OBJECTS:papillon_fortran_probe>
  VERBATIM)
add_custom_target(papillon_fortran_headers ALL DEPENDS ${fortran_headers})
install(FILES ${fortran_headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
