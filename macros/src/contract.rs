//! Translates `requires(..)` and `#[width(..)]` into one function, which the host calls to check a launch and the device
//! to assume that it did.
//!
//! That is sound only if both get the same answer. So the language has no calls, its inputs are the launch's own
//! numbers, and the text and every constant go into the fingerprint.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, Ident, Member, Result};

use crate::params::Param;

const LAUNCH_FUNCTIONS: [&str; 3] = ["grid_dim", "block_dim", "dynamic_shared_bytes"];

/// A number that the launch gives, as each side gets it. Both are `Option<u64>` expressions.
pub struct Input {
    /// From `arguments` and `shape`.
    pub on_host: TokenStream,
    /// From the entry's parameters.
    pub on_device: TokenStream,
}

#[derive(Default)]
pub struct Contract {
    pub inputs: Vec<Input>,
    /// Statements over the array `__inputs`, which leave with a `Breach`.
    pub checks: Vec<TokenStream>,
    /// The same, each giving a `u32`, for the parameters that have a width.
    pub widths: Vec<TokenStream>,
    /// Calls on a `Fingerprint`.
    pub fingerprint: Vec<TokenStream>,
    /// The parameters that its terms name.
    pub named: Vec<Ident>,
}

struct Translator<'a> {
    params: &'a [Param],
    contract: Contract,
}

