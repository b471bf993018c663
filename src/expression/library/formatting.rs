//! `'%s of %d'.format([...])`, in the older form of the strings extension that Kubernetes keeps.

use super::conversions::{spell_double, utf8};
use super::strings::quote;
use super::time::spell_duration;
use crate::expression::failure::{Failure, Fallible};
use crate::expression::meter::Meter;
use crate::expression::value;
use crate::expression::value::Value::{self, *};

const MOST_PRECISION: usize = 100;
const BAD_CLAUSE: Failure = Failure::Invalid("format has a clause that it does not know");

overloads! { meter;
    ".format(string, list(dyn)) string", [Text(template), List(arguments)] => format(template, arguments, meter)?;
}

fn format(template: &str, arguments: &value::List, meter: &Meter) -> Fallible<Value> {
    meter.allocate(template.len())?;
    let (mut out, mut rest, mut arguments) = (String::new(), template, arguments.iter());
    while let Some((before, clause)) = rest.split_once('%') {
        meter.work(20)?;
        out += before;
        if let Some(after) = clause.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        let (precision, clause) = precision(clause)?;
        let mut characters = clause.chars();
        let verb = characters.next().ok_or(BAD_CLAUSE)?;
        rest = characters.as_str();
        let missing = Failure::Invalid("format has more clauses than arguments");
        let piece = spell(verb, precision, &arguments.next().ok_or(missing)?, meter)?;
        meter.allocate(piece.len())?;
        out += &piece;
    }
    Ok(Text((out + rest).into()))
}

fn precision(clause: &str) -> Fallible<(usize, &str)> {
    let Some(digits) = clause.strip_prefix('.') else {
        return Ok((6, clause));
    };
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    match digits[..digits.len() - rest.len()].parse() {
        Ok(precision) if precision <= MOST_PRECISION => Ok((precision, rest)),
        _ => Err(BAD_CLAUSE),
    }
}

fn spell(verb: char, precision: usize, value: &Value, meter: &Meter) -> Fallible<String> {
    meter.work(value.text_bytes())?;
    let whole = match value {
        Int(number) => Some((if *number < 0 { "-" } else { "" }, number.unsigned_abs())),
        Uint(number) => Some(("", *number)),
        _ => None,
    };
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(match (verb, value, whole) {
        ('s', _, _) => plain(value, meter)?,
        ('d', _, Some((sign, size))) => format!("{sign}{size}"),
        ('b', _, Some((sign, size))) => format!("{sign}{size:b}"),
        ('o', _, Some((sign, size))) => format!("{sign}{size:o}"),
        ('x', _, Some((sign, size))) => format!("{sign}{size:x}"),
        ('x', Text(text), _) => hex(text.as_bytes()),
        ('x', Bytes(bytes), _) => hex(bytes),
        ('X', _, _) => spell('x', precision, value, meter)?.to_ascii_uppercase(),
        ('b', Bool(on), _) => u8::from(*on).to_string(),
        ('f' | 'e', Double(number), _) if number.is_nan() => "NaN".into(),
        ('f' | 'e', Double(number), _) if number.is_infinite() => {
            if *number < 0.0 { "-∞" } else { "∞" }.into()
        }
        ('f', Double(number), _) => with_thousands(&format!("{number:.precision$}")),
        ('e', Double(number), _) => scientific(*number),
        ('d' | 'b' | 'o' | 'x', _, _) => return Err(value.is_not("int")),
        ('f' | 'e', _, _) => return Err(value.is_not("double")),
        _ => return Err(BAD_CLAUSE),
    })
}

fn with_thousands(number: &str) -> String {
    let whole_end = number.find('.').unwrap_or(number.len());
    let first_digit = usize::from(number.starts_with('-'));
    let mut grouped = number.to_owned();
    for at in (first_digit + 1..whole_end).rev().skip(2).step_by(3) {
        grouped.insert(at, ',');
    }
    grouped
}

/// Go prints this for a reader of English: `1.052033×10⁰³`.
fn scientific(number: f64) -> String {
    let spelt = format!("{number:.6e}");
    let (digits, exponent) = spelt.split_once('e').unwrap_or_default();
    let sign = if exponent.starts_with('-') { "⁻" } else { "" };
    let raise = |digit: u8| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(usize::from(digit - b'0'));
    let exponent = format!("{:0>2}", exponent.trim_start_matches('-'));
    let raised: String = exponent.bytes().filter_map(raise).collect();
    format!("{digits}×10{sign}{raised}")
}

/// A value as `%s` shows it.
fn plain(value: &Value, meter: &Meter) -> Fallible<String> {
    Ok(match value {
        Null => "null".into(),
        Bool(on) => on.to_string(),
        Int(number) => number.to_string(),
        Uint(number) => number.to_string(),
        Double(number) => spell_double(*number),
        Text(text) => text.to_string(),
        Bytes(bytes) => utf8(bytes)?.into(),
        Type(name) => (*name).into(),
        Duration(nanos) => spell_duration(*nanos),
        Timestamp(time) => time.to_string(),
        List(list) => {
            let items = list.iter().map(|item| member(&item, meter));
            format!("[{}]", items.collect::<Fallible<Vec<_>>>()?.join(", "))
        }
        Map(map) => {
            let mut entries = Vec::new();
            for (key, value) in map.entries(meter)? {
                entries.push([member(&key, meter)?, member(&value, meter)?]);
            }
            entries.sort();
            let entries = Vec::from_iter(entries.iter().map(|entry| entry.join(":")));
            format!("{{{}}}", entries.join(", "))
        }
        other => return Err(other.is_not("a value that format can show")),
    })
}

/// A value as it is shown inside a list or map.
fn member(value: &Value, meter: &Meter) -> Fallible<String> {
    meter.work(10 + value.text_bytes() / 4)?;
    let shown = match value {
        Text(text) => quote(text),
        Bytes(bytes) => format!("b{}", quote(utf8(bytes)?)),
        Double(number) if number.is_finite() => format!("{number:.6}"),
        Double(number) => quote(&spell_double(*number)),
        Duration(_) | Timestamp(_) => {
            format!("{}(\"{}\")", value.type_name(), plain(value, meter)?)
        }
        _ => plain(value, meter)?,
    };
    meter.allocate(value::SLOT_BYTES + shown.len())?;
    Ok(shown)
}
