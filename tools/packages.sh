#!/bin/sh
# The project's system packages, under their Debian and Ubuntu names.
#
#     packages.sh install GROUP...   installs those that are missing; elsewhere, lists what is needed
#     packages.sh list GROUP...      only names those that are missing
#     packages.sh names GROUP...     prints them all
set -eu

packages_of() {
    case $1 in
    build) echo g++ cmake ninja-build curl protobuf-compiler "$(packages_of libraries)" ;;
    libraries) echo libfmt-dev libopenblas-openmp-dev libstb-dev libexif-dev libjpeg-dev libtiff-dev libwebp-dev \
        fonts-dejavu-core nlohmann-json3-dev libcli11-dev libonnx-dev libprotobuf-dev libyaml-cpp-dev \
        libpugixml-dev zlib1g-dev libdeflate-dev libmd-dev ;;
    arm) echo g++-aarch64-linux-gnu ;;
    python) echo python3 python3-dev python3-venv ;;
    test-libraries) echo libgtest-dev libgmock-dev ;;
    test) echo "$(packages_of test-libraries)" locales ffmpeg pkg-config \
        libpangocairo-1.0-0 fonts-wqy-microhei fonts-lohit-deva fonts-nafees ;;
    emulator) echo qemu-user ;;
    browser) echo chromium ;;
    benchmark) echo time ;;
    fuzz) echo clang libclang-rt-dev libomp-dev ;;
    lint) echo clang-format clang-tidy libomp-dev ;;
    esac
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

action=$1
shift
needed=$(for group; do packages_of "$group"; done | xargs)

if [ "$action" = names ]; then
    echo "$needed"
    exit
fi
if ! command -v apt-get >/dev/null; then
    echo "This needs your system's equivalents of these Debian packages: $needed"
    exit
fi

missing=
for package in $needed; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if [ "$action" = list ]; then
    echo "Packages are missing. To install them: sudo apt-get install$missing"
    exit
fi
echo "Installing missing packages:$missing"
as_root apt-get update -qq
# shellcheck disable=SC2086 # one word for each package
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
