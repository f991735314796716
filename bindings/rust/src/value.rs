//! How values are stored. bindings/vectors.json has the cases.

use crate::{Error, ErrorKind, Result};
use std::borrow::Cow;
use std::fmt::Display;

pub(crate) const BYTES: u32 = 0;
pub(crate) const SERIALIZED: u32 = 1;
pub(crate) const INTEGER: u32 = 2;
pub(crate) const TEXT: u32 = 16;

/// A value as it is stored: bytes, and flags that give their type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Raw<B = Vec<u8>> {
    /// The stored bytes.
    pub bytes: B,
    /// 0 for bytes, 16 for text, 2 for an integer and 1 for a serialized value. Any
    /// other number below 0x534c4200 is yours to use.
    pub flags: u32,
}

/// What can be stored: bytes, text, integers, [`Raw`], and with the `serde` feature
/// `Json<T>`. They are stored as the Python, Node and Go packages store them.
pub trait ToValue {
    /// The value as it is to be stored.
    fn to_value(&self) -> Result<Raw<Cow<'_, [u8]>>>;
}

/// What can be read. `Vec<u8>` and [`Raw`] take the stored bytes of any value. For
/// the others, a value of another type is an [`ErrorKind::WrongType`].
pub trait FromValue: Sized {
    /// Decodes a stored value.
    fn from_value(raw: Raw) -> Result<Self>;
}

/// What the flags say that a value is, or `None` for plain bytes.
pub(crate) fn type_name(flags: u32) -> Option<&'static str> {
    match flags {
        SERIALIZED => Some("serialized"),
        INTEGER => Some("an integer"),
        TEXT => Some("text"),
        0x534c4200..=0x534c42ff => Some("a Python pickle"),
        _ => None,
    }
}

pub(crate) fn wrong_type(message: impl Display) -> Error {
    Error::new(ErrorKind::WrongType, message)
}

fn expect_flags(flags: u32, raw: Raw) -> Result<Vec<u8>> {
    if raw.flags == flags {
        return Ok(raw.bytes);
    }
    let [found, wanted] = [raw.flags, flags].map(|flags| type_name(flags).unwrap_or("bytes"));
    Err(wrong_type(format_args!("it is {found}, and not {wanted}")))
}

impl<B: AsRef<[u8]>> ToValue for Raw<B> {
    fn to_value(&self) -> Result<Raw<Cow<'_, [u8]>>> {
        Ok(Raw { bytes: self.bytes.as_ref().into(), flags: self.flags })
    }
}

impl FromValue for Raw {
    fn from_value(raw: Raw) -> Result<Self> {
        Ok(raw)
    }
}

impl ToValue for [u8] {
    #[inline]
    fn to_value(&self) -> Result<Raw<Cow<'_, [u8]>>> {
        Ok(Raw { bytes: self.into(), flags: BYTES })
    }
}

impl ToValue for str {
    #[inline]
    fn to_value(&self) -> Result<Raw<Cow<'_, [u8]>>> {
        Ok(Raw { bytes: self.as_bytes().into(), flags: TEXT })
    }
}

impl<const N: usize> ToValue for [u8; N] {
    fn to_value(&self) -> Result<Raw<Cow<'_, [u8]>>> {
        self.as_slice().to_value()
    }
}

macro_rules! store_as_target {
    ($([$($generics:tt)*] $pointer:ty),*) => {$(
        impl<$($generics)*> ToValue for $pointer {
            #[inline]
            fn to_value(&self) -> Result<Raw<Cow<'_, [u8]>>> {
                (**self).to_value()
            }
        }
    )*};
}

store_as_target! {
    [] Vec<u8>,
    [] String,
    [T: ToValue + ?Sized] &T,
    [T: ToValue + ?Sized] Box<T>,
    [T: ToValue + ?Sized] std::sync::Arc<T>,
    [T: ToValue + ToOwned + ?Sized] Cow<'_, T>
}

impl FromValue for Vec<u8> {
    #[inline]
    fn from_value(raw: Raw) -> Result<Self> {
        Ok(raw.bytes)
    }
}

impl FromValue for String {
    fn from_value(raw: Raw) -> Result<Self> {
        String::from_utf8(expect_flags(TEXT, raw)?).map_err(wrong_type)
    }
}

macro_rules! store_as_integer {
    ($($integer:ident)*) => {$(
        impl ToValue for $integer {
            fn to_value(&self) -> Result<Raw<Cow<'_, [u8]>>> {
                Ok(Raw { bytes: self.to_string().into_bytes().into(), flags: INTEGER })
            }
        }

        impl FromValue for $integer {
            fn from_value(raw: Raw) -> Result<Self> {
                String::from_utf8_lossy(&expect_flags(INTEGER, raw)?).parse().map_err(|error| {
                    wrong_type(format_args!("it is not a valid {}: {error}", stringify!($integer)))
                })
            }
        }
    )*};
}

store_as_integer!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

/// Stores any type that serde handles, as JSON. Python reads it with
/// `serializer=json`, and Node with `serializer: "json"`. It also reads text and integers.
#[cfg(feature = "serde")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Json<T>(pub T);

#[cfg(feature = "serde")]
impl<T: serde::Serialize> ToValue for Json<T> {
    fn to_value(&self) -> Result<Raw<Cow<'_, [u8]>>> {
        let bytes = serde_json::to_vec(&self.0).map_err(wrong_type)?;
        Ok(Raw { bytes: bytes.into(), flags: SERIALIZED })
    }
}

#[cfg(feature = "serde")]
impl<T: serde::de::DeserializeOwned> FromValue for Json<T> {
    fn from_value(raw: Raw) -> Result<Self> {
        // Python and Node store text and integers as such, whatever their serializer.
        let value = match raw.flags {
            TEXT => serde_json::from_value(String::from_value(raw)?.into()),
            INTEGER => serde_json::from_slice(&raw.bytes),
            _ => serde_json::from_slice(&expect_flags(SERIALIZED, raw)?),
        };
        value.map(Json).map_err(wrong_type)
    }
}
