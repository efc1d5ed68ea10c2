//! What `#[kernel]` expands to: a function that returns the handle, with the kernel's own code nested inside.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, ItemFn, Result, ReturnType, Safety, Signature, Visibility};

use crate::options::Options;
use crate::params::{MAX_PARAMS, Param};

/// The build helper finds kernels by this section. The number is the version of the descriptor's layout.
const DESCRIPTOR_SECTION: &str = "warpsmith.kernel.1";

pub fn expand(options: TokenStream, function: TokenStream) -> Result<TokenStream> {
    let options = Options::parse(options)?;
    let mut body: ItemFn = syn::parse2(function)?;
    check_signature(&body.sig)?;
    let is_unsafe = matches!(body.sig.safety, Safety::Unsafe(_));
    let params = body.sig.inputs.iter().map(|input| Param::new(input, is_unsafe)).collect::<Result<Vec<_>>>()?;

    // Lint levels on the handle reach the nested body too; only what shapes its code stays with it.
    let visibility = std::mem::replace(&mut body.vis, Visibility::Inherited);
    let (body_attributes, attributes): (Vec<_>, Vec<_>) =
        std::mem::take(&mut body.attrs).into_iter().partition(|attribute| {
            attribute.path().is_ident("inline") || matches!(attribute.style, syn::AttrStyle::Inner(_))
        });
    body.attrs = body_attributes;

    let name = &body.sig.ident;
    let types: Vec<_> = params.iter().map(|param| &param.handle_type).collect();
    let as_params: Vec<_> =
        types.iter().map(|ty| quote_spanned!(ty.span()=> <#ty as ::warpsmith_device::__private::Param>)).collect();
    let handle = if is_unsafe { quote!(UnsafeHandle) } else { quote!(Handle) };
    let info = info(&body.sig, is_unsafe, &options, &as_params);
    let entry = entry(&body.sig, is_unsafe, &as_params);

    Ok(quote! {
        #(#attributes)*
        #[allow(clippy::type_complexity)]
        #visibility fn #name() -> ::warpsmith_device::launch::#handle<(#(#types,)*)> {
            #body
            #entry
            const __WARPSMITH_INFO: ::warpsmith_device::launch::KernelInfo = #info;

            #[cfg(target_arch = "nvptx64")]
            #[used]
            #[unsafe(link_section = #DESCRIPTOR_SECTION)]
            static __WARPSMITH_KERNEL: ::warpsmith_device::__private::Descriptor =
                ::warpsmith_device::__private::Descriptor::new(
                    __warpsmith_entry as *const (),
                    &__WARPSMITH_INFO,
                    &[#(#as_params::LAYOUT),*],
                );

            let _ = __warpsmith_entry;
            // SAFETY: the information and the tuple were both made from this kernel's signature.
            unsafe { ::warpsmith_device::launch::#handle::new(&__WARPSMITH_INFO) }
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
    if !signature.generics.params.is_empty() {
        return refuse(&signature.generics, "a kernel cannot be generic; call a generic function from it");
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
    let name = signature.ident.unraw().to_string();
    if !name.is_ascii() {
        return refuse(&signature.ident, "PTX allows only ASCII in a kernel's name");
    }
    Ok(())
}

/// The `KernelInfo`, which host and device each compute from the crate as they compiled it.
fn info(signature: &Signature, is_unsafe: bool, options: &Options, params: &[TokenStream]) -> TokenStream {
    let name = signature.ident.unraw().to_string();
    let block = match &options.block {
        None => quote!(::core::option::Option::None),
        Some([x, y, z]) => quote_spanned! {x.span()=> {
            #[allow(clippy::unnecessary_cast)]
            let (x, y, z) = ((#x) as u64, (#y) as u64, (#z) as u64);
            ::core::assert!(
                x >= 1 && y >= 1 && z >= 1 && x <= 1024 && y <= 1024 && z <= 64 && x * y * z <= 1024,
                "a block has from 1 to 1024 threads, and at most 64 along z",
            );
            ::core::option::Option::Some([x as u32, y as u32, z as u32])
        }},
    };
    quote! {{
        let block: ::core::option::Option<[u32; 3]> = #block;
        let [x, y, z] = match block {
            ::core::option::Option::Some(block) => block,
            ::core::option::Option::None => [0; 3],
        };
        let linear = false #(|| #params::LINEAR)*;
        ::core::assert!(
            !linear || (y <= 1 && z <= 1),
            "a kernel that takes a `Disjoint` needs a one-dimensional block",
        );
        ::warpsmith_device::launch::KernelInfo {
            crate_name: ::core::env!("CARGO_CRATE_NAME"),
            name: #name,
            fingerprint: ::warpsmith_device::__private::Fingerprint::of(::core::module_path!())
                .text(#name)
                .number(#is_unsafe as u64)
                .number(x as u64)
                .number(y as u64)
                .number(z as u64)
                #(.number(#params::FINGERPRINT))*
                .finish(),
            block,
            linear,
        }
    }}
}

/// The function that the PTX entry calls. It is generic over the launch's lifetime, so a kernel that hides a `'static`
/// borrow behind an alias does not compile.
fn entry(signature: &Signature, is_unsafe: bool, params: &[TokenStream]) -> TokenStream {
    let name = &signature.ident;
    let arguments: Vec<_> =
        (0..params.len()).map(|i| format_ident!("argument{i}", span = Span::mixed_site())).collect();
    let call = quote!(#name(#(#params::arrive(#arguments)),*));
    let (safety, call) = if is_unsafe { (quote!(unsafe), quote!(unsafe { #call })) } else { (quote!(), call) };
    quote! {
        #[allow(clippy::too_many_arguments, clippy::extra_unused_lifetimes, unused_lifetimes)]
        #safety fn __warpsmith_entry<'launch>(#(#arguments: #params::Abi<'launch>),*) {
            #call
        }
    }
}
