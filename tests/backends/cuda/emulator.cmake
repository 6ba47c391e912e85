# The emulated GPU. Linked into a program, it takes the place of the real one behind `-backend cuda`.
add_library(cuda_emulator OBJECT backends/cuda/emulator.cpp)
target_include_directories(cuda_emulator PRIVATE .)
target_include_directories(cuda_emulator SYSTEM PRIVATE ${OpenBLAS_INCLUDE_DIRS})
target_link_libraries(cuda_emulator PRIVATE dusknet)

# It lies beside the program, and so finds the same models by name.
add_executable(detector_emulated $<TARGET_OBJECTS:detector>)
target_link_libraries(detector_emulated PRIVATE cuda_emulator $<TARGET_PROPERTY:detector,LINK_LIBRARIES>)
set_target_properties(detector_emulated PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
