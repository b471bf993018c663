//! Rewrites a regular expression from Go's syntax to Rust's.
//!
//! They look alike, but in Go `\w`, `\d`, `\s` and `\b` are ASCII, `\Q...\E` quotes, and a stray `{`, `\<`, or `[`
//! or `&&` in a class is plain text. Every literal is written by its code, so that none means more to Rust.

use crate::expression::failure::{Failure, Fallible};
use crate::expression::meter::Meter;

const MOST_REPEATS: u32 = 1000;
/// These are the steps that compiling takes: for a byte of the pattern, and for one of Unicode's classes.
const BYTE_STEPS: usize = 200;
const UNICODE_CLASS_STEPS: usize = 20_000;

const BAD_ESCAPE: Failure = Failure::Invalid("the regular expression has a bad escape");
const BAD_CLASS: Failure = Failure::Invalid("the regular expression has a bad character class");
const BAD_REPEAT: Failure = Failure::Invalid("the regular expression has a bad repetition");
const BAD_GROUP: Failure =
    Failure::Invalid("the regular expression has a kind of group that Go's syntax lacks");

pub fn translate(source: &str, meter: &Meter) -> Fallible<String> {
    meter.work(BYTE_STEPS * (10 + source.len()))?;
    let mut translator = Translator {
        rest: source,
        out: String::new(),
        may_ignore_case: false,
        meter,
    };
    let mut follows_repetition = false;
    while !translator.rest.is_empty() {
        let is_repetition = translator.repetition()?;
        if is_repetition && follows_repetition {
            return Err(BAD_REPEAT);
        }
        follows_repetition = is_repetition;
        if !is_repetition {
            translator.atom()?;
        }
    }
    Ok(translator.out)
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    may_ignore_case: bool,
    meter: &'a Meter<'a>,
}

impl<'a> Translator<'a> {
    fn take(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let first = characters.next();
        self.rest = characters.as_str();
        first
    }

    fn skip(&mut self, prefix: &str) -> bool {
        let after = self.rest.strip_prefix(prefix);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    /// Takes the text before `end`, and `end`.
    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (before, after) = self.rest.split_once(end)?;
        self.rest = after;
        Some(before)
    }

    fn literal(&mut self, character: char) {
        self.out += &format!("\\x{{{:x}}}", u32::from(character));
    }

    /// Ignoring case takes a look at each character of a class.
    fn charge_class(&self, characters: usize) -> Fallible<()> {
        let steps = if self.may_ignore_case { characters } else { 0 };
        self.meter.work(steps)
    }

    fn repetition(&mut self) -> Fallible<bool> {
        let length = if self.rest.starts_with(['*', '+', '?']) {
            1
        } else if let Some((length, most)) = counted(self.rest) {
            (most <= MOST_REPEATS).then_some(length).ok_or(BAD_REPEAT)?
        } else {
            return Ok(false);
        };
        let (written, rest) = self.rest.split_at(length);
        self.out += written;
        self.rest = rest;
        if self.skip("?") {
            self.out.push('?');
        }
        Ok(true)
    }

    fn atom(&mut self) -> Fallible<()> {
        let assertions = [
            (r"\A", r"\A"),
            (r"\z", r"\z"),
            (r"\b", r"(?-u:\b)"),
            (r"\B", r"(?-u:\B)"),
        ];
        if let Some((_, rust)) = assertions.into_iter().find(|(go, _)| self.skip(go)) {
            self.out += rust;
        } else if self.skip(r"\Q") {
            let quoted = self.until(r"\E");
            let quoted = quoted.unwrap_or_else(|| std::mem::take(&mut self.rest));
            quoted.chars().for_each(|character| self.literal(character));
        } else if self.skip("(") {
            self.group()?;
        } else if self.skip("[") {
            self.class()?;
        } else if self.rest.starts_with(['.', '^', '$', '|', ')']) {
            let special = self.take();
            self.out.extend(special);
        } else if !self.named_class(false)? {
            let character = self.character()?;
            self.literal(character);
        }
        Ok(())
    }

