# The program that saves a process's regions in case it is killed. It lives in lib/papillon/.
folder_sources(sources)
add_executable(papillon_keeper ${sources})
target_link_libraries(papillon_keeper PRIVATE papillon_layers)
set_target_properties(papillon_keeper PROPERTIES OUTPUT_NAME papillon-keeper
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/papillon)
install(TARGETS papillon_keeper RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}/papillon)
