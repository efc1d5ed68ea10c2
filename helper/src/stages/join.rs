//! Joins the fragments of one group and target into a PTX module, as a linker would: it numbers the files and the panics,
//! and fills in the relocations.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use warpsmith_abi::bundle::STACK_COMMENT;
use warpsmith_abi::panic::{LOCATION_BITS, MESSAGE_BITS};
use warpsmith_ptx::syntax::{Header, Quoted};
use warpsmith_ptx::{Target, Version};

use crate::artifacts::{Fragment, Group, Image, Item, ItemKind, PanicSite, PanicTables, Relocation};

/// A table that numbers its rows from one, while they fit in `bits`.
struct Numbering<T> {
    rows: Vec<T>,
    numbers: HashMap<T, u32>,
    bits: u32,
}

impl<T: Clone + Eq + std::hash::Hash> Numbering<T> {
    fn new(bits: u32) -> Self {
        Self { rows: Vec::new(), numbers: HashMap::new(), bits }
    }

    fn number(&mut self, row: T) -> u32 {
        *self.numbers.entry(row).or_insert_with_key(|row| {
            if self.rows.len() + 1 == 1 << self.bits {
                return 0;
            }
            self.rows.push(row.clone());
            self.rows.len() as u32
        })
    }
}

/// Each item once, in the order of a module. `None` if two fragments differ on what a name stands for.
pub fn items(fragments: &[Fragment]) -> Option<Vec<&Item>> {
    let (mut items, mut texts) = (Vec::new(), HashMap::new());
    for item in fragments.iter().flat_map(|fragment| &fragment.items) {
        match texts.insert((item.kind, &item.name), &item.text) {
            None => items.push(item),
            Some(text) if *text == item.text => {}
            Some(_) => return None,
        }
    }
    items.sort_by_key(|item| (item.kind, (item.kind == ItemKind::Kernel).then_some(&item.name)));
    Some(items)
}

pub fn join(fragments: &[Fragment], target: Target, group: Group, version: Version) -> Image {
    let items = items(fragments).expect("the fragments of a module agree");
    let header = Header { version, target: &target.to_string(), target_line: 2, address_size: Some((3, 64)) };
    let mut ptx = format!("{header}\n");
    let (mut locations, mut messages) = (Numbering::new(LOCATION_BITS), Numbering::new(MESSAGE_BITS));
    let mut files = Numbering::new(u32::BITS - 1);
    for item in &items {
        let number = |PanicSite { location, message }: &PanicSite| {
            let message = message.clone().map_or(0, |text| messages.number(text));
            location.clone().map_or(0, |at| locations.number(at)) | message << LOCATION_BITS
        };
        let panics = Vec::from_iter(item.panics.iter().map(number));
        let indices = Vec::from_iter(item.files.iter().map(|file| files.number(portable_path(file))));
        let mut done = 0;
        for &(offset, relocation) in &item.relocations {
            ptx += &item.text[done..offset];
            done = offset;
            _ = match relocation {
                Relocation::Line { file, line } => write!(ptx, "{} {line}", indices[file]),
                Relocation::Panic(index) => write!(ptx, "{}", panics[index]),
            };
        }
        ptx += &item.text[done..];
    }
    for (index, name) in (1..).zip(&files.rows) {
        _ = writeln!(ptx, "\t.file\t{index} {}", Quoted(name));
    }
    let stack_bytes = fragments.iter().filter_map(|fragment| fragment.stack_bytes).max();
    // The runtime has this from the bundle. The line is for programs that get only the PTX.
    stack_bytes.inspect(|bytes| _ = writeln!(ptx, "{STACK_COMMENT}{bytes}"));
    let named = |kind| items.iter().filter(move |item| item.kind == kind).map(|item| item.name.clone());
    Image {
        target,
        group,
        version,
        ptx,
        symbols: named(ItemKind::Kernel).chain(named(ItemKind::Variable)).collect(),
        signatures: items.iter().filter_map(|item| item.signature.clone()).collect(),
        variants: fragments.iter().flat_map(|fragment| fragment.variants.clone()).collect(),
        stack_bytes,
        panics: PanicTables { locations: locations.rows, messages: messages.rows },
        facts: fragments.iter().flat_map(|fragment| fragment.facts.clone()).collect(),
    }
}

/// A file in the host's workspace is relative already. Any other is named from its package's folder, so that the PTX
/// does not say where it was built.
fn portable_path(file: &str) -> String {
    let parts: Vec<_> = Path::new(file).iter().collect();
    let start = match Path::new(file).is_absolute() {
        true => parts.iter().rposition(|&part| part == "src").unwrap_or(parts.len() - 1).saturating_sub(1).max(1),
        false => 0,
    };
    PathBuf::from_iter(&parts[start..]).display().to_string()
}

#[test]
fn names_do_not_say_where_a_crate_was_built() {
    assert_eq!(portable_path("kernels/src/sum.rs"), "kernels/src/sum.rs");
    assert_eq!(
        portable_path("/home/me/.cargo/registry/src/index/glam-0.30.0/src/f32/vec3.rs"),
        "glam-0.30.0/src/f32/vec3.rs"
    );
    assert_eq!(portable_path("/home/me/kernels/lib.rs"), "kernels/lib.rs");
    assert_eq!(portable_path("/src/lib.rs"), "src/lib.rs");
}
