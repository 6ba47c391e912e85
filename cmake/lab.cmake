# The rest of its folder is optimised lightly.
set_source_files_properties(src/lab/nwot.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(nwot_inputs tools/nwot_inputs.cpp)
target_link_libraries(nwot_inputs PRIVATE dusknet)
