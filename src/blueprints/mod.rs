//! Blueprints: whole applications, composed from the builders.
//!
//! Each turns its settings into an [`Application`] when the policy is compiled. Admission then only merges.

mod application;
mod assembly;
pub mod companion;
mod minio;
mod nuxeo;
mod part;
mod settings;
mod stargate;
mod stub;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::builders::Origin;
use crate::json::Json;
use crate::k8s::{Invalid, require};
pub use application::Application;

/// The annotation that names, with commas between them, the policies that a workload asks for.
pub const USE: &str = "fitout.dev/use";
/// The workload annotation that names a stub's pool, node set or rack.
pub const PART: &str = "fitout.dev/part";

/// A whole application, for stub workloads that name this policy in fitout.dev/use. Give one of these.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BlueprintSettings {
    /// A MinIO tenant, named after the policy: a StatefulSet for each pool.
    #[schemars(with = "Option<minio::Tenant>")]
    minio: Option<Json>,
    /// A Nuxeo cluster, named after the policy: a Deployment for each node set.
    #[schemars(with = "Option<nuxeo::Nuxeo>")]
    nuxeo: Option<Json>,
    /// Stargate nodes for a Cassandra datacenter: a Deployment for each rack.
    #[schemars(with = "Option<stargate::Stargate>")]
    stargate: Option<Json>,
}

type Compile = fn(&Json, &Origin) -> Result<Application, Invalid>;

impl BlueprintSettings {
    pub fn compile(&self, origin: &Origin) -> Result<Option<Application>, Invalid> {
        let known: [(_, _, Compile); 3] = [
            ("minio", &self.minio, minio::compile),
            ("nuxeo", &self.nuxeo, nuxeo::compile),
            ("stargate", &self.stargate, stargate::compile),
        ];
        let mut given = known
            .into_iter()
            .filter_map(|(name, settings, compile)| Some((name, settings.as_ref()?, compile)));
        let Some((name, settings, compile)) = given.next() else {
            return Ok(None);
        };
        require(
            given.next().is_none(),
            "",
            "takes one of minio, nuxeo and stargate; write a policy for each",
        )?;
        compile(settings, origin).under(name).map(Some)
    }
}

trait Under {
    /// The same outcome, with a fault seen from the setting that holds its field.
    fn under(self, setting: impl AsRef<str>) -> Self;
}

impl<T> Under for Result<T, Invalid> {
    fn under(self, setting: impl AsRef<str>) -> Self {
        self.map_err(|fault| fault.under(setting.as_ref()))
    }
}
