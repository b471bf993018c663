//! What a decision may need to know beyond the request.
//!
//! Deciding does no I/O. A source that lacks a fact answers with a [`Need`]; the caller fetches that and decides
//! again. So only the facts that a decision really turns on are ever read.

use jiff::Timestamp;

use crate::json::{Json, Text};
use crate::k8s::references::Reference;
use crate::object;

pub const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// A fact to fetch, about the request's namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    NamespaceLabels,
    /// Policies of this name, of either kind.
    Policy(Text),
    Secret(Text),
    Content(Reference),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Presence {
    Present,
    Missing,
    /// We may not look, or there is no cluster.
    Unknown,
    /// The read failed, for this reason.
    Unreadable(String),
}

/// The provided methods describe a world without a cluster.
pub trait Facts {
    fn now(&self) -> Timestamp;

    fn namespace_labels(&self, namespace: &str) -> Result<Json, Need> {
        Ok(object! {NAMESPACE_NAME_LABEL => namespace})
    }

    /// `Ok` once it is certain that the policy, which the set lacks, does not exist.
    fn confirm_no_policy(&self, _namespace: &str, _name: &str) -> Result<(), Need> {
        Ok(())
    }

    fn secret(&self, _namespace: &str, _name: &str) -> Result<Presence, Need> {
        Ok(Presence::Unknown)
    }

    /// Whether [`Facts::content_digest`] knows anything.
    fn tracks_content(&self) -> bool {
        false
    }

    /// A keyed digest of the referenced content, in letters and digits. `None` if the object is missing.
    fn content_digest(
        &self,
        _namespace: &str,
        _reference: &Reference,
    ) -> Result<Option<Text>, Need> {
        Ok(None)
    }

    /// The API server's address as pods see it.
    fn api_server(&self) -> Option<&str> {
        None
    }
}

/// No cluster: only the time is known.
pub struct Offline(pub Timestamp);

impl Facts for Offline {
    fn now(&self) -> Timestamp {
        self.0
    }
}
