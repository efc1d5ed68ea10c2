# shellcheck shell=bash
# Formatting and lints, for the host and for the GPU.

lint() {
    # Not `cargo fmt`, which misses the files that no crate of the workspace has as a module.
    sources '.*\.rs' | xargs -0 rustfmt --check --edition 2024

    # One real build leaves the sysroot for `clippy_for_gpu`. The tests compile all other kernels.
    cargo build --locked -p example-host
    local -x WARPSMITH_SKIP_BUILD=1
    # Each half often has work for only one core.
    (
        trap - INT
        lint_other_languages
        lint_for_gpu
    ) &
    local other=$! failed=
    (
        trap - INT
        lint_for_host
    ) &
    wait $! || failed=1
    wait "$other" || failed=1
    [ -z "$failed" ] || fail "some lints failed" "look above for \`error\`"
}

lint_for_host() {
    cargo clippy --locked --workspace --all-targets -- -D warnings
    cargo clippy --locked -p warpsmith --all-targets --no-default-features -- -D warnings
    # With the features of the whole workspace, the helper is not compiled again.
    cargo clippy --locked --workspace --features example-llm/hub --bin example-llm --test llm -- -D warnings
    cargo clippy --locked -p warpsmith-nvcc --test foreign --features foreign -- -D warnings
    in_gradients_example clippy -- -D warnings
    RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps \
        -p warpsmith -p warpsmith-abi -p warpsmith-algorithms -p warpsmith-build -p warpsmith-device \
        -p warpsmith-emulator -p warpsmith-macros -p warpsmith-ptx
}

lint_for_gpu() {
    local manifest
    for manifest in {algorithms,device,example-kernel,example-llm/kernels}/Cargo.toml {tests,bench}/*/kernel*/Cargo.toml; do
        clippy_each_feature "$manifest" --locked
    done
    copy_pipeline_crate "${target:?}/lint-pipeline"
    clippy_each_feature "$target/lint-pipeline/Cargo.toml"
    write_fixture_package "$target/lint-fixtures"
    clippy_for_gpu "$target/lint-fixtures/Cargo.toml" --examples
}

# The files whose paths match an extended regular expression, each followed by a NUL.
sources() {
    local crates=(*/Cargo.toml)
    find "${crates[@]%/*}" tests bench -name target -prune -o -regextype posix-extended -regex "$1" -print0
}

lint_other_languages() {
    shellcheck --external-sources dev dev.d/* .ci/run
    sources '.*\.py' | xargs -0 ruff check --quiet --no-cache --line-length 120
    sources '.*\.py' | xargs -0 ruff format --quiet --no-cache --line-length 120 --check
    # PyTorch is too large to install for its types.
    sources '.*\.py' | xargs -0 python3 -m mypy --strict --ignore-missing-imports --cache-dir "${target:?}/mypy"
    if have clang-format-22 || from_debian clang-format-22; then
        sources '.*\.(c|cpp|h)|(tests/compiler|tests/nvcc/foreign|bench/cuda/(algorithms|natural|hopper))/.*\.cuh?' | xargs -0 clang-format-22 --dry-run -Werror
    else
        skip_without clang-format-22 "the format check of the C and C++ sources"
    fi
    # clang-format garbles the tables of macros in the other CUDA sources, so nvcc's warnings stand in for it.
    sources '(bench|tests/execution|tests/nvcc/cuda)/.*\.cu' | xargs -0 -n 1 -P "$(nproc)" nvcc -ptx -std=c++17 -arch=compute_100 -Werror all-warnings -o /dev/null
}

# The example's build has left a sysroot in the cache. Other versions of Warpsmith may have left theirs beside it, without
# `alloc`.
clippy_for_gpu() {
    local alloc=lib/rustlib/nvptx64-nvidia-cuda/lib/liballoc.rlib
    local found=("${WARPSMITH_CACHE_DIR:-${cache:?}/warpsmith}/sysroot-$(rustc_release)"-????????????????/"$alloc")
    RUSTC_BOOTSTRAP=1 CARGO_ENCODED_RUSTFLAGS="--sysroot=${found[0]%"/$alloc"}" \
        cargo clippy --quiet --target nvptx64-nvidia-cuda --target-dir "$target/lint-gpu" --manifest-path "$@" -- -D warnings
}

# Some features exclude others, so each is tried alone.
clippy_each_feature() {
    local feature
    clippy_for_gpu "$@"
    while read -r feature; do
        clippy_for_gpu "$@" --features "$feature"
    done < <(sed -n '/^\[features\]/,/^\[/ s/^\([a-z0-9_-]*\) = .*/\1/p' "$1")
}

# It is outside the workspace, so cargo would write a lock file into its folder. The copy gets the workspace's lints.
copy_pipeline_crate() {
    mkdir -p "$1"
    cp -r Cargo.lock tests/compiler/crates/pipeline/src "$1/"
    {
        sed "s|\"[./]*/device\"|'$PWD/device'|" tests/compiler/crates/pipeline/Cargo.toml
        sed -n '/^\[workspace\.lints\./,/^$/ { s/^\[workspace\./[/; p }' Cargo.toml
    } >"$1/Cargo.toml"
}

# A package that has each crate without a place in the workspace as an example.
write_fixture_package() {
    mkdir -p "$1"
    cp Cargo.lock "$1/"
    local source
    {
        echo 'package = { name = "fixtures", edition = "2024" }'
        echo 'workspace = {}'
        echo 'lints.rust.unexpected_cfgs = "allow"'
        echo 'dependencies.libm = "0.2"'
        echo "dependencies.warpsmith-device = { path = '$PWD/device', default-features = false }"
        for source in tests/compiler/fixtures/*.rs; do
            printf '[[example]]\nname = "%s"\npath = "%s"\ncrate-type = ["rlib"]\n' "$(basename "$source" .rs)" "$PWD/$source"
        done
        printf '[[example]]\nname = "plain"\npath = "%s"\ncrate-type = ["rlib"]\n' "$PWD/tests/launch/plain/src/lib.rs"
        printf '[[example]]\nname = "prelude"\npath = "prelude.rs"\ncrate-type = ["rlib"]\n'
    } >"$1/Cargo.toml"
    printf '#![no_std]\n#![allow(unused)]\ninclude!("%s");\n' "$PWD/tests/compiler/src/programs/prelude.rs" >"$1/prelude.rs"
}
