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

use crate::json::{FieldPath, Json};
use crate::k8s::{Invalid, require};
use crate::model::Origin;
pub use application::Application;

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
    fn under(self, setting: impl Into<FieldPath>) -> Self;
}

impl<T> Under for Result<T, Invalid> {
    fn under(self, setting: impl Into<FieldPath>) -> Self {
        self.map_err(|fault| fault.under(setting))
    }
}
