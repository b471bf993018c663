//! Places in the part of a workload that admission may change.
//!
//! That part is one tree, called the *editable*: `{template, metadata: {labels, ownerReferences}}`. It has the
//! same shape for every kind, so nothing above needs to know where a kind keeps its pod template.

use std::ops::Deref;

use super::Kind;
use crate::json::{FieldPath, Json, Segment, Text};
use crate::k8s::pod::{Container, ContainerList};
use crate::k8s::shape::List;
use crate::{array, object};

pub const TEMPLATE: &str = "template";
pub const METADATA: &str = "metadata";
pub const SECURITY_CONTEXT: &str = "securityContext";

/// A place in the editable. It names list items by key, never by index, so it stays true when lists change.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyPath(Vec<Text>);

/// A place in a container, or the whole container.
#[derive(Clone, Copy)]
pub struct InContainer<'a> {
    pub list: ContainerList,
    pub name: &'a Text,
    /// The steps below the container; none for the container itself.
    pub steps: &'a [Text],
}

impl KeyPath {
    pub fn new(steps: &[&str]) -> KeyPath {
        KeyPath(Vec::with_capacity(8)).join(steps)
    }

    pub fn in_pod(steps: &[&str]) -> KeyPath {
        KeyPath::new(&[TEMPLATE, "spec"]).join(steps)
    }

    pub fn in_container(container: Container, steps: &[&str]) -> KeyPath {
        KeyPath::in_pod(&[container.list.field(), container.name()]).join(steps)
    }

    pub fn pod_annotation(key: &str) -> KeyPath {
        KeyPath::new(&[TEMPLATE, METADATA, "annotations", key])
    }

    #[must_use]
    pub fn join(mut self, steps: &[&str]) -> KeyPath {
        self.0.extend(steps.iter().map(|step| Text::from(*step)));
        self
    }

    pub fn push(&mut self, step: Text) {
        self.0.push(step);
    }

    pub fn pop(&mut self) {
        self.0.pop();
    }

    /// Starts again at the root, and keeps the allocation.
    pub fn reset(&mut self, steps: &[&'static str]) {
        self.0.clear();
        self.0
            .extend(steps.iter().map(|step| Text::from_static_str(step)));
    }

    /// The last step: a field's name or an item's key.
    pub fn leaf(&self) -> &str {
        self.0.last().map_or("", Text::as_str)
    }

    pub fn is_in_template(&self) -> bool {
        self.0.first().is_some_and(|root| root == TEMPLATE)
    }

    /// The steps below the pod spec, if the path leads there.
    pub fn below_pod(&self) -> Option<&[Text]> {
        match &self.0[..] {
            [root, spec, steps @ ..] if root == TEMPLATE && spec == "spec" => Some(steps),
            _ => None,
        }
    }

    /// The container that the path leads to or into.
    pub fn container(&self) -> Option<InContainer<'_>> {
        let [list, name, steps @ ..] = self.below_pod()? else {
            return None;
        };
        Some(InContainer {
            list: ContainerList::of(list)?,
            name,
            steps,
        })
    }

    pub fn is_whole_container(&self) -> bool {
        self.container().is_some_and(|place| place.steps.is_empty())
    }

    /// The container's name and its field, if the path leads to or below a field of a container.
    pub fn container_field(&self) -> Option<(&Text, &str)> {
        let place = self.container()?;
        Some((place.name, place.steps.first()?))
    }

    /// The field of a container, the pod spec or the pod's metadata that the path leads to or below.
    pub fn top_field(&self) -> Option<&str> {
        match (self.container_field(), &self.0[..]) {
            (Some((_, field)), _) => Some(field),
            (None, [_, _, field, ..]) => Some(field),
            (None, _) => None,
        }
    }

    /// The field of the pod's or a container's security context that the path leads to or below.
    pub fn security_field(&self) -> Option<&str> {
        match self
            .container()
            .map(|place| place.steps)
            .or(self.below_pod())?
        {
            [context, field, ..] if context == SECURITY_CONTEXT => Some(field),
            _ => None,
        }
    }

    /// The same place in another container.
    #[must_use]
    pub fn moved_to(&self, list: ContainerList, name: &str) -> KeyPath {
        let mut moved = KeyPath::in_pod(&[list.field(), name]);
        moved
            .0
            .extend_from_slice(self.container().map_or(&[], |place| place.steps));
        moved
    }

    /// The list that the path's last step is an item of.
    pub fn list(&self) -> Option<&str> {
        ends_in_item(&self.0).then(|| self.0[self.0.len() - 2].as_str())
    }

    /// Whether the API server stores the object at this place even when it is empty.
    pub fn is_always_stored(&self) -> bool {
        match (self.container().map(|place| place.steps), &self.0[..]) {
            (Some([]), _) | (None, [] | [_]) => true,
            (Some([field]), _) => field == "resources",
            (None, [root, _]) => root == TEMPLATE,
            (None, [_, _, field]) => field == SECURITY_CONTEXT,
            _ => false,
        }
    }

    /// The node at this place, or null.
    pub fn find<'a>(&self, editable: &'a Json) -> &'a Json {
        super::Lookups::default().find(editable, self)
    }

    /// The smallest editable that has `value` at this place.
    pub fn wrap(&self, value: &Json) -> Json {
        let (mut path, mut inner) = (self.clone(), value.clone());
        while let Some(step) = path.0.last() {
            if path.is_whole_container() {
                inner.set("name", step);
            }
            inner = if path.list().is_some() {
                array![inner]
            } else {
                object! {step.clone() => inner}
            };
            path.pop();
        }
        inner
    }

    /// The place as users read it: `spec.template.spec.containers[app].env[REGION]`.
    pub fn field(&self, kind: Kind) -> FieldPath {
        let Some((root, steps)) = self.0.split_first() else {
            return FieldPath::default();
        };
        let mut field = FieldPath::of_members(object_keys(kind, root));
        let mut is_item = false;
        for step in steps {
            field.push(if is_item {
                Segment::Key(step.clone())
            } else {
                Segment::member(step)
            });
            is_item = !is_item && List::of(step).is_some();
        }
        field
    }
}

/// A container may well be called `env`, so the step before the last is not enough to tell.
fn ends_in_item(steps: &[Text]) -> bool {
    match steps.split_last() {
        Some((_, parents @ [.., field])) => List::of(field).is_some() && !ends_in_item(parents),
        _ => false,
    }
}

/// The keys that lead from the object's root to a branch of the editable.
pub fn object_keys(kind: Kind, branch: &str) -> &'static [&'static str] {
    if branch == TEMPLATE {
        kind.template_keys()
    } else {
        &[METADATA]
    }
}

impl Deref for KeyPath {
    type Target = [Text];

    fn deref(&self) -> &[Text] {
        &self.0
    }
}

impl std::borrow::Borrow<[Text]> for KeyPath {
    fn borrow(&self) -> &[Text] {
        &self.0
    }
}
