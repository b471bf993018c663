//! A rack's Deployment.

use super::settings::Stores;
use super::{Nodes, names};
use crate::blueprints::Under;
use crate::blueprints::assembly::{Assembly, env, env_from_field, mount, object_volume};
use crate::blueprints::part::{Part, Terms};
use crate::blueprints::settings::{
    Map, check_annotations, check_labels, container_field, given, inherited, map, overlay,
};
use crate::k8s::names::{is_dns_label, require_data_key, require_object_name};
use crate::k8s::{Invalid, require};
use crate::model::Kind;
use crate::{array, object};

const CLUSTER_LABELS: [&str; 2] = [
    "k8ssandra.io/cluster-name",
    "k8ssandra.io/cluster-namespace",
];

impl Nodes<'_> {
    pub(super) fn part(&self, replicas: u32) -> Result<Part, Invalid> {
        let (datacenter, metadata) = (self.datacenter, &self.template.metadata);
        let name = [
            &datacenter.cluster_name,
            datacenter.cassandra_name(),
            &self.rack.name,
            "stargate-deployment",
        ];
        let name = names::object_name(&name.join("-"));
        let rule = format!(
            "gives the Deployment {name:?}, which is over 63 characters; its names must be shorter"
        );
        require(is_dns_label(&name), "datacenter", rule)?;

        let mut assembly = self.container(&name)?;
        let config = object_volume(
            "cassandra-config",
            "configMap",
            &datacenter.object("cassandra-config"),
            &[],
        );
        assembly.attach(config, mount("cassandra-config", "/config"))?;
        let encryption = &self.stargate.cassandra_encryption;
        for (side, stores) in [
            ("server", &encryption.server_encryption_stores),
            ("client", &encryption.client_encryption_stores),
        ] {
            if let Some(stores) = stores {
                stores
                    .attach(side, &mut assembly)
                    .under(format!("cassandraEncryption.{side}EncryptionStores"))?;
            }
        }
        self.add_vector(&mut assembly).under("telemetry.vector")?;
        let account = given(&self.template.service_account).unwrap_or("default");
        assembly.set_on_pod("serviceAccount", "serviceAccountName", account)?;
        self.place(&mut assembly)?;

        let selector = map([("k8ssandra.io/stargate-deployment", &name)]);
        check_labels("metadata.commonLabels", &metadata.common_labels, &selector)?;
        check_labels("metadata.pods.labels", &metadata.pods.labels, &selector)?;
        check_annotations("metadata.pods.annotations", &metadata.pods.annotations)?;
        let base = map([
            ("app.kubernetes.io/name", "k8ssandra-operator"),
            ("app.kubernetes.io/part-of", "k8ssandra"),
            ("app.kubernetes.io/component", "stargate"),
            ("k8ssandra.io/stargate", &self.origin.name),
        ]);
        let cluster = self.cluster_labels();
        let pod_labels = overlay([
            &base,
            &selector,
            &metadata.common_labels,
            &metadata.pods.labels,
            &cluster,
        ]);
        Ok(Part {
            name: self.rack.name.clone(),
            kind: Kind::DEPLOYMENT,
            workload: name,
            labels: overlay([&base, &metadata.common_labels, &cluster]),
            annotations: Map::new(),
            replicas,
            selector,
            spec: object! {},
            template: assembly.into_template(pod_labels, metadata.pods.annotations.clone()),
            terms: Terms {
                hash_annotation: Some("k8ssandra.io/resource-hash"),
                composed_variables: &["JAVA_OPTS"],
                ..Terms::default()
            },
        })
    }

    /// The policy's labels that name a K8ssandraCluster, if it has both.
    fn cluster_labels(&self) -> Map {
        let mut labels = inherited(&self.origin.labels);
        labels.retain(|key, _| CLUSTER_LABELS.contains(&key.as_str()));
        if labels.len() == CLUSTER_LABELS.len() {
            labels
        } else {
            Map::new()
        }
    }

    fn add_vector(&self, assembly: &mut Assembly) -> Result<(), Invalid> {
        const VOLUME: &str = "stargate-vector-config";
        let vector = &self.template.telemetry.vector;
        if !vector.enabled {
            return Ok(());
        }
        let resources = vector.resources.clone().unwrap_or_else(|| {
            object! {
                "limits" => object! {"cpu" => "2", "memory" => "2Gi"},
                "requests" => object! {"cpu" => "100m", "memory" => "128Mi"},
            }
        });
        let container = object! {
            "name" => "stargate-vector-agent",
            "image" => container_field("image", "image", given(&vector.image).unwrap_or("timberio/vector:0.26.0-alpine"))?,
            "imagePullPolicy" => "IfNotPresent",
            "env" => array![
                env("VECTOR_CONFIG", "/etc/vector/vector.toml"),
                env("VECTOR_ENVIRONMENT", "kubernetes"),
                env_from_field("VECTOR_HOSTNAME", "spec.nodeName"),
            ],
            "resources" => container_field("resources", "resources", resources)?,
            "volumeMounts" => array![mount(VOLUME, "/etc/vector")],
        };
        assembly.add_container("containers", container)?;
        assembly.add_volume(object_volume(
            VOLUME,
            "configMap",
            &self.datacenter.object("stargate-vector"),
            &[],
        ))
    }
}

impl Stores {
    fn attach(&self, side: &str, assembly: &mut Assembly) -> Result<(), Invalid> {
        for (store, secret) in [
            ("keystore", &self.keystore_secret_ref),
            ("truststore", &self.truststore_secret_ref),
        ] {
            let (name, key) = (
                format!("{side}-{store}"),
                given(&secret.key).unwrap_or(store),
            );
            require_object_name(&secret.name, format!("{store}SecretRef.name"))?;
            require_data_key(key, format!("{store}SecretRef.key"))?;
            let volume = object_volume(&name, "secret", &secret.name, &[(key, store)]);
            assembly.attach(volume, mount(&name, &format!("/mnt/{name}")))?;
        }
        Ok(())
    }
}
