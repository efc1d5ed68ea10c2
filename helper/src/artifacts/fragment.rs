//! The finished PTX of one part of a program, for one target.
//!
//! It holds nothing that depends on the other parts or on where its source stands in the file. Like an object file, it has
//! relocations for those, so a later build can use it again.

use serde::{Deserialize, Serialize};
use warpsmith_ptx::{EntrySignature, Version};

use crate::analysis::facts::Facts;
use crate::support::error::diagnostic::Location;
use crate::support::wire;

/// Begins the name of each undefined symbol that stands for a panic's number. An index into a list of [`PanicSite`]s
/// follows, or nothing where a location record holds its own number.
pub const PANIC_SYMBOL: &str = "__warpsmith_site";

#[derive(Clone, Serialize, Deserialize)]
pub struct Fragment {
    /// Each variable comes after all that it points to.
    pub items: Vec<Item>,
    /// The stack to ask the driver for, where it cannot work that out itself.
    pub stack_bytes: Option<u64>,
    /// Of each kernel, if they were asked for.
    pub facts: Vec<Facts>,
    /// The entry of each variant, with its steps and arguments as a bundle spells them.
    pub variants: Vec<(String, String)>,
    /// What this part asks of the module.
    pub needs: Mode,
    /// What the module had when this was generated.
    pub mode: Mode,
}

/// The choices that code generation makes for a whole module, and that show in each function's code.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mode {
    #[serde(with = "wire")]
    pub version: Version,
    /// Whether the back end's quadratic passes are kept from some very long function.
    pub has_long_function: bool,
}

impl Mode {
    /// The least that serves both.
    pub fn with(self, other: Self) -> Self {
        let has_long_function = self.has_long_function || other.has_long_function;
        Self { version: self.version.max(other.version), has_long_function }
    }
}

/// A declaration or a definition at the top level of a module.
#[derive(Clone, Serialize, Deserialize)]
pub struct Item {
    pub kind: ItemKind,
    pub name: String,
    pub text: String,
    /// What is to be inserted at each of these offsets into `text`, in order.
    pub relocations: Vec<(usize, Relocation)>,
    pub files: Vec<String>,
    pub panics: Vec<PanicSite>,
    /// Of a kernel.
    #[serde(with = "wire")]
    pub signature: Option<EntrySignature>,
    /// The most constant memory that it can take, with padding.
    pub constant_bytes: u64,
    /// Whether it is a `core::panic::Location`, which has its line among its bytes.
    pub is_location: bool,
}

/// In the order of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ItemKind {
    Declaration,
    Variable,
    Kernel,
    Function,
    Alias,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Relocation {
    /// The first two numbers of a `.loc`. The file is an index into the item's list.
    Line { file: usize, line: u32 },
    /// The number of the item's panic of this index.
    Panic(usize),
}

/// What the host is told of a panic.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PanicSite {
    #[serde(with = "wire")]
    pub location: Option<Location>,
    pub message: Option<String>,
}

impl Fragment {
    /// The same code after its source has moved. `new_line` is given a file and a line in it.
    ///
    /// `None` if that does not know a line, or if a line may be among the bytes of a variable.
    pub fn moved(mut self, new_line: impl Fn(&str, u32) -> Option<u32>) -> Option<Self> {
        let update = |file: &str, line: &mut u32| {
            (*line == 0).then_some(0).or_else(|| new_line(file, *line)).map(|new| *line = new)
        };
        for item in &mut self.items {
            if item.is_location {
                return None;
            }
            for (_, relocation) in &mut item.relocations {
                if let Relocation::Line { file, line } = relocation {
                    update(&item.files[*file], line)?;
                }
            }
        }
        let of_panics = self.items.iter_mut().flat_map(|item| &mut item.panics).flat_map(|panic| &mut panic.location);
        let of_facts = self.facts.iter_mut().flat_map(|facts| {
            facts.declared_at.iter_mut().chain(&mut facts.bounds_checks).chain(&mut facts.other_panics)
        });
        of_panics.chain(of_facts).try_for_each(|location| update(&location.file, &mut location.line))?;
        for facts in &mut self.facts {
            facts.bounds_checks.sort();
            facts.other_panics.sort();
        }
        Some(self)
    }
}
