//! The settings, named as in the operator's Tenant.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::blueprints::settings::{Map, Named};
use crate::json::Json;

pub const UNSUPPORTED: &[(&str, &str)] = &[
    ("users buckets", "create them with mc"),
    (
        "credsSecret",
        "put the credentials in the configuration Secret",
    ),
    ("certConfig", "bring a certificate in externalCertSecret"),
    (
        "prometheusOperator prometheus log",
        "set up monitoring and log search separately",
    ),
    (
        "features.bucketDNS features.domains s3",
        "set MINIO_DOMAIN and the like in env",
    ),
    ("poolsMetadata", "use the pools' labels and annotations"),
    ("pools.reclaimStorage", "fitout never deletes a claim"),
    (
        "pools.terminationGracePeriodSeconds",
        "set it in the stub or in defaults.template",
    ),
    (
        "kes.replicas kes.image kes.imagePullPolicy kes.serviceAccountName kes.kesSecret kes.clientCertSecret \
         kes.gcpCredentialSecretName kes.gcpWorkloadIdentityPool kes.annotations kes.labels kes.resources \
         kes.nodeSelector kes.tolerations kes.affinity kes.topologySpreadConstraints kes.keyName \
         kes.securityContext kes.containerSecurityContext kes.env serviceMetadata.kesServiceLabels \
         serviceMetadata.kesServiceAnnotations",
        "fitout mounts the certificates for KES but does not run it",
    ),
];

/// A MinIO tenant, named after the policy: a StatefulSet for each pool.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Tenant {
    /// MinIO's image. Required.
    pub image: String,
    /// IfNotPresent by default.
    pub image_pull_policy: String,
    /// A Secret to pull images with.
    pub image_pull_secret: Named,
    /// OrderedReady, or else Parallel.
    pub pod_management_policy: String,
    /// The Secret whose key config.env holds MinIO's root credentials and settings. Required.
    pub configuration: Named,
    /// Variables for the minio container.
    pub env: Vec<Json>,
    /// Where data is mounted, followed by the volume's number if a server has several; /export by default.
    pub mount_path: String,
    /// A folder within each data volume to use.
    pub sub_path: String,
    /// Serve TLS from the Secret NAME-tls, which the server's --companions issues. True by default.
    pub request_auto_cert: Option<bool>,
    /// Server certificates of your own. The first is the default one.
    pub external_cert_secret: Vec<CertificateSecret>,
    /// CAs that MinIO is to trust.
    pub external_ca_cert_secret: Vec<CertificateSecret>,
    /// Client certificates for services that MinIO calls.
    pub external_client_cert_secrets: Vec<CertificateSecret>,
    /// The client certificate for KES; the Secret NAME-client-tls by default.
    pub external_client_cert_secret: Option<CertificateSecret>,
    /// Mounts the certificates for a KES that you run.
    pub kes: Option<Kes>,
    /// Optional features.
    pub features: Features,
    /// How MinIO logs.
    pub logging: Logging,
    /// The minio container's liveness Probe.
    pub liveness: Option<Json>,
    /// The minio container's readiness Probe.
    pub readiness: Option<Json>,
    /// The minio container's startup Probe.
    pub startup: Option<Json>,
    /// The minio container's Lifecycle.
    pub lifecycle: Option<Json>,
    /// The pods' scheduler.
    pub scheduler: Named,
    /// The pods' service account; by default NAME-sa, which is then a companion.
    pub service_account_name: String,
    /// The pods' priority class.
    pub priority_class_name: String,
    /// More containers, and their volumes.
    pub side_cars: SideCars,
    /// More init containers.
    pub init_containers: Vec<Json>,
    /// More volumes.
    pub additional_volumes: Vec<Json>,
    /// Mounts for every container of the blueprint.
    pub additional_volume_mounts: Vec<Json>,
    /// Which Services are load balancers. Omitted: their type is left as it is, ClusterIP at first.
    pub expose_services: Option<ExposeServices>,
    /// Labels and annotations for the Services.
    pub service_metadata: ServiceMetadata,
    /// The server pools. Add new ones at the end.
    pub pools: Vec<Pool>,
    /// Adds the operator's sidecar and validate-arguments containers, which need its Tenant resource.
    pub operator_sidecar: Option<OperatorSidecar>,
    /// The servers' host name, made of {{.StatefulSet}}, {{.Ellipsis}}, {{.CIService}}, {{.HLService}} and {{.Domain}}.
    pub hosts_template: String,
    /// cluster.local by default.
    pub cluster_domain: String,
}

