//! How large a policy may be, and all of one namespace's together. Every replica keeps them all.

use std::iter::Sum;
use std::ops::Add;

use crate::k8s::Invalid;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size {
    policies: usize,
    bytes: usize,
    values: usize,
}

impl Size {
    /// What a policy counts for even if nothing of it is kept.
    pub const EMPTY_POLICY: Size = Size {
        policies: 1,
        bytes: 0,
        values: 0,
    };

    pub fn of_bytes(bytes: usize) -> Size {
        Size {
            bytes,
            ..Size::default()
        }
    }

    /// Measures compact JSON without parsing it. An escape is one byte, since writers differ in what they escape.
    pub fn of_json(text: &str) -> Size {
        let (mut size, mut is_in_string) = (Size::default(), false);
        let mut bytes = text.bytes();
        while let Some(byte) = bytes.next() {
            size.bytes += 1;
            match byte {
                b'"' => is_in_string = !is_in_string,
                b'\\' if bytes.next() == Some(b'u') => drop(bytes.nth(3)),
                b',' | b'[' | b'{' if !is_in_string => size.values += 1,
                _ => {}
            }
        }
        size
    }

    /// Refuses a spec of this size if it is too large.
    pub fn check_spec(self) -> Result<(), Invalid> {
        let excess = if self.bytes > 256 << 10 {
            format!("{} KiB, over the limit of 256", self.bytes.div_ceil(1024))
        } else if self.values > 20_000 {
            format!("{} JSON values, over the limit of 20000", self.values)
        } else {
            return Ok(());
        };
        let message = format!("has {excess}; split the policy");
        Err(Invalid::new("spec", message))
    }

    /// Refuses the policy that brings its namespace to this size, if that is too large.
    pub fn check_namespace(self) -> Result<(), Invalid> {
        // The sum is left out, or each change to one policy would rewrite the status of all that are past it.
        let limit = if self.policies > 100 {
            "100 policies"
        } else if self.bytes > 2 << 20 {
            "2 MiB of policies"
        } else if self.values > 50_000 {
            "50000 JSON values in its policies"
        } else {
            return Ok(());
        };
        let message =
            format!("takes the namespace over its limit of {limit}; delete or shrink one");
        Err(Invalid::new("spec", message))
    }

    pub fn is_within(self, other: Size) -> bool {
        self.bytes <= other.bytes && self.values <= other.values
    }
}

impl Add for Size {
    type Output = Size;

    fn add(self, other: Size) -> Size {
        Size {
            policies: self.policies + other.policies,
            bytes: self.bytes + other.bytes,
            values: self.values + other.values,
        }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Size>>(sizes: I) -> Size {
        sizes.fold(Size::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::Size;

    #[test]
    fn neither_the_way_of_escaping_nor_what_a_string_holds_changes_the_size() {
        let size = Size::of_json(r#"{"a":["<[,\"",2]}"#);
        assert_eq!(size, Size::of_json(r#"{"a":["\u003c[,\"",2]}"#));
        assert_eq!((size.bytes, size.values), (16, 3));
    }
}
