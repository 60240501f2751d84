target_include_directories(papillon_layers SYSTEM PUBLIC ${ZYDIS_INCLUDE_DIR} ${ZYCORE_INCLUDE_DIR})
target_link_libraries(papillon_layers PUBLIC ${ZYDIS_LIBRARY})
