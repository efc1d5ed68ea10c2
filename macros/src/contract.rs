//! Translates `requires(..)` and `#[width(..)]` into code for each side: the host checks a launch, and the device assumes
//! that it did.
//!
//! That is sound only if both get the same answer. So the language has no calls, its inputs are the launch's own
//! numbers, and the fingerprint has the text, every constant, and which parameters the names stand for.

mod constant;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, Member, Result, parse_quote};

use crate::params::Param;
use crate::tight;

const LAUNCH_FUNCTIONS: [&str; 3] = ["grid_dim", "block_dim", "dynamic_shared_bytes"];
/// The condition under which every index of a grid-stride loop fits in 32 bits.
const SMALL_INDICES: &str = "small_indices";

/// One piece of code, as each side spells it. The host's reads `__arguments` and `__shape`, and tells `__check`. The
/// device's reads the entry's parameters.
pub struct Sides {
    pub on_host: TokenStream,
    pub on_device: TokenStream,
}

#[derive(Default)]
pub struct Contract {
    /// A statement for each condition.
    pub checks: Vec<Sides>,
    /// A `u32` for each parameter that has a width.
    pub widths: Vec<Sides>,
    /// Each is a variant of `ContractPart` with its value.
    pub fingerprint: Vec<TokenStream>,
    /// What the text does not show: which parameter each name is, and how a macro's arguments group. In postfix order it has
    /// `c` for a constant, `p` and an index for a parameter, `s` for the launch's shape, `o` for an arithmetic operation,
    /// and `j` for a comparison or a connective within a condition.
    pub structure: String,
    /// The indices of the parameters that its terms name.
    pub named: Vec<usize>,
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
        for (index, width) in params.iter().enumerate().filter_map(|(index, it)| Some((index, it.width.as_ref()?))) {
            let Sides { on_host, on_device } = translator.term(width)?;
            let text = format!("the width {} <= 2^31", source_text(width));
            translator.contract.fingerprint.extend([quote!(Param(#index as _)), quote!(Text(#text))]);
            let (on_host, on_device) = (quote!(__check.width(#text, #on_host)), quote!(__contract::width(#on_device)));
            translator.contract.widths.push(Sides { on_host, on_device });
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

/// The `x` of `x.len()` and of `x.a.b`.
fn root(expr: &Expr) -> &Expr {
    match without_parentheses(expr) {
        Expr::MethodCall(call) => root(&call.receiver),
        Expr::Field(field) => root(&field.base),
        other => other,
    }
}

/// Whether a cast to it keeps the value of every term.
fn is_term_type(ty: &syn::Type) -> bool {
    ["usize", "u64"].contains(&ty.to_token_stream().to_string().as_str())
}

/// The variant of `Relation` for a comparison's operator.
fn relation(op: &BinOp) -> Option<TokenStream> {
    let variant = match op {
        BinOp::Eq(_) => quote!(Eq),
        BinOp::Ne(_) => quote!(Ne),
        BinOp::Lt(_) => quote!(Lt),
        BinOp::Le(_) => quote!(Le),
        BinOp::Gt(_) => quote!(Gt),
        BinOp::Ge(_) => quote!(Ge),
        _ => return None,
    };
    Some(quote!(__contract::Relation::#variant))
}

/// On the host, the arguments of `holds` and of `Check::compare`.
fn comparison(left: Sides, op: &BinOp, right: Sides) -> Sides {
    let ([a, b, c, d], relation) = ([left.on_host, right.on_host, left.on_device, right.on_device], relation(op));
    Sides { on_host: quote!(#a, #relation, #b), on_device: quote!((#c) #op (#d)) }
}

impl Translator<'_> {
    fn require(&mut self, condition: &Expr) -> Result<()> {
        let (method, outcome) = match without_parentheses(condition) {
            // Each side becomes a condition of its own: an error then quotes just the broken one, and LLVM can use each.
            Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => {
                return self.require(&both.left).and_then(|()| self.require(&both.right));
            }
            Expr::Call(call) if call.args.is_empty() && source_text(&call.func) == SMALL_INDICES => {
                return self.require_small_indices();
            }
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) if relation(op).is_some() => {
                (quote!(compare), comparison(self.term(left)?, op, self.term(right)?))
            }
            other => (quote!(require), self.truth(other)?),
        };
        self.check(&source_text(condition), method, outcome);
        Ok(())
    }

    /// Only a parameter's type says whether it is a buffer, so each gets the condition, and others have a length of 0.
    fn require_small_indices(&mut self) -> Result<()> {
        let private = quote!(::warpsmith_device::__private);
        for (index, param @ Param { argument, handle_type: ty, .. }) in self.params.iter().enumerate() {
            let length = Sides {
                on_host: quote!(__contract::length_or_zero::<#ty>(__arguments[#index])),
                on_device: quote!(<#ty as #private::Param>::len(&#argument) as ::core::primitive::u64),
            };
            self.require_small(&format!("{}.len()", param.describe(index)), length);
        }
        let threads = self.term(&parse_quote!(grid_dim().x * block_dim().x))?;
        self.require_small("grid_dim().x * block_dim().x", threads);
        Ok(())
    }

    fn require_small(&mut self, text: &str, term: Sides) {
        let limit = 1_u64 << 31;
        let limit = Sides { on_host: quote!(::core::option::Option::Some(#limit)), on_device: quote!(#limit) };
        let outcome = comparison(term, &BinOp::Le(Default::default()), limit);
        self.check(&format!("{text} <= 2^31, of {SMALL_INDICES}()"), quote!(compare), outcome);
    }

    fn check(&mut self, text: &str, method: TokenStream, Sides { on_host, on_device }: Sides) {
        self.contract.fingerprint.push(quote!(Text(#text)));
        let (on_host, on_device) = (quote!(__check.#method(#text, #on_host);), quote!(__contract::assume(#on_device);));
        self.contract.checks.push(Sides { on_host, on_device });
    }

    /// A `bool`, which on the host is an `Option`.
    fn truth(&mut self, condition: &Expr) -> Result<Sides> {
        let (function, Sides { on_host, on_device }) = match without_parentheses(condition) {
            Expr::Binary(it) if relation(&it.op).is_some() => {
                (quote!(holds), comparison(self.term(&it.left)?, &it.op, self.term(&it.right)?))
            }
            Expr::Binary(syn::ExprBinary { left, op: op @ (BinOp::And(_) | BinOp::Or(_)), right, .. }) => {
                let (left, right) = (self.truth(left)?, self.truth(right)?);
                let [a, b, c, d] = [left.on_host, right.on_host, left.on_device, right.on_device];
                let function = if matches!(op, BinOp::And(_)) { quote!(and) } else { quote!(or) };
                (function, Sides { on_host: quote!(#a, #b), on_device: quote!((#c) #op (#d)) })
            }
            other => {
                return Err(Error::new_spanned(
                    other,
                    "a condition is a comparison, or several joined by `&&` and `||`",
                ));
            }
        };
        self.contract.structure.push('j');
        Ok(Sides { on_host: quote!(__contract::#function(#on_host)), on_device })
    }

    /// A `u64`, which on the host is an `Option`.
    fn term(&mut self, expr: &Expr) -> Result<Sides> {
        let expr = without_parentheses(expr);
        let is_operation = matches!(expr, Expr::Binary(it) if !matches!(it.op, BinOp::Shl(_) | BinOp::Shr(_)));
        if !is_operation && !self.depends_on_launch(expr.to_token_stream()) {
            let value = constant::value(expr);
            let value = quote!(const { #value });
            self.contract.fingerprint.push(quote!(Constant(#value)));
            self.contract.structure.push('c');
            return Ok(Sides {
                on_host: quote!(__contract::Integer::term(#value)),
                on_device: quote!(((#value) as ::core::primitive::u64)),
            });
        }
        if let Some(input) = self.input(expr) {
            let named = self.param(root(expr)).map(|(index, _)| index);
            self.contract.named.extend(named);
            self.contract.structure += &named.map_or("s".into(), |index| format!("p{index}"));
            return Ok(input);
        }
        let refusal = "a term is made with `+ - * / %` and `.div_ceil()` from integer parameters and their fields, \
            constants, `.len()`, `grid_dim().x`, `block_dim().x` and `dynamic_shared_bytes()`";
        let (left, right) = match expr {
            Expr::Cast(cast) if is_term_type(&cast.ty) => return self.term(&cast.expr),
            Expr::Binary(it) => (self.term(&it.left)?, self.term(&it.right)?),
            Expr::MethodCall(it) if it.method == "div_ceil" && it.args.len() == 1 => {
                (self.term(&it.receiver)?, self.term(&it.args[0])?)
            }
            _ => return Err(Error::new_spanned(expr, refusal)),
        };
        let operation = match expr {
            Expr::Binary(syn::ExprBinary { op, .. }) => match op {
                BinOp::Add(_) => quote!(__contract::add),
                BinOp::Sub(_) => quote!(__contract::sub),
                BinOp::Mul(_) => quote!(__contract::mul),
                BinOp::Div(_) => quote!(__contract::div),
                BinOp::Rem(_) => quote!(__contract::rem),
                _ => return Err(Error::new_spanned(op, refusal)),
            },
            _ => quote!(__contract::div_ceil),
        };
        self.contract.structure.push('o');
        let apply = |left, right| quote!(#operation(#left, #right));
        Ok(Sides { on_host: apply(left.on_host, right.on_host), on_device: apply(left.on_device, right.on_device) })
    }

    fn depends_on_launch(&self, tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Group(group) => self.depends_on_launch(group.stream()),
            TokenTree::Ident(word) => {
                LAUNCH_FUNCTIONS.iter().any(|name| word == name) || self.params.iter().any(|it| it.is_named(&word))
            }
            _ => false,
        })
    }

    fn param(&self, expr: &Expr) -> Option<(usize, &Param)> {
        let Expr::Path(path) = without_parentheses(expr) else { return None };
        let name = path.path.get_ident()?;
        self.params.iter().enumerate().find(|(_, param)| param.is_named(name))
    }

    /// A number that the launch gives.
    fn input(&self, expr: &Expr) -> Option<Sides> {
        let private = quote!(::warpsmith_device::__private);
        if let Expr::MethodCall(call) = expr {
            let (index, Param { argument, handle_type: ty, .. }) = self.param(&call.receiver)?;
            return (call.method == "len" && call.args.is_empty()).then(|| Sides {
                on_host: quote_spanned!(expr.span()=> #private::contract::length::<#ty>(__arguments[#index])),
                on_device: quote_spanned!(expr.span()=> #private::contract::length_on_device::<#ty>(&#argument)),
            });
        }

        let (mut base, mut fields) = (expr, Vec::<&Member>::new());
        while let Expr::Field(field) = without_parentheses(base) {
            fields.insert(0, &field.member);
            base = &field.base;
        }
        let terms = |values: [TokenStream; 2]| {
            let [on_host, on_device] =
                values.map(|it| quote_spanned!(expr.span()=> #private::contract::Integer::term(#it)));
            Some(Sides { on_host, on_device: quote!(__contract::given(#on_device)) })
        };
        if let Some((index, Param { argument, handle_type: ty, .. })) = self.param(base) {
            // `offset_of!` refuses a field that is reached through a `Deref`, which could give host and device different values.
            let is_real = (!fields.is_empty()).then(|| quote!(let _ = ::core::mem::offset_of!(#ty, #(#fields).*);));
            let (on_host, on_device) = (quote!((*__arguments[#index].cast::<#ty>())), quote!((*#argument)));
            return terms([on_host, on_device].map(|value| quote!({ #is_real #value #(.#fields)* })));
        }

        let Expr::Call(call) = without_parentheses(base) else { return None };
        let Expr::Path(path) = &*call.func else { return None };
        let function = &path.path.segments.last().filter(|_| call.args.is_empty())?.ident;
        let axis = fields
            .first()
            .and_then(|field| ["x", "y", "z"].iter().position(|it| field.to_token_stream().to_string() == *it));
        let (on_host, on_device) = match (function.to_string().as_str(), axis, fields.len()) {
            ("grid_dim", Some(axis), 1) => (quote!(__shape.grid[#axis]), quote!(thread::grid_dim())),
            ("block_dim", Some(axis), 1) => (quote!(__shape.block[#axis]), quote!(thread::block_dim())),
            ("dynamic_shared_bytes", _, 0) => (quote!(__shape.shared_bytes), quote!(dynamic_shared_bytes())),
            _ => return None,
        };
        terms([on_host, quote!(::warpsmith_device::#on_device #(.#fields)*)])
    }
}
