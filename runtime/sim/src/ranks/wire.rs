//! Values as the bytes that ranks send each other.
//!
//! Both ends are the same version of this crate, so a message that does not parse is a bug and panics.

use std::num::NonZeroUsize;
use std::ops::Range;

/// A value that can be sent.
pub trait Wire: Sized {
    /// Appends it.
    fn put(&self, out: &mut Vec<u8>);

    /// Takes one from the front of `bytes`.
    fn take(bytes: &mut &[u8]) -> Self;

    fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.put(&mut out);
        out
    }

    fn from_bytes(mut bytes: &[u8]) -> Self {
        Self::take(&mut bytes)
    }
}

/// Bytes that are copied in one piece.
pub struct Blob(pub Vec<u8>);

/// Appends `bytes` as a [`Blob`].
pub fn put_blob(bytes: &[u8], out: &mut Vec<u8>) {
    bytes.len().put(out);
    out.extend_from_slice(bytes);
}

/// Takes a [`Blob`] without copying it.
pub fn take_blob<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let len = usize::take(bytes);
    bytes.split_off(..len).expect("the message is whole")
}

/// Implements [`Wire`] for structs, given all their fields.
macro_rules! structs {
    ($($name:ident { $($field:tt),* })*) => {$(
        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)*
            }

            fn take(bytes: &mut &[u8]) -> Self {
                $name { $($field: Wire::take(bytes)),* }
            }
        }
    )*};
}

/// Implements [`Wire`] for enums, given all their variants, each with a tag and names for its fields.
macro_rules! enums {
    ($($name:ident { $($tag:literal $variant:ident $(($($item:ident),*))? $({$($field:ident),*})?),* $(,)? })*) => {$(
        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                match self {
                    $($name::$variant $(($($item),*))? $({$($field),*})? => {
                        out.push($tag);
                        $($($item.put(out);)*)?
                        $($($field.put(out);)*)?
                    })*
                }
            }

            fn take(bytes: &mut &[u8]) -> Self {
                match u8::take(bytes) {
                    $($tag => {
                        $($(let $item = Wire::take(bytes);)*)?
                        $($(let $field = Wire::take(bytes);)*)?
                        $name::$variant $(($($item),*))? $({$($field),*})?
                    })*
                    tag => unreachable!("no `{}` has the tag {tag}", stringify!($name)),
                }
            }
        }
    )*};
}

/// Implements [`Wire`] for types that are sent as another, given the conversions there and back.
macro_rules! converted {
    ($($name:ty as $sent:ty: $there:expr, $back:expr;)*) => {$(
        impl Wire for $name {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                let there: fn($name) -> $sent = $there;
                there(*self).put(out);
            }

            #[inline]
            fn take(bytes: &mut &[u8]) -> Self {
                let back: fn($sent) -> $name = $back;
                back(Wire::take(bytes))
            }
        }
    )*};
}

pub(crate) use {converted, enums, structs};

macro_rules! integers {
    ($($name:ty)*) => {$(
        impl Wire for $name {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }

            #[inline]
            fn take(bytes: &mut &[u8]) -> Self {
                let (first, rest) = bytes.split_first_chunk().expect("the message is whole");
                *bytes = rest;
                Self::from_le_bytes(*first)
            }
        }
    )*};
}

integers!(u8 u16 i16 u32 u64);

converted! {
    bool as u8: u8::from, |byte| byte != 0;
    usize as u64: |value| value as u64, |value| value as usize;
    NonZeroUsize as usize: usize::from, |value| NonZeroUsize::new(value).expect("it was not zero");
}

impl Wire for Blob {
    fn put(&self, out: &mut Vec<u8>) {
        put_blob(&self.0, out);
    }

    fn take(bytes: &mut &[u8]) -> Self {
        Blob(take_blob(bytes).to_vec())
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_blob(self.as_bytes(), out);
    }

    fn take(bytes: &mut &[u8]) -> Self {
        String::from_utf8_lossy(take_blob(bytes)).into_owned()
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Self {
        bool::take(bytes).then(|| T::take(bytes))
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Self {
        (0..usize::take(bytes)).map(|_| T::take(bytes)).collect()
    }
}

impl<T: Wire, const N: usize> Wire for [T; N] {
    fn put(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|item| item.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Self {
        std::array::from_fn(|_| T::take(bytes))
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(bytes: &mut &[u8]) -> Self {
        (A::take(bytes), B::take(bytes))
    }
}

impl<T: Wire> Wire for Range<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.start.put(out);
        self.end.put(out);
    }

    fn take(bytes: &mut &[u8]) -> Self {
        T::take(bytes)..T::take(bytes)
    }
}
