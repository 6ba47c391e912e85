# A square root that may set errno does not vectorise, and fused multiply-adds would differ between instruction sets.
set_source_files_properties(src/train/optimizer.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-ffp-contract=off" SKIP_PRECOMPILE_HEADERS ON)
