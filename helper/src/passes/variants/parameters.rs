//! What the PTX parameters of a kernel with a typed handle are.

use crate::analysis::symbols::PARAMETERS_ATTRIBUTE;
use crate::llvm::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parameter {
    /// The address of a slice, with the size of an element. Its length comes next.
    Slice(u32),
    Length,
    Other,
}

/// `None` for a kernel that has no handle.
pub fn of(kernel: Value) -> Option<Vec<Parameter>> {
    let parse = |word: &str| match word {
        "length" => Parameter::Length,
        _ => word.parse().map_or(Parameter::Other, Parameter::Slice),
    };
    let parameters = Vec::from_iter(kernel.text(PARAMETERS_ATTRIBUTE)?.split_whitespace().map(parse));
    (parameters.len() == kernel.params().len()).then_some(parameters)
}

/// The place of a parameter among its function's.
pub fn index(parameter: Value) -> Option<usize> {
    parameter.is_argument().then(|| parameter.function().params().iter().position(|&it| it == parameter))?
}
