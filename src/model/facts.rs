//! What a decision may need to know beyond the request.
//!
//! Deciding does no I/O. A decision asks [`Facts`], which notes each fact that its source lacks and lets the
//! decision go on without it. [`Facts::decide`] then throws that result away and gives all that was lacking, for
//! the caller to fetch before it decides again. So no need can be dropped, and only the facts that a decision
//! turns on are ever read.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;

use super::budget::Budget;
use super::neighbours::{Constraints, Lookup, Referent};
use super::{ImageRef, ImageUser, NoAnswer, Signature, SigningKeys};
use crate::json::{Json, Text};
use crate::k8s::references::Reference;
use crate::object;

pub const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// A fact to fetch, about the request's namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Need {
    NamespaceLabels,
    NamespaceAnnotations,
    /// A search for policies of this name, which may be too new for a cache.
    Policy(Text),
    Secret(Text),
    Content(Reference),
    Constraints,
    Referent(Referent, Text),
    /// A node that this label selector selects.
    Node(Text),
    ImageUser(ImageRef),
    /// Whether one of these public keys has signed the image.
    Signature(ImageRef, SigningKeys),
}

pub type Needs = BTreeSet<Need>;

/// The answer to the [`Need`] of the same name.
#[derive(Clone, Debug)]
pub enum Fact {
    NamespaceLabels(Json),
    NamespaceAnnotations(Json),
    /// The search is done, and what it found is among the policies.
    Policy,
    Secret(Presence),
    /// A keyed digest of the content in letters and digits, or `None` if the object is missing.
    Content(Option<Text>),
    Constraints(Arc<Constraints>),
    /// The answer for a referent or a node. A cluster without any node gives `Unknown`.
    Lookup(Lookup),
    ImageUser(ImageUser),
    Signature(Signature),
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

/// The facts that hold for every namespace, and never need fetching.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub now: Timestamp,
    /// The API server's address as pods see it.
    pub api_server: Option<Text>,
    /// Whether the webhook keeps digests of ConfigMaps and Secrets.
    pub tracks_content: bool,
    /// Since when a leader has been noting the ids of claims, as far as this process can vouch for it.
    pub notes_claims_since: Option<Timestamp>,
    /// Whether the signatures of images that are stored already are verified too, as `plan` needs.
    pub audits_images: bool,
}

pub trait FactSource {
    fn surroundings(&self) -> &Surroundings;

    /// The fact, if it is at hand without I/O.
    fn known(&self, namespace: &str, need: &Need) -> Option<Fact>;
}

impl Need {
    /// The answer where there is nobody to ask.
    pub fn unasked(&self, namespace: &str) -> Fact {
        match self {
            Need::NamespaceLabels => {
                Fact::NamespaceLabels(object! {NAMESPACE_NAME_LABEL => namespace})
            }
            Need::NamespaceAnnotations => Fact::NamespaceAnnotations(Json::Null),
            Need::Policy(_) => Fact::Policy,
            Need::Secret(_) => Fact::Secret(Presence::Unknown),
            Need::Content(_) => Fact::Content(None),
            Need::Constraints => Fact::Constraints(Arc::default()),
            Need::Referent(..) | Need::Node(_) => Fact::Lookup(Lookup::Unknown),
            Need::ImageUser(_) => Fact::ImageUser(ImageUser::Unknown(NoAnswer::NotAsked)),
            Need::Signature(..) => Fact::Signature(Signature::Unknown(NoAnswer::NotAsked)),
        }
    }
}

/// A world without a cluster, in which nothing needs fetching.
pub struct NoCluster(pub Surroundings);

impl NoCluster {
    pub const fn at(now: Timestamp) -> NoCluster {
        NoCluster(Surroundings {
            now,
            api_server: None,
            tracks_content: false,
            notes_claims_since: None,
            audits_images: false,
        })
    }
}

impl FactSource for NoCluster {
    fn surroundings(&self) -> &Surroundings {
        &self.0
    }

    fn known(&self, namespace: &str, need: &Need) -> Option<Fact> {
        Some(need.unasked(namespace))
    }
}

/// One decision's view of the facts about one namespace.
pub struct Facts<'a> {
    source: &'a dyn FactSource,
    pub namespace: &'a str,
    /// What the expressions of the review under way may still spend.
    pub budget: Budget,
    lacking: RefCell<Needs>,
}

