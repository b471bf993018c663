//! Functions on strings. A position counts characters, not bytes.

use crate::expression::failure::{Failure, Fallible};
use crate::expression::meter::Meter;
use crate::expression::value;
use crate::expression::value::Value::{self, *};

const OUTSIDE: Failure = Failure::Invalid("the position is outside the string");

overloads! { meter;
    ".contains(string, string) bool", [Text(text), Text(part)] => Bool(text.contains(part.as_str()));
    ".startsWith(string, string) bool", [Text(text), Text(part)] => Bool(text.starts_with(part.as_str()));
    ".endsWith(string, string) bool", [Text(text), Text(part)] => Bool(text.ends_with(part.as_str()));
    ".lowerAscii(string) string", [Text(text)] => Value::text(&text.to_ascii_lowercase(), meter)?;
    ".upperAscii(string) string", [Text(text)] => Value::text(&text.to_ascii_uppercase(), meter)?;
    ".trim(string) string", [Text(text)] => Value::text(text.trim(), meter)?;
    "strings.quote(string) string", [Text(text)] => Value::text(&quote(text), meter)?;

    ".charAt(string, int) string", [Text(text), Int(at)] => Value::text(char_at(text, *at)?, meter)?;
    ".substring(string, int) string", [Text(text), Int(from)] => Value::text(&text[byte_of(text, *from)?..], meter)?;
    ".substring(string, int, int) string", [Text(text), Int(from), Int(to)] =>
        Value::text(text.get(byte_of(text, *from)?..byte_of(text, *to)?).ok_or(OUTSIDE)?, meter)?;

    ".indexOf(string, string) int", [Text(text), Text(part)] => position(text, text.find(part.as_str()));
    ".indexOf(string, string, int) int", [Text(text), Text(part), Int(from)] => index_from(text, part, *from, false)?;
    ".lastIndexOf(string, string) int", [Text(text), Text(part)] => position(text, text.rfind(part.as_str()));
    ".lastIndexOf(string, string, int) int", [Text(text), Text(part), Int(from)] => index_from(text, part, *from, true)?;

    ".replace(string, string, string) string", [Text(text), Text(old), Text(new)] => replace(text, old, new, -1, meter)?;
    ".replace(string, string, string, int) string", [Text(text), Text(old), Text(new), Int(most)] => replace(text, old, new, *most, meter)?;
    ".split(string, string) list(string)", [Text(text), Text(separator)] => split(text, separator, -1, meter)?;
    ".split(string, string, int) list(string)", [Text(text), Text(separator), Int(most)] => split(text, separator, *most, meter)?;
    ".join(list(string)) string", [List(list)] => join(list, "", meter)?;
    ".join(list(string), string) string", [List(list), Text(separator)] => join(list, separator, meter)?;
}

/// A negative limit is none.
pub fn limit(most: i64) -> usize {
    most.try_into().unwrap_or(usize::MAX)
}

/// The byte at which a character starts, or the length for the position after the last.
fn byte_of(text: &str, position: i64) -> Fallible<usize> {
    let mut starts = text.char_indices().map(|(at, _)| at).chain([text.len()]);
    starts.nth(limit(position)).ok_or(OUTSIDE)
}

fn char_at(text: &str, position: i64) -> Fallible<&str> {
    let rest = &text[byte_of(text, position)?..];
    Ok(&rest[..rest.chars().next().map_or(0, char::len_utf8)])
}

fn position(text: &str, byte: Option<usize>) -> Value {
    byte.map_or(Int(-1), |byte| Value::count(text[..byte].chars().count()))
}

fn index_from(text: &str, part: &str, from: i64, is_backward: bool) -> Fallible<Value> {
    if part.is_empty() {
        return Ok(Int(from));
    }
    if from < 0 {
        return Err(OUTSIDE);
    }
    let start = byte_of(text, from).unwrap_or(text.len());
    let found = if start == text.len() {
        None
    } else if is_backward {
        text[..text.floor_char_boundary(start + part.len())].rfind(part)
    } else {
        text[start..].find(part).map(|at| start + at)
    };
    Ok(position(text, found))
}

fn replace(text: &str, old: &str, new: &str, most: i64, meter: &Meter) -> Fallible<Value> {
    let count = text.matches(old).take(limit(most)).count();
    meter.work(2 * count)?;
    meter.allocate(count.saturating_mul(new.len()).saturating_add(text.len()))?;
    Ok(Text(text.replacen(old, new, count).into()))
}

fn split(text: &str, separator: &str, most: i64, meter: &Meter) -> Fallible<Value> {
    let (most, piece) = (limit(most), |piece| Value::text(piece, meter));
    if !separator.is_empty() {
        return Value::list(text.splitn(most, separator).map(piece), meter);
    }
    let characters = text.char_indices().take(most).enumerate();
    let pieces = characters.map(|(index, (at, character))| match index + 1 == most {
        true => &text[at..],
        false => &text[at..at + character.len_utf8()],
    });
    Value::list(pieces.map(piece), meter)
}

fn join(list: &value::List, separator: &str, meter: &Meter) -> Fallible<Value> {
    let mut joined = String::new();
    for (index, item) in list.iter().enumerate() {
        let Text(text) = &item else {
            return Err(item.is_not("string"));
        };
        let separator = if index == 0 { "" } else { separator };
        meter.work(1)?;
        meter.allocate(separator.len() + text.len())?;
        joined.extend([separator, text]);
    }
    Ok(Text(joined.into()))
}

pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match "\x07\x08\x0c\n\r\t\x0b\\\"".find(character) {
            Some(index) => quoted.extend(['\\', char::from(b"abfnrtv\\\""[index])]),
            None => quoted.push(character),
        }
    }
    quoted + "\""
}
