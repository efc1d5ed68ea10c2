# shellcheck shell=bash
# Gathers the programs that test and measure a GPU. They embed their PTX, and need only the C library and the driver.

# The test targets that take their device from WARPSMITH_DEVICE.
gpu_tests=(conformance device differential intrinsics launch loading math pairs twins)
gpu_programs=(example-host math-errors)
pack_limit_mib=60

# With --rehearse it makes no release build: the comparison is a debug build, and the launch benchmark is left out.
build_pack() {
    local pack=${target:?}/gpu-pack name executable package artifacts
    rm -rf "$pack"
    mkdir -p "$pack/bin" "$pack/tests"

    artifacts=$(build_workspace)
    for name in "${gpu_programs[@]}"; do
        strip -o "$pack/bin/$name" "$target/debug/$name"
    done
    for name in "${gpu_tests[@]}"; do
        # Two packages may each have a test of one name, so the package's folder goes in front.
        while read -r package executable; do
            strip -o "$pack/tests/$package-$name" "$executable"
        done < <(sed -n 's|.*"manifest_path":"[^"]*/\([^/"]*\)/Cargo.toml".*"executable":"\([^"]*/deps/'"$name"'-[0-9a-f]*\)".*|\1 \2|p' <<<"$artifacts")
        compgen -G "$pack/tests/*-$name" >/dev/null || fail "there is no test called $name" "correct the list in dev.d/pack.sh"
    done
    if [ "${1:-}" = --rehearse ]; then
        strip -o "$pack/bin/warpsmith-compare" "$target/debug/warpsmith-compare"
    else
        # The comparison makes gigabytes of input.
        cargo build --locked --release -p warpsmith-bench-launch -p warpsmith-compare
        for name in warpsmith-bench-launch warpsmith-compare; do
            strip -o "$pack/bin/$name" "$target/release/$name"
        done
    fi
    cp dev.d/run-on-gpu "$pack/run"

    # Most of the size is PTX text. `run` unpacks them.
    gzip --fast "$pack"/bin/* "$pack"/tests/*
    local size
    size=$(du -sm "$pack" | cut -f1)
    [ "$size" -lt "$pack_limit_mib" ] || fail "the pack takes $size MiB" "keep it under $pack_limit_mib MiB"
    echo "$pack holds $size MiB. Copy it to a machine with a GPU, and start its \`run\`."
}
