//! The record: what we added to a workload, and for which policy.
//!
//! It is JSON in a pod template annotation, and mirrors the editable with list items named by key:
//!
//! ```json
//! {"v":1,"by":["platform"],"set":{"template":{"spec":{"containers":{"log-shipper":"8d0e21fa"}}}}}
//! ```
//!
//! A leaf is the digest of the value that we set, followed by `:n` unless its policy is the first in `by`.

mod changes;
mod codec;
mod withdraw;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::held_ids::HeldIds;
use crate::json::{Json, Text};
use crate::k8s::pod::{self, ContainerList};
use crate::k8s::shape::{self, List};
use crate::model::path::{KeyPath, METADATA, TEMPLATE};
use crate::model::{KeyIndex, PolicyId};
pub use changes::{AdditionChange, changes};
pub use withdraw::{Claims, NoClaims, Withdrawal};

pub const ANNOTATION: &str = "fitout.dev/applied";
const VERSION: u32 = 1;
/// The key that marks an object which the author had written empty, so that withdrawing leaves it in place.
const WAS_EMPTY: &str = ".";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Record {
    #[serde(rename = "v")]
    version: u32,
    /// The policies that added something, sorted.
    #[serde(rename = "by")]
    policies: Vec<PolicyId>,
    /// The id of the policy whose blueprint filled the template.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blueprint: Option<PolicyId>,
    #[serde(rename = "set")]
    root: RecordNode,
    /// What one policy added inside another's container.
    #[serde(rename = "in", default, skip_serializing_if = "Option::is_none")]
    inner: Option<RecordNode>,
    /// The ids of ours that the author's own have displaced. They return when the author's go.
    #[serde(default, skip_serializing_if = "HeldIds::is_empty")]
    pub held: HeldIds,
}

#[derive(Clone, Debug, PartialEq)]
enum RecordNode {
    Ours {
        policy: usize,
        digest: u32,
    },
    WasEmpty,
    /// The children are sorted by key.
    Branch(Vec<(Text, RecordNode)>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unreadable;

/// One thing that we added and that is still as we left it.
#[derive(Clone, Debug)]
pub struct Addition {
    pub path: KeyPath,
    pub value: Json,
    pub policy: PolicyId,
}

/// The digest as the record keeps it.
pub(super) fn digest(value: &Json) -> u32 {
    value.digest() as u32
}

impl RecordNode {
    fn children(&self) -> &[(Text, RecordNode)] {
        if let RecordNode::Branch(children) = self {
            children
        } else {
            &[]
        }
    }

    fn child(&self, key: &str) -> Option<&RecordNode> {
        let children = self.children();
        // A test for equality mostly ends at the length, so a short scan beats a binary search.
        let index = if children.len() <= KeyIndex::SHORT {
            children.iter().position(|(name, _)| name == key)
        } else {
            let found = children.binary_search_by(|(name, _)| name.as_str().cmp(key));
            found.ok()
        };
        index.map(|index| &children[index].1)
    }

    /// The key under which this node would have a list item.
    fn key_of<'a>(&self, list: List, item: &'a Json) -> Cow<'a, str> {
        let as_twin = list.twin_key(item).filter(|key| self.child(key).is_some());
        as_twin.map_or_else(|| list.key(item), Cow::Owned)
    }

    fn insert(&mut self, path: &[Text], leaf: RecordNode) {
        let (RecordNode::Branch(children), [key, rest @ ..]) = (self, path) else {
            return;
        };
        let index = children
            .binary_search_by(|(name, _)| name.cmp(key))
            .unwrap_or_else(|index| {
                children.insert(index, (key.clone(), RecordNode::Branch(Vec::new())));
                index
            });
        if rest.is_empty() {
            children[index].1 = leaf;
        } else {
            children[index].1.insert(rest, leaf);
        }
    }

    /// Calls `visit` with each leaf that has a value in `node`, in the order of `node`.
    fn walk(
        &self,
        node: &Json,
        path: &mut KeyPath,
        visit: &mut impl FnMut(&KeyPath, &Json, usize, u32),
    ) {
        if let RecordNode::Ours { policy, digest } = self {
            return visit(path, node, *policy, *digest);
        }
        let list = path.last().and_then(|field| List::of(field));
        let items = node
            .items()
            .iter()
            .filter_map(|item| Some((self.key_of(list?, item), item)));
        for (key, value) in items.chain(
            node.members()
                .iter()
                .map(|(key, value)| (key.as_str().into(), value)),
        ) {
            if let Some(child) = self.child(&key) {
                path.push(key.into());
                child.walk(value, path, visit);
                path.pop();
            }
        }
    }
}

