# The reports' HTML, CSS and JavaScript go into the library as they are.
set(pages_folder ${PROJECT_SOURCE_DIR}/src/lab/pages)
file(GLOB pages CONFIGURE_DEPENDS ${pages_folder}/*)
set_source_files_properties(src/lab/page.cpp PROPERTIES
  COMPILE_DEFINITIONS DUSKNET_PAGES="${pages_folder}" OBJECT_DEPENDS "${pages}")

# The rest of its folder is optimised lightly.
set_source_files_properties(src/lab/nwot.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(nwot_inputs tools/nwot_inputs.cpp)
target_link_libraries(nwot_inputs PRIVATE dusknet)
