//! The settings, named as in the operator's Nuxeo resource.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::blueprints::settings::Map;
use crate::builders::probes::int_or_string;
use crate::json::Json;

pub const UNSUPPORTED: &[(&str, &str)] = &[
    (
        "service access",
        "write the Service and its Ingress or Route yourself",
    ),
    ("version", "the image's tag tells the version"),
    (
        "serviceAccountName nodeSets.podTemplate",
        "set pod fields in the stub",
    ),
    (
        "revProxy.revProxyType revProxy.dummy",
        "nginx is the only proxy",
    ),
];

/// A Nuxeo cluster, named after the policy: a Deployment for each node set.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Nuxeo {
    /// nuxeo:latest by default.
    pub nuxeo_image: String,
    /// By default Always for the tag latest or no tag, and otherwise IfNotPresent.
    pub image_pull_policy: String,
    /// The image that makes Java stores from PEM, with sh, keytool and for key stores openssl; Nuxeo's own by default.
    pub store_image: String,
    /// The content of instance.clid, which goes into a ConfigMap.
    pub clid: String,
    /// More containers.
    pub containers: Vec<Json>,
    /// Init containers.
    pub init_containers: Vec<Json>,
    /// More volumes.
    pub volumes: Vec<Json>,
    /// A TLS proxy for the interactive node set.
    pub rev_proxy: ReverseProxy,
    /// The databases, brokers and search clusters that Nuxeo connects to.
    pub backing_services: Vec<BackingService>,
    /// Sets of equal nodes. At most one is interactive.
    pub node_sets: Vec<NodeSet>,
}

/// A TLS proxy for the interactive node set.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReverseProxy {
    /// Any setting here adds an nginx container on port 8443.
    pub nginx: Nginx,
}

/// An nginx container on port 8443.
#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Nginx {
    /// A ConfigMap with your own nginx.conf. Omitted: the companion NAME-nginx-config.
    pub config_map: String,
    /// A Secret with tls.crt, tls.key and dhparam, mounted at /etc/secrets.
    pub secret: String,
    /// nginx:latest by default.
    pub image: String,
    /// By default Always for the tag latest or no tag, and otherwise IfNotPresent.
    pub image_pull_policy: String,
}

/// A service that Nuxeo connects to.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct BackingService {
    /// Its files are mounted at /etc/nuxeo-operator/binding/NAME. Required without preConfigured.
    pub name: String,
    /// A Nuxeo template to add, such as postgresql.
    pub template: String,
    /// Lines for nuxeo.conf.
    pub nuxeo_conf: String,
    /// The objects that describe it.
    pub resources: Vec<Resource>,
    /// The resources and lines for a service that a well-known operator runs.
    pub pre_configured: Option<Preset>,
}

/// A service that a well-known operator runs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    /// Which operator.
    #[serde(rename = "type")]
    pub kind: PresetType,
    /// The name of its Kafka, Elasticsearch or Pgcluster resource.
    pub resource: String,
    /// Strimzi takes auth and user, ECK takes user, and Crunchy takes user, ca and tls. All but auth name Secrets.
    #[serde(default)]
    pub settings: Map,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub enum PresetType {
    Strimzi,
    #[serde(rename = "ECK")]
    Eck,
    Crunchy,
}

/// A Secret, ConfigMap or Service.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resource {
    /// Empty, for the core API.
    pub group: String,
    /// v1.
    pub version: String,
    /// Secret, ConfigMap or Service.
    pub kind: String,
    /// Its name.
    pub name: String,
    /// The keys to pass on.
    pub projections: Vec<Projection>,
}

/// A key, passed on as a variable or else as a file; or a transform.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Projection {
    /// The key. Of a Service: {.spec.ports[0].port} or {.spec.clusterIP}.
    pub from: String,
    /// The variable's name.
    pub env: String,
    /// The file's name.
    pub mount: String,
    /// Required for a Service. A key is passed by reference either way, so that its value is never in a workload.
    pub value: bool,
    /// A Java store to make from PEM. It excludes from, env and mount.
    pub transform: Option<Transform>,
}

/// A Java store, which an init container makes from PEM.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Transform {
    /// Which kind of store.
    #[serde(rename = "type")]
    pub kind: StoreType,
    /// The key that has the certificates.
    pub cert: String,
    /// The key that has the private key, for a KeyStore.
    #[serde(default)]
    pub private_key: String,
    /// The store's file name. The format is PKCS12 if that ends in .p12 or .pfx, and otherwise JKS.
    pub store: String,
    /// The name of a file for the store's password.
    #[serde(default)]
    pub password: String,
    /// The name of a variable for the store's password.
    #[serde(default)]
    pub pass_env: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
