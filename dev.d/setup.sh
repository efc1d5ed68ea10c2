# shellcheck shell=bash
# Installs what `dev` needs.

cache=${XDG_CACHE_HOME:-$HOME/.cache}

fail() {
    echo "error: $1" >&2
    echo "   = help: $2" >&2
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

is_thorough() {
    [ "${WARPSMITH_THOROUGH:-}" = 1 ]
}

rustc_release() {
    rustc -vV | sed -n 's/^release: //p'
}

# Runs an installer when no other is at work, since `./dev toolchains` runs two cases at once.
in_turn() {
    mkdir -p "$cache"
    flock --close "$cache/warpsmith-install.lock" "$@"
}

# Installs conda-forge's packages into a folder, which comes first.
from_conda_forge() {
    local tool
    for tool in micromamba mamba conda; do
        if have "$tool"; then
            rm -rf "$1"
            in_turn "$tool" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
            return
        fi
    done
    return 1
}

# Looks in the same places as the build helper.
need_rust_src() {
    have cargo || fail "cargo is not on the PATH" "install Rust 1.94 or later with rustup"
    local core=lib/rustlib/src/rust/library/core/src/lib.rs sysroot release fallback
    sysroot=$(rustc --print sysroot)
    release=$(rustc_release)
    fallback=${WARPSMITH_CACHE_DIR:-$cache/warpsmith}/rust-src-$release
    if [ -n "${WARPSMITH_RUST_SRC:-}" ] || [ -f "$sysroot/$core" ] || [ -f "$fallback/$core" ]; then
        return
    fi
    echo "Installing the sources of Rust $release" >&2
    if have rustup && rustup component add rust-src && [ -f "$sysroot/$core" ]; then
        return
    fi
    from_conda_forge "$fallback" --no-deps "rust-src=$release" ||
        fail "neither rustup nor conda-forge gave the sources of Rust $release" \
            "run \`rustup component add rust-src\`, or install micromamba and try again"
}

# nvcc and ptxas, from NVIDIA's own Python wheels. They need no GPU. The tests' counts are for these versions.
need_cuda_tools() {
    local root=$cache/cuda-tools-13.0
    if [ ! -e "$root/installed" ]; then
        echo "Installing NVIDIA's compiler tools into $root" >&2
        python3 -m pip install --quiet --upgrade --target "$root" \
            nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-crt==13.0.88 \
            nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 \
            nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm >&2 ||
            fail "pip could not install NVIDIA's compiler tools" "install Python 3 with pip, and try again"
        touch "$root/installed"
    fi
    have g++ || from_debian g++ || fail "nvcc needs a C++ compiler" "install g++"
    PATH=$root/nvidia/cu13/bin:$PATH
}

# They write the Hopper PTX by which the emulator is judged, and need no GPU.
need_foreign_compilers() {
    local root=$cache/triton-3.6-cutlass-4.2
    if [ ! -e "$root/installed" ]; then
        echo "Installing Triton and CUTLASS into $root" >&2
        python3 -m pip install --quiet --upgrade --no-deps --target "$root" triton==3.6.0 nvidia-cutlass==4.2.0.0 >&2 ||
            fail "pip could not install Triton and CUTLASS" "install Python 3.10 or later with pip, and try again"
        touch "$root/installed"
    fi
    export PYTHONPATH=$root
}

from_debian() {
    [ "$(id -u)" -eq 0 ] && have apt-get && in_turn apt-get update -qq &&
        in_turn apt-get install -qq --yes --no-install-recommends "$@" >&2
}

# Says what is skipped for want of some packages, or fails if nothing may be.
skip_without() {
    [ -z "${WARPSMITH_REQUIRE_LLVM:-}" ] || fail "$2 may not be skipped" "install $1"
    echo "warning: SKIPPING $2: install $1" >&2
}

# Looks where the tests do.
have_llvm() {
    local config configs=(llvm-config-22 llvm-config)
    [ -z "${WARPSMITH_LLVM_BIN:-}" ] || configs=("$WARPSMITH_LLVM_BIN/llvm-config")
    for config in "${configs[@]}"; do
        if have "$config" && [[ $("$config" --version) == 22.* ]] &&
            [ -x "$("$config" --bindir)/clang" ] && [ -d "$("$config" --includedir)/llvm/Passes" ]; then
            return
        fi
    done
    return 1
}

want_llvm() {
    have_llvm || { from_debian llvm-22-dev clang-22 && have_llvm; } ||
        skip_without "llvm-22-dev and clang-22" "the tests of plugins, Polly and C sources"
}

# The tests of a compiler cache need its socket option, which came with 0.10.
need_sccache() {
    local root=$cache/sccache
    PATH=$root/bin:$PATH
    if have sccache && [[ $(sccache --version) != "sccache 0."[0-9].* ]]; then
        return
    fi
    echo "Installing sccache into $root" >&2
    if from_conda_forge "$root/environment" sccache; then
        mkdir -p "$root/bin"
        ln -sf ../environment/bin/sccache "$root/bin/"
    else
        cargo install --quiet --locked --no-default-features --root "$root" sccache ||
            fail "neither conda-forge nor cargo could install sccache" "install sccache 0.10 or later"
    fi
}

need_linters() {
    cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
    cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
    PATH=$PATH:$cache/shellcheck/bin
    have shellcheck || from_debian shellcheck || from_conda_forge "$cache/shellcheck" --no-deps shellcheck ||
        fail "shellcheck is not installed" "install it with your package manager"
    local root=$cache/python-linters
    if [ ! -e "$root/installed" ]; then
        python3 -m pip install --quiet --upgrade --target "$root" ruff mypy >&2 ||
            fail "pip could not install ruff and mypy" "install Python 3 with pip, and try again"
        touch "$root/installed"
    fi
    export PATH=$PATH:$root/bin PYTHONPATH=$root
}
