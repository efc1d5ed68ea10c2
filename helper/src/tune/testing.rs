//! For the tests of passes, on IR that is written by hand.

use crate::error::Result;
use crate::llvm::{Ir, Machine, Session};
use crate::target::Target;

/// The text of a module once a pass has run on it. The module must be valid before and after.
pub fn after(pass: fn(&Ir, &Machine) -> Result<()>, module: &str) -> String {
    let (session, target) = (Session::new(), "sm_80".parse::<Target>().unwrap());
    let ir = session.parse(&format!("target triple = \"{}\"\n{module}", crate::target::TRIPLE)).unwrap();
    ir.verify().unwrap();
    pass(&ir, &Machine::new(target, target.oldest_ptx(), 3).unwrap()).unwrap();
    ir.verify().unwrap();
    ir.text()
}
