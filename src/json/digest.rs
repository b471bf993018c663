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
                .filter(|(_, value)| !value.is_zero() && !value.has_only_nulls())
                .fold(6, |sum, (key, value)| {
                    sum.wrapping_add(hash(key.as_bytes(), value.digest()))
                }),
        }
    }

    /// Before 1.34, the API server stores empty metadata as `{creationTimestamp: null}`. No value of ours holds a
    /// null, so overlooking this changes no digest that was ever recorded.
    fn has_only_nulls(&self) -> bool {
        self.is_object() && self.members().iter().all(|(_, value)| value.is_null())
    }
}

#[cfg(test)]
mod tests {
    use crate::{array, object};

    #[test]
    fn metadata_with_only_a_null_timestamp_is_as_empty() {
        let digest = |text: &str| text.parse::<super::Json>().unwrap().digest();
        let stored = digest(r#"{"metadata":{"creationTimestamp":null},"spec":1}"#);
        assert_eq!(stored, digest(r#"{"metadata":{},"spec":1}"#));
    }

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
