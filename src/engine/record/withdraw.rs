//! Taking our additions out again, which leaves the author's part (promise 6).
//!
//! The record is a tree of the same shape as the editable, so the two are walked together. At each leaf of the
//! record there are three cases:
//!
//! - The value still has the recorded digest, and the author has not claimed it. It is ours, and goes.
//! - It has another digest. The author has changed it, so it stays (promise 1). If their client merged their
//!   value onto ours, the remains of ours are cut out of it.
//! - It is a whole container. That is ours whatever was done to it, unless the author claims it.
//!
//! A parent that only our additions had filled goes with them, unless the author had written it empty.

use std::collections::BTreeMap;

use super::{Record, RecordNode, WAS_EMPTY, digest};
use crate::json::{Json, MemberIndex, Text};
use crate::k8s::api_defaults;
use crate::k8s::shape::{self, List};
use crate::model::path::KeyPath;
use crate::model::{KeyIndex, Lookups};

/// What a request shows about who set a recorded field. Without any, the record alone decides.
pub trait Claims {
    /// The author has taken the field over, whatever its value.
    fn takes(&self, _path: &KeyPath) -> bool {
        false
    }

    /// The author's own manifest has the field.
    fn declares(&self, _path: &KeyPath) -> bool {
        false
    }

    /// The field is at its API default only because a client left it out.
    fn is_unset(&self, _path: &KeyPath) -> bool {
        false
    }
}

pub struct NoClaims;

impl Claims for NoClaims {}

pub struct Withdrawal<'a> {
    claims: &'a dyn Claims,
    /// The stored editable, which has our values where a client merged the author's onto them.
    stored: &'a Json,
    path: KeyPath,
    lookups: Lookups,
    /// The containers of ours that somebody had edited.
    pub edited: Vec<Text>,
}

impl<'a> Withdrawal<'a> {
    pub fn new(claims: &'a dyn Claims, stored: &'a Json) -> Self {
        Self {
            claims,
            stored,
            path: KeyPath::new(&[]),
            lookups: Lookups::default(),
            edited: Vec::new(),
        }
    }

    /// Removes from `editable` what `record` shows to be ours. The annotation itself stays.
    pub fn run(&mut self, record: &Record, editable: &mut Json) {
        self.branch(&record.root, editable);
    }

    /// Returns whether the node goes too, as a parent that only our additions had filled.
    fn branch(&mut self, recorded: &RecordNode, node: &mut Json) -> bool {
        if node.is_empty() {
            return false;
        }
        if node.is_object() {
            let image = node.get("image").clone();
            node.object_mut().retain(|key, value| {
                recorded
                    .child(key)
                    .is_none_or(|child| !self.child(key.clone(), child, value, &image))
            });
        } else if let Some(list) = self
            .path
            .last()
            .and_then(|field| List::of(field))
            .filter(|_| node.is_array())
        {
            self.items(list, recorded, node.items_mut());
        }
        node.is_empty() && recorded.child(WAS_EMPTY).is_none() && !self.path.is_always_stored()
    }

    fn items(&mut self, list: List, recorded: &RecordNode, items: &mut Vec<Json>) {
        let mut by_key: BTreeMap<Text, (&RecordNode, Vec<usize>)> = BTreeMap::new();
        for (index, item) in items.iter().enumerate() {
            let key = recorded.key_of(list, item);
            if let Some(child) = recorded.child(&key) {
                by_key
                    .entry(key.into())
                    .or_insert((child, Vec::new()))
                    .1
                    .push(index);
            }
        }
        let mut going = Vec::new();
        for (key, (child, indexes)) in by_key {
            if let [index] = indexes[..] {
                if self.child(key, child, &mut items[index], &Json::Null) {
                    going.push(index);
                }
            } else if let RecordNode::Ours { digest: ours, .. } = child {
                // Several items have this key, so the client told the author's from ours and merged nothing.
                going.extend(
                    indexes
                        .into_iter()
                        .find(|index| digest(&items[*index]) == *ours),
                );
            }
        }
        going.sort_unstable();
        let mut indexes = 0..;
        items.retain(|_| {
            indexes
                .next()
                .is_some_and(|index| going.binary_search(&index).is_err())
        });
    }

    fn child(&mut self, key: Text, recorded: &RecordNode, value: &mut Json, image: &Json) -> bool {
        self.path.push(key);
        let goes = match recorded {
            RecordNode::Ours { digest, .. } => self.leaf(*digest, value, image),
            RecordNode::Branch(_) => self.branch(recorded, value),
            RecordNode::WasEmpty => false,
        };
        self.path.pop();
        goes
    }

