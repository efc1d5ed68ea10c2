//! The arguments of `#[kernel(..)]`.

use proc_macro2::TokenStream;
use syn::parse::Parser;
use syn::{Error, Expr, Result, parse_quote};

#[derive(Default)]
pub struct Options {
    /// The block size along x, y and z.
    pub block: Option<[Expr; 3]>,
}

impl Options {
    pub fn parse(tokens: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|option| {
            if !option.path.is_ident("block") {
                return Err(option.error("unknown kernel option; there is `block = 256` or `block = (32, 8)`"));
            }
            if options.block.is_some() {
                return Err(option.error("`block` is given twice"));
            }
            options.block = Some(dimensions(option.value()?.parse()?)?);
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}

fn dimensions(value: Expr) -> Result<[Expr; 3]> {
    let given: Vec<&Expr> = match &value {
        Expr::Tuple(tuple) => tuple.elems.iter().collect(),
        Expr::Array(array) => array.elems.iter().collect(),
        single => vec![single],
    };
    if !(1..=3).contains(&given.len()) {
        return Err(Error::new_spanned(&value, "a block has one to three dimensions"));
    }
    Ok(std::array::from_fn(|axis| given.get(axis).map_or_else(|| parse_quote!(1), |&extent| extent.clone())))
}