impl Contract {
    pub fn new(conditions: &[Expr], params: &[Param]) -> Result<Self> {
        let mut translator = Translator { params, contract: Self::default() };
        for condition in conditions {
            translator.require(condition)?;
        }
        for (param, width) in params.iter().filter_map(|param| Some((param, param.width.as_ref()?))) {
            let (argument, term) = (param.argument.to_string(), translator.term(width)?);
            let text = format!("the width {} <= 2^31", source_text(width));
            translator.contract.fingerprint.push(quote!(.text(#argument).text(#text)));
            translator.contract.widths.push(quote!(__contract::width(#text, (|| Some(#term))())?));
        }
        Ok(translator.contract)
    }

    pub fn is_empty(&self) -> bool {
        self.checks.is_empty() && self.widths.is_empty()
    }
}

/// The expression with rustfmt's spacing, which is the same in every build.
fn source_text(expr: &Expr) -> String {
    let list = |items: &mut dyn Iterator<Item = &Expr>| items.map(source_text).collect::<Vec<_>>().join(", ");
    let tight = |tokens: &dyn ToTokens| tokens.to_token_stream().to_string().replace(' ', "");
    match expr {
        Expr::Binary(it) => format!("{} {} {}", source_text(&it.left), tight(&it.op), source_text(&it.right)),
        Expr::Paren(it) => format!("({})", source_text(&it.expr)),
        Expr::Group(it) => source_text(&it.expr),
        Expr::Cast(it) => format!("{} as {}", source_text(&it.expr), tight(&it.ty)),
        Expr::MethodCall(it) => format!("{}.{}({})", source_text(&it.receiver), it.method, list(&mut it.args.iter())),
        other => tight(other),
    }
}

fn without_parentheses(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            without_parentheses(expr)
        }
        _ => expr,
    }
}

fn is_comparison(op: &BinOp) -> bool {
    matches!(op, BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_))
}

impl Translator<'_> {
    fn require(&mut self, condition: &Expr) -> Result<()> {
        let outcome = match without_parentheses(condition) {
            // Apart, each is quoted by itself when broken, and is simple enough for LLVM to use.
            Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => {
                return self.require(&both.left).and_then(|()| self.require(&both.right));
            }
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) if is_comparison(op) => {
                let (left, right) = (self.term(left)?, self.term(right)?);
                quote!({
                    let (left, right): (u64, u64) = (#left, #right);
                    Some((left #op right, __Finding::Sides(left, right)))
                })
            }
            other => {
                let truth = self.truth(other)?;
                quote!(Some((#truth, __Finding::False)))
            }
        };
        let text = source_text(condition);
        self.contract.fingerprint.push(quote!(.text(#text)));
        self.contract.checks.push(quote!(__contract::require(#text, (|| #outcome)())?;));
        Ok(())
    }

    fn truth(&mut self, condition: &Expr) -> Result<TokenStream> {
        let (left, op, right) = match without_parentheses(condition) {
            Expr::Binary(it) if is_comparison(&it.op) => (self.term(&it.left)?, it.op, self.term(&it.right)?),
            Expr::Binary(it) if matches!(it.op, BinOp::And(_) | BinOp::Or(_)) => {
                (self.truth(&it.left)?, it.op, self.truth(&it.right)?)
            }
            other => {
                return Err(Error::new_spanned(
                    other,
                    "a condition is a comparison, or several joined by `&&` and `||`",
                ));
            }
        };
        Ok(quote!(((#left) #op (#right))))
    }

    /// A `u64` expression that may leave with `None`.
    fn term(&mut self, expr: &Expr) -> Result<TokenStream> {
        let expr = without_parentheses(expr);
        let is_operation = matches!(expr, Expr::Binary(it) if !matches!(it.op, BinOp::Shl(_) | BinOp::Shr(_)));
        if !is_operation && !self.depends_on_launch(expr.to_token_stream()) {
            let value = quote!(const { (#expr) as i128 });
            self.contract.fingerprint.push(quote!(.number((#value) as u64).number(((#value) >> 64) as u64)));
            return Ok(quote!(__contract::Integer::term(#value)?));
        }
        if let Some(input) = self.input(expr) {
            let index = self.contract.inputs.len();
            self.contract.inputs.push(input);
            if let Some(TokenTree::Ident(first)) = expr.to_token_stream().into_iter().next() {
                let names = self.params.iter().filter_map(|param| param.name.as_ref());
                self.contract.named.extend(names.filter(|&name| *name == first).cloned());
            }
            return Ok(quote!(__inputs[#index]?));
        }
        let refusal = "a term is made with `+ - * / %` and `.div_ceil()` from integer parameters and their fields, \
            constants, `.len()`, `grid_dim().x`, `block_dim().x` and `dynamic_shared_bytes()`";
        let (left, right) = match expr {
            Expr::Cast(cast) if ["usize", "u64"].contains(&cast.ty.to_token_stream().to_string().as_str()) => {
                return self.term(&cast.expr);
            }
            Expr::Binary(it) => (self.term(&it.left)?, self.term(&it.right)?),
            Expr::MethodCall(it) if it.method == "div_ceil" && it.args.len() == 1 => {
                let (left, right) = (self.term(&it.receiver)?, self.term(&it.args[0])?);
                return Ok(quote!(u64::div_ceil(#left, ::core::num::NonZero::<u64>::new(#right)?.get())));
            }
            _ => return Err(Error::new_spanned(expr, refusal)),
        };
        let Expr::Binary(syn::ExprBinary { op, .. }) = expr else { unreachable!("only an operation gets here") };
        let operation = match op {
            BinOp::Add(_) => quote!(__contract::add),
            BinOp::Sub(_) => quote!(__contract::sub),
            BinOp::Mul(_) => quote!(__contract::mul),
            BinOp::Div(_) => quote!(u64::checked_div),
            BinOp::Rem(_) => quote!(u64::checked_rem),
            _ => return Err(Error::new_spanned(op, refusal)),
        };
        Ok(quote!(#operation(#left, #right)?))
    }

    fn depends_on_launch(&self, tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Group(group) => self.depends_on_launch(group.stream()),
            TokenTree::Ident(word) => {
                LAUNCH_FUNCTIONS.iter().any(|name| word == name)
                    || self.params.iter().any(|it| it.name.as_ref() == Some(&word))
            }
            _ => false,
        })
    }

    fn param(&self, expr: &Expr) -> Option<(usize, &Param)> {
        let Expr::Path(path) = without_parentheses(expr) else { return None };
        self.params
            .iter()
            .enumerate()
            .find(|(_, param)| param.name.as_ref().is_some_and(|name| path.path.is_ident(name)))
    }

    fn input(&self, expr: &Expr) -> Option<Input> {
        let private = quote!(::warpsmith_device::__private);
        if let Expr::MethodCall(call) = expr {
            let (index, Param { argument, handle_type: ty, .. }) = self.param(&call.receiver)?;
            return (call.method == "len" && call.args.is_empty()).then(|| Input {
                on_host: quote_spanned!(expr.span()=> #private::contract::length::<#ty>(arguments[#index])),
                on_device: quote_spanned!(expr.span()=> Some(<#ty as #private::Buffer>::len(&#argument) as u64)),
            });
        }

        let (mut base, mut fields) = (expr, Vec::<&Member>::new());
        while let Expr::Field(field) = without_parentheses(base) {
            fields.insert(0, &field.member);
            base = &field.base;
        }
        let term = |value: TokenStream| quote_spanned!(expr.span()=> #private::contract::Integer::term(#value));
        if let Some((index, Param { argument, handle_type: ty, .. })) = self.param(base) {
            // `offset_of!` refuses a field that is reached through a `Deref`, which could answer as it likes.
            let is_real = (!fields.is_empty()).then(|| quote!(let _ = ::core::mem::offset_of!(#ty, #(#fields).*);));
            let (on_host, on_device) = (quote!((*arguments[#index].cast::<#ty>())), quote!((*#argument)));
            let [on_host, on_device] = [on_host, on_device].map(|value| term(quote!({ #is_real #value #(.#fields)* })));
            return Some(Input { on_host, on_device });
        }

        let Expr::Call(call) = without_parentheses(base) else { return None };
        let Expr::Path(path) = &*call.func else { return None };
        let function = &path.path.segments.last().filter(|_| call.args.is_empty())?.ident;
        let axis = fields
            .first()
            .and_then(|field| ["x", "y", "z"].iter().position(|it| field.to_token_stream().to_string() == *it));
        let (on_host, on_device) = match (function.to_string().as_str(), axis, fields.len()) {
            ("grid_dim", Some(axis), 1) => (quote!(shape.grid[#axis]), quote!(thread::grid_dim())),
            ("block_dim", Some(axis), 1) => (quote!(shape.block[#axis]), quote!(thread::block_dim())),
            ("dynamic_shared_bytes", _, 0) => (quote!(shape.shared_bytes), quote!(dynamic_shared_bytes())),
            _ => return None,
        };
        Some(Input { on_host: term(on_host), on_device: term(quote!(::warpsmith_device::#on_device #(.#fields)*)) })
    }
}
