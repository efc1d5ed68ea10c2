//! Each side's PTX as an H100 gets it, and what `ptxas` makes of that.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use warpsmith::Device;
use warpsmith_algorithms::KERNELS;

use crate::compare::{Result, measure};

/// The architecture that the counts are for.
pub const SM: u32 = 90;

/// One entry's machine code.
#[derive(Clone, Serialize, Deserialize)]
pub struct Code {
    pub registers: u32,
    pub spill_bytes: u32,
    pub instructions: Vec<String>,
}

pub fn assemble(ptx: &str, entries: BTreeSet<&str>) -> Result<BTreeMap<String, Code>> {
    let kernels = measure::assemble(ptx, entries)?.into_iter().map(|(name, (code, usage))| {
        let spill_bytes = usage.spill_store_bytes + usage.spill_load_bytes;
        (name, Code { registers: usage.registers, spill_bytes, instructions: code.instructions })
    });
    Ok(kernels.collect())
}

/// The PTX of each of our groups, with a header that makes `ptxas` compile it for [`SM`], as that GPU's driver does.
pub fn our_modules(emulator: &Device) -> Result<Vec<String>> {
    let images = KERNELS.images_for(emulator.compute_capability());
    let image = *images.first().ok_or("warpsmith-algorithms has no PTX")?;
    let retarget = |ptx: &str| {
        let (_, rest) = ptx.split_once(".address_size").ok_or("a group's PTX has no header")?;
        Ok(format!(".version 8.8\n.target sm_{SM}\n.address_size{rest}"))
    };
    [image].into_iter().chain(image.groups()).map(|image| retarget(image.ptx())).collect()
}

/// The text of an entry, if the module has it.
pub fn entry_text<'a>(module: &'a str, entry: &str) -> Option<&'a str> {
    let text = &module[module.find(&format!(".entry {entry}("))?..];
    let mut depth = 0;
    let closes_body = |letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        letter == '}' && depth == 0
    };
    Some(&text[..=text.find(closes_body)?])
}

#[test]
fn an_entry_ends_with_its_own_brace() {
    let module = ".entry ab() { ret; }\n.entry a()\n{\n{ mov.b64 {x, y}, z;\n}\nret;\n}\n.entry b() { ret; }";
    assert_eq!(entry_text(module, "a"), Some(".entry a()\n{\n{ mov.b64 {x, y}, z;\n}\nret;\n}"));
    assert_eq!(entry_text(module, "c"), None);
}
