# These files of the library's are compiled again here. clang-tidy need not check them twice.
function(add_shared_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include
                                     PRIVATE ${PROJECT_SOURCE_DIR}/data)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# The command has those that keep no state and deal with the runtime.
set(engine ${PROJECT_SOURCE_DIR}/src/engine)
file(GLOB remote CONFIGURE_DEPENDS ${engine}/remote/*.c)
add_shared_objects(papillon_remote ${remote} ${engine}/raw_counts.c ${engine}/reading.c
                   ${PROJECT_SOURCE_DIR}/src/sources/software/plan.c ${PROJECT_SOURCE_DIR}/src/sources/software/geometry.c)
target_sources(papillon_commands PRIVATE $<TARGET_OBJECTS:papillon_remote>)

# The runtime: the engine as a static program with no C library. It lives in lib/papillon/.
if(NOT PAPILLON_ENGINE)
  target_sources(papillon_commands PRIVATE ${engine}/remote/attach/absent.c)
  return()
endif()
file(GLOB attach CONFIGURE_DEPENDS ${engine}/remote/attach/*.c ${engine}/remote/attach/${processor}/*.[cS])
list(FILTER attach EXCLUDE REGEX "/absent[.]c$")
target_sources(papillon_commands PRIVATE ${attach})

file(GLOB shared_sources CONFIGURE_DEPENDS ${engine}/*.c ${engine}/translate/*.c ${engine}/replay/*.c
     ${engine}/runtime/*.c ${engine}/remote/*.c ${engine}/${processor}/*.[cS]
     ${PROJECT_SOURCE_DIR}/src/model/*.c ${PROJECT_SOURCE_DIR}/src/model/${processor}/*.c)
list(FILTER shared_sources EXCLUDE REGEX "/(absent[.]c|gate[^/]*|signal_entry[.]S)$")
add_shared_objects(papillon_runtime_engine ${shared_sources} ${PROJECT_SOURCE_DIR}/src/util/elf.c
                   ${PROJECT_SOURCE_DIR}/src/util/maps.c)
# Whatever the build's own flags ask for, nothing here may need a library or a thread pointer.
set(without_support -fno-sanitize=all -fno-profile-arcs)
target_compile_options(papillon_runtime_engine PUBLIC -fPIE -fvisibility=hidden -fno-stack-protector
                       -U_FORTIFY_SOURCE -fcf-protection=none -ffunction-sections -fdata-sections ${without_support})

folder_sources(sources)
add_executable(papillon_runtime ${sources})
target_include_directories(papillon_runtime PRIVATE ${PROJECT_SOURCE_DIR}/cli)
set_source_files_properties(libc.c PROPERTIES COMPILE_OPTIONS -ffreestanding)
set(layout ${CMAKE_CURRENT_SOURCE_DIR}/runtime.ld)
target_link_options(papillon_runtime PRIVATE -nostdlib -static-pie ${without_support} -T ${layout}
                    LINKER:--gc-sections,--build-id,-z,norelro,-z,noexecstack)
target_link_libraries(papillon_runtime PRIVATE papillon_runtime_engine gcc)
set_target_properties(papillon_runtime PROPERTIES OUTPUT_NAME runtime LINK_DEPENDS ${layout} SKIP_BUILD_RPATH ON
                      INSTALL_RPATH "" INSTALL_RPATH_USE_LINK_PATH OFF
                      RUNTIME_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:papi>/papillon)
add_dependencies(papillon papillon_runtime)
install(TARGETS papillon_runtime RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}/papillon)
