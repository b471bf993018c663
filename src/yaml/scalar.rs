//! What a scalar means to kubectl.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::json::{Json, Text};

/// The value of a scalar with no quotes and no tag, unless it is a string.
pub fn resolve(text: &str) -> Result<Option<Json>, &'static str> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Json::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        _ if !text.starts_with(|first| matches!(first, '0'..='9' | '+' | '-' | '.')) => None,
        _ if matches!(text, ".nan" | ".NaN" | ".NAN")
            || matches!(unsigned(text), ".inf" | ".Inf" | ".INF") =>
        {
            return Err(
                "Kubernetes has no infinite number and no NaN; quote the value to make it a string",
            );
        }
        _ => number(text),
    })
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn number(text: &str) -> Option<Json> {
    let is_numeral = |byte: u8| byte.is_ascii_hexdigit() || b"+-._xXoO".contains(&byte);
    if !text.bytes().all(is_numeral) {
        return None;
    }
    // After a leading point Go allows an underscore only between digits.
    let ends_in_digits = |part: &str| part.ends_with(|last: char| last.is_ascii_digit());
    let is_between_digits = |(at, _): (usize, &str)| {
        ends_in_digits(&text[..at])
            && text[at + 1..].starts_with(|next: char| next.is_ascii_digit())
    };
    if text.starts_with('.') && !text.match_indices('_').all(is_between_digits) {
        return None;
    }
    let text = text.replace('_', "");
    integer(&text).or_else(|| float(text.parse().ok()?))
}

fn integer(text: &str) -> Option<Json> {
    let (radix, digits) = match unsigned(text).as_bytes() {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'o' | b'O', digits @ ..] => (8, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        digits @ [b'0', ..] => (8, digits),
        digits => (10, digits),
    };
    let digits = str::from_utf8(digits)
        .ok()
        .filter(|digits| !digits.starts_with(['+', '-']))?;
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    if text.starts_with('-') {
        0_i64.checked_sub_unsigned(magnitude).map(Json::from)
    } else {
        Some(magnitude.into())
    }
}

/// kubectl sends `1.0` and `1e3` as integers.
pub fn float(value: f64) -> Option<Json> {
    if value.fract() == 0.0 && value.abs() < 1e18 {
        Some((value as i64).into())
    } else {
        serde_json::Number::from_f64(value).map(Json::Number)
    }
}

/// The value of a scalar under one of YAML's own tags, such as `int` for `!!int`.
pub fn tagged(tag: &str, text: &str) -> Result<Json, &'static str> {
    const MISFIT: &str = "the value does not fit its tag";
    match tag {
        "binary" => {
            let bytes = STANDARD
                .decode(text.split_whitespace().collect::<String>())
                .map_err(|_| MISFIT)?;
            Ok(String::from_utf8(bytes)
                .map_err(|_| "a !!binary value must decode to UTF-8 text")?
                .into())
        }
        "null" | "bool" | "int" | "float" => match (tag, resolve(text)?) {
            ("null", Some(value @ Json::Null))
            | ("bool", Some(value @ Json::Bool(_)))
            | ("int" | "float", Some(value @ Json::Number(_))) => Ok(value),
            _ => Err(MISFIT),
        },
        _ => Ok(text.into()),
    }
}

/// JSON has only strings for keys, so kubectl prints the others: `on:` becomes `"true":`.
pub fn key(value: Json) -> Result<Text, &'static str> {
    match value {
        Json::String(text) => Ok(text),
        Json::Number(number) if number.is_f64() => Ok((number.as_f64().unwrap_or_default() as f32)
            .to_string()
            .into()),
        Json::Bool(_) | Json::Number(_) => Ok(value.to_string().into()),
        _ => Err("a key must be a string, a number or a boolean; is this an unrendered template?"),
    }
}
