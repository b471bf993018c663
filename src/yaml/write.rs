//! From a tree to YAML in kubectl's own style, with keys in the tree's order.

use std::fmt::Write;

use super::scalar;
use crate::json::Json;

/// A longer key, escaped, could pass the 1,024 characters that YAML allows before a colon.
const LONGEST_SIMPLE_KEY: usize = 128;

/// One document, ending in a line break.
pub fn to_string(value: &Json) -> String {
    let mut out = String::new();
    write_node(&mut out, value, 0);
    out
}

/// Documents with `---` between them.
pub fn to_stream<'a>(documents: impl IntoIterator<Item = &'a Json>) -> String {
    documents
        .into_iter()
        .map(to_string)
        .collect::<Vec<_>>()
        .join("---\n")
}

fn write_indent(out: &mut String, indent: usize) {
    out.extend(std::iter::repeat_n(' ', indent));
}

/// Writes from the cursor to the end of the node's last line. Lines after the first start at `indent`.
fn write_node(out: &mut String, value: &Json, indent: usize) {
    match value {
        Json::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                write_indent(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                write_node(out, item, indent + 2);
            }
        }
        Json::Object(members) if !members.is_empty() => {
            for (index, (key, member)) in members.iter().enumerate() {
                write_indent(out, if index == 0 { 0 } else { indent });
                write_member(out, key, member, indent);
            }
        }
        Json::String(text) if indent > 0 && fits_literal_block(text) => {
            write_literal_block(out, text, indent)
        }
        Json::String(text) => {
            write_string(out, text);
            out.push('\n');
        }
        _ => {
            let _ = writeln!(out, "{value}");
        }
    }
}

fn write_member(out: &mut String, key: &str, value: &Json, indent: usize) {
    if key.len() > LONGEST_SIMPLE_KEY {
        out.push_str("? ");
        write_string(out, key);
        out.push('\n');
        write_indent(out, indent);
    } else {
        write_string(out, key);
    }
    let inner = if value.is_array() { indent } else { indent + 2 };
    if (value.is_array() || value.is_object()) && !value.is_empty() {
        out.push_str(":\n");
        write_indent(out, inner);
    } else {
        out.push_str(": ");
    }
    write_node(out, value, inner);
}

/// Whether YAML 1.1 takes the character as itself and a terminal shows it.
fn is_printable(character: char) -> bool {
    !character.is_control()
        && !matches!(
            character,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

fn fits_literal_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with("\n\n")
        && text.split('\n').all(|line| !line.ends_with([' ', '\t']))
        && text
            .chars()
            .all(|character| is_printable(character) || matches!(character, '\n' | '\t'))
}

fn write_literal_block(out: &mut String, text: &str, indent: usize) {
    out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
    for line in text.lines() {
        write_indent(out, if line.is_empty() { 0 } else { indent });
        out.push_str(line);
        out.push('\n');
    }
}

/// Whether every YAML reader takes the bare text for this string.
fn fits_plain(text: &str) -> bool {
    let starts_well = match text.as_bytes() {
        [b'-', b'-', b'-', ..] => false,
        [b'-', second, ..] => *second != b' ',
        // Other readers know dates and base 60.
        all @ [b'0'..=b'9', ..] => !all
            .iter()
            .all(|byte| b"0123456789:.-+_ eEtTZ".contains(byte)),
        [first, ..] => first.is_ascii_alphabetic() || b"/_$".contains(first),
        [] => false,
    };
    let is_safe = |pair: &[u8]| !matches!(pair, b": " | b" #");
    starts_well
        && text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.as_bytes().windows(2).all(is_safe)
        && !text.ends_with([' ', ':'])
        && scalar::resolve(text) == Ok(None)
}

fn write_string(out: &mut String, text: &str) {
    if fits_plain(text) {
        return out.push_str(text);
    }
    // Single quotes keep embedded JSON readable.
    if text.contains(['"', '\\']) && !text.contains('\'') && text.chars().all(is_printable) {
        return out.extend(["'", text, "'"]);
    }
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(character.escape_default()),
            _ if is_printable(character) => out.push(character),
            _ => {
                let _ = write!(out, "\\u{:04x}", u32::from(character));
            }
        }
    }
    out.push('"');
}
