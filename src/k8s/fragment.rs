//! Pieces of Kubernetes objects inside a policy: checked once, when the policy is loaded.

use serde::de::DeserializeOwned;

use super::{Invalid, api_defaults, validation};
use crate::json::{Json, Text};

/// Checks a fragment against its Kubernetes type `T` and the API server's validation, and returns it as it would
/// be stored. `field` is where it goes in a pod template: `containers` for a container, `readinessProbe`, and so on.
pub fn prepare<T: DeserializeOwned>(field: &str, fragment: &Json) -> Result<Json, Invalid> {
    let mut stored = fragment.clone();
    // First, since the types cannot read a quantity that is a bare number.
    api_defaults::as_stored(field, &mut stored)?;
    decode::<T>(&with_written_keys(fragment, &stored))?;
    validation::check(field, &stored)?;
    Ok(stored)
}

/// [`prepare`] for each item of the setting `setting`.
pub fn prepare_each<T: DeserializeOwned>(
    setting: &str,
    field: &str,
    items: &[Json],
) -> Result<Vec<Json>, Invalid> {
    let prepare_item = |(index, item)| {
        prepare::<T>(field, item).map_err(|e| e.under(&format!("{setting}[{index}]")))
    };
    items.iter().enumerate().map(prepare_item).collect()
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
            Json::Object(
                written
                    .members()
                    .iter()
                    .map(member)
                    .collect::<Vec<_>>()
                    .into(),
            )
        }
        Json::Null => written.clone(),
        _ => stored.clone(),
    }
}

/// Deserialises strictly: an unknown field is an error, and errors name the field but never its value.
pub fn decode<T: DeserializeOwned>(value: &Json) -> Result<T, Invalid> {
    let mut unknown = None;
    let mut note_unknown = |path: serde_ignored::Path| {
        unknown.get_or_insert_with(|| field_path(&path));
    };
    // A closure's type would differ for each `T`, and each would get its own megabyte of Kubernetes decoders.
    let mut note_unknown: &mut dyn FnMut(serde_ignored::Path) = &mut note_unknown;
    let strict = serde_ignored::Deserializer::new(value.to_value(), &mut note_unknown);
    let decoded = serde_path_to_error::deserialize(strict).map_err(|error| {
        let field = error.path().to_string();
        Invalid::new(
            field.trim_start_matches('.'),
            without_value(&error.inner().to_string()),
        )
    })?;
    match unknown {
        Some(field) => Err(Invalid::new(field.trim_start_matches('.'), "unknown field")),
        None => Ok(decoded),
    }
}

fn field_path(path: &serde_ignored::Path) -> String {
    use serde_ignored::Path;
    match path {
        Path::Root => String::new(),
        Path::Seq { parent, index } => format!("{}[{index}]", field_path(parent)),
        Path::Map { parent, key } => format!("{}.{key}", field_path(parent)),
        Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => field_path(parent),
    }
}

/// serde quotes the value that it did not expect, which may be a secret.
fn without_value(message: &str) -> String {
    let mismatch = message
        .strip_prefix("invalid type: ")
        .or(message.strip_prefix("invalid value: "));
    match mismatch.and_then(|rest| rest.rsplit_once(", expected ")) {
        Some((found, expected)) => {
            let found = found
                .split(['`', '"'])
                .next()
                .unwrap_or_default()
                .trim_end();
            format!("expected {expected}, found {found}")
        }
        None => message.into(),
    }
}
