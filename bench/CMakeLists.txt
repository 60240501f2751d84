if(PAPILLON_ENGINE)
  add_subdirectory(engine)
endif()
