# How targets are installed. Every path is relative to the file that holds it, so that the installed tree
# can be moved.
set(papi_version 7.2.0.0)
set(fortran_include ${PROJECT_BINARY_DIR}/fortran)
file(MAKE_DIRECTORY ${fortran_include})

# The way from the installed libraries to another installed folder.
function(path_from_libraries result folder)
  file(RELATIVE_PATH path ${CMAKE_INSTALL_FULL_LIBDIR} ${folder})
  string(REGEX REPLACE "/$" "" path "${path}")
  set(${result} "${path}" PARENT_SCOPE)
endfunction()
path_from_libraries(prefix_from_libraries ${CMAKE_INSTALL_PREFIX})
path_from_libraries(headers_from_libraries ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# Installs a library, and makes it PAPI::<name> in the package and in a parent project.
function(offer_library target name)
  add_library(PAPI::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                             ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             INTERFACE $<BUILD_INTERFACE:${fortran_include}>)
  install(TARGETS ${target} EXPORT PAPI DESTINATION ${CMAKE_INSTALL_LIBDIR}
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

# An RPATH, unlike a RUNPATH, comes before LD_LIBRARY_PATH, where there may be another PAPI.
function(install_program target)
  file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                                             INSTALL_RPATH "$ORIGIN/${libraries};${CMAKE_INSTALL_RPATH}")
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  install(TARGETS ${target} ${ARGN} RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
endfunction()

# The target TARGET, which is the archive libNAME.a. It holds one object, with all of the archives in WHOLE and what
# they need of util. Only the public names are global in it, so that none of the others can meet a program's own.
# The object is also the variable TARGET_object.
function(add_archive target name)
  cmake_parse_arguments(PARSE_ARGV 2 "" "" LAYOUT WHOLE)
  set(object ${PROJECT_BINARY_DIR}/${name}.o)
  list(TRANSFORM _WHOLE REPLACE "^.+$" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
  list(TRANSFORM _LAYOUT PREPEND -T OUTPUT_VARIABLE layout_option)
  add_custom_command(
    OUTPUT ${object} DEPENDS papillon_util ${_WHOLE} ${_LAYOUT}
    COMMAND ${CMAKE_LINKER} -r ${layout_option} -o ${object} --whole-archive ${archives}
            --no-whole-archive $<TARGET_FILE:papillon_util>
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${object}
    VERBATIM)
  add_library(${target} STATIC ${object})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)
  target_link_libraries(${target} INTERFACE ${parts_of_libc})
  set(${target}_object ${object} PARENT_SCOPE)
endfunction()
