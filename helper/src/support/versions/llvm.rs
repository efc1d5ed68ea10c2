//! What depends on the version of LLVM. The pipeline is LLVM 22's, and each row says how its LLVM differs.

use warpsmith_ptx::Version as PtxVersion;

/// One major version.
pub struct Llvm {
    pub major: u32,
    /// Whether a rustc of its own was tried with it. If not, builds warn, and do without the passes that it refuses.
    pub is_tried: bool,
    pub newest_ptx: PtxVersion,
    /// Whether [`PIPELINE`] serves. If not, LLVM assembles the whole pipeline itself.
    pub runs_written_pipeline: bool,
    /// Whether `-opt-disable` reports every pass on stderr, unless [`QUIET_OPTION`] is set.
    pub reports_passes: bool,
    /// See `passes/lowering/paired_rounding.rs`.
    pub loses_rounding_of_pairs: bool,
    /// Whether a compare-and-exchange orders memory for one GPU only, and so needs fences for the whole system.
    pub loses_scope_of_exchanges: bool,
    /// The options, passes and parameters of passes that it lacks.
    lacks: &'static [&'static str],
}

const LLVM_22: Llvm = Llvm {
    major: 22,
    is_tried: true,
    newest_ptx: PtxVersion::new(9, 0),
    runs_written_pipeline: true,
    reports_passes: false,
    loses_rounding_of_pairs: false,
    loses_scope_of_exchanges: false,
    lacks: &["nvptx-allow-ftz-atomics"],
};

impl Llvm {
    /// The table.
    pub fn of(major: u32) -> Self {
        match major {
            21 => Self {
                major,
                newest_ptx: PtxVersion::new(8, 8),
                loses_rounding_of_pairs: true,
                loses_scope_of_exchanges: true,
                lacks: &[
                    "opt-disable",
                    "nvptx-allow-ftz-atomics",
                    "nvptx-no-f32x2",
                    "alloc-token",
                    "drop-unnecessary-assumes",
                    "switch-to-arithmetic",
                ],
                ..LLVM_22
            },
            22 => LLVM_22,
            23 => Self { major, is_tried: false, reports_passes: true, lacks: &[], ..LLVM_22 },
            _ => Self { major, runs_written_pipeline: false, ..Self::of(23) },
        }
    }

    pub fn lacks(&self, name: &str) -> bool {
        self.lacks.contains(&name)
    }
}

pub const QUIET_OPTION: &str = "-opt-bisect-verbose=false";

/// `default<On>`, written out.
pub const PIPELINE: &str = include_str!("llvm22.txt");

/// LLVM's own reflect pass hides in `default<O3>` and in code generation, and would answer before ours or after it.
pub const FIXED_OPTIONS: [&str; 1] = ["-nvvm-reflect-enable=false"];

/// LLVM's options for speed. A user's setting of the same option wins.
pub const TUNING_OPTIONS: &[&str] = &[
    // Shared, constant and local addresses fit in one register.
    "-nvptx-short-ptr",
    // These three trade a 32-bit counter for 64-bit ones. The GPU makes an address from an index in one instruction.
    "-disable-lsr",
    "-disable-lftr",
    "-indvars-widen-indvars=false",
    // It tests a check once by comparing trip counts, for which it divides by the stride. No pass recognizes the check after that.
    "-indvars-predicate-loops=false",
    // LLVM drops the parts of a contract that it cannot use itself.
    "-opt-disable=drop-unnecessary-assumes",
    // A loop with a constant count is worth unrolling up to about nvcc's size. Others `ptxas` unrolls further by itself.
    "-unroll-threshold-aggressive=800",
    "-unroll-partial-threshold=75",
    "-unroll-max-count=4",
    // LLVM allows more for what folds away, but works that out only for 10 rounds, and a cipher has more.
    "-unroll-max-iteration-count-to-analyze=64",
    // The rounds that are left over come last, so that the unrolled loop need not wait for their results.
    "-unroll-runtime-epilog=true",
    // Enough to count the rounds of a loop over a slice, or of one with a constant stride.
    "-scev-cheap-expansion-budget=8",
    // The loop vectorizer packs bytes and halves into a register, where each operation has to unpack them again.
    "-force-vector-width=1",
    // From sm_100 on, LLVM pairs up products, which then no longer fuse with their sums.
    "-nvptx-no-f32x2",
    // LLVM 23 would make a loop of an atomic addition of `f32`s, since the instruction may flush subnormal values.
    "-nvptx-allow-ftz-atomics",
];

/// Options by which LLVM assembles another pipeline than the one written out.
pub const RESHAPING_OPTIONS: &str = "attributor-enable enable-chr enable-constraint-elimination enable-dfa-jump-thread \
    enable-global-analyses enable-gvn-hoist enable-gvn-sink enable-jump-table-to-switch enable-loop-flatten \
    enable-loop-header-duplication enable-loop-versioning-licm enable-loopinterchange enable-matrix \
    enable-merge-functions enable-module-inliner enable-newgvn enable-partial-inlining enable-unroll-and-jam \
    extra-vectorizer-passes forget-scev-loop-unroll hot-cold-split interleave-loops ir-outliner \
    mandatory-inlining-first max-devirt-iterations nvptx-early-byval-copy";

/// The back end's own passes, to suggest for a misspelt name. `opt -print-passes` lists only those that every target
/// has.
pub const NVPTX_PASSES: [&str; 7] = [
    "generic-to-nvvm",
    "nvptx-copy-byval-args",
    "nvptx-ir-peephole",
    "nvptx-lower-args",
    "nvptx-lower-ctor-dtor",
    "nvptx-tag-invariant-loads",
    "nvvm-intr-range",
];
