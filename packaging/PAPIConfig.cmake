# Papillon's PAPI: the libraries PAPI::PAPI and PAPI::SDE, each also with _static, and the command PAPI::papillon.
if(NOT TARGET PAPI::PAPI)
  include("${CMAKE_CURRENT_LIST_DIR}/PAPITargets.cmake")
  # CMake drops its own search path when it installs a program, which might then load another PAPI.
  if(NOT CMAKE_SKIP_RPATH AND NOT CMAKE_SKIP_INSTALL_RPATH)
    set_property(TARGET PAPI::PAPI PAPI::SDE APPEND PROPERTY INTERFACE_LINK_OPTIONS
                 "LINKER:-rpath,$<TARGET_FILE_DIR:PAPI::PAPI>")
  endif()
endif()

# For projects that were written for a FindPAPI module.
get_target_property(PAPI_INCLUDE_DIRS PAPI::PAPI INTERFACE_INCLUDE_DIRECTORIES)
set(PAPI_LIBRARIES PAPI::PAPI)
