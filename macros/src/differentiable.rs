//! What `#[derive(Differentiable)]` expands to.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Result, parse_quote};

use crate::device_copy::reprs;

pub fn expand(item: TokenStream) -> Result<TokenStream> {
    let item: DeriveInput = syn::parse2(item)?;
    let name = &item.ident;
    let Data::Struct(data) = &item.data else {
        let message =
            "only a struct can derive `Differentiable`; capture an enum, or keep it in a field marked `#[inactive]`";
        return Err(Error::new_spanned(name, message));
    };
    if reprs(&item)?.iter().any(|repr| repr == "packed") {
        return Err(Error::new_spanned(
            name,
            "remove `packed`: the fields of a `Differentiable` struct must be aligned",
        ));
    }
    if let Some(stray) = item.attrs.iter().find(|it| it.path().is_ident("inactive")) {
        return Err(Error::new_spanned(stray, "`#[inactive]` belongs on a field"));
    }

    let (mut generics, mut zeros, mut floats, mut visits) = (item.generics.clone(), Vec::new(), Vec::new(), Vec::new());
    for (field, member) in data.fields.iter().zip(data.fields.members()) {
        let (ty, mark) = (&field.ty, field.attrs.iter().find(|it| it.path().is_ident("inactive")));
        mark.map(|it| it.meta.require_path_only()).transpose()?;
        let bound = match mark {
            Some(_) => quote_spanned!(ty.span()=> ::core::default::Default),
            None => quote_spanned!(ty.span()=> ::warpsmith_device::ad::Differentiable),
        };
        generics.make_where_clause().predicates.push(parse_quote!(#ty: #bound));
        if mark.is_some() {
            zeros.push(quote!(#member: <#ty as #bound>::default()));
        } else {
            zeros.push(quote!(#member: <#ty as #bound>::zero()));
            floats.push(quote!(.with::<#ty>(::core::mem::offset_of!(Self, #member))));
            visits.push(quote!(<#ty as #bound>::visit(&mut __a.#member, &mut __b.#member, __visitor);));
        }
    }
    if !item.generics.params.is_empty() {
        generics.make_where_clause().predicates.push(parse_quote!(Self: ::core::marker::Copy));
    }

    let (private, (generics, type_generics, where_clause)) =
        (quote!(::warpsmith_device::ad::__private), generics.split_for_impl());
    Ok(quote! {
        // SAFETY: these are its fields, at their offsets.
        #[automatically_derived]
        unsafe impl #generics ::warpsmith_device::ad::Differentiable for #name #type_generics #where_clause {
            const FLOATS: #private::Floats = #private::Floats::empty::<Self>() #(#floats)*;

            #[inline(always)]
            fn zero() -> Self {
                Self { #(#zeros),* }
            }

            #[inline(always)]
            fn visit(__a: &mut Self, __b: &mut Self, __visitor: &mut impl #private::Visitor) {
                #(#visits)*
            }
        }
    })
}
