//! Simplifies the parts that are to be compiled, and links them into the one module that each target's worker is given.
//!
//! Each part is simplified in a module of its own, with its own copy of all that it reaches. So its code cannot depend on
//! the other parts, although LLVM's inliner counts a function's callers.

mod unrolling;

use std::path::Path;

use crate::artifacts::{Piece, Symbols};
use crate::job::{Settings, When};
use crate::llvm::{Ir, Machine, Session, extract};
use crate::passes::simplify;
use crate::support::error::Result;
use crate::support::system::files;

/// Writes the module for some parts of a piece.
pub fn simplify(piece: &Piece, parts: &[&Symbols], settings: &Settings, output: &Path) -> Result<()> {
    let run = |ir: &Ir| {
        simplify::simplify(ir, settings)?;
        unrolling::resolve(ir, &Machine::any()?)
    };
    let (session, whole) = (Session::new(), files::read(&piece.bitcode)?);
    let ir = if piece.is_cut {
        let modules = extract::each(&whole, parts, |part| {
            run(part)?;
            part.keep_constants_apart();
            Ok(part.bitcode())
        })?;
        extract::link_again(&session, &modules)?
    } else {
        session.read(&whole).and_then(|ir| run(&ir).map(|()| ir))?
    };
    settings.additions.observation.dump_shared(When::After, simplify::NAME, &ir, &piece.bitcode)?;
    ir.verify()?;
    ir.write(output)
}
