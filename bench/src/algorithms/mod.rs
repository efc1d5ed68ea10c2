//! `warpsmith-algorithms` beside CUB's device-wide calls: their results, their counts and their times.

pub mod baseline;
mod cases;
mod code;
pub mod command;
mod counts;
mod cub;
mod details;
mod expected;
mod inputs;
mod problem;
mod report;
mod timing;

/// Who computes. It indexes the arrays that have an element for each.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Ours,
    Cub,
}

impl Side {
    const BOTH: [Self; 2] = [Self::Ours, Self::Cub];

    fn name(self) -> &'static str {
        match self {
            Self::Ours => "Warpsmith",
            Self::Cub => "CUB",
        }
    }
}
