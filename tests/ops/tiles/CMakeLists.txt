# For check_tiles.py, beside this file.
add_executable(write_tile_sources write_tile_sources.cpp)
convoy_configure(write_tile_sources)
target_link_libraries(write_tile_sources PRIVATE convoy_core)
set_target_properties(write_tile_sources PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
