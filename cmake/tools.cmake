add_executable(seed_weights tools/seed_weights.cpp)
target_link_libraries(seed_weights PRIVATE dusknet)
