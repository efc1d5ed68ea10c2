//! How the public types travel between the helper and its workers.
//!
//! Derived, these traits would be part of the public API, and with them `serde` and the form of the messages.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{ExtensionPoint, Location, Target};

macro_rules! sent_as {
    ($public:ident, $plain:ty, $write:expr, $read:expr) => {
        #[doc(hidden)]
        impl Serialize for $public {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let write: fn(&Self) -> $plain = $write;
                write(self).serialize(serializer)
            }
        }

        #[doc(hidden)]
        impl<'de> Deserialize<'de> for $public {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let read: fn($plain) -> Option<Self> = $read;
                let value = read(<$plain>::deserialize(deserializer)?);
                value.ok_or_else(|| D::Error::custom(concat!("no such ", stringify!($public))))
            }
        }
    };
}

sent_as!(Target, String, Self::to_string, |name| name.parse().ok());
sent_as!(ExtensionPoint, String, Self::to_string, |name| Self::ALL.into_iter().find(|point| point.name() == name));
sent_as!(Location, (String, u32, u32), |at| (at.file.clone(), at.line, at.column), |(file, line, column)| {
    Some(Self { file, line, column })
});
