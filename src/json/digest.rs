//! The digest by which the record recognises a value. It is part of the stored format: never change it.

use xxhash_rust::xxh3::xxh3_64_with_seed as hash;

use super::Json;

impl Json {
    /// A fingerprint that ignores what the API server may alter: key order, and members that are zero or empty.
    pub fn digest(&self) -> u64 {
        match self {
            Json::Null => 0,
            Json::Bool(value) => hash(&[u8::from(*value)], 1),
            Json::Number(number) => match number.as_i64() {
                Some(integer) => hash(&integer.to_le_bytes(), 2),
                None => hash(number.to_string().as_bytes(), 3),
            },
            Json::String(text) => hash(text.as_bytes(), 4),
            Json::Array(items) => items
                .iter()
                .fold(5, |sum, item| hash(&item.digest().to_le_bytes(), sum)),
            Json::Object(members) => members
                .iter()
                .filter(|(_, value)| !value.is_zero())
                .fold(6, |sum, (key, value)| {
                    sum.wrapping_add(hash(key.as_bytes(), value.digest()))
                }),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{array, object};

    #[test]
    fn key_order_and_dropped_zeros_do_not_count() {
        let written = object! {"name" => "a", "readOnly" => false, "mountPath" => "/a"};
        assert_eq!(
            written.digest(),
            object! {"mountPath" => "/a", "name" => "a"}.digest()
        );
        assert_ne!(
            written.digest(),
            object! {"mountPath" => "a", "name" => "/a"}.digest()
        );
        assert_ne!(array!["a", "b"].digest(), array!["b", "a"].digest());
    }
}
