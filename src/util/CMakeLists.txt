# Stateless helpers, which the library and the command share.
folder_sources(sources)
add_library(papillon_util STATIC ${sources})
target_include_directories(papillon_util PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
set_target_properties(papillon_util PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
