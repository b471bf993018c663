//! Stargate nodes for a Cassandra datacenter: a Deployment for each rack.

mod container;
mod deployment;
mod names;
mod placement;
mod settings;

use super::Under;
use super::application::Application;
use super::settings::{Map, decode, given, require_policy_name};
use crate::json::Json;
use crate::k8s::names::{require_dns_label, require_label_value};
use crate::k8s::{Invalid, require};
use crate::model::Origin;
pub use settings::Stargate;
use settings::{Datacenter, Rack, ServerType, Template, UNSUPPORTED};

/// A rack's nodes, with all that decides them.
struct Nodes<'a> {
    origin: &'a Origin,
    stargate: &'a Stargate,
    datacenter: &'a Datacenter,
    /// The datacenter's namespace.
    namespace: &'a str,
    rack: &'a Rack,
    template: Template,
}

pub fn compile(settings: &Json, origin: &Origin) -> Result<Application, Invalid> {
    let mut stargate: Stargate = decode(settings, UNSUPPORTED)?;
    decode::<Template>(&stargate.template, UNSUPPORTED)?;
    require_policy_name(origin, 63)?;
    let size = stargate.size.unwrap_or(1);
    require(
        (1..=i32::MAX as u32).contains(&size),
        "size",
        "must be at least 1",
    )?;
    if stargate.datacenter.racks.is_empty() {
        stargate.datacenter.racks.push(Rack {
            name: "default".into(),
            node_affinity_labels: Map::new(),
        });
    }
    let datacenter = &stargate.datacenter;
    datacenter.check().under("datacenter")?;
    stargate.check_racks()?;

    let mut application = Application::new(origin, "rack");
    let namespace = given(&datacenter.namespace)
        .unwrap_or(application.namespace())
        .to_owned();
    let count = datacenter.racks.len() as u32;
    for (index, rack) in (0..).zip(&datacenter.racks) {
        let replicas = size / count + u32::from(index < size % count);
        let own = stargate
            .racks
            .iter()
            .position(|own| own.name() == rack.name);
        let mut merged = own.map_or(stargate.template.clone(), |own| {
            merge(&stargate.template, &stargate.racks[own])
        });
        merged.remove("name");
        let part = decode(&merged, UNSUPPORTED).and_then(|template| {
            Nodes {
                origin,
                stargate: &stargate,
                datacenter,
                namespace: &namespace,
                rack,
                template,
            }
            .part(replicas)
        });
        // A fault belongs to the rack if the rack has a say in that setting.
        let part = part.map_err(|fault| {
            let setting = fault.field.names().next().unwrap_or_default();
            match own.filter(|own| stargate.racks[*own].get(setting).is_set()) {
                Some(own) => fault.under(format!("racks[{own}]")),
                None => fault,
            }
        })?;
        if replicas > 0 {
            application
                .add_part(part)
                .under(format!("datacenter.racks[{index}]"))?;
        }
    }
    Ok(application)
}

/// What the rack sets wins; maps merge by key, and all else is replaced.
fn merge(common: &Json, rack: &Json) -> Json {
    if !(common.is_object() && rack.is_object()) {
        return if rack.is_null() { common } else { rack }.clone();
    }
    let mut merged = common.clone();
    for (key, value) in rack.members() {
        merged.set(key, merge(common.get(key), value));
    }
    merged
}

impl Stargate {
    fn check_racks(&self) -> Result<(), Invalid> {
        for (index, own) in self.racks.iter().enumerate() {
            let field = format!("racks[{index}].name");
            let exists = self
                .datacenter
                .racks
                .iter()
                .any(|rack| rack.name == own.name());
            require(exists, &field, "datacenter.racks has no rack of this name")?;
            require(
                self.racks[..index]
                    .iter()
                    .all(|earlier| earlier.name() != own.name()),
                field,
                "is listed twice",
            )?;
        }
        Ok(())
    }
}

impl Datacenter {
    /// Its name in Cassandra.
    fn cassandra_name(&self) -> &str {
        given(&self.datacenter_name).unwrap_or(&self.name)
    }

    /// The version that Stargate is told, and the name of its image.
    fn version(&self) -> Result<(&'static str, &'static str), Invalid> {
        match self.server_version.split('.').next() {
            _ if self.server_type == ServerType::Dse => Ok(("6.8", "stargate-dse-68")),
            Some("3") => Ok(("3.11", "stargate-3_11")),
            Some("4") => Ok(("4.0", "stargate-4_0")),
            _ => Err(Invalid::new(
                "serverVersion",
                "must be a version of Cassandra 3 or 4, such as \"4.1.5\"",
            )),
        }
    }

    /// The name of one of the objects that K8ssandra makes for the datacenter.
    fn object(&self, suffix: &str) -> String {
        format!(
            "{}-{}-{suffix}",
            names::object_name(&self.cluster_name),
            names::object_name(self.cassandra_name())
        )
    }

    fn check(&self) -> Result<(), Invalid> {
        require(!self.name.is_empty(), "name", "is required")?;
        require(!self.cluster_name.is_empty(), "clusterName", "is required")?;
        let named_by = if self.datacenter_name.is_empty() {
            "name"
        } else {
            "datacenterName"
        };
        for (field, name) in [
            ("clusterName", self.cluster_name.as_str()),
            (named_by, self.cassandra_name()),
        ] {
            require(
                !names::object_name(name).is_empty(),
                field,
                "needs a letter, to name objects after it",
            )?;
            require_label_value(&names::label_value(name), field)?;
        }
        for (index, rack) in self.racks.iter().enumerate() {
            let has_label = !names::label_value(&rack.name).is_empty();
            require(
                has_label,
                format!("racks[{index}].name"),
                "needs a letter or digit",
            )?;
        }
        given(&self.namespace).map_or(Ok(()), |namespace| {
            require_dns_label(namespace, "namespace")
        })?;
        self.version().map(drop)
    }
}
