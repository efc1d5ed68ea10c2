//! The top level of a module: its header, variables and functions.

use super::lexer::{Cursor, Token};
use super::{Function, Initializer, Module, Signature, Variable};
use crate::types::{Space, Type};
use crate::{LoadError, LoadErrorKind, PtxVersion};

const MAX_ALIGN: u64 = 1 << 16;
const MAX_DIMENSIONS: usize = 32;

pub(crate) fn parse(text: &str) -> Result<Module<'_>, LoadError> {
    let mut cursor = Cursor::new(text)?;
    let mut module = cursor.header()?;
    while cursor.peek() != Token::End {
        cursor.item(&mut module)?;
    }
    Ok(module)
}

impl<'a> Cursor<'a> {
    fn header(&mut self) -> Result<Module<'a>, LoadError> {
        let version = self.version()?;
        let target_line = self.line();
        if !self.eat_directive("target") {
            return Err(self.expected("`.target`"));
        }
        let target = self.word()?;
        while self.eat(",") {
            let option = self.word()?;
            if !matches!(option, "debug" | "texmode_unified" | "texmode_independent") {
                let message = format!("the emulator does not support the target option `{option}`");
                return Err(LoadError::new(LoadErrorKind::Unsupported, target_line, message));
            }
        }
        let line = self.line();
        if !self.eat_directive("address_size") || self.count()? != 64 {
            let message = "the emulator runs only 64-bit code: `.address_size 64` must follow `.target`";
            return Err(LoadError::new(LoadErrorKind::Unsupported, line, message));
        }
        let (variables, functions, aliases, files) = Default::default();
        Ok(Module { version, target, target_line, variables, functions, aliases, files })
    }

    fn version(&mut self) -> Result<PtxVersion, LoadError> {
        if !self.eat_directive("version") {
            return Err(self.expected("`.version`, with which PTX starts"));
        }
        let parts = if let Token::Number(text) = self.peek() { text.split_once('.') } else { None };
        let version = parts
            .and_then(|(major, minor)| Some(PtxVersion { major: major.parse().ok()?, minor: minor.parse().ok()? }))
            .ok_or_else(|| self.expected("a version such as 7.0"))?;
        if version > PtxVersion::NEWEST {
            let newest = PtxVersion::NEWEST;
            let message = format!("this is PTX {version}, but the emulator knows {newest} at most; emit an older one");
            return Err(LoadError::new(LoadErrorKind::UnsupportedVersion, self.line(), message));
        }
        self.advance();
        Ok(version)
    }

    fn item(&mut self, module: &mut Module<'a>) -> Result<(), LoadError> {
        let line = self.line();
        let external = self.eat_directive("extern");
        let _linkage = self.eat_directive("visible") || self.eat_directive("weak") || self.eat_directive("common");
        match self.peek() {
            Token::Directive("entry" | "func") => module.functions.push(self.function()?),
            Token::Directive("global" | "const" | "shared") => module.variables.extend(self.variables(external)?),
            Token::Directive("pragma") => self.skip_past(";")?,
            Token::Directive("section") => self.skip_past("}")?,
            Token::Directive("file") => module.files.push(self.file()?),
            Token::Directive("alias") => {
                self.advance();
                let name = self.word()?;
                self.expect(",")?;
                module.aliases.push((line, name, self.word()?));
                self.expect(";")?;
            }
            Token::Mark(";") => _ = self.advance(),
            _ => return Err(self.unexpected("a variable or a function")),
        }
        Ok(())
    }

    fn file(&mut self) -> Result<(u64, &'a str), LoadError> {
        self.advance();
        let index = self.count()?;
        let mut name = None;
        // A folder may precede the name.
        while let Token::String(text) = self.peek() {
            name = Some(text);
            self.advance();
        }
        while self.eat(",") {
            self.count()?;
        }
        Ok((index, name.ok_or_else(|| self.expected("a file name"))?))
    }

    fn function(&mut self) -> Result<Function<'a>, LoadError> {
        let line = self.line();
        let is_entry = self.advance() == Token::Directive("entry");
        let (name, signature) = self.signature()?;
        let (mut max_threads, mut required_threads) = (None, None);
        while let Token::Directive(directive) = self.peek() {
            match directive {
                "maxntid" => max_threads = Some(self.shape()?),
                "reqntid" => required_threads = Some(self.shape()?),
                // These guide register allocation alone.
                "minnctapersm" | "maxnctapersm" | "maxnreg" | "abi_preserve" | "abi_preserve_control" => {
                    self.advance();
                    self.count()?;
                }
                "noreturn" => _ = self.advance(),
                "pragma" => self.skip_past(";")?,
                _ => return Err(self.unexpected("`{`")),
            }
        }
        let body = if self.peek() == Token::Mark("{") { Some(self.body()?) } else { None };
        Ok(Function { line, name, is_entry, signature, max_threads, required_threads, body })
    }

    pub(super) fn signature(&mut self) -> Result<(&'a str, Signature<'a>), LoadError> {
        let mut signature = Signature::default();
        if self.eat("(") {
            signature.results = self.list(")", Self::parameter)?;
        }
        let name = self.word()?;
        if self.eat("(") {
            signature.params = self.list(")", Self::parameter)?;
        }
        Ok((name, signature))
    }

    fn shape(&mut self) -> Result<[u32; 3], LoadError> {
        let (line, mut shape) = (self.line(), [1; 3]);
        self.advance();
        for (axis, extent) in shape.iter_mut().enumerate() {
            if axis == 0 || self.eat(",") {
                let value = u32::try_from(self.count()?).ok().filter(|&value| value != 0);
                *extent =
                    value.ok_or_else(|| LoadError::invalid(line, "a block's extent must be from 1 to 2^32 - 1"))?;
            }
        }
        Ok(shape)
    }

    fn parameter(&mut self) -> Result<Variable<'a>, LoadError> {
        if !matches!(self.peek(), Token::Directive("param" | "reg")) {
            return Err(self.expected("`.param` or `.reg`"));
        }
        let template = self.variable_type(false)?;
        self.declarator(&template)
    }

    /// One declaration, which may list several names.
    pub(super) fn variables(&mut self, external: bool) -> Result<Vec<Variable<'a>>, LoadError> {
        let template = self.variable_type(external)?;
        let mut variables = vec![self.declarator(&template)?];
        while self.eat(",") {
            variables.push(self.declarator(&template)?);
        }
        self.expect(";")?;
        Ok(variables)
    }

    /// Everything before the name, as a variable that has none yet.
    fn variable_type(&mut self, external: bool) -> Result<Variable<'a>, LoadError> {
        let line = self.line();
        let space = match self.advance() {
            Token::Directive("global") => Some(Space::Global),
            Token::Directive("const") => Some(Space::Const),
            Token::Directive("shared") => Some(Space::Shared),
            Token::Directive("local") => Some(Space::Local),
            Token::Directive("param") => Some(Space::Param),
            _ => None,
        };
        let (mut align, mut ty, mut vector, mut is_pointer) = (None, None, 1, false);
        while let Token::Directive(directive) = self.peek() {
            match directive {
                "align" => {
                    self.advance();
                    let value = self.count()?;
                    if !value.is_power_of_two() || value > MAX_ALIGN {
                        let message = format!("an alignment must be a power of two up to {MAX_ALIGN}, not {value}");
                        return Err(LoadError::invalid(line, message));
                    }
                    // After `.ptr` it describes what is pointed at.
                    align = if is_pointer { align } else { Some(value) };
                    continue;
                }
                "attribute" => {
                    self.skip_past(")")?;
                    continue;
                }
                "ptr" => is_pointer = true,
                "global" | "const" | "shared" | "local" if is_pointer => {}
                "v2" => vector = 2,
                "v4" => vector = 4,
                _ => {
                    ty = Some(Type::parse(directive).filter(|_| ty.is_none()).ok_or_else(|| self.unexpected("a type"))?)
                }
            }
            self.advance();
        }
        let ty = ty.ok_or_else(|| self.expected("a type"))?;
        if ty == Type::Pred && space.is_some() {
            return Err(LoadError::invalid(line, "only a register can have type `.pred`"));
        }
        let (name, dimensions, range, initializer) = Default::default();
        Ok(Variable { line, name, space, external, align, ty, vector, dimensions, range, initializer })
    }

    fn declarator(&mut self, template: &Variable<'a>) -> Result<Variable<'a>, LoadError> {
        let (line, name) = (self.line(), self.word()?);
        let (mut range, mut dimensions) = (None, Vec::new());
        if template.space.is_none() && self.eat("<") {
            range = Some(self.count()?);
            self.expect(">")?;
        }
        while template.space.is_some() && dimensions.len() < MAX_DIMENSIONS && self.eat("[") {
            dimensions.push(if self.peek() == Token::Mark("]") { 0 } else { self.integer_expression()? as u64 });
            self.expect("]")?;
        }
        let initializer = match template.space {
            Some(Space::Global | Space::Const) if self.eat("=") => Some(self.initializer()?),
            _ => None,
        };
        Ok(Variable { line, name, range, dimensions, initializer, ..*template })
    }

    fn initializer(&mut self) -> Result<Initializer<'a>, LoadError> {
        Ok(match (self.peek(), self.peek_second()) {
            (Token::Mark("{"), _) => {
                self.advance();
                Initializer::List(self.list("}", Self::initializer)?)
            }
            (Token::Number(_), Token::Mark("(")) => {
                let mask = self.count()?;
                let shift = (0..64).step_by(8).find(|shift| mask == 0xff << shift);
                let shift =
                    shift.ok_or_else(|| LoadError::invalid(self.line(), "a mask must select one whole byte"))?;
                self.advance();
                let value = self.nested(Self::initializer)?;
                self.expect(")")?;
                Initializer::Byte(shift, Box::new(value))
            }
            (Token::Word("generic"), Token::Mark("(")) => {
                self.advance();
                self.advance();
                let name = self.word()?;
                self.expect(")")?;
                Initializer::Address { name, generic: true, offset: self.offset()? }
            }
            (Token::Word(name), _) if name != "WARP_SZ" => {
                self.advance();
                Initializer::Address { name, generic: false, offset: self.offset()? }
            }
            _ => Initializer::Constant(self.expression()?),
        })
    }
}
