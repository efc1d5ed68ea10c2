//! The end of a kernel's function: it declares each instance, and returns the handle of the one that was named.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::GenericParam;

use super::{Kernel, number};
use crate::instances::Instance;
use crate::tight;

/// The build helper finds kernels by this section. The number is the version of the descriptor's layout.
const DESCRIPTOR_SECTION: &str = "warpsmith.kernel.1";
/// And their groups by this one.
const GROUP_SECTION: &str = "warpsmith.group.1";

impl Kernel<'_> {
    pub(super) fn choose(&self, instances: &[Instance]) -> TokenStream {
        let (name, handle, turbofish) = (&self.signature.ident, self.constructor(), &self.turbofish);
        if let ([instance], true) = (instances, self.signature.generics.params.is_empty()) {
            let declarations = declare(instance);
            return quote! {
                #declarations
                // SAFETY: the information was made from this signature.
                unsafe { #handle(::core::result::Result::Ok(&__WARPSMITH_INFO)) }
            };
        }

        // The search takes the generic arguments as values. So it is compiled once, and not for each instance.
        let key = |argument: &dyn ToTokens, param: &GenericParam| match param {
            GenericParam::Const(_) => quote!(const { #argument }),
            _ => quote!(::core::any::TypeId::of::<#argument>()),
        };
        let params = &self.signature.generics.params;
        let keys: Vec<_> = (0..params.len()).map(|index| format_ident!("__key{index}")).collect();
        let (types, wanted): (Vec<_>, Vec<_>) = params
            .iter()
            .map(|param| match param {
                GenericParam::Const(syn::ConstParam { ident, ty, .. }) => (quote!(#ty), quote!(#ident)),
                GenericParam::Type(syn::TypeParam { ident, .. }) => (quote!(::core::any::TypeId), key(ident, param)),
                GenericParam::Lifetime(_) => unreachable!("a kernel with a lifetime has been refused"),
            })
            .unzip();
        let branches = instances.iter().map(|instance| {
            let values = instance.arguments.iter().zip(params).map(|(argument, param)| key(argument, param));
            let declarations = declare(instance);
            quote! {
                if #(#keys == #values)&&* {
                    #declarations
                    return ::core::option::Option::Some(&__WARPSMITH_INFO);
                }
            }
        });
        let texts = instances.iter().map(arguments_as_text);
        quote! {
            #[inline]
            fn __warpsmith_find(
                #(#keys: #types),*
            ) -> ::core::option::Option<&'static ::warpsmith_device::launch::KernelInfo> {
                #(#branches)*
                ::core::option::Option::None
            }
            const __WARPSMITH_INSTANCES: &[&::core::primitive::str] = &[#(#texts),*];
            let __kernel = ::core::any::type_name_of_val(&#name #turbofish);
            let __missing = ::warpsmith_device::__private::missing_instance(__kernel, __WARPSMITH_INSTANCES);
            let __info = __warpsmith_find(#(#wanted),*).ok_or(__missing);
            // SAFETY: the information was made from this signature, with these generic arguments.
            unsafe { #handle(__info) }
        }
    }
}

fn arguments_as_text(instance: &Instance) -> String {
    instance.arguments.iter().map(|argument| tight(argument)).collect::<Vec<_>>().join(", ")
}

/// An instance's `__WARPSMITH_INFO`, its checks, and its records for the build helper.
fn declare(instance: &Instance) -> TokenStream {
    let Instance { name, arguments, .. } = instance;
    let (turbofish, text) = (quote!(::<#(#arguments),*>), arguments_as_text(instance));
    let (min_sm, group) = (number(instance.min_sm.as_ref(), "min_sm", 50..=999), group_record(instance));
    quote! {
        static __WARPSMITH_INFO: ::warpsmith_device::launch::KernelInfo = __warpsmith_info #turbofish(#name, #text, #min_sm);
        const _: () = _ = __warpsmith_layout #turbofish();
        const _: () = match ::warpsmith_device::__private::contract::block_problem(&__WARPSMITH_INFO) {
            ::core::option::Option::Some(__problem) => ::core::panic!("{}", __problem),
            ::core::option::Option::None => {}
        };

        #[cfg(target_arch = "nvptx64")]
        #[used]
        #[unsafe(link_section = #DESCRIPTOR_SECTION)]
        // SAFETY: all three were made from this signature, with these generic arguments.
        static __WARPSMITH_KERNEL: ::warpsmith_device::__private::Descriptor = unsafe {
            ::warpsmith_device::__private::Descriptor::new(
                __warpsmith_entry #turbofish as *const (),
                &__WARPSMITH_INFO,
                __warpsmith_layout #turbofish(),
            )
        };
        #group
    }
}

/// Tells the build helper the group of an instance that has one.
fn group_record(instance: &Instance) -> Option<TokenStream> {
    let text = format!("{} {}", instance.name, instance.group.as_ref()?);
    let (len, bytes) = (text.len(), Literal::byte_string(text.as_bytes()));
    Some(quote! {
        #[cfg(target_arch = "nvptx64")]
        #[used]
        #[unsafe(link_section = #GROUP_SECTION)]
        static __WARPSMITH_GROUP: [::core::primitive::u8; #len] = *#bytes;
    })
}
