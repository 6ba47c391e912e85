#!/bin/sh
# Builds the fuzzer in build/fuzz, and runs it on each format in turn. A later run goes on from the corpus of this one.
#
#     fuzz.sh SECONDS [FORMAT...]   the formats are the folders of tests/samples
set -eu
cd "$(dirname "$0")/.."

seconds=$1
shift
[ $# -gt 0 ] || set -- $(find tests/samples -mindepth 1 -maxdepth 1 -type d -printf '%f\n' | sort)

cmake -B build/fuzz -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None -DDUSKNET_FUZZ=ON
cmake --build build/fuzz --target fuzzer
# The sections, keys and operators, which would take long to guess.
grep -rohE '"[A-Za-z0-9_]+"' src/layers src/heads src/train/settings.cpp src/dataset/import src/import |
    sort -u >build/fuzz/words

# The parsers read files, and a disk would set the pace.
scratch=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$scratch"' EXIT

for format; do
    work=build/fuzz/runs/$format
    mkdir -p "$work/corpus" "$scratch/$format"
    [ "$format" != cfg ] || cp cfg/*.cfg cfg/families/*.cfg "$work/corpus"
    [ "$format" = onnx ] && length=16384 || length=4096
    FUZZ_TARGET=$format FUZZ_FOLDER=$scratch/$format build/fuzz/fuzzer -max_total_time="$seconds" -max_len=$length \
        -timeout=60 -dict=build/fuzz/words -artifact_prefix="$work/" -print_final_stats=1 \
        "$work/corpus" "tests/samples/$format"
done
