# The reports' HTML, CSS and JavaScript go into the library as they are.
set(pages_folder ${PROJECT_SOURCE_DIR}/src/pages)
file(GLOB pages CONFIGURE_DEPENDS ${pages_folder}/*)
set_source_files_properties(src/pages/page.cpp PROPERTIES
  COMPILE_DEFINITIONS DUSKNET_PAGES="${pages_folder}" OBJECT_DEPENDS "${pages}")