    /// No function reads what a group captured, so none captures.
    fn group(&mut self) -> Fallible<()> {
        if self.skip("?P<") || self.skip("?<") {
            let name = self.until(">").unwrap_or_default();
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return Err(BAD_GROUP);
            }
        } else if self.skip("?") {
            let after = self.rest.trim_start_matches(['i', 'm', 's', 'U', '-']);
            let flags = &self.rest[..self.rest.len() - after.len()];
            self.rest = after;
            let end = self.take().filter(|end| matches!(end, ':' | ')'));
            self.may_ignore_case |= flags.contains('i');
            self.out += &format!("(?{flags}{}", end.ok_or(BAD_GROUP)?);
            return Ok(());
        }
        self.out += "(?:";
        Ok(())
    }

    fn class(&mut self) -> Fallible<()> {
        let opening = if self.skip("^") { "[^" } else { "[" };
        self.out += opening;
        loop {
            if !self.posix_class()? && !self.named_class(true)? {
                let low = self.character()?;
                self.literal(low);
                if !self.rest.starts_with("-]") && self.skip("-") {
                    let high = self.character()?;
                    self.charge_class((high as usize).checked_sub(low as usize).ok_or(BAD_CLASS)?)?;
                    self.out.push('-');
                    self.literal(high);
                }
            }
            if self.skip("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    /// Translates `[:alpha:]` and its like, if one comes next.
    fn posix_class(&mut self) -> Fallible<bool> {
        let known =
            "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        let inner = self.rest.strip_prefix("[:");
        let Some((name, rest)) = inner.and_then(|inner| inner.split_once(":]")) else {
            return Ok(false);
        };
        let positive = name.strip_prefix('^').unwrap_or(name);
        if !known.split(' ').any(|known| known == positive) {
            return Err(BAD_CLASS);
        }
        if positive != name {
            self.charge_class(char::MAX as usize)?;
        }
        self.out += &format!("[:{name}:]");
        self.rest = rest;
        Ok(true)
    }

    /// Translates `\d`, `\pL` and their like, if one comes next.
    fn named_class(&mut self, is_nested: bool) -> Fallible<bool> {
        let &[b'\\', letter, ..] = self.rest.as_bytes() else {
            return Ok(false);
        };
        let members = match letter.to_ascii_lowercase() {
            b'd' => Some("0-9"),
            b'w' => Some("0-9A-Za-z_"),
            b's' => Some(r"\t\n\f\r "),
            b'p' => None,
            _ => return Ok(false),
        };
        self.rest = &self.rest[2..];
        let mut is_negated = letter.is_ascii_uppercase();
        if members.is_none() || is_negated && is_nested {
            self.charge_class(char::MAX as usize)?;
        }
        let members = match members {
            Some(members) => members.to_owned(),
            None => {
                self.meter.work(UNICODE_CLASS_STEPS)?;
                let name = if self.skip("{") {
                    is_negated ^= self.skip("^");
                    self.until("}").map(String::from)
                } else {
                    self.take().map(String::from)
                };
                let is_plain = |c: char| c.is_ascii_alphabetic() || c == '_';
                let name = name.filter(|name| name.chars().all(is_plain));
                format!("\\p{{{}}}", name.ok_or(BAD_CLASS)?)
            }
        };
        self.out += &format!("[{}{members}]", if is_negated { "^" } else { "" });
        Ok(true)
    }

    /// Takes one character, which may be escaped.
    fn character(&mut self) -> Fallible<char> {
        if !self.skip("\\") {
            return self.take().ok_or(BAD_CLASS);
        }
        let coded = |digits: Option<&str>, radix| {
            let digits = digits.filter(|digits| !digits.starts_with('+'));
            let code = digits.and_then(|digits| u32::from_str_radix(digits, radix).ok());
            code.and_then(char::from_u32).ok_or(BAD_ESCAPE)
        };
        let octal = self.rest.bytes().take(3);
        let octal = octal.take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        // One digit alone would be a back-reference, which Go lacks.
        if octal > 1 || self.rest.starts_with('0') {
            return coded(self.take_bytes(octal), 8);
        }
        match self.take().ok_or(BAD_ESCAPE)? {
            'x' if self.skip("{") => coded(self.until("}"), 16),
            'x' => coded(self.take_bytes(2), 16),
            'a' => Ok('\x07'),
            'f' => Ok('\x0c'),
            'n' => Ok('\n'),
            'r' => Ok('\r'),
            't' => Ok('\t'),
            'v' => Ok('\x0b'),
            mark if mark.is_ascii() && !mark.is_ascii_alphanumeric() => Ok(mark),
            _ => Err(BAD_ESCAPE),
        }
    }

    fn take_bytes(&mut self, count: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(count)?;
        self.rest = rest;
        Some(taken)
    }
}

/// The length and the larger count of a leading `{n}`, `{n,}` or `{n,m}`.
fn counted(text: &str) -> Option<(usize, u32)> {
    let inner = text.strip_prefix('{')?;
    let after = inner.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
    let counts = &inner[..inner.len() - after.len()];
    let count = |digits: &str| {
        let is_padded = digits.len() > 1 && digits.starts_with('0');
        digits.parse::<u32>().ok().filter(|_| !is_padded)
    };
    let most = match counts.split_once(',') {
        None => count(counts)?,
        Some((least, "")) => count(least)?,
        Some((least, most)) => count(least)?.max(count(most)?),
    };
    after.starts_with('}').then_some((counts.len() + 2, most))
}
