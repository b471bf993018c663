//! Pieces of Kubernetes objects inside a policy: checked once, when the policy is loaded.

use serde::de::DeserializeOwned;

use super::{Invalid, api_defaults, validation};
use crate::json::{FieldPath, Json, Segment, Text};

/// Checks a fragment against its Kubernetes type `T` and the API server's validation, and returns it as it would
/// be stored. `field` is where it goes in a pod template: `containers` for a container, `readinessProbe`, and so on.
pub fn prepare<T: DeserializeOwned>(field: &str, fragment: &Json) -> Result<Json, Invalid> {
    let stored = check_fields::<T>(field, fragment)?;
    validation::check(field, &stored)?;
    Ok(stored)
}

/// As [`prepare`], but it checks only the names and types of the fields.
pub fn check_fields<T: DeserializeOwned>(field: &str, fragment: &Json) -> Result<Json, Invalid> {
    let mut stored = fragment.clone();
    // First, since the types cannot read a quantity that is a bare number.
    api_defaults::as_stored(field, &mut stored)?;
    decode::<T>(&with_written_keys(fragment, &stored))?;
    Ok(stored)
}

/// The API server drops a key with nothing after it, as when all of a list's items are commented out.
pub fn without_nulls(value: &Json) -> Json {
    match value {
        Json::Object(members) => Json::object(
            members
                .iter()
                .map(|(key, member)| (key.clone(), without_nulls(member))),
        ),
        Json::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

/// Puts back the empty members that storing dropped: a misspelt key is an error whatever its value.
fn with_written_keys(written: &Json, stored: &Json) -> Json {
    match stored {
        Json::Array(items) => Json::Array(
            written
                .items()
                .iter()
                .zip(items.iter())
                .map(|(a, b)| with_written_keys(a, b))
                .collect::<Vec<_>>()
                .into(),
        ),
        Json::Object(_) => {
            let member = |(key, value): &(Text, Json)| {
                (key.clone(), with_written_keys(value, stored.get(key)))
            };
            Json::with_members(written.members().iter().map(member).collect())
        }
        Json::Null => written.clone(),
        _ => stored.clone(),
    }
}

/// A value that does not fit its type.
pub struct Undecodable {
    pub fault: Invalid,
    /// Whether a known field is null, which the API server would have dropped.
    pub is_null: bool,
}

/// Deserialises strictly: an unknown field is an error, and errors name the field but never its value.
pub fn decode<T: DeserializeOwned>(value: &Json) -> Result<T, Invalid> {
    try_decode(value).map_err(|undecodable| undecodable.fault)
}

/// As [`decode`], for callers that tell faults apart.
pub fn try_decode<T: DeserializeOwned>(value: &Json) -> Result<T, Undecodable> {
    let mut unknown = None;
    let mut note_unknown = |path: serde_ignored::Path| {
        unknown.get_or_insert_with(|| ignored_field(&path));
    };
    // A closure's type would differ for each `T`, and each would get its own megabyte of Kubernetes decoders.
    let mut note_unknown: &mut dyn FnMut(serde_ignored::Path) = &mut note_unknown;
    let strict = serde_ignored::Deserializer::new(value.to_value(), &mut note_unknown);
    let decoded = serde_path_to_error::deserialize(strict)
        .map_err(|error| without_value(failed_field(error.path()), &error.inner().to_string()))?;
    match unknown {
        Some(field) => Err(Undecodable {
            fault: Invalid::new(field, "unknown field"),
            is_null: false,
        }),
        None => Ok(decoded),
    }
}

fn ignored_field(path: &serde_ignored::Path) -> FieldPath {
    use serde_ignored::Path;
    match path {
        Path::Root => FieldPath::default(),
        Path::Seq { parent, index } => ignored_field(parent).join(*index),
        Path::Map { parent, key } => ignored_field(parent).join(&Text::from(key)),
        Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => ignored_field(parent),
    }
}

fn failed_field(path: &serde_path_to_error::Path) -> FieldPath {
    use serde_path_to_error::Segment as Step;
    let segment = |step: &Step| match step {
        Step::Seq { index } => Some(Segment::Item {
            index: *index,
            name: None,
        }),
        Step::Map { key } | Step::Enum { variant: key } => Some(Segment::Member(key.into())),
        Step::Unknown => None,
    };
    path.iter().filter_map(segment).collect()
}

/// serde gives its errors only as text, which quotes the value that it did not expect. That may be a secret.
fn without_value(field: FieldPath, message: &str) -> Undecodable {
    let mismatch = message
        .strip_prefix("invalid type: ")
        .or(message.strip_prefix("invalid value: "));
    let Some((found, expected)) = mismatch.and_then(|rest| rest.rsplit_once(", expected ")) else {
        return Undecodable {
            fault: Invalid::new(field, message),
            is_null: false,
        };
    };
    let found = found
        .split(['`', '"'])
        .next()
        .unwrap_or_default()
        .trim_end();
    Undecodable {
        fault: Invalid::new(field, format!("expected {expected}, found {found}")),
        is_null: found == "null",
    }
}
