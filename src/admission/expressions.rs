//! What `/mutate` says when the expressions of a policy with defaults come to no result.

use super::mutate::Mutation;
use crate::expression::Failure;
use crate::json::Json;
use crate::model::{Effect, Note, RuleId, Violation};

impl Mutation<'_> {
    pub(super) fn notes_on_failed_conditions(&self) -> impl Iterator<Item = Note> {
        self.failed.iter().map(|(policy, condition)| Note {
            field: self.request.object.kind.template_field(),
            policy: policy.id.clone(),
            effect: Effect::StoodBack,
            reason: condition.to_string(),
        })
    }

    /// To store the workload without some defaults would let an author shed them by padding it (promise 9).
    pub(super) fn overspending(&self) -> Option<Violation> {
        let spenders = self.matching.iter();
        let mut spenders = spenders.filter(|policy| policy.has_expressions && policy.is_enforced());
        let (policy, limit) = spenders
            .find_map(|policy| Some((policy, self.facts.budget.of(policy.share).reached()?)))?;
        let advice = format!(
            "the defaults of policy {} cannot be made, since {}; make the workload or the policies smaller",
            policy.id,
            Failure::OverBudget(limit)
        );
        let field = self.request.object.kind.template_field();
        Some(Violation::new(
            field,
            policy.id.clone(),
            RuleId::UNBUILDABLE,
            Json::Null,
            advice,
        ))
    }
}
