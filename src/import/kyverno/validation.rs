//! A rule's `pattern`, `anyPattern`, `deny` or `foreach`, as an expression.

use super::conditions::{self, ConditionOutcome};
use super::jmespath::{Answer, Scope};
use super::pattern;
use crate::import::fields::{Operand, Sort};
use crate::import::formula::Formula;
use crate::import::portion::{Portion, slug};
use crate::import::reason::{Converted, demand, list, only_known, refuse};
use crate::json::Json;
use crate::object;

/// When a validation, or an item of its `foreach`, is broken. A pattern is for `target`.
pub fn violation(validate: &Json, target: &Operand, scope: &Scope) -> Converted<ConditionOutcome> {
    let fails = Formula::FALSE;
    let holds = if validate.get("deny").is_set() {
        only_known(validate.get("deny"), "deny", "conditions")?;
        return conditions::convert(validate.at(&["deny", "conditions"]), scope);
    } else if validate.get("pattern").is_set() {
        !pattern::admits(std::slice::from_ref(validate.get("pattern")), target)?
    } else if let patterns @ [_, ..] = list(validate, "anyPattern")? {
        !pattern::admits(patterns, target)?
    } else if let loops @ [_, ..] = list(validate, "foreach")? {
        let broken = loops.iter().map(|each| in_any_element(each, scope));
        Formula::any(broken.collect::<Converted<Vec<_>>>()?)
    } else {
        return refuse("it has none of cel, pattern, anyPattern, podSecurity, deny and foreach");
    };
    Ok(ConditionOutcome { holds, fails })
}

fn in_any_element(each: &Json, scope: &Scope) -> Converted<Formula> {
    let known = "list preconditions deny pattern anyPattern foreach elementScope";
    only_known(each, "foreach", known)?;
    let mut is_broken = Formula::FALSE;
    for reached in scope.elements(each.get("list").text())? {
        let scope = Scope {
            element: Some(reached.item.clone()),
            ..scope.clone()
        };
        let target = match &reached.item {
            Answer::Read(item)
                if item.sort == Sort::Map && !each.get("elementScope").is_false() =>
            {
                item.clone()
            }
            _ => Operand::object(scope.coverage.subject()),
        };
        let applies = conditions::convert(each.get("preconditions"), &scope)?;
        let broken = violation(each, &target, &scope)?;
        demand(
            applies.fails == Formula::FALSE && broken.fails == Formula::FALSE,
            "a variable in its foreach may have no value, which Kyverno minds only in the last item; \
             give it a default with ||",
        )?;
        is_broken = is_broken | reached.any(applies.holds & broken.holds);
    }
    Ok(is_broken)
}

/// Adds the rule that `is_admitted` holds, with the validation's message.
pub fn add(portion: &mut Portion, is_admitted: Formula, validate: &Json, scope: &Scope) {
    let (each, expression) = match is_admitted {
        Formula::Loop {
            is_all: true,
            list,
            variable,
            body,
        } if list == "containers" && variable == "container" => (Some("container"), *body),
        other => (None, other),
    };
    let message = validate.get("message").as_str().map(str::trim);
    let with_variables = message.filter(|text| text.contains("{{"));
    let computed = with_variables.map(|text| scope.text(text));
    if let Some(Err(reason)) = &computed {
        let name = &portion.name;
        let note = format!(
            "The message of {name} shows its variables as they are written, since {reason}."
        );
        portion.notes.push(note);
    }
    portion.add_rule(object! {
        "name" => slug(&portion.name),
        "each" => each,
        "expression" => expression.laid_out(),
        "message" => message,
        "messageExpression" => computed.and_then(Result::ok),
    });
}
