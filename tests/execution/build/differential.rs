//! Builds each part of the differential kernels at opt-levels 0 and 3.

use warpsmith_build::{Kernels, Nvptx};

fn part(feature: &str, name: &str) -> Kernels {
    crate::with_feature(feature).output_name(name).fma(false)
}

pub fn compile() {
    let is_thorough = crate::is_thorough();
    for feature in ["integers", "floats", "calls", "memory", "text", "atomics", "libraries", "reports"] {
        for level in [0, 3] {
            let targets: &[_] = match (feature, level) {
                // Before sm_70, PTX has no orderings, and the helper expresses them in another way.
                ("atomics", _) => &["sm_60", "sm_75", "sm_90"],
                // This code is megabytes long, and nearly the same for both.
                (_, 0) | ("calls" | "memory" | "text" | "libraries", _) if !is_thorough => &["sm_75"],
                _ => &["sm_75", "sm_90"],
            };
            part(feature, &format!("{feature}_o{level}")).targets(targets).opt_level(level).compile();
        }
        part(feature, &format!("{feature}_audited")).targets(["sm_75"]).audit(true).compile();
    }
    part("floats", "floats_fused").targets(["sm_75"]).fma(true).compile();
    // The first of these has the default settings.
    let back_end = |name| part("back_end", name).targets(["sm_75", "sm_90"]).fma(true);
    back_end("back_end").compile();
    back_end("back_end_ftz").ftz(true).compile();
    back_end("back_end_long").nvptx(Nvptx::new().short_pointers(false)).compile();
}
