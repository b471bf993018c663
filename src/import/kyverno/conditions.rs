//! The conditions of `preconditions` and `deny`, with Kyverno's operators.

use super::jmespath::{Answer, Scope, for_some, unknown_type};
use super::scalars::{self, is_duration, is_number};
use crate::import::fields::Sort;
use crate::import::formula::Formula;
use crate::import::reason::{Converted, demand, list, only_known, refuse};
use crate::import::wildcard;
use crate::json::Json;

pub struct ConditionOutcome {
    /// This is read only where `fails` does not hold.
    pub holds: Formula,
    /// A variable has no value, which Kyverno takes for a violation.
    pub fails: Formula,
}

/// Converts `any` and `all`, or a bare list, which is as `all`. No conditions always hold.
pub fn convert(conditions: &Json, scope: &Scope) -> Converted<ConditionOutcome> {
    let (any, all) = if conditions.is_array() {
        (&[][..], conditions.items())
    } else {
        only_known(conditions, "conditions", "any all")?;
        let any = conditions.get("any");
        demand(
            any.is_null() || !any.is_empty(),
            "its conditions have an empty any",
        )?;
        (list(conditions, "any")?, list(conditions, "all")?)
    };
    let each = |conditions: &[Json]| -> Converted<Vec<ConditionOutcome>> {
        conditions.iter().map(|one| condition(one, scope)).collect()
    };
    let mut groups = each(all)?;
    if !any.is_empty() {
        groups.insert(0, in_turn(each(any)?, false));
    }
    Ok(in_turn(groups, true))
}

/// Kyverno stops at the first condition that decides, so a later one cannot fail.
fn in_turn(conditions: Vec<ConditionOutcome>, is_all: bool) -> ConditionOutcome {
    let (mut holds, mut fails) = (Formula::Constant(is_all), Formula::FALSE);
    for first in conditions.into_iter().rev() {
        let goes_on;
        (goes_on, holds) = if is_all {
            (first.holds.clone(), first.holds & holds)
        } else {
            (!first.holds.clone(), first.holds | holds)
        };
        fails = first.fails | goes_on & fails;
    }
    ConditionOutcome { holds, fails }
}

fn condition(condition: &Json, scope: &Scope) -> Converted<ConditionOutcome> {
    only_known(condition, "a condition", "key operator value message")?;
    let key = scope.setting(condition.get("key"))?;
    let value = scope.setting(condition.get("value"))?;
    let operator = condition.get("operator").text();
    let test = |key: &Answer, value: &Answer| match operator.to_ascii_lowercase().as_str() {
        _ if *key == Answer::Failed || *value == Answer::Failed => Ok(Formula::FALSE),
        "equal" | "equals" => equality(key, value, true),
        "notequal" | "notequals" => equality(key, value, false),
        "greaterthan" => order(key, ">", value),
        "greaterthanorequals" => order(key, ">=", value),
        "lessthan" => order(key, "<", value),
        "lessthanorequals" => order(key, "<=", value),
        "anyin" => membership(key, value, [false, true], scope),
        "anynotin" => membership(key, value, [false, false], scope),
        "allin" => membership(key, value, [true, true], scope),
        "allnotin" => membership(key, value, [true, false], scope),
        _ => refuse(format!("the operator {operator:?} has no counterpart")),
    };
    Ok(ConditionOutcome {
        holds: key.holds(&|key| value.holds(&|value| test(key, value)))?,
        fails: key.fails() | value.fails(),
    })
}

fn equality(key: &Answer, value: &Answer, wants_equal: bool) -> Converted<Formula> {
    let signed = |are_equal: Formula| if wants_equal { are_equal } else { !are_equal };
    demand(
        !key.is_null() && !value.is_null(),
        "it compares something that may be null",
    )?;
    match (key.sort(), value.sort(), value) {
        (Sort::Text, Sort::Text, Answer::Known(text)) => {
            let text = text.text();
            demand(
                !is_duration(text),
                format!("it compares with the duration {text}"),
            )?;
            if is_number(text) {
                return Ok(signed(key.operand()?.compare_as_quantity("==", text)));
            }
            // To Kyverno, a quantity is neither equal nor unequal to other text.
            let is_comparable = match key {
                _ if text.is_empty() || wants_equal && !wildcard::has_wildcards(text) => {
                    Formula::TRUE
                }
                Answer::Known(key) => Formula::Constant(!is_number(key.text())),
                _ => !Formula::call(format!("isQuantity({})", key.operand()?.cel)),
            };
            Ok(is_comparable & signed(is_like(key, value)?))
        }
        (Sort::Integer, ..) => order(key, "==", value).map(signed),
        (Sort::Bool, Sort::Bool, _) => {
            let is_true = value.is_true()?;
            Ok(signed(key.is_true()?.choose(is_true.clone(), !is_true)))
        }
        (Sort::List, Sort::List, Answer::Known(list)) if list.is_empty() => {
            Ok(signed(!key.is_true()?))
        }
        (Sort::Text, Sort::Text, _) => is_like(key, value).map(signed),
        (Sort::List, Sort::List, _) | (Sort::Map, Sort::Map, _) => {
            let (key, value) = (key.operand()?.cel, value.operand()?.cel);
            Ok(signed(Formula::compare(&key, "==", &value)))
        }
        (Sort::Bool | Sort::List | Sort::Map, Sort::Text, _) | (Sort::Text, Sort::Bool, _) => {
            Ok(signed(Formula::FALSE))
        }
        _ => refuse("it compares values whose types differ or are not known"),
    }
}

