//! Holds `warpsmith-algorithms` to its goals, against CUB's counts in `cub.csv`. Nothing is timed, and CUB is not compiled.

use warpsmith_bench::algorithms::baseline;

#[test]
fn toolkit_the_algorithms_meet_their_goals_beside_cub() {
    let misses = baseline::misses().unwrap();
    assert!(
        misses.is_empty(),
        "\n{}\n`{}` shows where a case's instructions go.",
        misses.concat(),
        baseline::command()
    );
}
