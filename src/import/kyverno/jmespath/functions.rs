//! JMESPath's functions and comparisons, on one case of each argument.

use super::Scope;
use super::answer::{Answer, Reached, Stage, count, for_some, unknown_type};
use crate::import::fields::{Operand, Sort};
use crate::import::formula::Formula;
use crate::import::reason::{Converted, refuse};

pub fn unsupported<T>(name: &str) -> Converted<T> {
    refuse(format!(
        "it calls the JMESPath function {name} in a way that has no counterpart"
    ))
}

impl Scope<'_> {
    pub(super) fn call(&self, name: &str, arguments: &[&Answer]) -> Converted<Answer> {
        let computed = |cel: String, sort| Ok(Answer::Read(Operand::computed(cel, sort)));
        let method = |holder: &Answer, method: &str, argument: &Answer| {
            let (holder, argument) = (holder.operand()?.cel, argument.operand()?.cel);
            Ok(Answer::Read(Operand::computed(
                format!("{holder}.{method}({argument})"),
                Sort::Bool,
            )))
        };
        let sorts = Vec::from_iter(arguments.iter().map(|argument| argument.sort()));
        match (name, arguments, &sorts[..]) {
            ("length", [Answer::Items(items)], _) => {
                let counts = Vec::from_iter(items.iter().map(|reached| count(&reached.way)));
                match counts.len() {
                    0 => Ok(Answer::Known(0.into())),
                    _ => computed(counts.join(" + "), Sort::Integer),
                }
            }
            ("length", [Answer::Known(value)], [Sort::List | Sort::Text]) => {
                let length = value.items().len() + value.text().chars().count();
                Ok(Answer::Known((length as i64).into()))
            }
            ("length", [value], [Sort::List | Sort::Map | Sort::Text]) => {
                computed(format!("size({})", value.operand()?.cel), Sort::Integer)
            }
            ("keys", [Answer::Known(map)], [Sort::Map]) => {
                let keys = map.members().iter().map(|(key, _)| key.as_str());
                Ok(Answer::Known(keys.collect()))
            }
            ("keys", [map], [Sort::Map]) => {
                let (list, variable) = (map.operand()?.cel, self.variable("key"));
                let item = Answer::Read(Operand::computed(&variable, Sort::Text));
                let way = vec![Stage::Each { list, variable }];
                Ok(Answer::Items(vec![Reached { way, item }]))
            }
            ("contains", [list, wanted], [Sort::List, _]) => {
                let is_wanted = |item: &Answer| compare(item, "==", wanted)?.is_true();
                Ok(Answer::truth(for_some(&self.items(list)?, &is_wanted)?))
            }
            ("contains", [a, b], [Sort::Text, Sort::Text]) => method(a, "contains", b),
            ("starts_with", [a, b], [Sort::Text, Sort::Text]) => method(a, "startsWith", b),
            ("ends_with", [a, b], [Sort::Text, Sort::Text]) => method(a, "endsWith", b),
            ("regex_match", [pattern, text], [Sort::Text, Sort::Text]) => {
                method(text, "matches", pattern)
            }
            ("to_upper", [text], [Sort::Text]) => {
                computed(text.operand()?.cel + ".upperAscii()", Sort::Text)
            }
            ("to_lower", [text], [Sort::Text]) => {
                computed(text.operand()?.cel + ".lowerAscii()", Sort::Text)
            }
            (
                "length" | "keys" | "contains" | "starts_with" | "ends_with" | "to_upper"
                | "to_lower",
                [first, ..],
                _,
            )
            | ("regex_match", [_, first], _)
                if first.is_null() =>
            {
                Ok(Answer::Failed)
            }
            _ => unsupported(name),
        }
    }
}

pub fn compare(left: &Answer, operator: &str, right: &Answer) -> Converted<Answer> {
    let is_equality = matches!(operator, "==" | "!=");
    let are_equal = match (left, right) {
        _ if !is_equality && (left.is_null() || right.is_null()) => return Ok(Answer::NULL),
        _ if left.is_null() || right.is_null() => left.is_null() && right.is_null(),
        (Answer::Known(a), Answer::Known(b)) if is_equality => a == b,
        _ if is_equality || [left.sort(), right.sort()] == [Sort::Integer; 2] => {
            let (left, right) = (left.operand()?.cel, right.operand()?.cel);
            return Ok(Answer::truth(Formula::compare(&left, operator, &right)));
        }
        _ => return refuse("its JMESPath orders something other than whole numbers"),
    };
    Ok(Answer::Known((are_equal == (operator == "==")).into()))
}

/// A text, with a variable's value written after it.
pub fn append(text: &Answer, more: &Answer) -> Converted<Answer> {
    let more = match (text, more) {
        (_, Answer::Absent) => return Ok(Answer::Failed),
        (Answer::Known(a), Answer::Known(b)) if b.as_str().is_some() => {
            return Ok(Answer::Known(format!("{}{}", a.text(), b.text()).into()));
        }
        (_, more) => more.operand()?,
    };
    if !matches!(more.sort, Sort::Text | Sort::Integer | Sort::Bool) {
        return unknown_type(&more);
    }
    let cel = match text {
        Answer::Known(text) if text.text().is_empty() => more.as_text(),
        _ => format!("({} + {})", text.operand()?.cel, more.as_text()),
    };
    Ok(Answer::Read(Operand::computed(cel, Sort::Text)))
}
