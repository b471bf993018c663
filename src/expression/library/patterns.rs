//! Regular expressions.
//!
//! The matcher is a Pike VM, which keeps no memory between searches and whose worst case is known beforehand.

use std::sync::Arc;

use regex_automata::nfa::thompson::pikevm::{Cache, PikeVM};
use regex_automata::nfa::thompson::{self, WhichCaptures};

use super::go_regex;
use super::strings::limit;
use crate::expression::failure::{Failure, Fallible};
use crate::expression::meter::Meter;
use crate::expression::value::Value::{self, Bool, Int, Text};

const MOST_BYTES: usize = 256 << 10;

overloads! { meter;
    ".matches(string, string) bool" | "matches(string, string) bool", [Text(text), pattern] =>
        Bool(compiled(pattern, meter)?.is_match(text, meter)?);
    ".find(string, string) string", [Text(text), pattern] =>
        Value::text(compiled(pattern, meter)?.find(text, 1, meter)?.first().unwrap_or(&""), meter)?;
    ".findAll(string, string) list(string)", [Text(text), pattern] => find_all(text, pattern, -1, meter)?;
    ".findAll(string, string, int) list(string)", [Text(text), pattern, Int(most)] => find_all(text, pattern, *most, meter)?;
}

#[derive(Debug)]
pub struct Pattern(PikeVM);

impl Pattern {
    pub fn compile(source: &str, meter: &Meter) -> Fallible<Pattern> {
        let translated = go_regex::translate(source, meter)?;
        let config = thompson::Config::new()
            .nfa_size_limit(Some(MOST_BYTES))
            .which_captures(WhichCaptures::Implicit);
        match PikeVM::builder().thompson(config).build(&translated) {
            Ok(matcher) => {
                let bytes = matcher.get_nfa().memory_usage();
                meter.work(bytes)?;
                meter.allocate(bytes)?;
                Ok(Pattern(matcher))
            }
            Err(error) if error.size_limit().is_some() => {
                meter.work(MOST_BYTES)?;
                Err(Failure::Invalid("the regular expression is too large"))
            }
            Err(_) => Err(Failure::Invalid(
                "the regular expression has a bad group, class or repetition",
            )),
        }
    }

    /// Charges for a search in which every state is live at every byte.
    fn charge(&self, bytes: usize, meter: &Meter) -> Fallible<()> {
        let states = self.0.get_nfa().states().len();
        meter.work(20 + states.saturating_mul(bytes + 1) / 4)
    }

    fn is_match(&self, text: &str, meter: &Meter) -> Fallible<bool> {
        self.charge(text.len(), meter)?;
        Ok(self.0.is_match(&mut Cache::new(&self.0), text))
    }

    fn find<'t>(&self, text: &'t str, most: usize, meter: &Meter) -> Fallible<Vec<&'t str>> {
        self.charge(text.len(), meter)?;
        let mut found = Vec::new();
        let mut cache = Cache::new(&self.0);
        for piece in self.0.find_iter(&mut cache, text).take(most) {
            found.extend(text.get(piece.range()));
            if found.len() < most {
                self.charge(text.len() - piece.end(), meter)?;
            }
        }
        Ok(found)
    }
}

fn compiled(pattern: &Value, meter: &Meter) -> Fallible<Arc<Pattern>> {
    match pattern {
        Value::Pattern(literal) => Ok(literal.clone()),
        Text(computed) => meter.pattern(computed),
        other => Err(other.is_not("string")),
    }
}

fn find_all(text: &str, pattern: &Value, most: i64, meter: &Meter) -> Fallible<Value> {
    let found = compiled(pattern, meter)?.find(text, limit(most), meter)?;
    Value::list(found.iter().map(|piece| Value::text(piece, meter)), meter)
}
