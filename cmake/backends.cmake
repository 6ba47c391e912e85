find_package(OpenBLAS REQUIRED CONFIG)

# Gives a target what the sources under src/backends need.
function(dusknet_add_backends target)
  target_include_directories(${target} SYSTEM PRIVATE ${OpenBLAS_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE ${OpenBLAS_LIBRARIES})
endfunction()

dusknet_add_backends(dusknet)
