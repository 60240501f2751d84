# The program that saves a process's regions in case it is killed. It lives in lib/papillon/.
folder_sources(sources ^image/)
add_executable(papillon_keeper ${sources})
target_link_libraries(papillon_keeper PRIVATE papillon_layers)
target_link_options(papillon_keeper PRIVATE LINKER:--gc-sections)
# The copy is never installed, so it must not have the build's search path.
set_target_properties(papillon_keeper PROPERTIES OUTPUT_NAME papillon-keeper BUILD_WITH_INSTALL_RPATH ON
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/papillon)
install(TARGETS papillon_keeper RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}/papillon)

# The copy in the library, for where the file is missing.
set(image ${CMAKE_CURRENT_BINARY_DIR}/keeper.image)
add_custom_command(OUTPUT ${image} DEPENDS papillon_keeper
                   COMMAND ${CMAKE_OBJCOPY} --strip-all $<TARGET_FILE:papillon_keeper> ${image} VERBATIM)
add_library(papillon_keeper_image STATIC image/image.c ${image})
set_target_properties(papillon_keeper_image PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_source_files_properties(image/image.c PROPERTIES OBJECT_DEPENDS ${image}
                            COMPILE_DEFINITIONS KEEPER_IMAGE="${image}")
