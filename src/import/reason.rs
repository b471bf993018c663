//! Why something is not converted.

use crate::json::Json;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Reason(pub String);

pub type Converted<T> = Result<T, Reason>;

pub fn refuse<T>(reason: impl Into<String>) -> Converted<T> {
    Err(Reason(reason.into()))
}

pub fn demand(holds: bool, reason: impl Into<String>) -> Converted<()> {
    if holds { Ok(()) } else { refuse(reason) }
}

/// Refuses a setting that the conversion does not know, since it could change what the policy means.
pub fn only_known(settings: &Json, what: &str, known: &str) -> Converted<()> {
    let is_map = settings.is_object() || settings.is_null();
    demand(is_map, format!("{what} must be a map"))?;
    for (key, value) in settings.members() {
        let is_known = known.split_whitespace().any(|name| name == key.as_str());
        demand(
            is_known || is_blank(value),
            format!("{what}.{key} has no counterpart"),
        )?;
    }
    Ok(())
}

/// What a cluster returns has empty lists and maps for some settings that nobody gave.
fn is_blank(value: &Json) -> bool {
    value.is_empty()
        || value.is_object() && value.members().iter().all(|(_, inner)| inner.is_empty())
}

/// The items of a list that may be absent.
pub fn list<'a>(settings: &'a Json, key: &str) -> Converted<&'a [Json]> {
    let value = settings.get(key);
    let is_list = value.is_array() || value.is_null();
    demand(is_list, format!("{key} must be a list"))?;
    Ok(value.items())
}

/// The items of a list of strings that may be absent.
pub fn texts<'a>(settings: &'a Json, key: &str) -> Converted<Vec<&'a str>> {
    let texts = list(settings, key)?.iter().map(Json::as_str);
    let texts: Option<_> = texts.collect();
    texts.ok_or_else(|| Reason(format!("{key} must be a list of strings")))
}

pub fn require_failing_closed(failure_policy: &Json) -> Converted<()> {
    demand(
        failure_policy.is_null() || failure_policy.text() == "Fail",
        "failurePolicy admits a workload when an expression fails, and fitout refuses it; \
         set failurePolicy: Fail to accept that",
    )
}
