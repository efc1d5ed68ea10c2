//! Reads what a launch must know from PTX text: the header and the entries' signatures.
//!
//! Drivers before CUDA 12.4 cannot report a kernel's parameters, and read past the end of a short argument list, so
//! the runtime looks for itself. Whether the PTX is valid is for the driver or the emulator to say.

use std::iter::Peekable;

use crate::target::Target;
use crate::{Dim, Version};

/// The two directives that a module starts with.
#[derive(Debug, PartialEq)]
pub(crate) struct Header {
    pub version: Version,
    /// `None` where the spelling is unknown here; the driver may know better.
    pub target: Option<Target>,
}

/// The stack that the build helper asks for in the last line, where the driver cannot work it out.
pub(crate) fn stack_bytes(text: &str) -> Option<usize> {
    text.trim_end().lines().next_back()?.strip_prefix("// warpsmith: stack ")?.parse().ok()
}

/// What a PTX entry takes, and the blocks that it allows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// The entry's name.
    pub name: String,
    /// Its parameters, in order. A slice is two: its address and its 64-bit length.
    pub parameters: Vec<Parameter>,
    /// The only block that it can be launched with: `.reqntid`.
    pub required_block: Option<Dim>,
    /// The most threads in a block: the product of `.maxntid`.
    pub max_block_threads: Option<u32>,
}

/// The place of one parameter in an entry's parameter buffer, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Where it starts.
    pub offset: usize,
    /// How long it is.
    pub size: usize,
    /// What its offset is a multiple of.
    pub align: usize,
}

pub(crate) fn header(ptx: &str) -> Option<Header> {
    let mut tokens = Tokens(ptx);
    tokens.next().filter(|&token| token == ".version")?;
    let version = Version::new(tokens.next()?.parse().ok()?, tokens.next()?.strip_prefix('.')?.parse().ok()?);
    tokens.next().filter(|&token| token == ".target")?;
    Some(Header { version, target: tokens.next().and_then(Target::parse) })
}

/// The entries that the module defines. The error is the name of one whose parameters could not be read.
pub(crate) fn signatures(ptx: &str) -> Result<Vec<Signature>, String> {
    let mut tokens = Tokens(ptx).peekable();
    let mut found = Vec::new();
    while tokens.any(|token| token == ".entry") {
        let name = tokens.next().unwrap_or_default();
        let signature = signature(name, &mut tokens).ok_or(name)?;
        let is_definition = tokens.next() == Some("{");
        if is_definition {
            found.push(signature);
        }
    }
    Ok(found)
}

/// Reads from after the name up to the `{` of a definition, or to the end of a declaration.
fn signature(name: &str, tokens: &mut Peekable<Tokens<'_>>) -> Option<Signature> {
    let mut signature = Signature { name: name.to_owned(), ..Signature::default() };
    if tokens.next_if_eq(&"(").is_some() {
        while tokens.next_if_eq(&")").is_none() {
            let end = signature.parameters.last().map_or(Some(0), |last| last.offset.checked_add(last.size))?;
            signature.parameters.push(parameter(tokens, end)?);
            tokens.next_if_eq(&",");
        }
    }
    while let Some(directive) = tokens.next_if(|token| !matches!(*token, "{" | ";")) {
        match directive {
            ".reqntid" => signature.required_block = Some(extents(tokens)?.into()),
            ".maxntid" => signature.max_block_threads = Some(extents(tokens)?.into_iter().fold(1, u32::saturating_mul)),
            // Its semicolon does not end the entry.
            ".pragma" => _ = tokens.find(|&token| token == ";"),
            _ => {}
        }
    }
    Some(signature)
}

fn extents(tokens: &mut Peekable<Tokens<'_>>) -> Option<[u32; 3]> {
    let mut extents = [integer(tokens.next()?)?, 1, 1];
    for extent in &mut extents[1..] {
        if tokens.next_if_eq(&",").is_some() {
            *extent = integer(tokens.next()?)?;
        }
    }
    Some(extents)
}

