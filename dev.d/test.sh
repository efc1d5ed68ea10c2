# shellcheck shell=bash
# Runs the tests.

# Builds every program and test, and prints cargo's messages about them. The features are those of
# `cargo test --workspace`, so nothing is compiled twice.
build_workspace() {
    # Two more jobs than cores, since a build script holds its slot while it waits for the shared folder.
    cargo build --locked --workspace --bins --tests --jobs "${CARGO_BUILD_JOBS:-$(($(nproc) + 2))}" \
        --message-format=json-render-diagnostics
}

run_tests() {
    if [ $# -gt 0 ]; then
        cargo test --locked --workspace --no-fail-fast "$@"
        return
    fi
    build_workspace >/dev/null
    local logs=${target:?}/test-logs second failed=
    rm -rf "$logs"
    mkdir -p "$logs"

    # Cargo runs one test program at a time, and most leave a core idle now and then. So two cargos share them out.
    (
        trap - INT
        cargo test --locked --quiet -p warpsmith --no-default-features
        cargo test --locked --quiet --workspace --no-fail-fast --doc
        run_unclaimed_tests "$logs"
    ) &
    second=$!
    run_unclaimed_tests "$logs" || failed=1
    wait "$second" || failed=1
    [ -z "$failed" ] || fail "some tests failed" "look above for \`error\` and \`FAILED\`; each program's output is also in $logs"
    echo "Every test passed."
}

run_unclaimed_tests() {
    TEST_LOGS=$1 cargo test --locked --quiet --workspace --no-fail-fast --tests \
        --config "target.'cfg(all())'.runner = ['$PWD/dev.d/run-once']"
}

# With the features of the whole workspace, it takes the helper that `./dev test` has compiled.
test_llm() {
    cargo test --locked --workspace --features example-llm/hub --test llm smollm2 -- --test-threads 1 --nocapture
}

# These tests use nothing that the package's build script compiles.
test_foreign() {
    WARPSMITH_SKIP_BUILD=1 cargo test --locked -p warpsmith-nvcc --features foreign --test foreign
}
