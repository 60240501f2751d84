# The tests of the checks in scripts/.
add_script_tests(layers layers.sh)
