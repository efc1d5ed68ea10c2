//! Machine instructions, from `ptxas`. They are counts, not times.

use std::path::Path;

use warpsmith_test_support::toolkit::{MachineCode, assemble, nvcc};

use crate::{KERNELS, Result};

type Column = (&'static str, fn(&MachineCode) -> usize);

const COLUMNS: [Column; 7] = [
    ("instructions", |code| code.instructions.len()),
    ("to last exit", MachineCode::up_to_last_exit),
    ("registers", |code| code.registers),
    ("stack", |code| code.stack),
    ("generic", |code| code.count(&["LD", "ST"])),
    ("loads", |code| code.count(&["LDG"])),
    ("stores", |code| code.count(&["STG"])),
];

pub fn print(source: &Path) -> Result<()> {
    println!("saxpy's machine code, as Warpsmith/nvcc. What follows the last exit runs only in a panic.");
    println!("{:8}{}", "target", COLUMNS.map(|(name, _)| format!("{name:>14}")).concat());
    for image in KERNELS.images() {
        let [ours, theirs] =
            [image.ptx(), &nvcc(source, image.target(), &[])].map(|ptx| assemble(ptx).kernels().remove("saxpy"));
        let (ours, theirs) = ours.zip(theirs).ok_or("one side has no kernel `saxpy`")?;
        let cells = COLUMNS.map(|(_, count)| format!("{:>14}", format!("{}/{}", count(&ours), count(&theirs))));
        println!("{:8}{}", image.target(), cells.concat());
    }
    Ok(())
}
