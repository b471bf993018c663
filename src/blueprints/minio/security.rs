//! A pool's security contexts.

use super::pool::{MAIN, SIDECAR, VALIDATOR};
use super::settings::Pool;
use crate::blueprints::settings::{container_field, pod_field};
use crate::json::Json;
use crate::k8s::Invalid;
use crate::object;

const CONTEXT: &str = "securityContext";
const ID: i64 = 1000;

pub struct Contexts {
    pub pod: Json,
    /// The context of each built-in container.
    pub container: Json,
    pub sealed: Vec<Vec<&'static str>>,
}

impl Pool {
    pub(super) fn security_contexts(&self) -> Result<Contexts, Invalid> {
        let own_pod = pod_field("securityContext", CONTEXT, &self.security_context)?;
        let own_container = container_field(
            "containerSecurityContext",
            CONTEXT,
            &self.container_security_context,
        )?;
        let is_whole = |own: &Json| own.is_set() || self.legacy_security_context;
        let mut contexts = Contexts {
            pod: own_pod.clone(),
            container: own_container.clone(),
            sealed: Vec::new(),
        };

        if is_whole(&own_pod) {
            contexts.sealed.push(vec![CONTEXT]);
        } else {
            contexts.pod = object! {"runAsNonRoot" => true, "runAsUser" => ID, "runAsGroup" => ID, "fsGroup" => ID};
        }
        if contexts.pod.is_set() && contexts.pod.get("fsGroupChangePolicy").is_null() {
            contexts.pod.set("fsGroupChangePolicy", "OnRootMismatch");
        }

        if is_whole(&own_container) {
            let built_in = [
                ("containers", MAIN),
                ("containers", SIDECAR),
                ("initContainers", VALIDATOR),
            ];
            contexts
                .sealed
                .extend(built_in.map(|(list, name)| vec![list, name, CONTEXT]));
        } else {
            let or = |field, default: Json| {
                Some(own_pod.get(field).clone())
                    .filter(Json::is_set)
                    .unwrap_or(default)
            };
            let is_root = own_pod.get("runAsUser").as_i64() == Some(0);
            contexts.container = object! {
                "runAsNonRoot" => or("runAsNonRoot", (!is_root).then_some(true).into()),
                "runAsUser" => or("runAsUser", ID.into()),
                "runAsGroup" => or("runAsGroup", ID.into()),
            };
        }
        // The pod's default must not contradict a container that asks for root.
        if own_pod.is_null()
            && contexts.pod.is_set()
            && own_container.get("runAsUser").as_i64() == Some(0)
        {
            contexts.pod.remove("runAsNonRoot");
            contexts.sealed.push(vec![CONTEXT, "runAsNonRoot"]);
        }
        Ok(contexts)
    }
}