    fn leaf(&mut self, recorded: u32, value: &mut Json, image: &Json) -> bool {
        let field = self.path.leaf();
        // The digest overlooks a zero, which an author may have added on purpose.
        let gained_zero = || {
            let ours = self.lookups.find(self.stored, &self.path);
            ours != value && digest(ours) == recorded
        };
        let unchanged = digest(value) == recorded && !(has_zero(value) && gained_zero());
        let container = self.path.is_whole_container();
        if (unchanged || container) && !self.claims.takes(&self.path) {
            if !unchanged {
                self.edited.push(field.into());
            }
            return true;
        }
        if api_defaults::of(field, image).is_some_and(|default| default == *value) {
            return self.claims.is_unset(&self.path);
        }
        if value.is_object() {
            let ours = self.lookups.find(self.stored, &self.path);
            if digest(ours) == recorded {
                let field = Text::from(self.path.list().unwrap_or(field));
                if self.claims.declares(&self.path) {
                    self.remove_undeclared(value, ours);
                }
                remove_rival(&field, value, ours);
            }
        }
        false
    }

    /// Removes what is left of our value inside the author's.
    fn remove_undeclared(&mut self, value: &mut Json, ours: &Json) {
        let list = self
            .path
            .last()
            .and_then(|field| List::of(field))
            .filter(|_| value.is_array());
        let stays = |this: &mut Self, key: Text, part: &mut Json, our_part: Option<&Json>| {
            let Some(our_part) = our_part else {
                return true;
            };
            this.path.push(key);
            let declared = this.claims.declares(&this.path);
            if declared {
                this.remove_undeclared(part, our_part);
            }
            this.path.pop();
            declared || part != our_part
        };
        if let Some(list) = list {
            let (our_items, mut index) = (ours.items(), KeyIndex::default());
            value.items_mut().retain_mut(|item| {
                let key = Text::from(list.key(item));
                let found = index.item(list, our_items, 0, &key);
                let our_item = found.map(|at| &our_items[at]);
                stays(self, key, item, our_item)
            });
        } else if value.is_object() {
            let mut our_members = MemberIndex::new(ours);
            value.members_mut().retain_mut(|(key, member)| {
                stays(self, key.clone(), member, our_members.find(key))
            });
        }
    }
}

fn has_zero(value: &Json) -> bool {
    let mut members = value.members().iter().map(|(_, member)| member);
    members.any(|member| member.is_false() || member.as_i64() == Some(0) || has_zero(member))
}

/// Removes our member of a one-of group if the author's stands beside it.
fn remove_rival(field: &str, value: &mut Json, ours: &Json) {
    let in_group = |key: &str| shape::is_one_of(field, key);
    if value
        .members()
        .iter()
        .filter(|(key, _)| in_group(key))
        .count()
        > 1
    {
        value
            .members_mut()
            .retain(|(key, member)| !in_group(key) || member != ours.get(key));
    }
    let is_stale_profile = value.get("type").text() != "Localhost"
        && value.get("localhostProfile") == ours.get("localhostProfile");
    if field.ends_with("Profile") && is_stale_profile {
        value.remove("localhostProfile");
    }
    if field == "env" && value.get("valueFrom").is_object() {
        remove_rival("valueFrom", value.entry("valueFrom"), ours.get("valueFrom"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::draft::testing::{build, tree};

    const AUTHOR: &str =
        "{containers: [{name: app, securityContext: {}}], tolerations: [{key: own}]}";
    const WANT: &str = "{hostname: a, tolerations: [{key: ours}], containers: [{name: side, image: 'a:1'}, \
                        {name: app, securityContext: {runAsUser: 1}, env: [{name: A, value: b}]}]}";

    /// The author's pod spec after `edit`, and the containers of ours that it touched.
    fn withdrawn(edit: impl FnOnce(&mut Json)) -> (Json, Vec<Text>) {
        let stored = build(AUTHOR, &[WANT]);
        let record = Record::read(stored.get("template")).unwrap().unwrap();
        let mut editable = stored.clone();
        edit(editable.entry_at(&["template", "spec"]));
        let mut withdrawal = Withdrawal::new(&NoClaims, &stored);
        withdrawal.run(&record, &mut editable);
        (
            editable.at(&["template", "spec"]).clone(),
            withdrawal.edited,
        )
    }

    #[test]
    fn withdrawing_gives_back_exactly_what_the_author_wrote() {
        assert_eq!(withdrawn(|_| {}), (tree(AUTHOR), Vec::new()));
    }

    #[test]
    fn a_changed_value_is_the_authors() {
        assert_eq!(
            withdrawn(|pod| pod.set("hostname", "own"))
                .0
                .get("hostname")
                .text(),
            "own"
        );
    }

    #[test]
    fn an_edited_container_is_still_ours() {
        let edit = |pod: &mut Json| pod.entry("containers").items_mut()[1].set("image", "b:2");
        assert_eq!(withdrawn(edit), (tree(AUTHOR), vec!["side".into()]));
    }

    #[test]
    fn of_two_items_with_one_key_only_ours_goes() {
        let edit = |pod: &mut Json| {
            pod.entry("tolerations")
                .items_mut()
                .insert(0, tree("{key: ours, value: x}"))
        };
        assert_eq!(
            *withdrawn(edit).0.get("tolerations"),
            tree("[{key: ours, value: x}, {key: own}]")
        );
    }
}
