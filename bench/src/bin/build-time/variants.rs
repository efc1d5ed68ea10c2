//! How much more PTX a crate has for its kernels' launch variants.

use std::fs;
use std::path::Path;

use crate::project::{Project, TARGETS};
use crate::{Result, verdict};

/// Their folders in `bench`.
const CRATES: [&str; 4] = ["twins", "model", "pairs", "natural"];
const LIMIT: f64 = 2.0;

pub fn print(checkout: &Path, scratch: &Path) -> Result<()> {
    println!("Bytes of PTX for sm_90, divided by those with `.variants(false)`:");
    let target = TARGETS.iter().position(|&sm| sm == 90).ok_or("sm_90 is a target")?;
    for name in CRATES {
        let project = Project::create(checkout, scratch)?;
        for file in fs::read_dir(checkout.join("bench").join(name).join("kernels/src"))? {
            let file = file?;
            project.write(Path::new("kernels/src").join(file.file_name()), &fs::read_to_string(file.path())?)?;
        }
        let with = project.build()?.ptx[target].len();
        project.write_script(".variants(false)")?;
        let ratio = with as f64 / project.build()?.ptx[target].len() as f64;
        println!("  {ratio:5.2}  bench/{name} {}", verdict(ratio <= LIMIT, &LIMIT.to_string()));
    }
    Ok(())
}
