//! The body of a function.

use super::lexer::{Cursor, Token};
use super::{Instruction, Operand, Statement};
use crate::{LoadError, LoadErrorKind};

/// Looking a name up walks through every open scope, so their number is bounded.
const MAX_SCOPES: u32 = 256;

impl<'a> Cursor<'a> {
    pub(super) fn body(&mut self) -> Result<Vec<Statement<'a>>, LoadError> {
        self.expect("{")?;
        let (mut statements, mut depth) = (Vec::new(), 0);
        loop {
            match (self.peek(), self.peek_second()) {
                (Token::Mark("{"), _) if depth == MAX_SCOPES => {
                    let message = format!("scopes nest more than {MAX_SCOPES} deep");
                    return Err(LoadError::new(LoadErrorKind::Limit, self.line(), message));
                }
                (Token::Mark("{"), _) => {
                    self.advance();
                    depth += 1;
                    statements.push(Statement::Open);
                }
                (Token::Mark("}"), _) => {
                    self.advance();
                    if depth == 0 {
                        return Ok(statements);
                    }
                    depth -= 1;
                    statements.push(Statement::Close);
                }
                (Token::Mark(";"), _) => _ = self.advance(),
                (Token::Directive("pragma"), _) => self.skip_past(";")?,
                (Token::Directive("loc"), _) => statements.push(self.location()?),
                (Token::Directive("reg" | "local" | "param" | "shared" | "global" | "const"), _) => {
                    statements.extend(self.variables(false)?.into_iter().map(Statement::Declare));
                }
                (Token::Word(_), Token::Mark(":")) => statements.push(self.labelled()?),
                (Token::Word(_) | Token::Mark("@"), _) => statements.push(Statement::Instruction(self.instruction()?)),
                _ => return Err(self.unexpected("an instruction or `}`")),
            }
        }
    }

    fn location(&mut self) -> Result<Statement<'a>, LoadError> {
        self.advance();
        let (file, line, _column) = (self.count()?, self.count()?, self.count()?);
        while self.eat(",") {
            match self.word()? {
                "function_name" if self.peek() != Token::End => {
                    self.advance();
                    self.offset()?;
                }
                "inlined_at" => _ = (self.count()?, self.count()?, self.count()?),
                _ => return Err(self.expected("`function_name` or `inlined_at`")),
            }
        }
        Ok(Statement::Location { file, line: line as u32 })
    }

    fn labelled(&mut self) -> Result<Statement<'a>, LoadError> {
        let (line, name) = (self.line(), self.word()?);
        self.advance();
        Ok(if self.eat_directive("callprototype") {
            self.signature()?;
            self.skip_past(";")?;
            Statement::Callees { line, name }
        } else if self.eat_directive("calltargets") {
            self.list(";", Self::word)?;
            Statement::Callees { line, name }
        } else if self.eat_directive("branchtargets") {
            Statement::BranchTargets { line, name, labels: self.list(";", Self::word)? }
        } else {
            Statement::Label { line, name }
        })
    }

    fn instruction(&mut self) -> Result<Instruction<'a>, LoadError> {
        let guard = match self.eat("@") {
            true if self.eat("!") => Some(Operand::Not(self.word()?)),
            true => Some(Operand::Name(self.word()?)),
            false => None,
        };
        let line = self.line();
        let mut parts = self.word()?.split('.');
        let mnemonic = parts.next().unwrap_or_default();
        let mut modifiers: Vec<_> = parts.collect();
        while let Token::Directive(modifier) = self.peek() {
            modifiers.push(modifier);
            self.advance();
        }
        let operands = if mnemonic == "call" { self.list(";", Self::call_operand) } else { self.list(";", Self::pair) };
        Ok(Instruction { line, guard, mnemonic, modifiers, operands: operands? })
    }

    /// In a call, parentheses hold a list rather than an expression.
    fn call_operand(&mut self) -> Result<Operand<'a>, LoadError> {
        if self.eat("(") { Ok(Operand::List(self.list(")", Self::operand)?)) } else { self.operand() }
    }

    fn pair(&mut self) -> Result<Operand<'a>, LoadError> {
        let first = self.operand()?;
        Ok(if self.eat("|") { Operand::Pair(Box::new([first, self.operand()?])) } else { first })
    }

    fn operand(&mut self) -> Result<Operand<'a>, LoadError> {
        Ok(match (self.peek(), self.peek_second()) {
            (Token::Mark("{"), _) => {
                self.advance();
                Operand::Vector(self.list("}", Self::operand)?)
            }
            (Token::Mark("["), second) => {
                self.advance();
                let address = match second {
                    Token::Word(_) => Operand::Address(Some(self.word()?), self.offset()?),
                    _ => Operand::Address(None, self.integer_expression()?),
                };
                // Texture and tensor operands parse, so that their instructions are refused by name.
                if self.eat(",") {
                    return Ok(Operand::List(self.list("]", Self::operand)?));
                }
                self.expect("]")?;
                address
            }
            (Token::Mark("!"), Token::Word(_)) => {
                self.advance();
                Operand::Not(self.word()?)
            }
            (Token::Word(name), second) if name != "WARP_SZ" => {
                self.advance();
                match second {
                    Token::Mark("+" | "-") => Operand::Offset(name, self.offset()?),
                    Token::Mark("[") => {
                        self.advance();
                        let index = self.integer_expression()?;
                        self.expect("]")?;
                        Operand::Element(name, index)
                    }
                    _ => Operand::Name(name),
                }
            }
            _ => Operand::Constant(self.expression()?),
        })
    }
}