fn order(key: &Answer, operator: &str, value: &Answer) -> Converted<Formula> {
    let whole = |answer: &Answer| match answer {
        Answer::Known(known) => known.as_i64().or_else(|| known.text().parse().ok()),
        _ => None,
    };
    match (key.sort(), whole(key), whole(value), value) {
        (_, Some(a), Some(b), _) => Ok(Formula::Constant(scalars::orders(a.cmp(&b), operator))),
        (Sort::Integer, _, Some(number), _) => Ok(Formula::compare(
            &key.operand()?.cel,
            operator,
            &number.to_string(),
        )),
        (Sort::Integer, ..) if value.sort() == Sort::Integer => Ok(Formula::compare(
            &key.operand()?.cel,
            operator,
            &value.operand()?.cel,
        )),
        (Sort::Text, _, _, Answer::Known(Json::String(text))) if is_number(text) => {
            Ok(key.operand()?.compare_as_quantity(operator, text))
        }
        _ => refuse("it orders something other than whole numbers or quantities"),
    }
}

/// Whether all keys, or else any, are in the value, or else are not.
fn membership(
    key: &Answer,
    value: &Answer,
    [is_all, is_in]: [bool; 2],
    scope: &Scope,
) -> Converted<Formula> {
    if key.is_null() || value.is_null() {
        return Ok(Formula::FALSE);
    }
    let is_member = |key: &Answer| match value {
        Answer::Known(Json::String(text)) if scalars::range(text, "-").is_some() => {
            scalars::matches(&text.as_str().into(), &key.operand()?)
        }
        Answer::Known(Json::String(text)) if text.parse::<Json>().is_err() => is_like(key, value),
        Answer::Known(Json::Array(items)) if !matches!(key, Answer::Known(_)) => {
            let texts = items.iter().map(spelling).collect::<Converted<Vec<_>>>()?;
            is_among(key, &Vec::from_iter(texts.iter().map(String::as_str)))
        }
        _ if value.sort() == Sort::List => for_some(&scope.items(value)?, &|item| {
            Ok(is_like(key, item)? | is_like(item, key)?)
        }),
        _ => refuse("it looks for a key in something other than a list, a range or plain text"),
    };
    // All keys pass where none is an exception.
    let is_wanted = |key: &Answer| is_member(key).map(|is| if is_in == is_all { !is } else { is });
    let found = for_some(&scope.items(key)?, &is_wanted)?;
    Ok(if is_all { !found } else { found })
}

fn spelling(value: &Json) -> Converted<String> {
    match value {
        Json::String(text) => Ok(text.to_string()),
        Json::Bool(_) | Json::Number(_) => Ok(value.to_string()),
        _ => refuse("a condition's list holds something other than strings, numbers and bools"),
    }
}

/// Whether a scalar matches a pattern. What comes from the workload is never a pattern.
fn is_like(value: &Answer, pattern: &Answer) -> Converted<Formula> {
    match (value, pattern) {
        (_, Answer::Known(pattern)) => is_among(value, &[&spelling(pattern)?]),
        (Answer::Known(value), _) if !wildcard::has_wildcards(value.text()) => {
            is_among(pattern, &[&spelling(value)?])
        }
        _ => {
            let mut texts = [value.operand()?.as_text(), pattern.operand()?.as_text()];
            texts.sort();
            Ok(Formula::compare(&texts[0], "==", &texts[1]))
        }
    }
}

fn is_among(value: &Answer, patterns: &[&str]) -> Converted<Formula> {
    let has =
        |text: &str| Formula::Constant(patterns.iter().any(|own| wildcard::matches(own, text)));
    if let Answer::Known(known) = value {
        return Ok(has(&spelling(known)?));
    }
    let value = value.operand()?;
    match value.sort {
        Sort::Bool => Ok(Formula::call(value.cel).choose(has("true"), has("false"))),
        Sort::Text | Sort::Integer => Ok(wildcard::test(&value.as_text(), patterns)),
        _ => unknown_type(&value),
    }
}
