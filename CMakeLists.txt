cmake_minimum_required(VERSION 3.22)
project(dusknet VERSION 0.1.0 LANGUAGES CXX)

option(DUSKNET_TESTS "Build the tests" OFF)
option(DUSKNET_FUZZ "Build the fuzzer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# g++ 12 gives false -Wrestrict warnings inside std::string, and takes the sources of a unity build for headers.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-subobject-linkage>")
include(cmake/toolchains/processor.cmake)
include(cmake/toolchains/unity.cmake)

find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

# Lets a target's code go into a shared library. Symbols that are hidden can be inlined as they are in a program.
function(dusknet_make_shareable target)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# Sources are found by folder, so that a new layer or command needs no change here.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/(darknet/c_api|cli|export|import/onnx|python|backends/cpu/simd|backends/cuda/nvidia)/")
add_library(dusknet STATIC ${library_sources})
dusknet_make_shareable(dusknet)
target_include_directories(dusknet PUBLIC src)
target_link_libraries(dusknet PUBLIC fmt::fmt PRIVATE OpenMP::OpenMP_CXX Threads::Threads)

# Each of these adds one part's libraries or generated code.
file(GLOB parts CONFIGURE_DEPENDS cmake/*.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()

dusknet_unify(dusknet darknet_shared detector scenes)
if(TARGET _engine)
  dusknet_unify(_engine)
endif()
dusknet_optimise_lightly(dusknet src/api src/darknet src/dataset/import src/evaluate src/export src/formats/cfg
                         src/formats/files src/import src/import/heads src/import/rules
                         src/lab src/lab/sweep src/layers src/results src/train/project src/video)
target_precompile_headers(dusknet PRIVATE <algorithm> <cmath> <filesystem> <functional> <map> <memory> <mutex> <optional>
                          <set> <span> <string> <variant> <vector> <fmt/core.h>)
# The tests replace these when they link: with the manual's new layer and new head, and with an emulated GPU.
set_source_files_properties(src/layers/registry.cpp src/heads/heads.cpp src/detect/boxes.cpp src/export/heads.cpp
                            src/backends/cuda/cuda.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(DUSKNET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(DUSKNET_FUZZ)
  include(tests/fuzz/fuzzer.cmake)
endif()
