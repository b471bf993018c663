//! The patterns for one value, such as `>0`, `1-5` and `a* | !b`.

use crate::import::fields::{Operand, Sort};
use crate::import::formula::Formula;
use crate::import::reason::{Converted, demand, refuse};
use crate::import::wildcard;
use crate::json::Json;
use crate::k8s::quantity::Quantity;

/// An operator of CEL, and what the value is compared with.
type Term<'a> = (&'static str, &'a str);

pub fn matches(pattern: &Json, value: &Operand) -> Converted<Formula> {
    match (pattern, value.sort) {
        (Json::Bool(wanted), Sort::Bool | Sort::Unknown) => {
            Ok(Formula::compare(&value.cel, "==", &wanted.to_string()))
        }
        (Json::Bool(_), _) => Ok(Formula::FALSE),
        (Json::Number(_), Sort::Integer) => {
            Ok(Formula::compare(&value.cel, "==", &pattern.to_string()))
        }
        (Json::Number(_), _) if pattern.as_i64().is_some() => Ok(Formula::is_one_of(
            &value.as_text(),
            &[&pattern.to_string()],
        )),
        (Json::String(text), _) => {
            let all = |terms: Vec<Term>| {
                let tests = terms.into_iter().map(|term| test(term, value));
                Ok(Formula::all(tests.collect::<Converted<Vec<_>>>()?))
            };
            let alternatives = alternatives(text);
            let plain = alternatives.iter().map(|terms| match terms[..] {
                [("==", word)] if !is_number(word) && !is_duration(word) => Some(word),
                _ => None,
            });
            if let (Some(words), Sort::Text) = (plain.collect::<Option<Vec<_>>>(), value.sort) {
                return Ok(wildcard::test(&value.cel, &words));
            }
            let tests = alternatives.into_iter().map(all);
            Ok(Formula::any(tests.collect::<Converted<Vec<_>>>()?))
        }
        _ => refuse(format!("the pattern {pattern} is not supported")),
    }
}

/// Kyverno takes an absent value for the number 0, and for no text at all.
pub fn matches_absent(pattern: &Json) -> bool {
    let holds = |(operator, operand): &Term| {
        let number = operand.parse::<Quantity>();
        number.is_ok_and(|number| orders(0.cmp(&number.nanos()), operator))
    };
    let is_met = |terms: &Vec<Term>| terms.iter().all(holds);
    pattern
        .as_str()
        .is_some_and(|text| alternatives(text).iter().any(is_met))
}

pub fn orders(order: std::cmp::Ordering, operator: &str) -> bool {
    match operator {
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        _ => order.is_ge(),
    }
}

/// The pattern holds if all terms of any one alternative do.
fn alternatives(pattern: &str) -> Vec<Vec<Term<'_>>> {
    let mut alternatives = Vec::new();
    for alternative in pattern.split('|') {
        let (mut terms, mut outside) = (Vec::new(), None);
        for term in alternative.split('&').map(|term| term.trim_matches(' ')) {
            let operators = [
                (">=", ">="),
                ("<=", "<="),
                (">", ">"),
                ("<", "<"),
                ("!", "!="),
            ];
            let mut signed = operators.into_iter().filter_map(|(sign, operator)| {
                Some((operator, term.strip_prefix(sign)?.trim())).filter(|_| term.len() > 1)
            });
            match (signed.next(), range(term, "!-"), range(term, "-")) {
                (Some(term), ..) => terms.push(term),
                (_, Some(ends), _) if outside.is_none() => outside = Some(ends),
                (.., Some((low, high))) => terms.extend([(">=", low), ("<=", high)]),
                _ => terms.push(("==", term)),
            }
        }
        match outside {
            Some((low, high)) => alternatives
                .extend([("<", low), (">", high)].map(|side| [&terms[..], &[side]].concat())),
            None => alternatives.push(terms),
        }
    }
    alternatives
}

/// The ends of a range such as `1-5` or `1Gi!-2Gi`.
pub fn range<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let is_end = |end: &str| {
        let number = end.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        number.ends_with(|c: char| c.is_ascii_digit()) && number.parse::<f64>().is_ok()
    };
    let mut splits = text.match_indices(separator);
    splits.find_map(|(at, _)| {
        let (low, high) = (&text[..at], &text[at + separator.len()..]);
        (is_end(low) && is_end(high)).then_some((low, high))
    })
}

pub fn is_number(text: &str) -> bool {
    text.parse::<Quantity>().is_ok()
}

/// Whether Go would read the text as a duration, and Kubernetes not as a quantity.
pub fn is_duration(text: &str) -> bool {
    let unsigned = text.trim_start_matches(['+', '-']);
    let is_numeral = |c: char| c.is_ascii_digit() || c == '.';
    let is_unit = |unit| ["", "ns", "us", "µs", "ms", "s", "m", "h"].contains(&unit);
    unsigned.starts_with(is_numeral)
        && !unsigned.ends_with(is_numeral)
        && unsigned.split(is_numeral).all(is_unit)
        && !is_number(text)
}

fn test((operator, operand): Term, value: &Operand) -> Converted<Formula> {
    demand(
        !is_duration(operand),
        format!("it compares with the duration {operand}"),
    )?;
    demand(
        range(operand, "!-").is_none(),
        "its pattern excludes two ranges at once",
    )?;
    Ok(match operator {
        "!=" => !test(("==", operand), value)?,
        _ if is_number(operand) => value.compare_as_quantity(operator, operand),
        "==" if value.sort == Sort::Bool => {
            let [when_true, when_false] =
                ["true", "false"].map(|text| Formula::Constant(wildcard::matches(operand, text)));
            Formula::call(&value.cel).choose(when_true, when_false)
        }
        "==" => wildcard::test(&value.as_text(), &[operand]),
        _ => Formula::FALSE,
    })
}
