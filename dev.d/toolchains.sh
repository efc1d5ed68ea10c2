# shellcheck shell=bash
# Tests Warpsmith with other versions of Rust and LLVM. docs/toolchains.md has the list.

# The cases of a line share folders, and so run one after the other. The slowest lines come first.
toolchain_cases=(
    "conda-1.94"
    "stable cargo system-llvm llvm-23 no-llvm llvm-23-bindings"
    "conda-1.96 other-platforms"
    "debian"
    "nightly"
)
# Outside the checkout, and apart from the machine's own Rust, which stays as it is.
toolchain_root=${cache:?}/warpsmith-toolchains

test_toolchains() {
    local name failed=() logs=${target:?}/toolchains/logs
    for name; do
        [[ " ${toolchain_cases[*]} " == *" $name "* ]] || fail "there is no case \`$name\`" "choose from ${toolchain_cases[*]}"
    done
    unset WARPSMITH_LLVM_LIB WARPSMITH_SKIP_BUILD RUSTFLAGS
    rm -rf "$logs"
    mkdir -p "$logs"
    # A case often has work for only one core. So two shells share out the lines.
    run_unclaimed_cases "$logs" "$@" &
    run_unclaimed_cases "$logs" "$@" &
    wait
    # shellcheck disable=SC2048
    for name in ${*:-${toolchain_cases[*]}}; do
        [ -e "$logs/$name.passed" ] || failed+=("$name")
    done
    [ ${#failed[@]} -eq 0 ] || fail "these failed: ${failed[*]}" "run one again with \`./dev toolchains ${failed[0]}\`"
}

# Takes a folder for the output and the chosen cases, if not all. It prints each case's output in one piece.
run_unclaimed_cases() {
    local logs=$1 line name start
    shift
    trap - INT
    # Bash would ignore `set -e` inside a condition.
    set +e
    for line in "${toolchain_cases[@]}"; do
        mkdir "$logs/${line%% *}.claimed" 2>/dev/null || continue
        for name in $line; do
            [[ $# -eq 0 || " $* " == *" $name "* ]] || continue
            echo "Started $name, whose output is in $logs/$name.log" >&2
            start=$SECONDS
            (
                set -e
                "case_${name//[-.]/_}"
            ) >"$logs/$name.log" 2>&1
            # shellcheck disable=SC2181
            [ $? -ne 0 ] || : >"$logs/$name.passed"
            printf '==== %s (%s s)\n%s\n' "$name" $((SECONDS - start)) "$(<"$logs/$name.log")" >&2
        done
    done
}

# ---- The cases

case_stable() {
    build_in_place
    run_example --test fixtures
}

# Nightly's cargo, a git URL and vendored sources. Each has cargo compile the helper again.
case_cargo() {
    build_in_place
    cargo_for_all test --test cargo -- --ignored
}

case_system_llvm() {
    build_in_place
    local library
    library=/usr/lib/$(uname -m)-linux-gnu/libLLVM.so.22.1
    [ -e "$library" ] || from_debian libllvm22 || leave_out "Debian's libllvm22"
    export WARPSMITH_LLVM_LIB=$library
    run_example --test fixtures
    linked_with "$library"
    run_barriers
}

case_llvm_23() {
    build_in_place
    use_llvm_23
    run_example --test fixtures
    printed "is not tested with LLVM 23"
    linked_with "$WARPSMITH_LLVM_LIB/lib/libLLVM.so.23.1"
    logged run_kernel_tests
    ! grep -m1 BISECT "$CARGO_TARGET_DIR/last.log" || fail "LLVM reports its passes" "see \`reports_passes\`"
}

case_llvm_23_bindings() {
    # It launches next to nothing.
    build_in bindings 0
    use_llvm_23
    RUSTFLAGS=--cfg=warpsmith_llvm23 cargo test --locked "${profile[@]}" -p warpsmith-compiler-tests -p warpsmith-build \
        --features warpsmith-build/llvm23 --test toolchains user_pass
}

case_no_llvm() {
    build_in_place
    # It holds no LLVM, like a toolchain that ships none.
    export WARPSMITH_LLVM_LIB=$PWD/dev.d
    refused cargo_for_all build --bin example-host --test toolchains
    printed "kernels cannot be compiled here" "holds no libLLVM"
    WARPSMITH_SKIP_BUILD=1 cargo_for_all build --bin example-host --test toolchains
}

case_conda_1_94() {
    use_conda_rust 1.94.0
    ! is_thorough || packages+=(-p warpsmith-execution-tests --no-default-features --features intrinsics)
    run_example --test fixtures
    run_kernel_tests
    # LLVM 21 lacks some of the intrinsics that these cover. It also spells out the `min` and `max` of short floats.
    ! is_thorough || cargo_for_all test --test intrinsics -- --skip each_target_uses_the_instructions
}

case_conda_1_96() {
    use_conda_rust 1.96.0
    run_example --test fixtures
    run_barriers
    ! is_thorough || cargo_for_all test --test launch
}

# Only a compile check: nothing is linked or run.
case_other_platforms() {
    use_conda_rust 1.96.0
    local triple
    for triple in x86_64-pc-windows-msvc aarch64-apple-darwin; do
        need_conda "std-$triple" --no-deps "rust-std-$triple=1.96.0"
        ln -sfn "$toolchain_root/std-$triple/lib/rustlib/$triple" "$toolchain_root/conda-1.96.0/lib/rustlib/$triple"
        cargo check --locked --target "$triple" "${published_crates[@]}"
    done
}

# Unpacked, not installed, since it would become /usr/bin/rustc. It loads the system's LLVM all the same.
case_debian() {
    local root=$toolchain_root/debian package
    if [ ! -e "$root/installed" ]; then
        from_debian libllvm22 libcurl4 libgit2-1.5 libsqlite3-0 libssh2-1 || leave_out "Debian 12, as root"
        rm -rf "$root" && mkdir -p "$root"
        (cd "$root" && in_turn apt-get download -qq rustc-web cargo-web rust-web-src libstd-rust-web-dev \
            "$(apt-cache depends libstd-rust-web-dev | grep -om1 'libstd-rust-web-1\.[0-9]*')") || leave_out "rustc-web"
        for package in "$root"/*.deb; do
            dpkg-deb --extract "$package" "$root" && rm "$package"
        done
        touch "$root/installed"
    fi
    use_rust debian "$root/usr/bin"
    LD_LIBRARY_PATH=$root/usr/lib/$(uname -m)-linux-gnu
    export LD_LIBRARY_PATH
    run_example
    linked_with "$(ldd "$root/usr/bin/rustc" | awk '/libLLVM/ { print $3 }')"
    # `system-llvm` runs them with this LLVM, and `conda-1.96` with this Rust.
    ! is_thorough || run_barriers
}

case_nightly() {
    local rustc
    # A machine without one is no fault of the project's, and rustup may have no network.
    if ! rustc=$(RUSTUP_AUTO_INSTALL=0 rustup which --toolchain nightly rustc 2>/dev/null); then
        echo "warning: SKIPPING nightly: rustup has none installed" >&2
        return
    fi
    use_rust nightly "$(dirname "$rustc")"
    if [ -d "$(rustc --print sysroot)/lib/rustlib/src/rust/library" ]; then
        run_example --test fixtures
        run_kernel_tests
    else
        echo "warning: nightly has no rust-src, so no kernel is built with it" >&2
        cargo check --locked "${published_crates[@]}"
        WARPSMITH_CACHE_DIR=$CARGO_TARGET_DIR/cache refused cargo check --locked -p example-host
        printed "rustup component add rust-src"
    fi
}

# ---- What they run

published_crates=(
    -p warpsmith -p warpsmith-abi -p warpsmith-build -p warpsmith-device -p warpsmith-emulator -p warpsmith-macros
    -p warpsmith-ptx -p warpsmith-algorithms
)

# With one set of packages, their dependencies' features stay the same from command to command.
cargo_for_all() {
    cargo "$1" --locked "${profile[@]}" "${packages[@]}" "${@:2}"
}

# It compares its results with the CPU's. Its kernels are built in the default place, as a user's are.
# A case that goes on to tests names one, so that the dependencies get the tests' features from the start.
run_example() {
    (
        unset WARPSMITH_BUILD_DIR
        logged cargo_for_all build --bin example-host "$@"
    )
    "$CARGO_TARGET_DIR/debug/example-host" "$CARGO_TARGET_DIR/mandelbrot.png"
}

run_barriers() {
    cargo_for_all test --test fixtures barrier
}

run_kernel_tests() {
    cargo_for_all test --no-fail-fast --test fixtures --test launch --test toolchains
}

logged() {
    mkdir -p "$CARGO_TARGET_DIR"
    "$@" 2>&1 | tee "$CARGO_TARGET_DIR/last.log" >&2
}

refused() {
    ! logged "$@" || fail "\`$*\` succeeded" "it should have failed"
}

printed() {
    local words
    for words; do
        grep -qF "$words" "$CARGO_TARGET_DIR/last.log" || fail "the build did not say \`$words\`" "see its output above"
    done
}

# Looks at the example's newest build script.
linked_with() {
    local script newest='' library
    # The second is its place from Cargo 1.100.
    for script in "$CARGO_TARGET_DIR"/debug/build/example-host{-*/build-script-build,/*/out/build_script_build}; do
        [[ ! -e $script || (-n $newest && ! $script -nt $newest) ]] || newest=$script
    done
    library=$(ldd "$newest" | awk '/libLLVM/ { print $1 }')
    [ "$library" -ef "$1" ] || fail "the helper was linked with $library" "it should have been $1"
}

# ---- Where the toolchains come from

# Builds on what `./dev test` has compiled.
build_in_place() {
    export CARGO_TARGET_DIR=${target:?}
    profile=()
    packages=(--workspace)
}

# Compiles everything again, in the quickest way that still lets the emulator run. The second argument is its opt-level.
build_in() {
    export CARGO_TARGET_DIR=${target:?}/toolchains/$1 CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0
    export WARPSMITH_BUILD_DIR=$CARGO_TARGET_DIR/device
    profile=(--config profile.dev.package.warpsmith-emulator.opt-level="${2:-1}")
    packages=(-p example-host -p warpsmith-compiler-tests -p warpsmith-launch-tests)
}

use_rust() {
    build_in "$1"
    unset RUSTC CARGO RUSTUP_TOOLCHAIN WARPSMITH_RUST_SRC
    # If llvm-sys looked for an LLVM, this one would break the build.
    mkdir -p "$CARGO_TARGET_DIR/programs"
    ln -sf /bin/false "$CARGO_TARGET_DIR/programs/llvm-config-22"
    PATH=$2:$CARGO_TARGET_DIR/programs:$PATH
}

use_conda_rust() {
    need_conda "conda-$1" --no-deps {rust,rust-src,"rust-std-$(uname -m)-unknown-linux-gnu"}"=$1"
    use_rust "conda-$1" "$toolchain_root/conda-$1/bin"
}

use_llvm_23() {
    need_conda llvm-23 libllvm23
    export WARPSMITH_LLVM_LIB=$toolchain_root/llvm-23
}

need_conda() {
    local folder=$toolchain_root/$1
    [ -e "$folder/installed" ] && return
    from_conda_forge "$folder" "${@:2}" || leave_out "micromamba, and conda-forge's ${*: -1}"
    touch "$folder/installed"
}

# Ends a case whose toolchain cannot be had.
leave_out() {
    skip_without "$1" "this case"
    exit 0
}
