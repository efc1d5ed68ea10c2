//! Text to tokens, and the cursor that the parser moves over them.

use std::fmt;

use super::Constant;
use crate::{LoadError, LoadErrorKind};

/// How deep brackets and operators may nest. It bounds the parser's recursion.
const MAX_NESTING: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// An identifier with whatever dots follow it: `ld.global.u32`, `%tid.x`.
    Word(&'a str),
    /// A dot and a name, without the dot.
    Directive(&'a str),
    Number(&'a str),
    String(&'a str),
    Mark(&'a str),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(text) | Self::Number(text) | Self::Mark(text) => write!(f, "`{text}`"),
            Self::Directive(text) => write!(f, "`.{text}`"),
            Self::String(_) => f.write_str("a string"),
            Self::End => f.write_str("the end of the text"),
        }
    }
}

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

/// Where the name that continues at `end` stops. `::` joins, as in `L1::no_allocate`.
fn name_end(bytes: &[u8], mut end: usize, dots: bool) -> usize {
    loop {
        match bytes[end..] {
            [byte, ..] if is_name(byte) || (dots && byte == b'.') => end += 1,
            [b':', b':', ..] => end += 2,
            _ => return end,
        }
    }
}

fn number_end(bytes: &[u8], start: usize) -> usize {
    let end = name_end(bytes, start, true);
    let decimal = bytes[start..end - 1].iter().all(|byte| byte.is_ascii_digit() || *byte == b'.');
    match bytes[end - 1..] {
        [b'e' | b'E', b'+' | b'-', ..] if decimal => name_end(bytes, end + 1, false),
        _ => end,
    }
}

fn tokenize(text: &str) -> Result<Vec<(Token<'_>, u32)>, LoadError> {
    let bytes = text.as_bytes();
    let (mut tokens, mut at, mut line) = (Vec::new(), 0, 1u32);
    while at < bytes.len() {
        let start = at;
        let token = match bytes[at..] {
            [b' ' | b'\t' | b'\r' | b'\n' | b'\x0c', ..] => {
                line = line.saturating_add((bytes[at] == b'\n').into());
                at += 1;
                continue;
            }
            // C strings end so.
            [0] => break,
            // `#` starts the line markers that a C preprocessor leaves.
            [b'/', b'/', ..] | [b'#', b' ', ..] => {
                at += text[at..].find('\n').unwrap_or(bytes.len() - at);
                continue;
            }
            [b'/', b'*', ..] => {
                at += 4 + text[at + 2..].find("*/").ok_or_else(|| LoadError::invalid(line, "`/*` is never closed"))?;
                line = line.saturating_add(text[start..at].matches('\n').count() as u32);
                continue;
            }
            [b'"', ..] => {
                at += 1;
                while bytes.get(at) != Some(&b'"') {
                    match bytes.get(at) {
                        None | Some(b'\n') => return Err(LoadError::invalid(line, "the string is never closed")),
                        Some(b'\\') => at += 2,
                        _ => at += 1,
                    }
                }
                at += 1;
                Token::String(&text[start + 1..at - 1])
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                at = number_end(bytes, at);
                Token::Number(&text[start..at])
            }
            [b'.', next, ..] if is_name(next) => {
                at = name_end(bytes, at + 1, false);
                Token::Directive(&text[start + 1..at])
            }
            [b'%', next, ..] | [next, ..] if is_name(next) => {
                at = name_end(bytes, at + 1, true);
                Token::Word(&text[start..at])
            }
            [byte, ..] if byte.is_ascii_punctuation() => {
                let pairs = ["<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];
                at += if pairs.iter().any(|pair| text[at..].starts_with(pair)) { 2 } else { 1 };
                Token::Mark(&text[start..at])
            }
            _ => {
                let found = text[at..].chars().next().unwrap_or_default();
                return Err(LoadError::invalid(line, format!("unexpected character {found:?}; is this PTX text?")));
            }
        };
        tokens.push((token, line));
    }
    tokens.push((Token::End, line));
    Ok(tokens)
}

pub(super) fn number(text: &str) -> Option<Constant> {
    let (prefix, rest) = text.split_at_checked(2).unwrap_or_default();
    let unsigned = text.ends_with('U');
    let (digits, radix) = match prefix {
        "0f" | "0F" => return u32::from_str_radix(rest, 16).ok().filter(|_| rest.len() == 8).map(Constant::Single),
        "0d" | "0D" => {
            let bits = u64::from_str_radix(rest, 16).ok().filter(|_| rest.len() == 16)?;
            return Some(Constant::Double(f64::from_bits(bits)));
        }
        "0x" | "0X" => (rest, 16),
        "0b" | "0B" => (rest, 2),
        _ if text.contains(['.', 'e', 'E']) => return text.parse().ok().map(Constant::Double),
        _ => (text, if text.starts_with('0') { 8 } else { 10 }),
    };
    let value = u64::from_str_radix(digits.strip_suffix('U').unwrap_or(digits), radix).ok()?;
    Some(i64::try_from(value).ok().filter(|_| !unsigned).map_or(Constant::Unsigned(value), Constant::Signed))
}

pub(super) struct Cursor<'a> {
    tokens: Vec<(Token<'a>, u32)>,
    at: usize,
    nesting: u32,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Result<Self, LoadError> {
        Ok(Self { tokens: tokenize(text)?, at: 0, nesting: 0 })
    }

    pub fn peek(&self) -> Token<'a> {
        self.tokens[self.at].0
    }

    pub fn peek_second(&self) -> Token<'a> {
        self.tokens.get(self.at + 1).map_or(Token::End, |token| token.0)
    }

    pub fn line(&self) -> u32 {
        self.tokens[self.at].1
    }

    pub fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.at += usize::from(token != Token::End);
        token
    }

    pub fn eat(&mut self, mark: &str) -> bool {
        let found = self.peek() == Token::Mark(mark);
        self.at += usize::from(found);
        found
    }

    pub fn eat_directive(&mut self, name: &str) -> bool {
        let found = self.peek() == Token::Directive(name);
        self.at += usize::from(found);
        found
    }

    pub fn expected(&self, what: &str) -> LoadError {
        LoadError::invalid(self.line(), format!("expected {what}, found {}", self.peek()))
    }

    /// The error for a directive that the emulator does not take here, or else for a missing `what`.
    pub fn unexpected(&self, what: &str) -> LoadError {
        match self.peek() {
            Token::Directive(name) => {
                let message = format!("`.{name}` is unknown, misplaced, or not supported by the emulator");
                LoadError::new(LoadErrorKind::Unsupported, self.line(), message)
            }
            _ => self.expected(what),
        }
    }

    pub fn expect(&mut self, mark: &str) -> Result<(), LoadError> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    pub fn word(&mut self) -> Result<&'a str, LoadError> {
        let Token::Word(word) = self.peek() else { return Err(self.unexpected("a name")) };
        self.at += 1;
        Ok(word)
    }

    /// An integer literal.
    pub fn count(&mut self) -> Result<u64, LoadError> {
        let value = if let Token::Number(text) = self.peek() { number(text).and_then(Constant::integer) } else { None };
        let value = value.ok_or_else(|| self.expected("an integer"))?;
        self.at += 1;
        Ok(value)
    }

    /// Items separated by commas, up to and including `close`.
    pub fn list<T>(&mut self, close: &str, item: fn(&mut Self) -> Result<T, LoadError>) -> Result<Vec<T>, LoadError> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(self.nested(item)?);
        }
        Ok(items)
    }

    /// Every recursion of the parser passes through here.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, LoadError>) -> Result<T, LoadError> {
        if self.nesting == MAX_NESTING {
            let message = format!("brackets or operators nest more than {MAX_NESTING} deep");
            return Err(LoadError::new(LoadErrorKind::Limit, self.line(), message));
        }
        self.nesting += 1;
        let result = parse(self);
        self.nesting -= 1;
        result
    }

    /// Skips to just after the next `mark`.
    pub fn skip_past(&mut self, mark: &str) -> Result<(), LoadError> {
        while self.peek() != Token::End && self.peek() != Token::Mark(mark) {
            self.at += 1;
        }
        self.expect(mark)
    }
}
