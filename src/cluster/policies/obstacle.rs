//! What keeps a policy from acting as it is written.
//!
//! A new obstacle is a variant, its arms in `reason` and `Display`, and a line in [`Obstacle::all`].

use std::fmt;

use super::dry_run::Unanswered;
use super::entry::{Entry, EntryContent};
use super::vetted::Check;
use crate::cluster::Cluster;
use crate::k8s::Invalid;
use crate::policy::OVER_LIMIT;

pub enum Obstacle {
    Invalid(Invalid),
    LastGoodInForce(Invalid),
    OverLimit(Invalid),
    /// A file holds a policy of the same name.
    Displaced,
    NotRegistered(String),
    DroppedFields(Vec<String>),
    MissingFlag {
        setting: &'static str,
        flag: &'static str,
    },
    /// Images of this source must be signed, but its registry is never asked.
    UnlistedRegistry(String),
    Unchecked(Unanswered),
    MissingRights(Vec<crate::cluster::rights::Right>),
}

impl Obstacle {
    /// The gravest comes first.
    pub fn all(entry: &Entry, is_displaced: bool, cluster: &Cluster) -> Vec<Obstacle> {
        let (stored, mut found) = (entry.stored(), Vec::new());
        let check = entry.vetted().map(|vetted| &vetted.check);
        if is_displaced {
            found.push(Obstacle::Displaced);
        }
        if let Some(fault) = stored.fault.clone() {
            found.push(match (&entry.content, &stored.good) {
                (EntryContent::Evicted { .. }, _) => Obstacle::OverLimit(fault),
                (EntryContent::Held(_), Some(_)) => Obstacle::LastGoodInForce(fault),
                (EntryContent::Held(_), None) => Obstacle::Invalid(fault),
            });
        }
        let Some(policy) = &stored.good else {
            return found;
        };
        found.extend(
            cluster
                .registration_obstacle(policy)
                .map(Obstacle::NotRegistered),
        );
        if let Some(Check::Answered(answer)) = check
            && !answer.dropped_fields.is_empty()
        {
            found.push(Obstacle::DroppedFields(answer.dropped_fields.clone()));
        }
        if policy.restarts.is_some() && !cluster.settings.restart_on_change {
            found.push(Obstacle::MissingFlag {
                setting: "restartOnChange",
                flag: "--restart-on-change",
            });
        }
        let images = cluster.settings.images.as_ref();
        let sources = policy.rules.signed_sources.iter();
        let unlisted =
            sources.filter(|source| images.is_none_or(|images| !images.registries.lists(source)));
        found.extend(unlisted.cloned().map(Obstacle::UnlistedRegistry));
        if let Some(Check::Unanswered(why)) = check {
            found.push(Obstacle::Unchecked(why.clone()));
        }
        let missing = cluster.missing_rights.borrow();
        if policy.has_defaults() && !missing.is_empty() {
            found.push(Obstacle::MissingRights(missing.clone()));
        }
        found
    }

    pub fn reason(&self) -> &'static str {
        match self {
            Obstacle::Invalid(_) => "Invalid",
            Obstacle::LastGoodInForce(_) => "LastGoodInForce",
            Obstacle::OverLimit(_) => OVER_LIMIT,
            Obstacle::Displaced => "Displaced",
            Obstacle::NotRegistered(_) => "NotRegistered",
            Obstacle::DroppedFields(_) => "DroppedFields",
            Obstacle::MissingFlag { .. } | Obstacle::UnlistedRegistry(_) => "MissingFlag",
            Obstacle::Unchecked(_) => "Unchecked",
            Obstacle::MissingRights(_) => "MissingRight",
        }
    }

    /// Whether the whole policy is in force all the same.
    pub fn leaves_ready(&self) -> bool {
        matches!(self, Obstacle::Unchecked(_) | Obstacle::MissingRights(_))
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Obstacle::Invalid(fault) | Obstacle::OverLimit(fault) => {
                write!(out, "{fault}; the policy is not in force")
            }
            Obstacle::LastGoodInForce(fault) => {
                write!(out, "{fault}; the last good version stays in force")
            }
            Obstacle::Displaced => {
                out.write_str("a --policy file has a policy of this name, which counts instead")
            }
            Obstacle::NotRegistered(reason) => out.write_str(reason),
            Obstacle::DroppedFields(fields) => {
                let fields = fields.join(", ");
                write!(out, "this cluster drops {fields}; the rest is in force")
            }
            Obstacle::MissingFlag { setting, flag } => {
                write!(out, "{setting} does nothing until fitout runs with {flag}")
            }
            Obstacle::UnlistedRegistry(source) => write!(
                out,
                "images.signatures passes no new image of {source} until its registry is among --registries"
            ),
            Obstacle::MissingRights(rights) => {
                let rights = rights
                    .iter()
                    .map(|(verb, _, resource)| format!("{verb} {resource}"));
                write!(
                    out,
                    "in force, but defaults cannot be fitted to what fitout may not read or note; it may not {}",
                    Vec::from_iter(rights).join(", ")
                )
            }
            Obstacle::Unchecked(why) => write!(out, "in force, but not checked: {why}"),
        }
    }
}
