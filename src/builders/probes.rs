//! HTTP probes, for the containers that declare their port.

use k8s_openapi::api::core::v1::Probe;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Step;
use crate::json::Json;
use crate::k8s::{Invalid, fragment, require};
use crate::object;

/// HTTP probes. Each goes only on a container of the author's that declares its port and has no such probe.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Probes {
    /// The readiness probe.
    pub readiness: Option<HttpProbe>,
    /// The liveness probe.
    pub liveness: Option<HttpProbe>,
    /// The startup probe.
    pub startup: Option<HttpProbe>,
}

/// An HTTP GET. What is left out has Kubernetes' default.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct HttpProbe {
    /// The path to get.
    pub path: Option<String>,
    /// A port's name or number.
    #[schemars(schema_with = "int_or_string")]
    pub port: Json,
    /// HTTP or HTTPS.
    pub scheme: Option<String>,
    /// Seconds before the first try.
    pub initial_delay_seconds: Option<i32>,
    /// Seconds that a try may take.
    pub timeout_seconds: Option<i32>,
    /// Seconds between tries.
    pub period_seconds: Option<i32>,
    /// Failures in a row that count as failed.
    pub failure_threshold: Option<i32>,
}

/// The schema of a [`Json`] setting that is a port or a quantity.
pub fn int_or_string(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"x-kubernetes-int-or-string": true})
}

impl HttpProbe {
    /// The probe as stored in `field`, such as `readinessProbe`.
    pub fn prepare(&self, field: &str) -> Result<Json, Invalid> {
        require(self.port.is_set(), "port", "is required")?;
        let probe = object! {
            "httpGet" => object! {"path" => &self.path, "port" => &self.port, "scheme" => &self.scheme},
            "initialDelaySeconds" => self.initial_delay_seconds,
            "timeoutSeconds" => self.timeout_seconds,
            "periodSeconds" => self.period_seconds,
            "failureThreshold" => self.failure_threshold,
        };
        fragment::prepare::<Probe>(field, &probe).map_err(|fault| {
            Invalid::new(
                fault.field.below("httpGet").unwrap_or(fault.field),
                fault.message,
            )
        })
    }
}

impl Probes {
    pub fn compile(&self) -> Result<Step, Invalid> {
        let mut wants = Vec::new();
        for (setting, probe) in [
            ("readiness", &self.readiness),
            ("liveness", &self.liveness),
            ("startup", &self.startup),
        ] {
            let Some(probe) = probe else { continue };
            let field = format!("{setting}Probe");
            let prepared = probe
                .prepare(&field)
                .map_err(|fault| fault.under(setting))?;
            wants.push((probe.port.clone(), object! {field => prepared}));
        }
        Ok(Box::new(move |draft| {
            for (port, want) in &wants {
                let is_it = |declared: &Json| {
                    let over_tcp = declared
                        .get("protocol")
                        .as_str()
                        .is_none_or(|protocol| protocol == "TCP");
                    over_tcp
                        && (declared.get("name") == port || declared.get("containerPort") == port)
                };
                draft.want_containers(|draft, container| {
                    let declares = container.keeps_running()
                        && container.get("ports").items().iter().any(is_it);
                    (declares && !draft.is_injected(container.name())).then(|| want.clone())
                });
            }
        }))
    }
}
