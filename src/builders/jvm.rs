//! A fixed JVM heap, and resources to match.

use schemars::JsonSchema;
use serde::Deserialize;

use super::probes::int_or_string;
use super::{ContainerTargets, Step};
use crate::json::Json;
use crate::k8s::pod::Container;
use crate::k8s::quantity::Quantity;
use crate::k8s::{Invalid, names, require};
use crate::model::KeyPath;
use crate::{array, object};

/// Heap flags, and resources for a container that has none: requests of 200m and twice the heap, limits of one
/// core and four times the heap. A container that sets the variable itself is left alone.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Jvm {
    /// The containers' names. Omitted: the author's regular containers.
    pub containers: Vec<String>,
    /// The heap's size; 256Mi by default.
    #[schemars(schema_with = "int_or_string")]
    pub heap: Json,
    /// The variable for the flags; JAVA_OPTS by default. The JVM itself reads JAVA_TOOL_OPTIONS.
    pub env: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Heap(Quantity);

impl Heap {
    /// Reads a quantity, or null for the default.
    pub fn new(size: &Json) -> Result<Heap, Invalid> {
        let size = if size.is_null() {
            "256Mi".parse()
        } else {
            Quantity::of(size)
        };
        let size = size.map_err(|error| Invalid::new("", error.to_string()))?;
        require(
            size.units() >= 16 << 20,
            "",
            "must be at least 16Mi, or Java would not start; note that m means thousandths of a byte",
        )?;
        require(size.units() <= 1 << 50, "", "must be at most 1Pi")?;
        Ok(Heap(size))
    }

    pub fn flags(self) -> String {
        let bytes = self.0.units();
        format!("-XX:+CrashOnOutOfMemoryError -Xms{bytes} -Xmx{bytes}")
    }

    pub fn resources(self) -> Json {
        let memory = |factor| self.0.times(factor).rounded_to_milli().to_string();
        object! {
            "limits" => object! {"cpu" => "1", "memory" => memory(4)},
            "requests" => object! {"cpu" => "200m", "memory" => memory(2)},
        }
    }

    /// False if these resources limit memory to less than the heap.
    pub fn fits(self, resources: &Json) -> bool {
        Quantity::of(resources.at(&["limits", "memory"]))
            .ok()
            .is_none_or(|limit| limit.nanos() >= self.0.nanos())
    }
}

impl Jvm {
    pub fn compile(&self) -> Result<Step, Invalid> {
        let targets = ContainerTargets::new("containers", &self.containers)?;
        let heap = Heap::new(&self.heap).map_err(|fault| fault.under("heap"))?;
        let variable = self.env.clone().unwrap_or_else(|| "JAVA_OPTS".into());
        names::require_env_name(&variable, "env")?;
        let env = array![object! {"name" => &variable, "value" => heap.flags()}];
        let (flags, flags_and_resources) = (
            object! {"env" => &env},
            object! {"env" => env, "resources" => heap.resources()},
        );
        Ok(Box::new(move |draft| {
            let mut refusals = Vec::new();
            draft.want_containers(|draft, container| {
                let resources = container.get("resources");
                let reason = if !targets.include_regular(draft, container) {
                    return None;
                } else if container.get("env").named(&variable).is_set() {
                    "the container sets this variable, and it is never extended".into()
                } else if let Some(obstacle) = draft.env_from_obstacle(container, &variable) {
                    obstacle
                } else if sizes_own_heap(container) {
                    "the container sizes its heap itself".into()
                } else if !heap.fits(resources) {
                    "the container's memory limit is below the heap".into()
                } else {
                    let has_resources = !resources.get("requests").is_empty()
                        || !resources.get("limits").is_empty();
                    return Some(
                        if has_resources {
                            &flags
                        } else {
                            &flags_and_resources
                        }
                        .clone(),
                    );
                };
                refusals.push((
                    KeyPath::in_container(container, &["env", &variable]),
                    reason,
                ));
                None
            });
            for (place, reason) in refusals {
                draft.stand_back(place, reason);
            }
        }))
    }
}

/// Our `-Xms` beside a smaller `-Xmx` of the author's would keep Java from starting.
fn sizes_own_heap(container: Container) -> bool {
    const FLAGS: [&str; 5] = ["-Xmx", "-Xms", "HeapSize=", "RAMPercentage=", "-XX:MaxRAM"];
    let arguments = ["command", "args"]
        .into_iter()
        .flat_map(|field| container.get(field).items());
    let values = container
        .get("env")
        .items()
        .iter()
        .map(|variable| variable.get("value"));
    arguments
        .chain(values)
        .any(|text| FLAGS.iter().any(|flag| text.text().contains(flag)))
}
