//! Rules that a policy writes itself, in CEL.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Finding, Place};
use crate::expression::{
    Compiler, Evaluation, Expression, Failure, Input, InputSet, Scene, Wanted,
};
use crate::json::{FieldPath, Json, Segment, Text};
use crate::k8s::{Invalid, names, require};
use crate::model::RuleId;
use crate::model::path::TEMPLATE;

/// A longer message is cut to this many bytes.
const MESSAGE_BYTES: usize = 512;
/// Wording and comparing one violation takes about this many steps.
const VIOLATION_STEPS: usize = 100;

/// A rule of your own. It is broken where its expression is false or fails.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ExpressionRule {
    /// Messages and exceptions call the rule expressions.NAME.
    pub name: String,
    /// A CEL expression that must be true.
    pub expression: String,
    /// Checks each container or each volume by itself, under that name.
    pub each: Option<Each>,
    /// What to tell the author. Omitted: the expression.
    pub message: Option<String>,
    /// A CEL expression that gives the message. If it fails or gives nothing, message is used.
    pub message_expression: Option<String>,
    /// The field that the rejection names, such as spec.replicas. With each, it starts at the container or volume.
    pub field: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Each {
    Container,
    Volume,
}

impl Each {
    fn input(self) -> Input {
        match self {
            Each::Container => Input::Container,
            Each::Volume => Input::Volume,
        }
    }
}

/// What an expression has against a workload. It stands in for a fixed rule's offending value.
pub struct Objection {
    pub field: FieldPath,
    /// With the field, this tells whether the stored workload has the same violation.
    pub message: Json,
    /// The value of the rule's `field`, which an exception may name.
    pub value: Json,
    /// Whether it comes of the request, or of a spent budget, so that the stored workload is no excuse for it.
    pub is_momentary: bool,
}

pub(super) struct CompiledRule {
    pub id: RuleId,
    test: Expression,
    each: Option<Each>,
    message: Text,
    computed_message: Option<Expression>,
    field: FieldPath,
}

pub(super) fn compile(
    rules: &[ExpressionRule],
    compiler: &mut Compiler,
) -> Result<Vec<CompiledRule>, Invalid> {
    let compile = |(index, rule): (usize, &ExpressionRule)| {
        let is_first = rules[..index].iter().all(|other| other.name != rule.name);
        require(is_first, "name", "another rule has this name")
            .and_then(|()| rule.compile(compiler))
            .map_err(|fault| fault.under(index))
    };
    rules.iter().enumerate().map(compile).collect()
}

impl ExpressionRule {
    fn compile(&self, compiler: &mut Compiler) -> Result<CompiledRule, Invalid> {
        names::require_dns_label(&self.name, "name")?;
        let allowed = match self.each {
            Some(each) => InputSet::REVIEW.with(each.input()),
            None => InputSet::REVIEW,
        };
        let mut compile = |source: &str, wanted, setting: &str| {
            let compiled = compiler.compile(source, wanted, allowed);
            compiled.map_err(|fault| fault.of_setting(setting))
        };
        let test = compile(&self.expression, Wanted::Bool, "expression")?;
        let computed_message = self.message_expression.as_deref();
        let computed_message = computed_message
            .map(|source| compile(source, Wanted::Text, "messageExpression"))
            .transpose()?;
        let field = self.field.as_deref().unwrap_or_default();
        require(field.len() <= 253, "field", "is longer than 253 bytes")?;
        let given = self.message.as_deref().and_then(one_line);
        let restated = || one_line(&format!("failed expression: {}", self.expression));
        Ok(CompiledRule {
            id: RuleId::in_group("expressions", &self.name),
            test,
            each: self.each,
            message: given.or_else(restated).unwrap_or_default(),
            computed_message,
            field: parse_field(field),
        })
    }
}

/// Reads `metadata.labels[example.com/team]` or `spec.containers[0].image`.
fn parse_field(text: &str) -> FieldPath {
    let mut field = FieldPath::default();
    for (position, part) in text.split(['[', ']']).enumerate() {
        field = match (position % 2, part.parse::<usize>()) {
            (0, _) => field.join(part),
            (_, Ok(index)) => field.join(index),
            (_, Err(_)) => field.join(Segment::Key(part.into())),
        };
    }
    field
}

