//! The `format` library, which checks a string as Kubernetes checks a name or a field.

use base64::Engine;

use super::time::parse_timestamp;
use super::urls::Url;
use crate::expression::failure::Fallible;
use crate::expression::meter::Meter;
use crate::expression::value::Value::{self, Format, Text};
use crate::k8s::names;

#[derive(Debug)]
pub struct NamedFormat {
    pub name: &'static str,
    accepts: fn(&str) -> bool,
}

macro_rules! formats {
    ($($name:literal, $signature:literal => $accepts:expr;)*) => {
        const FORMATS: &[NamedFormat] = &[$(NamedFormat { name: $name, accepts: $accepts }),*];

        overloads! { meter;
            "format.named(string) optional_type(format)", [Text(name)] => Value::optional(named(name))?;
            ".validate(format, string) optional_type(list(string))", [Format(format), Text(text)] => validate(format, text, meter)?;
            $($signature, [] => named($name).unwrap_or(Value::Null);)*
        }
    };
}

formats! {
    "dns1123Label", "format.dns1123Label() format" => names::is_dns_label;
    "dns1123Subdomain", "format.dns1123Subdomain() format" => names::is_dns_subdomain;
    "dns1035Label", "format.dns1035Label() format" => is_dns_1035_label;
    "dns1123LabelPrefix", "format.dns1123LabelPrefix() format" => |text| names::is_dns_label(&completed(text));
    "dns1123SubdomainPrefix", "format.dns1123SubdomainPrefix() format" => |text| names::is_dns_subdomain(&completed(text));
    "dns1035LabelPrefix", "format.dns1035LabelPrefix() format" => |text| is_dns_1035_label(&completed(text));
    "qualifiedName", "format.qualifiedName() format" => names::is_label_key;
    "labelValue", "format.labelValue() format" => names::is_label_value;
    "uri", "format.uri() format" => |text| Url::parse(text).is_some();
    "uuid", "format.uuid() format" => is_uuid;
    "byte", "format.byte() format" => |text| !text.is_empty() && base64::prelude::BASE64_STANDARD.decode(text).is_ok();
    "date", "format.date() format" => |text| parse_timestamp(&format!("{text}T00:00:00Z")).is_some();
    "datetime", "format.datetime() format" => |text| parse_timestamp(&text.to_ascii_uppercase()).is_some();
}

fn named(name: &str) -> Option<Value> {
    let mut formats = FORMATS.iter();
    formats.find(|format| format.name == name).map(Format)
}

fn validate(format: &NamedFormat, text: &str, meter: &Meter) -> Fallible<Value> {
    if (format.accepts)(text) {
        return Ok(Value::NONE);
    }
    let fault = Value::text(&format!("must be a valid {}", format.name), meter);
    Value::optional(Some(Value::list([fault], meter)?))
}

fn is_dns_1035_label(text: &str) -> bool {
    names::is_dns_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase())
}

/// A prefix may end in a dash. Kubernetes puts one letter in place of that and the character before it.
fn completed(prefix: &str) -> String {
    match prefix.strip_suffix('-') {
        Some(stem) if !stem.is_empty() => {
            format!("{}a", &stem[..stem.floor_char_boundary(stem.len() - 1)])
        }
        _ => prefix.into(),
    }
}

/// Each dash of a UUID may be left out.
fn is_uuid(text: &str) -> bool {
    let group = |rest: &'_ str, length: usize| {
        let is_hex = rest.get(..length)?.bytes().all(|b| b.is_ascii_hexdigit());
        is_hex.then(|| length + usize::from(length < 12 && rest[length..].starts_with('-')))
    };
    let mut lengths = [8, 4, 4, 4, 12].into_iter();
    lengths.try_fold(0, |at, length| Some(at + group(&text[at..], length)?)) == Some(text.len())
}
