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

/// An `.entry`, without its body.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Signature {
    pub name: String,
    pub parameter_sizes: Vec<usize>,
    /// From `.reqntid`.
    pub required_block: Option<Dim>,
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
            signature.parameter_sizes.push(parameter_size(tokens)?);
            tokens.next_if_eq(&",");
        }
    }
    while let Some(directive) = tokens.next_if(|token| !matches!(*token, "{" | ";")) {
        match directive {
            ".reqntid" => {
                let mut block = [integer(tokens.next()?)?, 1, 1];
                for extent in &mut block[1..] {
                    if tokens.next_if_eq(&",").is_some() {
                        *extent = integer(tokens.next()?)?;
                    }
                }
                signature.required_block = Some(block.into());
            }
            // Its semicolon does not end the entry.
            ".pragma" => _ = tokens.find(|&token| token == ";"),
            _ => {}
        }
    }
    Some(signature)
}

fn parameter_size(tokens: &mut Peekable<Tokens<'_>>) -> Option<usize> {
    let (mut element, mut count) = (None, 1_usize);
    while let Some(token) = tokens.next_if(|token| !matches!(*token, "," | ")")) {
        match token {
            "[" => count = count.checked_mul(integer(tokens.next()?)? as usize)?,
            ".v2" => count = count.checked_mul(2)?,
            ".v4" => count = count.checked_mul(4)?,
            _ => element = element.or(type_size(token)),
        }
    }
    element?.checked_mul(count)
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
        .visible .entry bare { ret; }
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
        let bare = Signature { name: "bare".into(), ..Signature::default() };
        let every_kind = Signature {
            name: "every_kind".into(),
            parameter_sizes: vec![1, 8, 32, 64, 4],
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
