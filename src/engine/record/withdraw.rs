//! Taking our additions out again, which leaves the author's part.

use super::{Node, Record, WAS_EMPTY, digest, is_container};
use crate::json::{Json, MemberIndex, Text};
use crate::k8s::api_defaults;
use crate::k8s::shape::{self, List};
use crate::model::path::{self, Path};

/// What a request shows about who set a recorded field. Without any, the record alone decides.
pub trait Claims {
    /// The author has taken the field over, whatever its value.
    fn takes(&self, _path: &[Text]) -> bool {
        false
    }

    /// The author's own manifest has the field.
    fn declares(&self, _path: &[Text]) -> bool {
        false
    }

    /// The field is at its API default only because a client left it out.
    fn is_unset(&self, _path: &[Text]) -> bool {
        false
    }
}

pub struct NoClaims;

impl Claims for NoClaims {}

pub struct Withdrawal<'a> {
    claims: &'a dyn Claims,
    /// The stored editable, which has our values where a client merged the author's onto them.
    stored: &'a Json,
    path: Path,
    /// The containers of ours that somebody had edited.
    pub edited: Vec<Text>,
}

impl<'a> Withdrawal<'a> {
    pub fn new(claims: &'a dyn Claims, stored: &'a Json) -> Self {
        Self {
            claims,
            stored,
            path: Vec::with_capacity(8),
            edited: Vec::new(),
        }
    }

    /// Removes from `editable` what `record` shows to be ours. The annotation itself stays.
    pub fn run(&mut self, record: &Record, editable: &mut Json) {
        self.branch(&record.root, editable);
    }

    /// Returns whether the node goes too, as a parent that only our additions had filled.
    fn branch(&mut self, recorded: &Node, node: &mut Json) -> bool {
        if node.is_empty() {
            return false;
        }
        if node.is_object() {
            let image = node.get("image").clone();
            node.members_mut().retain_mut(|(key, value)| {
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
        node.is_empty()
            && recorded.child(WAS_EMPTY).is_none()
            && !api_defaults::is_always_stored(&self.path)
    }

    fn items(&mut self, list: List, recorded: &Node, items: &mut Vec<Json>) {
        let named = |(index, item)| Some((index, recorded.child(&list.key(item))?));
        let mut named: Vec<(usize, &Node)> = items.iter().enumerate().filter_map(named).collect();
        named.sort_by_key(|(_, child)| std::ptr::from_ref(*child));
        let mut going = Vec::new();
        for group in named.chunk_by(|(_, a), (_, b)| std::ptr::eq(*a, *b)) {
            if let [(index, child)] = group {
                let key = list.key(&items[*index]).into();
                going.extend(
                    self.child(key, child, &mut items[*index], &Json::Null)
                        .then_some(*index),
                );
            } else if let Node::Ours { digest: ours, .. } = group[0].1 {
                // The client told the author's item from ours, so it merged nothing and claims nothing of ours.
                going.extend(
                    group
                        .iter()
                        .map(|(index, _)| *index)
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

    fn child(&mut self, key: Text, recorded: &Node, value: &mut Json, image: &Json) -> bool {
        self.path.push(key);
        let goes = match recorded {
            Node::Ours { digest, .. } => self.leaf(*digest, value, image),
            Node::Branch(_) => self.branch(recorded, value),
            Node::WasEmpty => false,
        };
        self.path.pop();
        goes
    }

    fn leaf(&mut self, recorded: u32, value: &mut Json, image: &Json) -> bool {
        let field = &self.path[self.path.len() - 1];
        // The digest overlooks a zero, which an author may have added on purpose.
        let gained_zero = || {
            let ours = path::find(self.stored, &self.path);
            ours != value && digest(ours) == recorded
        };
        let unchanged = digest(value) == recorded && !(has_zero(value) && gained_zero());
        let container = is_container(&self.path);
        if (unchanged || container) && !self.claims.takes(&self.path) {
            if !unchanged {
                self.edited.push(field.clone());
            }
            return true;
        }
        if api_defaults::of(field, image).is_some_and(|default| default == *value) {
            return self.claims.is_unset(&self.path);
        }
        if value.is_object() {
            let ours = path::find(self.stored, &self.path);
            if digest(ours) == recorded {
                let is_item = path::ends_in_item(&self.path);
                let field = self.path[self.path.len() - 1 - usize::from(is_item)].clone();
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
            value.items_mut().retain_mut(|item| {
                let key = Text::from(list.key(item));
                let our_item = list
                    .position(ours.items(), &key, 0)
                    .map(|index| &ours.items()[index]);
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
