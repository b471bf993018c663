//! Patterns in which `*` stands for any text and `?` for one character.

use super::formula::Formula;
use super::literal;

pub fn has_wildcards(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

pub fn matches(pattern: &str, text: &str) -> bool {
    let text = Vec::from_iter(text.chars());
    // `reached[n]` says whether the pattern so far matches the first `n` characters.
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    for wanted in pattern.chars() {
        if wanted == '*' {
            (1..reached.len()).for_each(|n| reached[n] |= reached[n - 1]);
        } else {
            for n in (1..reached.len()).rev() {
                reached[n] = reached[n - 1] && (wanted == '?' || wanted == text[n - 1]);
            }
            reached[0] = false;
        }
    }
    reached[text.len()]
}

/// Whether the string that the expression `value` gives matches any of the patterns.
pub fn test(value: &str, patterns: &[&str]) -> Formula {
    let (wild, plain): (Vec<&str>, _) = patterns.iter().partition(|pattern| has_wildcards(pattern));
    let wild = wild.iter().map(|pattern| test_one(value, pattern));
    Formula::is_one_of(value, &plain) | Formula::any(wild)
}

fn test_one(value: &str, pattern: &str) -> Formula {
    let call = |name, text: &str| Formula::call(format!("{value}.{name}({})", literal::text(text)));
    let core = pattern.trim_matches('*');
    match (pattern.starts_with('*'), pattern.ends_with('*')) {
        _ if core.is_empty() => Formula::TRUE,
        _ if core == "?" && pattern != "?" => Formula::compare(value, "!=", "''"),
        _ if has_wildcards(core) => call("matches", &regular_expression(pattern)),
        (true, true) => call("contains", core),
        (true, false) => call("endsWith", core),
        (false, _) => call("startsWith", core),
    }
}

fn regular_expression(pattern: &str) -> String {
    let mut written = String::from("(?s)^");
    for character in pattern.chars() {
        match character {
            '*' => written += ".*",
            '?' => written.push('.'),
            _ if r"\.+()|[]{}^$".contains(character) => written.extend(['\\', character]),
            _ => written.push(character),
        }
    }
    written + "$"
}
