//! Kinds as a command line names them, which is as kubectl does.

use anyhow::{Context, Result};

use super::Connection;
use crate::cluster::served;
use crate::model::Kind;
use crate::policy::PolicySet;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum KindName {
    BuiltIn(Kind),
    /// Only the policies and the cluster can tell which kind this is.
    Custom {
        resource: String,
        group: String,
    },
}

/// Whether a word such as `deploy`, `Deployment` or `deployments` is one of a kind's names.
fn is_called(kind: Kind, resource: &str) -> bool {
    [kind.short_name(), kind.name(), kind.plural()]
        .iter()
        .any(|known| !known.is_empty() && known.eq_ignore_ascii_case(resource))
}

impl KindName {
    /// Reads a kind such as `deploy`, `deployments.v1.apps` or `rollouts.argoproj.io`.
    pub fn parse(word: &str) -> Option<KindName> {
        let word = word.to_ascii_lowercase();
        let (resource, group) = word
            .split_once('.')
            .map_or((&*word, None), |(resource, group)| (resource, Some(group)));
        let built_in = Kind::BUILT_IN.into_iter().find(|kind| {
            is_called(*kind, resource)
                && group.is_none_or(|group| group.trim_start_matches("v1.") == kind.group())
        });
        match (built_in, group) {
            (Some(kind), _) => Some(KindName::BuiltIn(kind)),
            (None, Some(group)) if group.contains('.') && !word.contains('/') => {
                Some(KindName::Custom {
                    resource: resource.into(),
                    group: group.into(),
                })
            }
            (None, _) => None,
        }
    }

    /// From `KIND[,KIND]...`.
    pub fn parse_list(word: &str) -> Option<Vec<KindName>> {
        let mut names = word
            .split(',')
            .map(KindName::parse)
            .collect::<Option<Vec<_>>>()?;
        names.sort();
        names.dedup();
        Some(names)
    }
}

impl Connection {
    pub(super) async fn kind_called(&self, name: &KindName, policies: &PolicySet) -> Result<Kind> {
        let (resource, group) = match name {
            KindName::BuiltIn(kind) => return Ok(*kind),
            KindName::Custom { resource, group } => (resource, group),
        };
        let mut kinds = policies.kinds();
        kinds.retain(|kind| kind.group() == group);
        let mut kinds = self.those_served(kinds).await?.into_iter();
        kinds.find(|kind| is_called(*kind, resource)).with_context(|| {
            format!("{resource}.{group} is no kind that the cluster has and a policy lists in match.kinds")
        })
    }

    /// Those of these kinds that the cluster has, with their versions and plurals.
    pub(super) async fn those_served(&self, kinds: Vec<Kind>) -> Result<Vec<Kind>> {
        let mut found = Vec::new();
        for kind in kinds {
            let answer = served(&self.client, kind).await;
            found.extend(answer.map_err(|error| self.explain(error))?);
        }
        Ok(found)
    }
}
