//! The Stargate container.

use super::settings::{AuthOptions, ServerType};
use super::{Nodes, names};
use crate::blueprints::Under;
use crate::blueprints::assembly::{Assembly, env, env_from_field};
use crate::blueprints::settings::given;
use crate::builders::jvm::Heap;
use crate::builders::literal;
use crate::json::Json;
use crate::k8s::names::require_object_name;
use crate::k8s::shape::HANDLERS;
use crate::k8s::{Invalid, require};
use crate::{array, object};

const PORTS: [(&str, u16); 10] = [
    ("graphql", 8080),
    ("authorization", 8081),
    ("rest", 8082),
    ("health", 8084),
    ("metrics", 8085),
    ("grpc", 8090),
    ("native", 9042),
    ("inter-node-msg", 8609),
    ("intra-node", 7000),
    ("tls-intra-node", 7001),
];
const CONFIG_FLAGS: &str = "-Dstargate.unsafe.cassandra_config_path=/config/cassandra.yaml \
    -Dstargate.cql.config_path=/config/stargate-cql.yaml";

impl Nodes<'_> {
    pub(super) fn container(&self, name: &str) -> Result<Assembly, Invalid> {
        let (template, mut assembly) = (&self.template, Assembly::new(name));
        let (version, image) = self.datacenter.version()?;
        self.set_image(&mut assembly, image)?;
        let ports = PORTS
            .into_iter()
            .map(|(name, port)| object! {"name" => name, "containerPort" => port});
        assembly.main.set("ports", ports.collect::<Json>());

        let heap = Heap::new(&template.heap_size).under("heapSize")?;
        assembly.set(
            "resources",
            "resources",
            template
                .resources
                .clone()
                .unwrap_or_else(|| heap.resources()),
        )?;
        require(
            heap.fits(assembly.main.get("resources")),
            "resources.limits.memory",
            "is below heapSize",
        )?;
        assembly.main.set("env", self.env(heap, version)?);

        for (check, own) in [
            ("liveness", &template.liveness_probe),
            ("readiness", &template.readiness_probe),
        ] {
            let field = format!("{check}Probe");
            let usual = || object! {"initialDelaySeconds" => 30, "timeoutSeconds" => 10, "failureThreshold" => 5};
            let mut probe = own.clone().unwrap_or_else(usual);
            require(probe.is_object(), &field, "must be a Probe")?;
            probe
                .members_mut()
                .retain(|(key, _)| !HANDLERS.contains(&key.as_str()));
            probe.set(
                "httpGet",
                object! {"path" => format!("/checker/{check}"), "port" => "health"},
            );
            assembly.set(&field, &field, probe)?;
        }
        Ok(assembly)
    }

    fn set_image(&self, assembly: &mut Assembly, usual_name: &str) -> Result<(), Invalid> {
        let image = &self.template.container_image;
        let reference = format!(
            "{}/{}/{}:{}",
            given(&image.registry).unwrap_or("docker.io"),
            given(&image.repository).unwrap_or("stargateio"),
            given(&image.name).unwrap_or(usual_name),
            given(&image.tag).unwrap_or("v1.0.77"),
        );
        assembly.set("containerImage", "image", reference)?;
        assembly.set(
            "containerImage.pullPolicy",
            "imagePullPolicy",
            &image.pull_policy,
        )?;
        if let Some(secret) = &image.pull_secret_ref {
            require_object_name(&secret.name, "containerImage.pullSecretRef.name")?;
            assembly
                .pod
                .set("imagePullSecrets", array![object! {"name" => &secret.name}]);
        }
        Ok(())
    }

    fn env(&self, heap: Heap, version: &str) -> Result<Json, Invalid> {
        let (datacenter, has_auth) = (self.datacenter, self.stargate.auth.unwrap_or(true));
        let auth = self
            .template
            .auth_options
            .as_ref()
            .map(AuthOptions::flags)
            .transpose()
            .under("authOptions")?;
        let auth = auth.filter(|_| has_auth).unwrap_or_default();
        let seed = format!(
            "{}-seed-service.{}.svc",
            names::object_name(&datacenter.cluster_name),
            self.namespace
        );
        Ok(array![
            env_from_field("LISTEN", "status.podIP"),
            env(
                "JAVA_OPTS",
                format!("{} {CONFIG_FLAGS}{auth}", heap.flags())
            ),
            env("CLUSTER_NAME", literal(&datacenter.cluster_name)),
            env("CLUSTER_VERSION", version),
            env("SEED", seed),
            env("DATACENTER_NAME", literal(datacenter.cassandra_name())),
            env("RACK_NAME", literal(&self.rack.name)),
            env("DISABLE_BUNDLES_WATCH", "true"),
            (datacenter.server_type == ServerType::Dse).then(|| env("DSE", "1")),
            // Any value turns it on.
            has_auth.then(|| env("ENABLE_AUTH", "true")),
        ])
    }
}

impl AuthOptions {
    /// Each with a space before it.
    fn flags(&self) -> Result<String, Invalid> {
        require(
            self.token_ttl_seconds != Some(0),
            "tokenTtlSeconds",
            "must be at least 1",
        )?;
        match self.api_auth_method.as_str() {
            "" | "Table" => {
                let ttl = self
                    .token_ttl_seconds
                    .map(|seconds| format!(" -Dstargate.auth_tokenttl={seconds}"));
                Ok(format!(
                    " -Dstargate.auth_id=AuthTableBasedService{}",
                    ttl.unwrap_or_default()
                ))
            }
            "JWT" => {
                let url = &self.provider_url;
                // A shell script hands these options to the JVM.
                let is_inert = url
                    .chars()
                    .all(|c| c.is_ascii_graphic() && !"\"'`\\$;|<>()".contains(c));
                require(
                    is_inert && (url.starts_with("https://") || url.starts_with("http://")),
                    "providerUrl",
                    "JWT needs an http or https URL; percent-encode spaces, quotes and any of \\$;|<>()",
                )?;
                Ok(format!(
                    " -Dstargate.auth_id=AuthJwtService -Dstargate.auth.jwt_provider_url={url}"
                ))
            }
            _ => Err(Invalid::new("apiAuthMethod", "must be Table or JWT")),
        }
    }
}
