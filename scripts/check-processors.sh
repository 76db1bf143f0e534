#!/usr/bin/env bash
# Runs tests of the core under QEMU: as built here on a processor with nothing past plain x86-64, and
# cross-compiled for arm64. QEMU has no AVX-512. MIRROR names a Debian mirror.
set -euo pipefail

# The rest train nets, which takes QEMU many minutes.
run_suites() {
    for suite in base parallel kernels statistics cells reading study sampling gradients glm learners \
        forest aipw exact final_stages; do
        CK_RUN_SUITE=$suite "$@"
    done
}

make --no-print-directory -j"$(nproc)" build/core-tests
echo "Plain x86-64"
# As AMD's, this processor would get OpenBLAS's 3DNow! kernel, which QEMU cannot run.
run_suites qemu-x86_64 -cpu qemu64,vendor=GenuineIntel build/core-tests

root=$PWD/build/arm64/root
if [[ ! -d $root ]]; then
    libraries=$(scripts/packages.sh list build | tr ' ' '\n' | grep -- '-dev$' | paste -sd,)
    mkdir -p "${root%/*}"
    mmdebstrap --quiet --variant=extract --architectures=arm64 --include="$libraries,check" \
        bookworm "$root.partial" ${MIRROR:+"$MIRROR"}
    mv "$root.partial" "$root"
fi
# Nothing was installed, so OpenBLAS has not been chosen as the system's BLAS, and lies in its own folder.
folder=usr/lib/aarch64-linux-gnu
for name in blas lapack; do
    ln -sf "$name-openblas.pc" "$root/$folder/openblas-pthread/pkgconfig/$name.pc"
done
paths=$root/$folder/openblas-pthread:$root/$folder:$root/${folder#usr/}
PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$root/$folder/openblas-pthread/pkgconfig:$root/$folder/pkgconfig \
    make --no-print-directory -j"$(nproc)" BUILD=build/arm64 WERROR=-Werror AR=aarch64-linux-gnu-ar \
    CC="aarch64-linux-gnu-gcc --sysroot=$root" LDFLAGS="-Wl,-rpath-link,$paths" \
    build/arm64/dlrce build/arm64/core-tests
echo "arm64"
emulate() { qemu-aarch64 -L "$root" -E "LD_LIBRARY_PATH=$paths" "$@"; }
emulate build/arm64/dlrce --version
run_suites emulate build/arm64/core-tests
