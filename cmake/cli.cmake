find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# The tools take their command lines apart as the program does.
add_library(arguments STATIC src/cli/arguments.cpp src/cli/parse.cpp)
target_link_libraries(arguments PUBLIC dusknet PRIVATE CLI11::CLI11)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/src/cli/(arguments|parse)\\.cpp$")
add_executable(detector ${cli_sources})
target_link_libraries(detector PRIVATE dusknet arguments nlohmann_json::nlohmann_json)
# Binding the C++ runtime at each start would take a millisecond.
target_link_options(detector PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed)
set_source_files_properties(src/cli/static_fmt.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O2)
# The time goes into the library, so optimising its face any harder would only slow the build.
target_compile_options(detector PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_options(arguments PRIVATE $<$<CONFIG:Release>:-O1>)
set_property(SOURCE src/cli/help.cpp PROPERTY COMPILE_DEFINITIONS DUSKNET_VERSION="${PROJECT_VERSION}")
