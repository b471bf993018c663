//! The settings, named as in the operator's Stargate resource.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::blueprints::settings::{Map, Named};
use crate::builders::probes::int_or_string;
use crate::json::Json;

pub const UNSUPPORTED: &[(&str, &str)] = &[
    ("datacenterRef", "describe the datacenter in datacenter"),
    (
        "cassandraConfigMapRef",
        "put your settings in the ConfigMap CLUSTER-DATACENTER-cassandra-config",
    ),
    ("secretsProvider", "fitout makes no credentials"),
    ("metadata.service", "write the Service yourself"),
    (
        "telemetry.prometheus telemetry.mcac telemetry.cassandra",
        "set up monitoring separately",
    ),
    (
        "telemetry.vector.config telemetry.vector.components telemetry.vector.scrapeInterval",
        "put Vector's settings in the ConfigMap CLUSTER-DATACENTER-stargate-vector",
    ),
    (
        "cassandraEncryption.serverEncryptionStores.keystorePasswordSecretRef \
         cassandraEncryption.serverEncryptionStores.truststorePasswordSecretRef \
         cassandraEncryption.clientEncryptionStores.keystorePasswordSecretRef \
         cassandraEncryption.clientEncryptionStores.truststorePasswordSecretRef",
        "passwords belong in the cassandra.yaml that you provide",
    ),
];

/// Stargate nodes for a Cassandra datacenter: a Deployment for each rack.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Stargate {
    /// How many nodes in all, shared out over the racks; 1 by default.
    pub size: Option<u32>,
    /// Whether clients must authenticate; true by default.
    pub auth: Option<bool>,
    /// The key stores and trust stores to mount.
    pub cassandra_encryption: Encryption,
    /// The Cassandra datacenter to join. Required.
    pub datacenter: Datacenter,
    /// Each has a rack's name and any of the settings below, which are merged over the common ones.
    pub racks: Vec<Json>,
    /// Decoded only once a rack's settings are merged over it, so that no default masks a common value.
    #[serde(flatten)]
    #[schemars(with = "Template")]
    pub template: Json,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Template {
    /// Stargate's image.
    pub container_image: ContainerImage,
    /// The pods' service account; default by default.
    pub service_account: String,
    /// The container's whole resources. By default it requests 200m and twice the heap, and is limited to one core and four times the heap.
    pub resources: Option<Json>,
    /// 256Mi by default.
    #[schemars(schema_with = "int_or_string")]
    pub heap_size: Json,
    /// The numbers of a Probe; the handler is always a GET of /checker/liveness.
    pub liveness_probe: Option<Json>,
    /// The numbers of a Probe; the handler is always a GET of /checker/readiness.
    pub readiness_probe: Option<Json>,
    /// The pods' node selector; the datacenter's by default.
    pub node_selector: Map,
    /// The pods' tolerations.
    pub tolerations: Vec<Json>,
    /// An Affinity, in place of the one that keeps a pod in its rack and off Cassandra's nodes.
    pub affinity: Option<Json>,
    /// Only prefer nodes without Cassandra, instead of requiring them.
    pub allow_stargate_on_data_nodes: bool,
    /// Agents beside Stargate.
    pub telemetry: Telemetry,
    /// How clients of the REST, GraphQL and gRPC APIs authenticate.
    pub auth_options: Option<AuthOptions>,
    /// Labels and annotations.
    pub metadata: Metadata,
}

/// The key stores and trust stores to mount.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Encryption {
    /// For traffic between nodes.
    pub server_encryption_stores: Option<Stores>,
    /// For traffic with clients.
    pub client_encryption_stores: Option<Stores>,
}

/// A key store and a trust store.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Stores {
    /// The key store.
    pub keystore_secret_ref: SecretKey,
    /// The trust store.
    pub truststore_secret_ref: SecretKey,
}

/// A key of a Secret.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretKey {
    /// The Secret's name.
    pub name: String,
    /// keystore or truststore by default.
    #[serde(default)]
    pub key: String,
}

/// What Stargate needs to know of a CassandraDatacenter.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Datacenter {
    /// The object's name. Required.
    pub name: String,
    /// The object's namespace; the stub's by default.
    pub namespace: String,
    /// The datacenter's name in Cassandra, if it differs from the object's.
    pub datacenter_name: String,
    /// The cluster's name in Cassandra. Required.
    pub cluster_name: String,
    /// cassandra by default.
    pub server_type: ServerType,
    /// Such as 4.1.5. Required for Cassandra, of which Stargate supports 3 and 4.
    pub server_version: String,
    /// Whether its pods, and so Stargate's, use the host's network.
    pub host_network: bool,
    /// Its pods' node selector.
    pub node_selector: Map,
    /// Labels that all of its nodes have.
    pub node_affinity_labels: Map,
    /// Its racks; by default one, named default.
    pub racks: Vec<Rack>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ServerType {
    #[default]
    Cassandra,
    Dse,
}

/// A rack of the datacenter.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rack {
    /// Its name.
    pub name: String,
    /// Labels that its nodes have. They win over the datacenter's.
    #[serde(default)]
    pub node_affinity_labels: Map,
}

/// Stargate's image.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ContainerImage {
    /// docker.io by default.
    pub registry: String,
    /// stargateio by default.
    pub repository: String,
    /// By default the one for the datacenter's server type and version.
    pub name: String,
    /// v1.0.77 by default.
    pub tag: String,
    /// By default Always for the tag latest, and otherwise IfNotPresent.
    pub pull_policy: String,
    /// A Secret to pull it with.
    pub pull_secret_ref: Option<Named>,
}

/// Agents beside Stargate.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Telemetry {
    /// A Vector container, configured by the ConfigMap CLUSTER-DATACENTER-stargate-vector.
    pub vector: Vector,
}

/// A Vector container.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Vector {
    /// Adds it.
    pub enabled: bool,
    /// timberio/vector:0.26.0-alpine by default.
    pub image: String,
    /// By default it requests 100m and 128Mi, and is limited to 2 cores and 2Gi.
    pub resources: Option<Json>,
}

/// How clients of the REST, GraphQL and gRPC APIs authenticate.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct AuthOptions {
    /// Table (the default) or JWT.
    pub api_auth_method: String,
    /// How long a token lasts, for Table.
    pub token_ttl_seconds: Option<u32>,
    /// Where the keys for JWT are published.
    pub provider_url: String,
}

/// Labels and annotations.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Metadata {
    /// Labels for the Deployment and its pods.
    pub common_labels: Map,
    /// For the pods alone.
    pub pods: PodMetadata,
}

/// For the pods alone.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PodMetadata {
    /// Labels.
    pub labels: Map,
    /// Annotations.
    pub annotations: Map,
}
