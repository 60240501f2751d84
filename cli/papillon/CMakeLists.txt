# The papillon command. All but main() is an archive, which tests link.
find_path(DW_INCLUDE_DIR elfutils/libdwfl.h)
find_library(DW_LIBRARY dw)
find_library(ELF_LIBRARY elf)
add_library(papillon_commands STATIC)
if(DW_INCLUDE_DIR AND DW_LIBRARY AND ELF_LIBRARY)
  folder_sources(sources "^main[.]c$" "[/_]absent[.]c$")
  target_include_directories(papillon_commands SYSTEM PRIVATE ${DW_INCLUDE_DIR})
  target_link_libraries(papillon_commands PUBLIC ${DW_LIBRARY} ${ELF_LIBRARY})
  set_target_properties(papillon_commands PROPERTIES HAS_LIBDW ON)
else()
  say_missing("libdw (libdw-dev or elfutils-devel) was not found, so `papillon report` will show a recording's "
              "addresses, and not its functions and source lines. `papillon record` does not need it.")
  folder_sources(sources "^main[.]c$" "/libdw/")
  set_target_properties(papillon_commands PROPERTIES HAS_LIBDW OFF)
endif()
target_sources(papillon_commands PRIVATE ${sources})

target_include_directories(papillon_commands PRIVATE ${PROJECT_SOURCE_DIR}/data ${PROJECT_BINARY_DIR}/data)
target_link_libraries(papillon_commands PUBLIC papillon_util papillon_common ${CMAKE_DL_LIBS} Threads::Threads)

# `papillon run` finds the rest of the installed tree from the library.
path_from_libraries(programs_from_libraries ${CMAKE_INSTALL_FULL_BINDIR})
path_from_libraries(manual_from_libraries ${CMAKE_INSTALL_FULL_MANDIR})
target_compile_definitions(papillon_commands PRIVATE
                           TO_PREFIX="${prefix_from_libraries}" TO_PROGRAMS="${programs_from_libraries}"
                           TO_HEADERS="${headers_from_libraries}" TO_MANUAL="${manual_from_libraries}")

add_subdirectory(render/html)

add_executable(papillon main.c)
target_link_libraries(papillon PRIVATE papillon_commands)
if(NOT has_command)
  set_target_properties(papillon papillon_commands PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()
target_include_directories(papillon_commands SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
target_link_libraries(papillon_commands PUBLIC ${JANSSON_LIBRARY})
install_program(papillon EXPORT PAPI)
# For a package that brings the command's libraries with it.
set_property(TARGET papillon APPEND PROPERTY INSTALL_RPATH ${PAPILLON_COMMAND_RPATH})
add_executable(PAPI::papillon ALIAS papillon)
