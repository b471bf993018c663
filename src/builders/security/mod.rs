//! Pod and container security contexts.
//!
//! Hardening goes as far as is certain to work, and an id is given only where the policy names one (promise 2).
//! `identity.rs` works out who each container runs as, and `needs.rs` what its manifest shows that it needs.

mod identity;
mod needs;

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Step;
use crate::engine::draft::Draft;
use crate::engine::held_ids::low_ports_sysctl;
use crate::json::Json;
use crate::k8s::pod::{self, Container};
use crate::k8s::{Invalid, require};
use crate::model::path::SECURITY_CONTEXT;
use crate::model::{Effect, KeyPath};
use crate::{array, object};
use identity::Identity;
pub use identity::{image_user, warn_of_withdrawn_users};
use needs::{Asked, Volumes};

/// Security contexts. A container that asks for root, privilege or added capabilities is left as it is.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Security {
    /// NonRoot (the default) turns privilege escalation off, and sets runAsNonRoot where a container's user is
    /// known to be a number other than 0. Restricted also sets the RuntimeDefault seccomp profile, and drops
    /// all capabilities from a container that is known not to run as root.
    pub profile: Profile,
    /// The user for containers whose author chose none, in place of their image's. Omitted: no user is given.
    pub run_as_user: Option<i64>,
    /// The group. Omitted: 1000 for the containers that get runAsUser, and none for the others.
    pub run_as_group: Option<i64>,
    /// The group that owns volumes. Omitted: 1000 if runAsUser is named, and otherwise none.
    pub fs_group: Option<i64>,
    /// Set to false where the platform assigns ids, as OpenShift does. Every container then counts as non-root.
    pub assign_ids: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub enum Profile {
    NonRoot,
    Restricted,
}

/// The group and the fsGroup that go with a named user.
const USUAL_GROUP: i64 = 1000;

impl Default for Security {
    fn default() -> Self {
        Self {
            profile: Profile::NonRoot,
            run_as_user: None,
            run_as_group: None,
            fs_group: None,
            assign_ids: true,
        }
    }
}

/// The wants that are the same for every policy, each a piece of a pod spec or a container.
pub(super) struct Wants {
    pub non_root: Json,
    pub seccomp: Json,
    pub no_escalation: Json,
    drop_all: Json,
    /// A program that carries this capability in its file cannot even start without it.
    drop_all_but_low_ports: Json,
    low_ports: Json,
    fs_group_policy: Json,
}

pub(super) static WANTS: LazyLock<Wants> = LazyLock::new(|| Wants {
    non_root: context("runAsNonRoot", true),
    seccomp: context("seccompProfile", object! {"type" => "RuntimeDefault"}),
    no_escalation: context("allowPrivilegeEscalation", false),
    drop_all: context("capabilities", object! {"drop" => array!["ALL"]}),
    drop_all_but_low_ports: context(
        "capabilities",
        object! {"drop" => array!["ALL"], "add" => array!["NET_BIND_SERVICE"]},
    ),
    low_ports: context("sysctls", array![low_ports_sysctl()]),
    fs_group_policy: context("fsGroupChangePolicy", "OnRootMismatch"),
});

impl Wants {
    pub fn capabilities(&self, container: Container) -> &Json {
        if needs::has_low_port(container) {
            &self.drop_all_but_low_ports
        } else {
            &self.drop_all
        }
    }
}

pub(super) fn context(field: &str, value: impl Into<Json>) -> Json {
    object! {SECURITY_CONTEXT => object! {field => value.into()}}
}

struct Hardening {
    is_restricted: bool,
    platform_assigns_ids: bool,
    user: Option<i64>,
    user_want: Json,
    group_want: Json,
    /// Whether the policy names the group, which is then for every container.
    names_group: bool,
    fs_group_want: Option<Json>,
}

impl Security {
    pub fn compile(&self) -> Result<Step, Invalid> {
        for (field, id, least) in [
            ("runAsUser", self.run_as_user, 1),
            ("runAsGroup", self.run_as_group, 0),
            ("fsGroup", self.fs_group, 0),
        ] {
            let is_valid = id.is_none_or(|id| (least..=i32::MAX.into()).contains(&id));
            require(
                is_valid,
                field,
                format!("must be from {least} to {}", i32::MAX),
            )?;
        }
        let [user, group, fs_group] = [self.run_as_user, self.run_as_group, self.fs_group]
            .map(|id| id.filter(|_| self.assign_ids));
        let hardening = Hardening {
            is_restricted: self.profile == Profile::Restricted,
            platform_assigns_ids: !self.assign_ids,
            user,
            user_want: context("runAsUser", user),
            group_want: context("runAsGroup", group.unwrap_or(USUAL_GROUP)),
            names_group: group.is_some(),
            fs_group_want: fs_group
                .or(user.map(|_| USUAL_GROUP))
                .map(|id| context("fsGroup", id)),
        };
        Ok(Box::new(move |draft| hardening.apply(draft)))
    }
}

