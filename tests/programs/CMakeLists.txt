# Real software under `stat` and `record`, against its native runs. The slow part is `make test-programs`.
if(PAPILLON_ENGINE AND NOT PAPILLON_SANITIZE)
  add_script_tests(programs programs.sh ${PROJECT_BINARY_DIR}/bin)
endif()
