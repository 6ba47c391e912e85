find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${test_sources})
target_include_directories(unit_tests PRIVATE .)
target_link_libraries(unit_tests PRIVATE dusknet GTest::gmock GTest::gtest_main)
target_compile_definitions(unit_tests PRIVATE DUSKNET_ROOT="${PROJECT_SOURCE_DIR}")
# The tests spend their time in the library, so optimising them would only slow the build.
target_compile_options(unit_tests PRIVATE -O0)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)
