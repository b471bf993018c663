//! The names of our containers and volumes, which an author's must not have.

use super::Draft;
use crate::json::{Json, Segment};
use crate::k8s::api_defaults;
use crate::k8s::pod::{self, Container, ContainerList};
use crate::model::{KeyPath, RuleId};
use crate::{array, object};

impl Draft<'_> {
    /// Whether this container name is free for us. If the author uses it, the workload is rejected.
    pub fn reserve(&mut self, list: ContainerList, name: &str) -> bool {
        let Some((taken_list, index)) = self.container_named(name) else {
            return true;
        };
        if self.is_injected(name) {
            self.stand_back(
                KeyPath::in_pod(&[list.field(), name]),
                "an earlier policy adds a container of this name",
            );
            return false;
        }
        // The index is the one that the author sees, since ours are not in their manifest.
        let json = &self.pod().get(taken_list.field()).items()[index];
        let taken = self.lookups().container(self.authors_pod(), name);
        let taken = taken.unwrap_or(Container {
            list: taken_list,
            index,
            json,
        });
        let field = KeyPath::in_pod(&[taken.list.field()]).field(self.workload().kind);
        let field = field
            .join(Segment::item(taken.index, taken.json))
            .join("name");
        let advice = format!(
            "{name:?} is reserved by policy {}; rename the container",
            self.merge.policy
        );
        self.reject(field, RuleId::RESERVED_NAMES, name.into(), advice);
        false
    }

    /// Whether our containers may mount the volume of this name. The author's own stands in only if it is the
    /// same, or if ours is an `emptyDir` and theirs can be written. Any other rejects the workload.
    pub fn reserve_volume(&mut self, ours: &Json) -> bool {
        let (name, kind) = (ours.name(), self.workload().kind);
        let volumes = self.authors_pod().get("volumes").items();
        let is_scratch = ours.get("emptyDir").is_set();
        let field =
            if let Some(index) = self.lookups().index_of(self.authors_pod(), "volumes", name) {
                let mut theirs = volumes[index].clone();
                let is_same = api_defaults::as_stored("volumes", &mut theirs).is_ok()
                    && theirs.digest() == ours.digest();
                if is_same || is_scratch && pod::is_writable(&theirs) {
                    return true;
                }
                KeyPath::in_pod(&["volumes"])
                    .field(kind)
                    .join(Segment::item(index, &theirs))
                    .join("name")
            } else if !is_scratch && self.workload().claim_templates().any(|claim| claim == name) {
                "spec.volumeClaimTemplates".into()
            } else if self.restores_claim_over(ours) {
                KeyPath::in_pod(&["volumes", name]).field(kind)
            } else {
                return true;
            };
        let advice = format!(
            "the volume name {name:?} is reserved by policy {}; rename the volume",
            self.merge.policy
        );
        self.reject(
            field,
            RuleId::new("reservedVolumeNames"),
            name.into(),
            advice,
        );
        false
    }

    /// Wants a container of our own, whose name is thereby reserved.
    pub fn inject(&mut self, list: ContainerList, container: &Json) {
        if self.reserve(list, container.name()) {
            self.want_pod(&object! {list.field() => array![container]});
        }
    }
}