/// Reads a parameter that comes after `end` bytes of others.
fn parameter(tokens: &mut Peekable<Tokens<'_>>, end: usize) -> Option<Parameter> {
    let (mut element, mut lanes, mut count, mut align, mut is_pointer) = (None, 1, 1_usize, 1, false);
    while let Some(token) = tokens.next_if(|token| !matches!(*token, "," | ")")) {
        match token {
            "[" => count = count.checked_mul(integer(tokens.next()?)? as usize)?,
            ".v2" => lanes = 2,
            ".v4" => lanes = 4,
            ".ptr" => is_pointer = true,
            // After `.ptr` it is that of the pointee.
            ".align" if !is_pointer => align = integer(tokens.next()?)? as usize,
            _ => element = element.or(type_size(token)),
        }
    }
    let element = element? * lanes;
    let align = align.max(element);
    Some(Parameter { offset: end.checked_next_multiple_of(align)?, size: element.checked_mul(count)?, align })
}

fn type_size(name: &str) -> Option<usize> {
    Some(match name {
        ".b8" | ".u8" | ".s8" => 1,
        ".b16" | ".u16" | ".s16" | ".f16" | ".bf16" => 2,
        ".b32" | ".u32" | ".s32" | ".f32" | ".f16x2" | ".bf16x2" => 4,
        ".b64" | ".u64" | ".s64" | ".f64" | ".texref" | ".samplerref" | ".surfref" => 8,
        ".b128" => 16,
        _ => return None,
    })
}

fn integer(token: &str) -> Option<u32> {
    let token = token.strip_suffix('U').unwrap_or(token);
    let (digits, radix) = match token.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&token[2..], 16),
        [b'0', b'b' | b'B', ..] => (&token[2..], 2),
        [b'0', _, ..] => (&token[1..], 8),
        _ => (token, 10),
    };
    u32::from_str_radix(digits, radix).ok()
}

/// Words, strings and single marks, without comments. A dot starts a new word, so `.ptr.global` is two.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let mut text = self.0.trim_start();
        while let Some((comment, end)) =
            [("//", "\n"), ("/*", "*/")].iter().find_map(|(start, end)| Some((text.strip_prefix(start)?, end)))
        {
            text = comment.split_once(end).map_or("", |(_, rest)| rest).trim_start();
        }
        let first = text.chars().next()?;
        let rest = &text[first.len_utf8()..];
        let in_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '%');
        let rest = match first {
            '"' => rest.split_once(['"', '\n']).map_or("", |(_, rest)| rest),
            _ if first == '.' || in_word(first) => rest.trim_start_matches(in_word),
            _ => rest,
        };
        self.0 = rest;
        Some(&text[..text.len() - rest.len()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = r#"
        // .entry in_a_comment(.param .u8 a) {}
        .version 8.7 /* .target sm_50 */
        .target sm_120a, debug
        .file 1 "/a b/.entry in_a_string() {é.rs"
        .extern .entry declared(.param .u32 a);
        .func (.param .b32 out) helper(.param .b32 a) { ret; }
        .visible .entry bare .maxntid 16, 4 { ret; }
        .entry every_kind(
            .param .u8 a, .param .u64 .ptr.global.align 16 b, // the pointee's alignment is not a size
            .param .align 16 .b8 c[0x20], .param .f32 d[2][010], .param .v2 .u16 e
        ) .pragma "nounroll"; .reqntid 32, 4 .maxnreg 64 { ret; }
    "#;

    #[test]
    fn reads_the_header() {
        assert_eq!(header(MODULE), Some(Header { version: Version::new(8, 7), target: Target::parse("sm_120a") }));
        assert_eq!(header("__global__ void kernel() {}"), None);
    }

    #[test]
    fn reads_the_entries_that_are_defined() {
        let bare = Signature { name: "bare".into(), max_block_threads: Some(64), ..Signature::default() };
        let every_kind = Signature {
            name: "every_kind".into(),
            parameters: [(0, 1, 1), (8, 8, 8), (16, 32, 16), (48, 64, 4), (112, 4, 4)]
                .map(|(offset, size, align)| Parameter { offset, size, align })
                .into(),
            max_block_threads: None,
            required_block: Some(Dim { x: 32, y: 4, z: 1 }),
        };
        assert_eq!(signatures(MODULE), Ok(vec![bare, every_kind]));
    }

    #[test]
    fn text_that_is_cut_short_ends_without_inventing_an_entry() {
        let whole = signatures(MODULE).unwrap();
        for (end, _) in MODULE.char_indices() {
            let found = signatures(&MODULE[..end]).unwrap_or_default();
            assert!(whole.starts_with(&found), "cut at {end}: {found:?}");
        }
    }
}