/// What becomes of one container.
#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    /// It asks for what hardening would take from it.
    LeftAlone,
    /// It needs its image's user, who may be root.
    NeedsRoot,
    KeepsUser,
    GetsUser,
}

impl Hardening {
    fn apply(&self, draft: &mut Draft) {
        if pod::is_windows(draft.pod()) {
            return draft.stand_back(
                KeyPath::in_pod(&[SECURITY_CONTEXT]),
                "the pod is for Windows",
            );
        }
        draft.platform_assigns_ids |= self.platform_assigns_ids;
        let before = draft.pod().clone();
        let volumes = Volumes::of(&before);
        let mut treatments: Vec<_> = pod::containers(&before)
            .map(|container| self.treatment(draft, container, &volumes))
            .collect();
        let gives_fs_group = self.gives_fs_group(draft, &volumes, &mut treatments);
        self.give_ids(draft, &before, &treatments);
        let identities = identities(draft, &treatments);

        if self.is_restricted {
            want_inherited(draft, &WANTS.seccomp, |index| {
                treatments[index] != Treatment::LeftAlone
            });
        }
        want_inherited(draft, &WANTS.non_root, |index| {
            identities[index] == Identity::Number
        });
        want_each(draft, |index, container| {
            let may_escalate =
                treatments[index] == Treatment::LeftAlone || needs::runs_sudo(container);
            (!may_escalate).then_some(&WANTS.no_escalation)
        });
        if self.is_restricted {
            want_each(draft, |index, container| {
                (identities[index] != Identity::MayBeRoot).then(|| WANTS.capabilities(container))
            });
        }
        if let Some(want) = self.fs_group_want.as_ref().filter(|_| gives_fs_group) {
            draft.want_pod(want);
        }
        let minds_ids = self.fs_group_want.is_some() || self.platform_assigns_ids;
        if minds_ids && draft.pod().at(&[SECURITY_CONTEXT, "fsGroup"]).is_set() {
            draft.want_pod(&WANTS.fs_group_policy);
        }
    }

    fn treatment(&self, draft: &mut Draft, container: Container, volumes: &Volumes) -> Treatment {
        if let Some(need) = needs::asked_for(draft.pod(), container) {
            let effect = if need == Asked::Root {
                Effect::LeftRoot
            } else {
                Effect::StoodBack
            };
            draft.note(
                KeyPath::in_container(container, &[SECURITY_CONTEXT]),
                effect,
                format!("the container asks for {need}"),
            );
            return Treatment::LeftAlone;
        }
        if self.user.is_none() {
            return Treatment::KeepsUser;
        }
        if identity::has_chosen_user(draft, container) {
            if draft.inputs().explains {
                let place = KeyPath::in_container(container, &[SECURITY_CONTEXT, "runAsUser"]);
                draft.note(
                    place,
                    Effect::Preceded,
                    "the container has a user, or runAsNonRoot",
                );
            }
            return Treatment::KeepsUser;
        }
        match needs::sign_of_root(draft.pod(), container, volumes) {
            Some(sign) => {
                stand_back_from_user(draft, container, sign);
                Treatment::NeedsRoot
            }
            None => Treatment::GetsUser,
        }
    }

    /// An fsGroup opens every private file of the pod to the group, and programs such as ssh refuse a key of
    /// their own that is so open. Without one, only root can read such a file.
    fn gives_fs_group(
        &self,
        draft: &mut Draft,
        volumes: &Volumes,
        treatments: &mut [Treatment],
    ) -> bool {
        if self.fs_group_want.is_none() {
            return false;
        }
        let pod = draft.pod().clone();
        let may_be_root = |container: Container, treatment: Treatment| match treatment {
            Treatment::GetsUser => false,
            _ => !is_declared_non_root(&pod, container),
        };
        let mut all = pod::containers(&pod).zip(treatments.iter().copied());
        let is_wanted = all.clone().any(|(container, treatment)| {
            matches!(treatment, Treatment::KeepsUser | Treatment::GetsUser)
                && !draft.is_injected(container.name())
        });
        let private = all.find(|(container, treatment)| {
            may_be_root(*container, *treatment) && volumes.has_private_file(*container)
        });
        if let Some((owner, _)) = private {
            let reason = format!(
                "it would open a private file of container {:?} to the group",
                owner.name()
            );
            draft.stand_back(KeyPath::in_pod(&[SECURITY_CONTEXT, "fsGroup"]), reason);
        }
        let gives = is_wanted && private.is_none();
        if !gives && pod.at(&[SECURITY_CONTEXT, "fsGroup"]).is_null() {
            for (container, treatment) in pod::containers(&pod).zip(treatments) {
                if *treatment == Treatment::GetsUser && volumes.has_private_file(container) {
                    stand_back_from_user(draft, container, "mounts a file that only root may read");
                    *treatment = Treatment::NeedsRoot;
                }
            }
        }
        gives
    }

