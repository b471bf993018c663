//! A Nuxeo cluster: a Deployment for each node set, with ConfigMaps and claims.

mod backing;
mod contributions;
mod jvm;
mod node_set;
mod presets;
mod settings;
mod storage;
mod stores;
mod tls;

use super::Under;
use super::application::Application;
use super::assembly::Assembly;
use super::companion::Companion;
use super::part::Terms;
use super::settings::{decode, given, require_policy_name};
use crate::json::Json;
use crate::k8s::{Invalid, names, require};
use crate::model::Origin;
use settings::NodeSet;
pub use settings::Nuxeo;

const MAIN: &str = "nuxeo";
const SERVICE_ACCOUNT: &str = "nuxeo";
const JAVA_OPTS: &str = "JAVA_OPTS";
const TEMPLATES: &str = "NUXEO_TEMPLATES";

/// A node set's Deployment in the making.
struct Node<'a> {
    /// The policy's name.
    name: &'a str,
    nuxeo: &'a Nuxeo,
    set: &'a NodeSet,
    assembly: Assembly,
    terms: Terms,
    companions: Vec<Companion>,
    /// What other settings add to the inline text of `nuxeo.conf`.
    conf: Vec<&'a str>,
}

pub fn compile(settings: &Json, origin: &Origin) -> Result<Application, Invalid> {
    let mut nuxeo: Nuxeo = decode(settings, settings::UNSUPPORTED)?;
    for (index, service) in nuxeo.backing_services.iter_mut().enumerate() {
        service
            .expand_preset()
            .under(format!("backingServices[{index}]"))?;
    }
    require_policy_name(origin, 63)?;
    require(
        !nuxeo.node_sets.is_empty(),
        "nodeSets",
        "needs at least one node set",
    )?;
    let mut application = Application::new(origin, "node set");
    application.add_companion(Companion::service_account(SERVICE_ACCOUNT))?;
    for (index, set) in nuxeo.node_sets.iter().enumerate() {
        let at = format!("nodeSets[{index}]");
        names::require_dns_label(&set.name, "name").under(&at)?;
        require(set.replicas != Some(0), "replicas", "must be at least 1").under(&at)?;
        let is_second = set.interactive
            && nuxeo.node_sets[..index]
                .iter()
                .any(|earlier| earlier.interactive);
        require(
            !is_second,
            "interactive",
            "only one node set can be interactive",
        )
        .under(&at)?;

        let (part, companions) = Node::new(&origin.name, &nuxeo, set).build(&at)?;
        application.add_part(part).under(&at)?;
        companions
            .into_iter()
            .try_for_each(|companion| application.add_companion(companion))
            .under(&at)?;
    }
    Ok(application)
}

/// The kind (`configMap` or `secret`) and name of the object behind a volume, if it has one.
fn object_behind(volume: &Json) -> Option<(&'static str, &str)> {
    let config_map = given(volume.get("configMap").name()).map(|name| ("configMap", name));
    config_map
        .or_else(|| given(volume.at(&["secret", "secretName"]).text()).map(|name| ("secret", name)))
}
