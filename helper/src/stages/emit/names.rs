//! Names the internal symbols. A name can be read, and depends neither on where the crate was built nor on the other parts
//! of the program.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::analysis::symbols::COUNT_VOTES;
use crate::artifacts::{MAX_COPIED_BYTES, Symbols};
use crate::llvm::{Ir, Space, Value};

/// Rust paths with their generic arguments can be pages long.
const MAX_NAME_LENGTH: usize = 96;
/// In bytes. No pass aligns a smaller variable to more than this.
const WIDEST_ACCESS: u64 = 32;

/// Each variable must come after those that it points to. No kernel's name has a `$` that Rust gave it.
pub fn name_internals(ir: &Ir, parts: &[Symbols]) {
    let (data, others): (Vec<_>, Vec<_>) =
        ir.definitions().into_iter().filter(|global| global.is_local()).partition(|global| global.is_anonymous_data());
    let members = parts.iter().flat_map(|part| part.iter().map(move |symbol| (symbol, part)));
    let mut owners = members.filter_map(|(symbol, part)| Some((ir.global(symbol)?, part.first()?.as_str()))).collect();
    let mut counts = HashMap::new();
    for global in others.into_iter().filter(|it| it.name() != COUNT_VOTES) {
        let owner = find_owner(global, &mut owners);
        let index = counts.entry(owner).and_modify(|count| *count += 1).or_insert(0);
        global.rename(&format!("_{}${owner}${index}", stem(global)));
    }
    // Data that several parts have a copy of is named by its contents, so that the joined module holds it once.
    for variable in data {
        // Copies must end up at one address, although the optimizer may have aligned just one for a wider access.
        let (size, _) = ir.size_and_alignment(variable.value_type());
        if size <= MAX_COPIED_BYTES {
            variable.raise_alignment(size.next_power_of_two().max(WIDEST_ACCESS));
        }
        let mut hash = DefaultHasher::new();
        // LLVM would print all of a global, with numbers that count over the module.
        let contents = variable.initializer().map(|it| if it.is_global() { it.name() } else { it.printed() });
        (contents, variable.alignment(), variable.ty().to_string()).hash(&mut hash);
        let name = format!("_constant${}", hash.finish());
        match ir.global(&name).filter(|twin| twin.initializer() == variable.initializer()) {
            Some(twin) => variable.replace(twin),
            None => variable.rename(&name),
        }
    }
}

/// The first symbol of the part that uses a global. What the helper adds for all parts has none.
fn find_owner<'c, 's>(global: Value<'c>, owners: &mut HashMap<Value<'c>, &'s str>) -> &'s str {
    let (mut pending, mut seen) = (vec![global], HashSet::new());
    while let Some(value) = pending.pop() {
        let value = if value.is_instruction() { value.function() } else { value };
        if let Some(&owner) = owners.get(&value) {
            owners.insert(global, owner);
            return owner;
        }
        if seen.insert(value) && !(value.is_global() && value.is_visible()) {
            pending.extend(value.users());
        }
    }
    ""
}

fn stem(global: Value) -> String {
    let path = global.path();
    // Equal constants are merged under the name of any one of them, and a rebuild may choose another.
    let is_anonymous = global.is_read_only() || path.starts_with("alloc_") || path.starts_with("anon.");
    let path = if is_anonymous { "constant" } else { path.split('.').next().unwrap_or_default() };
    // LLVM's number for a name that was taken.
    let path = if global.points_into(Space::Shared) { path.trim_end_matches(char::is_numeric) } else { path };
    let words = path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = Vec::from_iter(words).join("_");
    name.truncate(MAX_NAME_LENGTH);
    name
}
