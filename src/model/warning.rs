//! What an author is told about a request that passes. A warning becomes text only where it is printed.

use std::fmt;

use serde::{Serialize, Serializer};

use super::{Kind, PolicyId, Violation, annotations};
use crate::json::{FieldPath, Text};

#[derive(Clone, Debug, PartialEq)]
pub enum Warning {
    /// The stored template was kept, though today's policies would build another.
    Waiting,
    Note(Note),
    Tolerated(Violation, Tolerance),
    /// An enforced rule that the defaults of a policy in Warn mode would break.
    Foreseen(Violation),
    /// What a policy in Warn mode would do to a field.
    Forecast {
        field: FieldPath,
        policy: PolicyId,
        action: Action,
    },
    /// How many more fields a policy in Warn mode would treat so.
    ForecastRest {
        count: usize,
        policy: PolicyId,
        action: Action,
    },
    EditsDropped {
        container: Text,
    },
    NotSkippable {
        policy: PolicyId,
    },
    /// A custom kind has containers, and no policy names it.
    KindNotNamed(Kind),
    NoTemplate(Kind),
}

/// Why a violation is let through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Existing,
    WarnMode,
}

/// What becomes of one of our additions between two versions of a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Add,
    Change,
    Withdraw,
}

/// A default that was not simply made.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Note {
    pub field: FieldPath,
    #[serde(serialize_with = "PolicyId::serialize_name")]
    pub policy: PolicyId,
    #[serde(skip)]
    pub effect: Effect,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// The field was set already, as defaults expect. Only `explain` tells of it.
    Preceded,
    StoodBack,
    /// An earlier addition stays, though no policy wants it now.
    Kept,
    /// The field was filled, with a caveat.
    Filled,
    /// An earlier addition goes, and that could matter.
    Withdrawn,
    /// A container is not made non-root.
    LeftRoot,
}

impl Warning {
    /// The field that the warning is about, if it is about one.
    pub fn field(&self) -> Option<FieldPath> {
        match self {
            Warning::Note(Note { field, .. }) | Warning::Forecast { field, .. } => {
                Some(field.clone())
            }
            Warning::Tolerated(violation, _) | Warning::Foreseen(violation) => {
                Some(violation.field.clone())
            }
            Warning::NotSkippable { .. } => Some(annotations::field(annotations::SKIP)),
            Warning::NoTemplate(kind) => Some(kind.template_field()),
            Warning::Waiting
            | Warning::ForecastRest { .. }
            | Warning::EditsDropped { .. }
            | Warning::KindNotNamed(_) => None,
        }
    }
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Action::Add => "add",
            Action::Change => "change",
            Action::Withdraw => "withdraw",
        }
    }

    fn forecast(self) -> &'static str {
        if self == Action::Withdraw {
            "withdraw"
        } else {
            "set"
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Warning::Waiting => out.write_str(
                "newer defaults are waiting; they come with the next change to the pod template, \
                 such as kubectl rollout restart",
            ),
            Warning::Note(Note {
                field,
                policy,
                effect,
                reason,
            }) => {
                let did = match effect {
                    Effect::Withdrawn => "withdrew it",
                    Effect::Preceded | Effect::StoodBack | Effect::LeftRoot => "stood back",
                    Effect::Kept => "kept what it had added",
                    Effect::Filled => "filled it",
                };
                write!(out, "{field}: policy {policy} {did}: {reason}")
            }
            Warning::Tolerated(violation, Tolerance::Existing) => {
                write!(out, "{violation} (existing)")
            }
            Warning::Tolerated(violation, Tolerance::WarnMode) => {
                write!(out, "{violation} (Warn mode)")
            }
            Warning::Foreseen(violation) => write!(
                out,
                "{violation} (once the policies in Warn mode are enforced)"
            ),
            Warning::Forecast {
                field,
                policy,
                action,
            } => {
                write!(
                    out,
                    "{field}: policy {policy} (Warn) would {} it",
                    action.forecast()
                )
            }
            Warning::ForecastRest {
                count,
                policy,
                action,
            } => {
                write!(
                    out,
                    "policy {policy} (Warn) would {} {count} more fields",
                    action.forecast()
                )
            }
            Warning::EditsDropped { container } => {
                write!(
                    out,
                    "container {container:?} is added by a policy; edits to it are dropped"
                )
            }
            Warning::NotSkippable { policy } => {
                write!(
                    out,
                    "{}: policy {policy} is not skippable",
                    annotations::field(annotations::SKIP)
                )
            }
            Warning::KindNotNamed(kind) => write!(
                out,
                "no policy was applied, since none lists {} in match.kinds",
                kind.listed_name()
            ),
            Warning::NoTemplate(kind) => write!(
                out,
                "{}: there is none, so no policy was applied",
                kind.template_field()
            ),
        }
    }
}

impl Serialize for Warning {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
