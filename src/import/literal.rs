//! Values as CEL, so that users' text stays text.

use std::mem::discriminant;

use crate::json::Json;

/// A map with this one key stands for the expression that it holds, as in a policy's defaults.
pub const COMPUTED: &str = "$cel";

pub fn text(text: &str) -> String {
    let mut quoted = String::from('\'');
    for character in text.chars() {
        match character {
            '\'' | '\\' => quoted.extend(['\\', character]),
            ' '..='~' => quoted.push(character),
            _ if character.is_alphanumeric() => quoted.push(character),
            _ => quoted += &format!("\\U{:08x}", u32::from(character)),
        }
    }
    quoted + "'"
}

pub fn of(value: &Json) -> String {
    write(value, false)
}

/// As [`of`], but a [`COMPUTED`] map gives its expression.
pub fn with_computed(value: &Json) -> String {
    write(value, true)
}

fn write(value: &Json, computes: bool) -> String {
    match value {
        Json::String(string) => text(string),
        Json::Array(items) => {
            let items = members(&Vec::from_iter(items.iter()), computes);
            format!("[{}]", items.join(", "))
        }
        Json::Object(_) if computes && value.get(COMPUTED).is_set() => {
            value.get(COMPUTED).text().into()
        }
        Json::Object(entries) => {
            let values = Vec::from_iter(entries.iter().map(|(_, value)| value));
            let entries = entries.iter().zip(members(&values, computes));
            let entries = entries.map(|((key, _), value)| format!("{}: {value}", text(key)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
        scalar => scalar.to_string(),
    }
}

/// CEL wants the members of a literal to have one type, and `dyn` lifts that.
fn members(values: &[&Json], computes: bool) -> Vec<String> {
    let are_alike = values.windows(2).all(|pair| {
        discriminant(pair[0]) == discriminant(pair[1])
            && pair[0].as_i64().is_some() == pair[1].as_i64().is_some()
            && !(pair[0].is_array() || pair[0].is_object())
    });
    let written = values.iter().map(|value| write(value, computes));
    if are_alike {
        written.collect()
    } else {
        written.map(|member| format!("dyn({member})")).collect()
    }
}