    fn give_ids(&self, draft: &mut Draft, pod: &Json, treatments: &[Treatment]) {
        let gets_user = |index: usize| treatments[index] == Treatment::GetsUser;
        if let Some(user) = self.user
            && treatments.contains(&Treatment::GetsUser)
        {
            // A user of the container's own hides the pod's.
            let is_unaffected = |(container, treatment): (Container, &Treatment)| match treatment {
                Treatment::KeepsUser => container.get(SECURITY_CONTEXT).get("runAsUser").is_set(),
                _ => *treatment == Treatment::GetsUser,
            };
            if pod::containers(pod).zip(treatments).all(is_unaffected) {
                draft.want_pod(&self.user_want);
            } else {
                want_unless_inherited(draft, &self.user_want, gets_user);
            }
            let given = pod::containers(pod)
                .enumerate()
                .filter(|(index, _)| gets_user(*index));
            let given: Vec<_> = given.map(|(_, container)| container).collect();
            identity::announce(draft, &given, user);
            if given.iter().any(|container| {
                needs::has_low_port(*container)
                    && identity::present_user(draft, *container).is_set()
            }) {
                draft.want_pod(&WANTS.low_ports);
            }
        }
        let has_user: Vec<_> = pod::containers(draft.pod())
            .map(|container| container.effective(draft.pod(), "runAsUser").is_set())
            .collect();
        let gets_group = |index: usize| {
            gets_user(index) && has_user[index]
                || self.names_group && treatments[index] != Treatment::LeftAlone
        };
        // A runtime makes no sandbox for a pod that has a group and no user.
        if draft.pod().at(&[SECURITY_CONTEXT, "runAsUser"]).is_set() {
            want_inherited(draft, &self.group_want, gets_group);
        } else {
            want_unless_inherited(draft, &self.group_want, gets_group);
        }
    }
}

fn identities(draft: &mut Draft, treatments: &[Treatment]) -> Vec<Identity> {
    let pod = draft.pod().clone();
    let identity = |(container, treatment): (Container, &Treatment)| match treatment {
        Treatment::LeftAlone => Identity::MayBeRoot,
        _ => Identity::of(draft, container),
    };
    pod::containers(&pod)
        .zip(treatments)
        .map(identity)
        .collect()
}

fn is_declared_non_root(pod: &Json, container: Container) -> bool {
    match container.effective(pod, "runAsUser").as_i64() {
        Some(user) => user != 0,
        None => container.effective(pod, "runAsNonRoot").is_true(),
    }
}

fn stand_back_from_user(draft: &mut Draft, container: Container, sign: &str) {
    let place = KeyPath::in_container(container, &[SECURITY_CONTEXT, "runAsUser"]);
    draft.note(place, Effect::LeftRoot, format!("the container {sign}"));
}

/// Wants what `choose` gives for each container, which it knows by its position among all of the pod's.
fn want_each<'w>(draft: &mut Draft, choose: impl Fn(usize, Container) -> Option<&'w Json>) {
    let mut positions = 0..;
    draft.want_containers(|_, container| choose(positions.next()?, container).cloned());
}

/// Wants a field that containers inherit: on the pod if it is for all of them, and else on those that it is for.
fn want_inherited(draft: &mut Draft, want: &Json, is_for: impl Fn(usize) -> bool) {
    if (0..pod::containers(draft.pod()).count()).all(&is_for) {
        draft.want_pod(want);
    } else {
        want_unless_inherited(draft, want, is_for);
    }
}

fn want_unless_inherited(draft: &mut Draft, want: &Json, is_for: impl Fn(usize) -> bool) {
    let on_pod = draft.pod().get(SECURITY_CONTEXT);
    if want
        .get(SECURITY_CONTEXT)
        .members()
        .iter()
        .all(|(field, _)| on_pod.get(field).is_null())
    {
        want_each(draft, |index, _| is_for(index).then_some(want));
    }
}
