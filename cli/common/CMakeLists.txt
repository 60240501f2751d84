# What the utilities and the papillon command share.
folder_sources(sources)
add_library(papillon_common STATIC ${sources})
target_include_directories(papillon_common PUBLIC ${PROJECT_SOURCE_DIR}/cli)
target_link_libraries(papillon_common PUBLIC papi m)