impl<'a> Facts<'a> {
    /// The result of `decision`, or every fact that it asked for in vain.
    pub fn decide<T>(
        source: &dyn FactSource,
        namespace: &str,
        decision: impl FnOnce(&Facts) -> T,
    ) -> Result<T, Needs> {
        let facts = Facts {
            source,
            namespace,
            budget: Budget::default(),
            lacking: RefCell::default(),
        };
        let decided = decision(&facts);
        let lacking = facts.lacking.into_inner();
        if lacking.is_empty() {
            Ok(decided)
        } else {
            Err(lacking)
        }
    }

    fn ask(&self, need: Need) -> Option<Fact> {
        let fact = self.source.known(self.namespace, &need);
        if fact.is_none() {
            self.lacking.borrow_mut().insert(need);
        }
        fact
    }

    pub fn surroundings(&self) -> &'a Surroundings {
        self.source.surroundings()
    }

    pub fn namespace_labels(&self) -> Json {
        match self.ask(Need::NamespaceLabels) {
            Some(Fact::NamespaceLabels(labels)) => labels,
            _ => Json::Null,
        }
    }

    pub fn namespace_annotations(&self) -> Json {
        match self.ask(Need::NamespaceAnnotations) {
            Some(Fact::NamespaceAnnotations(annotations)) => annotations,
            _ => Json::Null,
        }
    }

    /// Makes sure that a policy of this name, which the set lacks, has been searched for.
    pub fn seek_policy(&self, name: &str) {
        self.ask(Need::Policy(name.into()));
    }

    pub fn secret(&self, name: &str) -> Presence {
        match self.ask(Need::Secret(name.into())) {
            Some(Fact::Secret(presence)) => presence,
            _ => Presence::Unknown,
        }
    }

    pub fn content_digest(&self, reference: &Reference) -> Option<Text> {
        match self.ask(Need::Content(reference.clone())) {
            Some(Fact::Content(digest)) => digest,
            _ => None,
        }
    }

    pub fn constraints(&self) -> Arc<Constraints> {
        match self.ask(Need::Constraints) {
            Some(Fact::Constraints(constraints)) => constraints,
            _ => Arc::default(),
        }
    }

    pub fn referent(&self, referent: Referent, name: &str) -> Lookup {
        self.look_up(Need::Referent(referent, name.into()))
    }

    /// Whether the cluster has nodes, and none of them has this label.
    pub fn no_node_has(&self, label: &str) -> bool {
        self.look_up(Need::Node(label.into())) == Lookup::Missing
    }

    /// Whether the cluster has nodes, and all of them have this label.
    pub fn every_node_has(&self, label: &str) -> bool {
        self.node_without(label) == Lookup::Missing
    }

    /// Whether a node is known to lack this label.
    pub fn some_node_lacks(&self, label: &str) -> bool {
        matches!(self.node_without(label), Lookup::Found(_))
    }

    fn node_without(&self, label: &str) -> Lookup {
        self.look_up(Need::Node(format!("!{label}").into()))
    }

    fn look_up(&self, need: Need) -> Lookup {
        match self.ask(need) {
            Some(Fact::Lookup(lookup)) => lookup,
            _ => Lookup::Unknown,
        }
    }

    /// As [`Facts::image_user`], but it never calls for a look-up.
    pub fn cached_image_user(&self, image: ImageRef) -> Option<ImageUser> {
        match self.source.known(self.namespace, &Need::ImageUser(image)) {
            Some(Fact::ImageUser(user)) => Some(user),
            _ => None,
        }
    }

    pub fn image_user(&self, image: ImageRef) -> ImageUser {
        match self.ask(Need::ImageUser(image)) {
            Some(Fact::ImageUser(user)) => user,
            _ => ImageUser::Unknown(NoAnswer::NotAsked),
        }
    }

    pub fn signature(&self, image: ImageRef, keys: &SigningKeys) -> Signature {
        match self.ask(Need::Signature(image, keys.clone())) {
            Some(Fact::Signature(signature)) => signature,
            _ => Signature::Unknown(NoAnswer::NotAsked),
        }
    }
}

impl fmt::Display for Need {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Need::NamespaceLabels | Need::NamespaceAnnotations => {
                formatter.write_str("the namespace")
            }
            Need::Constraints => {
                formatter.write_str("the namespace's LimitRanges and ResourceQuotas")
            }
            Need::Referent(referent, name) => write!(formatter, "{} {name}", referent.kind()),
            Need::Node(_) => formatter.write_str("the nodes"),
            Need::Policy(name) => write!(formatter, "policy {name}"),
            Need::Secret(name) => write!(formatter, "Secret {name}"),
            Need::Content(reference) => {
                write!(formatter, "{} {}", reference.kind.name(), reference.name)
            }
            Need::ImageUser(_) | Need::Signature(..) => formatter.write_str("an image"),
        }
    }
}