impl Record {
    /// `policies` must be sorted and hold every id that is added later.
    pub(super) fn new(policies: Vec<PolicyId>, blueprint: Option<PolicyId>) -> Record {
        Record {
            version: VERSION,
            policies,
            blueprint,
            root: RecordNode::Branch(Vec::new()),
            inner: None,
            held: HeldIds::default(),
        }
    }

    pub(super) fn add(&mut self, path: &[Text], policy: &PolicyId, digest: u32, is_inner: bool) {
        let policy = self.policies.binary_search(policy).unwrap_or_default();

        let root = if is_inner {
            self.inner.get_or_insert(RecordNode::Branch(Vec::new()))
        } else {
            &mut self.root
        };
        root.insert(path, RecordNode::Ours { policy, digest });
    }

    pub(super) fn mark_was_empty(&mut self, path: &[Text]) {
        self.root
            .insert(&[path, &[WAS_EMPTY.into()]].concat(), RecordNode::WasEmpty);
    }

    /// The annotation of a pod template, or null.
    pub fn text_in(template: &Json) -> &Json {
        template.at(&[METADATA, "annotations", ANNOTATION])
    }

    /// The record of a pod template, if it has one.
    pub fn read(template: &Json) -> Option<Result<Record, Unreadable>> {
        let text = Record::text_in(template);
        text.is_set().then(|| text.text().parse())
    }

    pub fn policies(&self) -> &[PolicyId] {
        &self.policies
    }

    /// The names of the containers that we added.
    pub fn containers(&self) -> impl Iterator<Item = &Text> {
        ContainerList::ALL
            .into_iter()
            .flat_map(|list| self.items(list.field()))
    }

    /// The keys of the items that we added to a list of the pod spec.
    pub fn items(&self, list: &str) -> impl Iterator<Item = &Text> {
        let list = [TEMPLATE, "spec", list]
            .iter()
            .try_fold(&self.root, |node, key| node.child(key));
        list.into_iter()
            .flat_map(RecordNode::children)
            .filter(|(_, node)| matches!(node, RecordNode::Ours { .. }))
            .map(|(key, _)| key)
    }

    /// What is ours in `editable`, in its order.
    pub fn additions(&self, editable: &Json) -> Vec<Addition> {
        let mut additions = Vec::new();
        self.root.walk(
            editable,
            &mut KeyPath::default(),
            &mut |path, value, policy, recorded| {
                if let Some(policy) = self.policies.get(policy)
                    && (path.is_whole_container() || digest(value) == recorded)
                {
                    additions.push(Addition {
                        path: path.clone(),
                        value: value.clone(),
                        policy: policy.clone(),
                    });
                }
            },
        );
        additions
    }

    /// Like [`Record::additions`], and then the displaced ids.
    pub fn additions_and_held(&self, editable: &Json) -> Vec<Addition> {
        let mut additions = self.additions(editable);
        additions.extend(self.held.additions(editable.at(&[TEMPLATE, "spec"])));
        additions
    }

    /// Like [`Record::additions`], but with what one policy added inside another's container listed apart.
    pub fn additions_by_policy(&self, editable: &Json) -> Vec<Addition> {
        let Some(inner) = self.inner.clone() else {
            return self.additions(editable);
        };
        let (inner, mut outer) = (
            Record {
                root: inner,
                ..self.clone()
            },
            editable.clone(),
        );
        Withdrawal::new(&NoClaims, &Json::Null).run(&inner, &mut outer);
        [self.additions(&outer), inner.additions(editable)].concat()
    }

    /// Whether `incoming` lacks something that we added to `stored` and that no merging client would drop: the
    /// sign of a replace. Clients do drop maps and atomic lists whole, and the author's containers with our fields.
    pub fn is_missing_from(&self, incoming: &Json, stored: &Json) -> bool {
        let mut present = std::collections::HashSet::new();
        self.root
            .walk(incoming, &mut KeyPath::default(), &mut |path, _, _, _| {
                present.extend([path.clone()])
            });
        let names: std::collections::HashSet<_> = pod::containers(incoming.at(&[TEMPLATE, "spec"]))
            .map(|container| container.name())
            .collect();
        self.additions(stored).iter().any(|Addition { path, .. }| {
            let dropped_whole = path
                .iter()
                .any(|field| field == METADATA || shape::is_atomic(field));
            let container_gone = path
                .container_field()
                .is_some_and(|(name, _)| !names.contains(name.as_str()));
            !present.contains(path) && !dropped_whole && !container_gone
        })
    }
}

/// What is ours in an editable, by its own record.
pub fn additions(editable: &Json) -> Vec<Addition> {
    let record = Record::read(editable.get(TEMPLATE)).and_then(Result::ok);
    record
        .map(|record| record.additions(editable))
        .unwrap_or_default()
}