/// A Secret with a certificate.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CertificateSecret {
    /// The Secret's name.
    pub name: String,
    /// Tells the keys: kubernetes.io/tls, cert-manager.io/v1, or else public.crt and private.key.
    #[serde(default, rename = "type")]
    pub kind: String,
}

/// The certificates for a KES that you run.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Kes {
    /// KES's server certificate; the Secret NAME-kes-tls by default.
    pub external_cert_secret: Option<CertificateSecret>,
}

/// Optional features.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Features {
    /// Serve SFTP on port 8022. Needs TLS, whose key is the host key.
    #[serde(rename = "enableSFTP")]
    pub enable_sftp: bool,
}

/// How MinIO logs.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Logging {
    /// As JSON.
    pub json: bool,
    /// Without sensitive details.
    pub anonymous: bool,
    /// Without the start-up messages.
    pub quiet: bool,
}

/// More containers, and their volumes.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SideCars {
    /// Containers.
    pub containers: Vec<Json>,
    /// Volumes.
    pub volumes: Vec<Json>,
    /// PersistentVolumeClaims, one of each for every server.
    pub volume_claim_templates: Vec<Json>,
    /// Resources for the containers of operatorSidecar.
    pub resources: Option<Json>,
}

/// Which Services are load balancers.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExposeServices {
    /// The client Service, minio.
    pub minio: bool,
    /// The console Service, NAME-console.
    pub console: bool,
}

/// Labels and annotations for the Services.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ServiceMetadata {
    /// Labels for the client Service.
    pub minio_service_labels: Map,
    /// Annotations for the client Service.
    pub minio_service_annotations: Map,
    /// Labels for the console Service.
    pub console_service_labels: Map,
    /// Annotations for the console Service.
    pub console_service_annotations: Map,
}

/// A set of equal servers, which is one StatefulSet.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Pool {
    /// ss-0, ss-1 and so on by default.
    pub name: String,
    /// How many servers, from 1 to 1024.
    pub servers: u32,
    /// How many data volumes each has, from 1 to 256.
    pub volumes_per_server: u32,
    /// The PersistentVolumeClaim for each data volume. Without it, additionalVolumes must have export0 and so on.
    pub volume_claim_template: Option<Json>,
    /// The minio container's resources.
    pub resources: Option<Json>,
    /// The pods' node selector.
    pub node_selector: Map,
    /// The pods' Affinity.
    pub affinity: Option<Json>,
    /// The pods' tolerations.
    pub tolerations: Vec<Json>,
    /// The pods' topology spread constraints.
    pub topology_spread_constraints: Vec<Json>,
    /// The pods' whole security context. By default non-root, with user, group and fsGroup 1000.
    pub security_context: Option<Json>,
    /// The whole security context of the built-in containers. By default non-root, with the pod's user and group.
    pub container_security_context: Option<Json>,
    /// Labels for the StatefulSet and its pods.
    pub labels: Map,
    /// Annotations for the StatefulSet and its pods.
    pub annotations: Map,
    /// The pods' runtime class.
    pub runtime_class_name: String,
    /// No security context by default, for data that was written as root.
    pub legacy_security_context: bool,
}

/// The operator's own containers.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OperatorSidecar {
    /// quay.io/minio/operator-sidecar:v6.0.0 by default.
    pub image: String,
}
