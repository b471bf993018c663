//! A policy's `variables` and `match.conditions`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::matching::Mismatch;
use crate::expression::{Compiler, Expression, Failure, InputSet, Scene, Wanted};
use crate::json::Text;
use crate::k8s::{Invalid, names, require};
use crate::model::budget::Share;

/// A CEL expression with a name.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedExpression {
    /// No other in the list may have this name.
    pub name: String,
    /// The expression, in Kubernetes' CEL.
    pub expression: String,
}

fn each_named<T>(
    list: &[NamedExpression],
    mut compile: impl FnMut(&NamedExpression) -> Result<T, Invalid>,
) -> Result<Vec<T>, Invalid> {
    let compile = |(index, named): (usize, &NamedExpression)| {
        let is_first = list[..index].iter().all(|other| other.name != named.name);
        require(is_first, "name", "another has this name")
            .and_then(|()| compile(named))
            .map_err(|fault| fault.under(index))
    };
    list.iter().enumerate().map(compile).collect()
}

pub(super) fn declare_variables(
    variables: &[NamedExpression],
    compiler: &mut Compiler,
) -> Result<(), Invalid> {
    let declared = each_named(variables, |NamedExpression { name, expression }| {
        let is_identifier = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let rule = "must be up to 63 letters, digits and underscores, and start with no digit";
        require(is_identifier && name.len() <= 63, "name", rule)?;
        let declared = compiler.declare(name, expression);
        declared.map_err(|fault| fault.of_setting("expression"))
    });
    declared.map(drop)
}

/// A condition that is neither true nor false.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the condition {name} failed: {failure}")]
pub struct FailedCondition {
    pub name: Text,
    pub failure: Failure,
}

#[derive(Default)]
pub(super) struct Conditions(Vec<(Text, Expression)>);

impl Conditions {
    pub(super) fn compile(
        conditions: &[NamedExpression],
        allowed: InputSet,
        compiler: &mut Compiler,
    ) -> Result<Conditions, Invalid> {
        let compiled = each_named(conditions, |NamedExpression { name, expression }| {
            names::require_label_key(name, "name")?;
            let compiled = compiler.compile(expression, Wanted::Bool, allowed);
            let compiled = compiled.map_err(|fault| fault.of_setting("expression"))?;
            Ok((name.into(), compiled))
        });
        compiled.map(Conditions)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As in Kubernetes, a condition that is false decides even if another fails.
    pub(super) fn check(&self, scene: Scene, share: Share) -> Result<(), Mismatch> {
        let (mut evaluation, mut outcome) = (scene.evaluation(share), Ok(()));
        for (name, condition) in &self.0 {
            match evaluation.holds(condition) {
                Ok(true) => {}
                Ok(false) => return Err(Mismatch::Condition(name.clone())),
                Err(failure) => {
                    let name = name.clone();
                    let failed = FailedCondition { name, failure };
                    outcome = outcome.and(Err(Mismatch::FailedCondition(failed.into())));
                }
            }
        }
        outcome
    }
}
