//! Conversions between the basic types, and making and opening optionals.

use super::operators::{OVERFLOW, bytes};
use crate::expression::failure::{Failure, Fallible};
use crate::expression::meter::Meter;
use crate::expression::value::Value::{self, *};

const NOT_A_NUMBER: Failure = Failure::Invalid("the string is not a number of that type");

overloads! { meter;
    "dyn(dyn) dyn", [any] => any.clone();
    "type(dyn) type", [any] => Type(any.type_name());

    "bool(bool) bool", [same @ Bool(_)] => same.clone();
    "bool(string) bool", [Text(text)] => Bool(parse_bool(text)?);

    "int(int) int", [same @ Int(_)] => same.clone();
    "int(string) int", [Text(text)] => Int(text.parse().or(Err(NOT_A_NUMBER))?);
    "int(uint) int", [Uint(number)] => Int((*number).try_into().or(Err(OVERFLOW))?);
    "int(double) int", [Double(number)] => Int(within(*number, number.abs() < i64::MAX as f64)? as i64);

    "uint(uint) uint", [same @ Uint(_)] => same.clone();
    "uint(string) uint", [Text(text)] => Uint(text.parse().ok().filter(|_| !text.starts_with('+')).ok_or(NOT_A_NUMBER)?);
    "uint(int) uint", [Int(number)] => Uint((*number).try_into().or(Err(OVERFLOW))?);
    "uint(double) uint", [Double(number)] => Uint(within(*number, (0.0..u64::MAX as f64).contains(number))? as u64);

    "double(double) double", [same @ Double(_)] => same.clone();
    "double(string) double", [Text(text)] => Double(text.parse().or(Err(NOT_A_NUMBER))?);
    "double(int) double", [Int(number)] => Double(*number as f64);
    "double(uint) double", [Uint(number)] => Double(*number as f64);

    "string(string) string", [same @ Text(_)] => same.clone();
    "string(int) string", [Int(number)] => Value::text(&number.to_string(), meter)?;
    "string(uint) string", [Uint(number)] => Value::text(&number.to_string(), meter)?;
    "string(double) string", [Double(number)] => Value::text(&spell_double(*number), meter)?;
    "string(bool) string", [Bool(on)] => Value::text(&on.to_string(), meter)?;
    "string(bytes) string", [Bytes(bytes)] => Value::text(utf8(bytes)?, meter)?;

    "bytes(bytes) bytes", [same @ Bytes(_)] => same.clone();
    "bytes(string) bytes", [Text(text)] => bytes(text.as_bytes(), meter)?;

    "optional.none() optional_type(dyn)", [] => Value::NONE;
    "optional.of(A) optional_type(A)", [any] => Value::optional(Some(any.clone()))?;
    "optional.ofNonZeroValue(A) optional_type(A)", [any] => Value::optional((!is_zero(any, meter)?).then(|| any.clone()))?;
    ".hasValue(optional_type(A)) bool", [Optional(inner)] => Bool(inner.is_some());
    ".value(optional_type(A)) A", [Optional(inner)] => inner.as_deref().cloned().ok_or(Failure::Invalid("the optional has no value"))?;
}

fn within(number: f64, is_in_range: bool) -> Fallible<f64> {
    is_in_range.then_some(number).ok_or(OVERFLOW)
}

fn parse_bool(text: &str) -> Fallible<bool> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err(Failure::Invalid("the string is not a bool")),
    }
}

pub fn utf8(bytes: &[u8]) -> Fallible<&str> {
    str::from_utf8(bytes).or(Err(Failure::Invalid("the bytes are not UTF-8")))
}

/// Spells a number as Go's `%g` does.
pub fn spell_double(number: f64) -> String {
    let scientific = format!("{number:e}");
    let parts = scientific.split_once('e');
    match parts.and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => number.to_string(),
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None if number.is_nan() => "NaN".into(),
        None if number > 0.0 => "+Inf".into(),
        None => "-Inf".into(),
    }
}

fn is_zero(value: &Value, meter: &Meter) -> Fallible<bool> {
    Ok(match value {
        Null | Bool(false) | Int(0) | Uint(0) | Double(0.0) | Duration(0) => true,
        Text(_) | Bytes(_) => value.text_bytes() == 0,
        List(list) => list.size() == 0,
        Map(map) => map.size(meter)? == 0,
        _ => false,
    })
}
