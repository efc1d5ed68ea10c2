//! What `#[kernel]` expands to: a function that returns the handle, with the kernel's own code nested inside.
//!
//! The expansion stands among the user's items, which hide the prelude and the primitive types, and which a `let` of the
//! same name would take for a pattern. So every path in it is absolute, and every name of its own starts with `__`.

mod choice;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, Generics, Result, ReturnType, Safety, Signature, parse_quote};
use warpsmith_abi::descriptor::ENTRY_FUNCTION;
use warpsmith_abi::param::MAX_PARAMS;

use crate::contract::Contract;
use crate::function::Function;
use crate::options::Options;
use crate::params::Param;
use crate::{instances, source_hash};

struct Kernel<'a> {
    signature: &'a Signature,
    options: Options,
    params: Vec<Param>,
    contract: Contract,
    source_hash: u64,
    is_unsafe: bool,
    /// The kernel's own, with `'static` on each type, and no defaults.
    generics: Generics,
    /// `::<T, N>`, to pass them on.
    turbofish: TokenStream,
}

pub fn expand(option_tokens: TokenStream, function: TokenStream) -> Result<TokenStream> {
    let options = Options::parse(option_tokens.clone())?;
    let Function { attributes, visibility, mut signature, block } = Function::parse(function.clone())?;
    check_signature(&signature)?;
    let is_unsafe = matches!(signature.safety, Safety::Unsafe(_));
    let inputs = signature.inputs.iter_mut().enumerate();
    let params = inputs.map(|(index, input)| Param::new(index, input, is_unsafe)).collect::<Result<Vec<_>>>()?;

    // Attributes go on the outer function, from where lint levels reach the nested one. Only `#[inline]` goes on that.
    let (inlining, attributes): (Vec<_>, Vec<_>) = attributes.into_iter().partition(|it| it.path().is_ident("inline"));

    let instances = instances::list(&signature, &options)?;
    let contract = Contract::new(&options.requires, &params)?;
    for (index, input) in signature.inputs.iter_mut().enumerate() {
        // A parameter that only the contract names is not unused.
        if let FnArg::Typed(input) = input
            && contract.named.contains(&index)
        {
            input.attrs.push(parse_quote!(#[allow(unused_variables)]));
        }
    }
    let signature = &signature;
    let mut generics = signature.generics.clone();
    for name in signature.generics.type_params().map(|param| &param.ident) {
        generics.make_where_clause().predicates.push(parse_quote!(#name: 'static));
    }
    let names = instances::generic_names(signature);
    let (source_hash, turbofish) =
        (source_hash::of(option_tokens, function, &contract.structure), quote!(::<#(#names),*>));
    let kernel = Kernel { signature, options, params, contract, source_hash, is_unsafe, generics, turbofish };

    let (name, handle) = (&signature.ident, kernel.handle());
    let types = kernel.params.iter().map(|param| &param.handle_type);
    let (generics, where_clause) = (&kernel.generics, &kernel.generics.where_clause);
    let (contract, entry, choice) = (kernel.contract(), kernel.entry(), kernel.choose(&instances));
    Ok(quote! {
        #(#attributes)*
        #[allow(clippy::type_complexity, clippy::multiple_bound_locations)]
        #visibility fn #name #generics() -> #handle<(#(#types,)*)> #where_clause {
            #[allow(clippy::too_many_arguments)]
            #(#inlining)*
            #signature #block

            #[allow(dead_code, unused, clippy::all, clippy::pedantic, clippy::restriction)]
            {
                use ::warpsmith_device::__private::contract as __contract;
                #contract
                #entry
                #choice
            }
        }
    })
}

fn check_signature(signature: &Signature) -> Result<()> {
    let refuse = |tokens: &dyn ToTokens, message: &str| Err(Error::new_spanned(tokens, message));
    if let Some(token) = &signature.asyncness {
        return refuse(token, "a kernel cannot be `async`");
    }
    if let Some(abi) = &signature.abi {
        return refuse(abi, "`#[kernel]` sets the ABI; remove this");
    }
    if let Some(lifetime) = signature.generics.lifetimes().next() {
        return refuse(lifetime, "a kernel's borrows end with its launch; leave the lifetime out");
    }
    if let ReturnType::Type(_, result) = &signature.output
        && !matches!(&**result, syn::Type::Tuple(unit) if unit.elems.is_empty())
    {
        return refuse(result, "a kernel returns nothing; write its results to a `Disjoint<T>` parameter");
    }
    if signature.inputs.len() > MAX_PARAMS {
        let message = format!("a kernel takes at most {MAX_PARAMS} parameters; gather the values in a struct");
        return refuse(&signature.inputs, &message);
    }
    Ok(())
}

impl Kernel<'_> {
    fn handle(&self) -> TokenStream {
        if self.is_unsafe {
            quote!(::warpsmith_device::launch::UnsafeHandle)
        } else {
            quote!(::warpsmith_device::launch::Handle)
        }
    }

    /// The function that makes the [`handle`](Self::handle).
    fn constructor(&self) -> TokenStream {
        if self.is_unsafe {
            quote!(::warpsmith_device::__private::unsafe_handle)
        } else {
            quote!(::warpsmith_device::__private::handle)
        }
    }

    /// Each parameter's type, as a `Param`.
    fn traits(&self) -> Vec<TokenStream> {
        let types = self.params.iter().map(|param| &param.handle_type);
        types.map(|ty| quote_spanned!(ty.span()=> <#ty as ::warpsmith_device::__private::Param>)).collect()
    }

    /// The function by which the host checks a launch against the contract.
    fn contract(&self) -> TokenStream {
        if self.contract.is_empty() {
            return quote!();
        }
        let Self { generics, contract: Contract { checks, widths, .. }, .. } = self;
        let (where_clause, width_count) = (&generics.where_clause, widths.len());
        let [checks, widths] = [checks, widths].map(|list| list.iter().map(|sides| &sides.on_host));
        let matrices = self.params.iter().enumerate().filter(|(_, param)| param.width.is_some());
        let covers = matrices.enumerate().map(|(width, (index, param))| {
            let (ty, name) = (&param.handle_type, param.describe(index));
            quote!(__check.cover::<#ty>(#name, __arguments[#index], __widths[#width], __shape);)
        });
        quote! {
            #[cfg(not(target_arch = "nvptx64"))]
            unsafe fn __warpsmith_check #generics(
                __arguments: &[*const ::core::primitive::u8],
                __shape: &__contract::Shape,
            ) -> ::core::result::Result<(), __contract::Breach> #where_clause {
                let mut __check = __contract::Check::START;
                unsafe {
                    #(#checks)*
                    let __widths: [::core::primitive::u32; #width_count] = [#(#widths),*];
                    #(#covers)*
                }
                __check.0
            }
        }
    }

    /// The statements by which the entry assumes the contract, and gets `__widths`. The host only type-checks the entry.
    fn assumptions(&self) -> Option<TokenStream> {
        let Contract { checks, widths, .. } = &self.contract;
        let count = widths.len();
        let [checks, widths] = [checks, widths].map(|list| list.iter().map(|sides| &sides.on_device));
        (!self.contract.is_empty()).then(|| {
            quote! {
                #[cfg(target_arch = "nvptx64")]
                let __widths: [::core::primitive::u32; #count] = unsafe { #(#checks)* [#(#widths),*] };
                #[cfg(not(target_arch = "nvptx64"))]
                let __widths = [0_u32; #count];
            }
        })
    }

    /// The function that the PTX entry calls. It is generic over the launch's lifetime, so a kernel that hides a
    /// `'static` borrow behind an alias does not compile.
    fn entry(&self) -> TokenStream {
        let Self { turbofish, .. } = self;
        let (name, entry, traits) = (&self.signature.ident, format_ident!("{ENTRY_FUNCTION}"), self.traits());
        let mut generics = self.generics.clone();
        generics.params.insert(0, parse_quote!('launch));
        let where_clause = &generics.where_clause;

        let assume = self.assumptions();
        let mut widths = 0_usize..;
        let arrivals = self.params.iter().zip(&traits).map(|(Param { argument, width, .. }, as_param)| {
            let local = quote_spanned!(argument.span()=> #as_param::arrive(#argument));
            match width.as_ref().and_then(|_| widths.next()) {
                Some(index) => quote!(unsafe { #local.with_width(__widths[#index]) }),
                None => local,
            }
        });
        let call = quote!(#name #turbofish(#(#arrivals),*));
        let call = if self.is_unsafe { quote!(unsafe { #call }) } else { call };
        let arguments = self.params.iter().map(|param| &param.argument);
        quote! {
            unsafe fn #entry #generics(#(#arguments: #traits::Abi<'launch>),*) #where_clause {
                #assume
                #call
            }
        }
    }

    /// The constant `KernelInfo` of an instance, given the expressions for what differs between instances.
    fn info(&self, [name, arguments, properties, needs]: [TokenStream; 4]) -> TokenStream {
        let Self { generics, turbofish, is_unsafe, source_hash, .. } = self;
        let (traits, contract_parts) = (self.traits(), &self.contract.fingerprint);
        let constants = generics.const_params().map(|param| &param.ident);
        let properties = self.options.properties.only(false).over(properties);
        let info = quote! {
            ::warpsmith_device::__private::Declaration::info(::warpsmith_device::__private::Declaration {
                crate_name: ::core::env!("CARGO_CRATE_NAME"),
                module: ::core::module_path!(),
                name: #name,
                arguments: #arguments,
                constants: &[#(#constants as ::core::primitive::u64),*],
                is_unsafe: #is_unsafe,
                params: &[#(#traits::DESCRIPTOR),*],
                properties: #properties,
                needs: #needs,
                contract: &[#(::warpsmith_device::__private::ContractPart::#contract_parts),*],
                source_hash: #source_hash,
            })
        };
        if self.contract.is_empty() {
            return info;
        }
        quote!({
            let __info = #info;
            #[cfg(not(target_arch = "nvptx64"))]
            let __info = ::warpsmith_device::__private::with_contract(__info, __warpsmith_check #turbofish);
            __info
        })
    }
}
