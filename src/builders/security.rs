//! Pod and container security contexts.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Step;
use crate::engine::draft::Draft;
use crate::json::Json;
use crate::k8s::pod::{self, Container};
use crate::k8s::{Invalid, require};
use crate::model::KeyPath;
use crate::{array, object};

/// Security contexts. A container that asks for root, privilege or added capabilities is left as it is.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Security {
    /// NonRoot (the default) sets non-root ids and turns privilege escalation off. Restricted also sets the
    /// RuntimeDefault seccomp profile and drops all capabilities.
    pub profile: Profile,
    /// The user id; 1000 by default.
    pub run_as_user: i64,
    /// The group id; 1000 by default.
    pub run_as_group: i64,
    /// The group that owns volumes; 1000 by default.
    pub fs_group: i64,
    /// Set to false where the platform assigns ids, as OpenShift does.
    pub assign_ids: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub enum Profile {
    NonRoot,
    Restricted,
}

impl Default for Security {
    fn default() -> Self {
        Self {
            profile: Profile::NonRoot,
            run_as_user: 1000,
            run_as_group: 1000,
            fs_group: 1000,
            assign_ids: true,
        }
    }
}

/// The wants, each a piece of a pod spec or container.
struct Hardening {
    assign_ids: bool,
    /// Those that a container inherits from the pod.
    inherited: Json,
    non_root: Json,
    container: Json,
    fs_group: Json,
    fs_group_policy: Json,
}

impl Security {
    pub fn compile(&self) -> Result<Step, Invalid> {
        for (field, id, least) in [
            ("runAsUser", self.run_as_user, 1),
            ("runAsGroup", self.run_as_group, 0),
            ("fsGroup", self.fs_group, 0),
        ] {
            require(
                (least..=i32::MAX.into()).contains(&id),
                field,
                format!("must be from {least} to {}", i32::MAX),
            )?;
        }
        let id = |id| self.assign_ids.then_some(id);
        let restricted = self.profile == Profile::Restricted;
        let hardening = Hardening {
            assign_ids: self.assign_ids,
            inherited: context(object! {
                "runAsUser" => id(self.run_as_user),
                "runAsGroup" => id(self.run_as_group),
                "seccompProfile" => restricted.then(|| object! {"type" => "RuntimeDefault"}),
            }),
            non_root: context(object! {"runAsNonRoot" => true}),
            container: context(object! {
                "allowPrivilegeEscalation" => false,
                "capabilities" => restricted.then(|| object! {"drop" => array!["ALL"]}),
            }),
            fs_group: context(object! {"fsGroup" => id(self.fs_group)}),
            fs_group_policy: context(object! {"fsGroupChangePolicy" => "OnRootMismatch"}),
        };
        Ok(Box::new(move |draft| hardening.apply(draft)))
    }
}

fn context(fields: Json) -> Json {
    object! {"securityContext" => fields}
}

impl Hardening {
    fn apply(&self, draft: &mut Draft) {
        if pod::is_windows(draft.pod()) {
            return draft.stand_back(
                KeyPath::in_pod(&["securityContext"]),
                "the pod is for Windows",
            );
        }
        let exempt: Vec<_> = pod::containers(draft.pod())
            .filter_map(|container| {
                Some((
                    KeyPath::in_container(container, &["securityContext"]),
                    special_need(draft.pod(), container)?,
                ))
            })
            .collect();
        for (place, need) in &exempt {
            draft.stand_back(place.clone(), format!("the container asks for {need}"));
        }
        let is_ordinary = |draft: &Draft, container: Container| {
            exempt.is_empty() || special_need(draft.pod(), container).is_none()
        };

        if exempt.is_empty() {
            draft.want_pod(&self.inherited);
        } else {
            draft.want_containers(|draft, container| {
                is_ordinary(draft, container).then(|| not_inherited(draft, &self.inherited))
            });
        }
        // Without a numeric user, the kubelet refuses an image that runs as root or under a name.
        let has_user = |draft: &Draft, container: Container| {
            !self.assign_ids || container.effective(draft.pod(), "runAsUser").is_set()
        };
        let all_have_users =
            pod::containers(draft.pod()).all(|container| has_user(draft, container));
        if exempt.is_empty() && all_have_users {
            draft.want_pod(&self.non_root);
        } else if draft
            .pod()
            .at(&["securityContext", "runAsNonRoot"])
            .is_null()
        {
            draft.want_containers(|draft, container| {
                (is_ordinary(draft, container) && has_user(draft, container))
                    .then(|| self.non_root.clone())
            });
            if exempt.is_empty() {
                draft.stand_back(
                    KeyPath::in_pod(&["securityContext", "runAsNonRoot"]),
                    "not every container has a user id",
                );
            }
        }
        draft.want_containers(|draft, container| {
            is_ordinary(draft, container).then(|| self.container.clone())
        });

        if exempt.is_empty() || exempt.len() < pod::containers(draft.pod()).count() {
            draft.want_pod(&self.fs_group);
        }
        if draft.pod().at(&["securityContext", "fsGroup"]).is_set() {
            draft.want_pod(&self.fs_group_policy);
        }
    }
}

/// The part of a want that the pod's own context does not settle.
fn not_inherited(draft: &Draft, want: &Json) -> Json {
    let pod_context = draft.pod().get("securityContext");
    let fields = want
        .get("securityContext")
        .members()
        .iter()
        .filter(|(field, _)| pod_context.get(field).is_null());
    context(Json::object(fields.cloned()))
}

/// What the container asks for that hardening would take from it.
fn special_need(pod: &Json, container: Container) -> Option<&'static str> {
    let context = container.get("securityContext");
    let added = context.at(&["capabilities", "add"]).items();
    let user = container.effective(pod, "runAsUser").as_i64();
    if user.map_or(
        container.effective(pod, "runAsNonRoot").is_false(),
        |user| user == 0,
    ) {
        Some("root")
    } else if context.get("privileged").is_true() {
        Some("privilege")
    } else if added.iter().any(|name| name.text() != "NET_BIND_SERVICE") {
        Some("added capabilities")
    } else {
        None
    }
}
