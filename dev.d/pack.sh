# shellcheck shell=bash
# Gathers the programs that test and measure a GPU. They embed their PTX, and need only the C library and the driver.

# The test targets that take their device from WARPSMITH_DEVICE.
gpu_tests=(algorithms conformance device differential gradients heap hopper intrinsics launch loading math natural pairs twins)
gpu_programs=(example-host warpsmith-replay)
# These are optimized, since they make gigabytes of input or time the host.
gpu_benchmarks=(warpsmith-compare warpsmith-bench-launch warpsmith-bench-decode)
pack_limit_mib=60
# Their tests spend most of a process's time in loading megabytes of PTX, which only a real driver caches.
slow_to_load=(execution-differential execution-gradients execution-heap execution-intrinsics launch-launch)

# With --rehearse it makes no release build, few generated programs, and one library of CUB's calls.
build_pack() {
    local pack=${target:?}/gpu-pack profile=debug name executable package artifacts
    rm -rf "$pack"
    mkdir -p "$pack/bin" "$pack/tests"

    artifacts=$(build_workspace)
    for name in "${gpu_programs[@]}" math-errors; do
        strip -o "$pack/bin/$name" "$target/debug/$name"
    done
    for name in "${gpu_tests[@]}"; do
        # Two packages may each have a test of one name, so the package's folder goes in front.
        while read -r package executable; do
            strip -o "$pack/tests/$package-$name" "$executable"
        done < <(sed -n 's|.*"manifest_path":"[^"]*/\([^/"]*\)/Cargo.toml".*"executable":"\([^"]*/'"$name"'-[0-9a-f]*\)".*|\1 \2|p' <<<"$artifacts")
        compgen -G "$pack/tests/*-$name" >/dev/null || fail "there is no test called $name" "correct the list in dev.d/pack.sh"
    done
    if [ "${1:-}" = --rehearse ]; then
        export_generated "$pack/generated" 100 1
        "$target/debug/warpsmith-compare" algorithms --export "$pack/bin/cub" --rehearse --case inclusive_sum_u32
    else
        export_generated "$pack/generated" 10000 20
        "$target/debug/warpsmith-compare" algorithms --export "$pack/bin/cub"
        cargo build --locked --release -p warpsmith-bench "${gpu_benchmarks[@]/#/--bin=}"
        profile=release
    fi
    for name in "${gpu_benchmarks[@]}"; do
        strip -o "$pack/bin/$name" "$target/$profile/$name"
    done
    strip -o "$pack/run" "$target/debug/warpsmith-pack"
    cp tests/pack/unconfirmed.txt "$pack/"
    git describe --always --dirty --exclude='*' >"$pack/commit" || echo unknown >"$pack/commit"
    rustc_release >"$pack/rust"

    "$pack/run" compress "$pack" "$([ $profile = debug ] && echo 1 || echo 12)"
    local size
    size=$(du -sm "$pack" | cut -f1)
    [ "$profile" = debug ] || [ "$size" -lt "$pack_limit_mib" ] || fail "the pack takes $size MiB" "keep it under $pack_limit_mib MiB"
    echo "$pack holds $size MiB. Copy it to a machine with a GPU, and start its \`run --minutes 8\`."
}

# Fills a folder with so many expressions, and so many programs of each kind. Every GPU since Turing runs sm_75.
export_generated() {
    local generator=$target/debug/warpsmith-generator
    "$generator" export "$1" expressions 1 "$2" --target=sm_75
    "$generator" export "$1" programs 1 "$3" --target=sm_75
    "$generator" export "$1" programs 1000000 "$3" --target=sm_75
} >/dev/null

# Takes every step of a run on the stand-in driver: one that is cut short, the rest, and the record in a scratch folder.
rehearse_pack() {
    build_pack --rehearse
    local pack=$target/gpu-pack
    local run=("$target/debug/with-stand-in-driver" "$pack/run" --rehearse)
    "${run[@]}" --minutes 0.1 >/dev/null
    if is_thorough; then
        "${run[@]}"
    else
        rehearse_in_few_processes "${run[@]}"
    fi
    mkdir -p "$pack/checkout/tests/pack"
    cp tests/pack/unconfirmed.txt "$pack/checkout/tests/pack/"
    (cd "$pack/checkout" && "$pack/run" record --rehearse "$pack/results")
    grep -q '^| block_minima ' "$pack/checkout/docs/gpu-results.md" ||
        fail "the rehearsal's page lacks the last kernel's time" "see $pack/checkout/docs/gpu-results.md"
    grep -q '^| inclusive_sum_u32 ' "$pack/checkout/docs/gpu-results.md" ||
        fail "the rehearsal's page lacks the time beside CUB" "see $pack/checkout/docs/gpu-results.md"
}

# A program that is slow to load has one step run by the pack, and then all of its steps in one process.
rehearse_in_few_processes() {
    local pack=$target/gpu-pack steps program others
    steps=$(sed -n 's/^ *"name": "\(.*\)",$/\1/p' "$pack/results/results.json")
    "$@" --only "$(awk -F / -v slow=" ${slow_to_load[*]} " '!index(slow, " " $1 " ") || !seen[$1]++' <<<"$steps" | paste -sd ,)"
    for program in "${slow_to_load[@]}"; do
        grep -q "^$program/" <<<"$steps" || fail "the pack has no steps of $program" "correct the list in dev.d/pack.sh"
        # Some test programs take only one filter, but any number of tests to skip.
        mapfile -t others < <("$pack/tests/$program" --list --format=terse | sed -n "s|^\(.*\): test$|$program/\1|p" |
            grep -vxF "$steps" | sed 's|^[^/]*/|--skip=|')
        echo "== $program, on the stand-in driver"
        WARPSMITH_DEVICE=cuda "$target/debug/with-stand-in-driver" "$pack/tests/$program" --quiet --exact "${others[@]}"
    done
}

record_pack() {
    [ $# -eq 1 ] || fail "gpu-record takes one folder" "name the \`results\` folder that the pack's \`run\` wrote"
    cargo run --locked --quiet -p warpsmith-pack -- record "$(cd "${caller:?}" && realpath -m -- "$1")"
}
