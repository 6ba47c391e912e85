# The archive comes first: a shared library would have to be loaded at every start, whatever the command.
find_library(PUGIXML_LIBRARY NAMES libpugixml.a pugixml REQUIRED)
find_path(YAML_INCLUDE_DIR yaml-cpp/yaml.h REQUIRED)
find_path(PUGIXML_INCLUDE_DIR pugixml.hpp REQUIRED)
find_package(nlohmann_json REQUIRED)

target_include_directories(dusknet SYSTEM PRIVATE ${YAML_INCLUDE_DIR} ${PUGIXML_INCLUDE_DIR})
target_link_libraries(dusknet PRIVATE ${PUGIXML_LIBRARY} nlohmann_json::nlohmann_json)
dusknet_link_system_library(dusknet yaml-cpp)

set(base_cfg ${PROJECT_SOURCE_DIR}/cfg/squeezed-edge-yolo.cfg)
set_source_files_properties(src/train/project/base_network.cpp PROPERTIES OBJECT_DEPENDS ${base_cfg}
  COMPILE_DEFINITIONS DUSKNET_BASE_CFG="${base_cfg}")