/// A message as a rejection can hold it; `None` if it is blank.
fn one_line(message: &str) -> Option<Text> {
    let kept = &message[..message.floor_char_boundary(MESSAGE_BYTES)];
    let ending = if kept.len() < message.len() {
        "..."
    } else {
        ""
    };
    let words = Vec::from_iter(kept.split_whitespace());
    (!words.is_empty()).then(|| (words.join(" ") + ending).into())
}

/// Takes the findings of one policy's expressions.
pub(super) struct Examination<'a> {
    pub scene: &'a Scene<'a>,
    pub evaluation: Evaluation<'a>,
    pub sink: &'a mut dyn FnMut(&Finding),
}

impl Examination<'_> {
    fn is_assessment(&self) -> bool {
        self.scene.occasion.is_some_and(|now| now.is_assessment)
    }

    pub fn check(&mut self, rule: &CompiledRule) {
        if self.is_assessment() && rule.test.reads().reads_user() {
            return;
        }
        // Without this, each rule would go through all of the items though nothing is left to spend.
        if let Err(spent) = self.evaluation.charge(0) {
            return self.report_failure(&rule.id, "the expression", &spent);
        }
        let view = self.scene.view;
        let template = Place::root(&[TEMPLATE], view.workload().template());
        let pod = template.child("spec");
        // A place is in the workload as it came, but an expression sees the item with the API server's defaults.
        match rule.each {
            None => self.judge(rule, &template, view.object()),
            Some(Each::Container) => {
                let mut seen = view.containers().items().iter();
                pod.for_containers(|place| self.judge(rule, place, seen.next().unwrap_or(place)));
            }
            Some(Each::Volume) => {
                let seen = view.pod().at(&["spec", "volumes"]).items();
                for (place, item) in pod.child("volumes").each_item().zip(seen) {
                    self.judge(rule, &place, item);
                }
            }
        }
        // A rule that was not checked to its end is broken, once.
        if let Err(spent) = self.evaluation.charge(0) {
            self.report_failure(&rule.id, "the expression", &spent);
        }
    }

    /// `seen` is the item or the object that the rule's `field` starts at.
    fn judge(&mut self, rule: &CompiledRule, place: &Place, seen: &Json) {
        if let Some(each) = rule.each {
            self.evaluation.set_item(each.input(), seen);
        }
        let message = match self.evaluation.holds(&rule.test) {
            Ok(true) | Err(Failure::OverBudget(_)) => return,
            Ok(false) => self.message(rule),
            Err(failure) => {
                one_line(&format!("the expression failed: {failure}")).unwrap_or_default()
            }
        };
        if self.evaluation.charge(VIOLATION_STEPS).is_err() {
            return;
        }
        let (field, item) = match rule.each {
            Some(each) => {
                let at_item = place.field(self.scene.view.workload().kind);
                let item = format!(" in {} {:?}", each.input().name(), place.name());
                (at_item.join(rule.field.clone()), item)
            }
            None if rule.field.is_empty() => ("spec".into(), String::new()),
            None => (rule.field.clone(), String::new()),
        };
        let objection = Objection {
            field,
            message: message.into(),
            value: rule.field.find(seen).clone(),
            is_momentary: rule.test.reads().reads_request() && !self.is_assessment(),
        };
        self.report(&rule.id, place, &objection, &item);
    }

    fn message(&mut self, rule: &CompiledRule) -> Text {
        let computed = rule.computed_message.as_ref();
        let computed = computed.and_then(|message| one_line(&self.evaluation.text(message).ok()?));
        computed.unwrap_or_else(|| rule.message.clone())
    }

    /// Reports a failure that is about no item or field.
    pub fn report_failure(&mut self, rule: &RuleId, what: &str, failure: &Failure) {
        let objection = Objection {
            field: "spec".into(),
            value: Json::Null,
            message: one_line(&format!("{what} failed: {failure}")).into(),
            is_momentary: matches!(failure, Failure::OverBudget(_)),
        };
        let template = Place::root(&[TEMPLATE], self.scene.view.workload().template());
        self.report(rule, &template, &objection, "");
    }

    fn report(&mut self, rule: &RuleId, place: &Place, objection: &Objection, item: &str) {
        (self.sink)(&Finding {
            rule,
            place,
            problem: format_args!("{}; refused{item}", objection.message.text()),
            fix: "",
            objection: Some(objection),
        });
    }
}
