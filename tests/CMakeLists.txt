find_package(GTest REQUIRED)
include(GoogleTest)

add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE .)
target_link_libraries(test_settings INTERFACE GTest::gmock GTest::gtest_main)
target_compile_definitions(test_settings INTERFACE DUSKNET_ROOT="${PROJECT_SOURCE_DIR}")

include(backends/cuda/emulator.cmake)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX "/tests/(random_networks/|releases/|cli/failing_disk|backends/cuda/emulator)")
add_executable(unit_tests ${test_sources})
target_link_libraries(unit_tests PRIVATE cuda_emulator dusknet test_settings)
# It finds the shipped models by name, as the program does.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/cfg ${CMAKE_CURRENT_BINARY_DIR}/cfg SYMBOLIC)
# The tests spend their time in the library, so optimising them would only slow the build.
target_compile_options(unit_tests PRIVATE -O0)
# A name that spells out its parameter can be a whole cfg, and CTest pads every line to the longest.
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

file(GLOB trial_sources CONFIGURE_DEPENDS random_networks/*.cpp)
add_executable(random_networks_trials ${trial_sources} backends/networks.cpp backends/training_pass.cpp)
target_link_libraries(random_networks_trials PRIVATE cuda_emulator dusknet test_settings nlohmann_json::nlohmann_json)
target_compile_options(random_networks_trials PRIVATE -O1)

include(docs/glu.cmake)
include(docs/centre.cmake)

# A test builds these against an installation. This target only gives the lint their flags.
file(GLOB released_programs releases/*/programs/*.cpp)
add_library(released_programs OBJECT EXCLUDE_FROM_ALL ${released_programs})
target_include_directories(released_programs PRIVATE ../src/api)

add_library(failing_disk MODULE cli/failing_disk.cpp)
target_link_libraries(failing_disk PRIVATE ${CMAKE_DL_LIBS})

# The kernels' tests again, under AddressSanitizer. It compiles the backends a second time, so it is built on request.
set(kernel_sources ${library_sources} ${test_sources})
list(FILTER kernel_sources INCLUDE REGEX "/(src|tests)/(core|graph|backends)/|/src/int8/[a-z]+\\.cpp")
add_executable(sanitized_tests EXCLUDE_FROM_ALL ${kernel_sources} backends/cuda/emulator.cpp support/files.cpp)
target_include_directories(sanitized_tests PRIVATE ../src)
# The library gives the rest of what they call, such as the resizing.
target_link_libraries(sanitized_tests PRIVATE dusknet test_settings OpenMP::OpenMP_CXX Threads::Threads)
# Tracking scopes and inlining each check would make the unrolled kernels several times slower to compile.
target_compile_options(sanitized_tests PRIVATE -O1 -g1 -fsanitize=address -fno-sanitize-address-use-after-scope
                       $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
target_link_options(sanitized_tests PRIVATE -fsanitize=address)
dusknet_add_backends(sanitized_tests)
add_test(NAME sanitized_tests COMMAND sanitized_tests)
set_tests_properties(sanitized_tests PROPERTIES LABELS slow)

# The kernels' tests alone, which is all that `make test-arm` has the time to compile and emulate.
file(GLOB op_sources CONFIGURE_DEPENDS backends/*.cpp)
add_executable(op_tests EXCLUDE_FROM_ALL ${op_sources} core/thread_pool_test.cpp support/files.cpp)
target_link_libraries(op_tests PRIVATE dusknet test_settings)
target_compile_options(op_tests PRIVATE -O1)

dusknet_unify(unit_tests random_networks_trials sanitized_tests op_tests)
set_source_files_properties(../src/backends/cuda/cuda.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # for the emulator

function(add_pytest name file marks)
  add_test(NAME ${name} COMMAND ${DUSKNET_PYTHON} -m pytest -m ${marks} ${file}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "DUSKNET_DETECTOR=${PROJECT_BINARY_DIR}/detector")
endfunction()

# One test for each Python file, so that they run side by side, and a second for its slow cases if it has any.
file(GLOB_RECURSE python_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py *_test.py)
foreach(file IN LISTS python_tests)
  file(STRINGS ${file} slow_marks REGEX "pytest.mark.slow")
  if(NOT slow_marks MATCHES "pytestmark") # pytest fails if it is left with no test
    add_pytest(${file} ${file} "not slow")
  endif()
  if(slow_marks)
    add_pytest(${file}:slow ${file} slow)
    set_tests_properties(${file}:slow PROPERTIES LABELS slow)
  endif()
endforeach()