pub enum StoreType {
    TrustStore,
    KeyStore,
}

/// A set of equal nodes, which is one Deployment.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NodeSet {
    /// Required.
    pub name: String,
    /// How many nodes the stub starts with; 1 by default.
    pub replicas: Option<u32>,
    /// Serves users, and so gets TLS and the label interactive=true.
    pub interactive: bool,
    /// Turns on Nuxeo's clustering. Needs Binaries storage that all nodes share.
    pub cluster_enabled: bool,
    /// Variables for the nuxeo container.
    pub env: Vec<Json>,
    /// The nuxeo container's resources.
    pub resources: Option<Json>,
    /// Replaces fields of the default Probe, a GET of /nuxeo/runningstatus.
    pub readiness_probe: Option<Json>,
    /// Replaces fields of the default Probe, a GET of /nuxeo/runningstatus.
    pub liveness_probe: Option<Json>,
    /// Volumes for Nuxeo's folders.
    pub storage: Vec<Storage>,
    /// Nuxeo templates of your own.
    pub contribs: Vec<Contribution>,
    /// Nuxeo's own settings.
    pub nuxeo_config: NuxeoConfig,
}

/// A volume for one of Nuxeo's folders, from the first of volumeClaimTemplate, volumeSource and size.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Storage {
    /// Which folder.
    pub storage_type: StorageType,
    /// The size of a ReadWriteOnce companion claim, NAME-VOLUME-pvc.
    #[serde(default)]
    #[schemars(schema_with = "int_or_string")]
    pub size: Json,
    /// A named PersistentVolumeClaim, which becomes a companion.
    pub volume_claim_template: Option<Json>,
    /// Any volume source.
    pub volume_source: Option<Json>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
pub enum StorageType {
    Binaries,
    TransientStore,
    Connect,
    Data,
    NuxeoTmp,
}

/// One template from a ConfigMap or Secret, or several from any other volume.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Contribution {
    /// The templates' names.
    pub templates: Vec<String>,
    /// Any volume source.
    pub volume_source: Json,
    /// The keys of a ConfigMap or Secret, unless its items name them. All but nuxeo.defaults go to nxserver/config.
    pub keys: Vec<String>,
}

/// Nuxeo's own settings.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NuxeoConfig {
    /// Added to JAVA_OPTS. With neither, the heap may take all of the container's memory.
    pub java_opts: String,
    /// Added to NUXEO_TEMPLATES.
    pub nuxeo_templates: Vec<String>,
    /// Added to NUXEO_PACKAGES.
    pub nuxeo_packages: Vec<String>,
    /// NUXEO_URL.
    pub nuxeo_url: String,
    /// NUXEO_ENV_NAME.
    pub nuxeo_name: String,
    /// Additions to nuxeo.conf.
    pub nuxeo_conf: NuxeoConf,
    /// A Secret with keystore.jks and keystorePass, for an interactive node set that serves TLS without nginx.
    pub tls_secret: String,
    /// A Secret with the JVM's key store and trust store.
    #[serde(rename = "jvmPKISecret")]
    pub jvm_pki_secret: String,
    /// What that Secret holds, since fitout does not read it.
    #[serde(rename = "jvmPKI")]
    pub jvm_pki: JvmPki,
    /// Packages to install at start-up.
    pub offline_packages: Vec<OfflinePackage>,
}

/// Additions to nuxeo.conf.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NuxeoConf {
    /// Lines for the companion ConfigMap that holds nuxeo.conf.
    pub inline: String,
    /// A configMap or secret volume source with the whole file, if no other setting adds lines.
    pub value_from: Option<Json>,
}

/// What the JVM's PKI Secret holds.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct JvmPki {
    /// Its keys; by default keyStoreType, keyStore, keyStorePassword, trustStoreType, trustStore and trustStorePassword.
    pub keys: Vec<String>,
    /// The key store's type, such as PKCS12, in place of the Secret's key. It gives the file its extension.
    pub key_store_type: String,
    /// The trust store's type, likewise.
    pub trust_store_type: String,
}

/// A package to install at start-up.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct OfflinePackage {
    /// The file's name, which is also its key.
    pub package_name: String,
    /// A configMap or secret volume source.
    pub value_from: Json,
}
