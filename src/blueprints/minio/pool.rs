//! A pool's StatefulSet.

use super::settings::Pool;
use super::{API_PORT, CONSOLE_LABEL, Minio, SFTP_PORT, TENANT_LABEL, layout};
use crate::blueprints::Under;
use crate::blueprints::assembly::{
    Assembly, add, empty_volume, env, mount, projected_volume, read_only,
};
use crate::blueprints::part::{Part, Terms};
use crate::blueprints::settings::{
    check_annotations, check_labels, claim, container_field, given, inherited, map, overlay,
};
use crate::builders::probes::HttpProbe;
use crate::json::Json;
use crate::k8s::pod::ContainerList;
use crate::k8s::{Invalid, names, require};
use crate::model::Kind;
use crate::{array, object};

pub const MAIN: &str = "minio";
pub const SIDECAR: &str = "sidecar";
pub const VALIDATOR: &str = "validate-arguments";

const POOL_LABEL: &str = "v1.min.io/pool";
const CERTIFICATES: &str = "/tmp/certs";
const CONFIG_FOLDER: &str = "/tmp/minio/";
const CONFIG_VARIABLE: &str = "MINIO_CONFIG_ENV_FILE";
/// The volume of the configuration Secret.
const CONFIGURATION: &str = "configuration";
/// The volume in which the operator's containers write MinIO's configuration.
const GENERATED: &str = "cfg-vol";

/// What all pools have in common.
pub struct TenantCommons {
    /// Without data mounts and the pool's own settings.
    assembly: Assembly,
    additional_mounts: Json,
    claims: Vec<Json>,
}

impl Minio<'_> {
    pub(super) fn shared(&self) -> Result<TenantCommons, Invalid> {
        let (tenant, mut assembly) = (&self.tenant, self.main_container()?);
        assembly.set_on_pod(
            "serviceAccountName",
            "serviceAccountName",
            self.service_account(),
        )?;
        assembly.set_on_pod("scheduler.name", "schedulerName", &tenant.scheduler.name)?;
        assembly.set_on_pod(
            "priorityClassName",
            "priorityClassName",
            &tenant.priority_class_name,
        )?;
        if let Some(secret) = given(&tenant.image_pull_secret.name) {
            names::require_object_name(secret, "imagePullSecret.name")?;
            assembly
                .pod
                .set("imagePullSecrets", array![object! {"name" => secret}]);
        }

        if tenant.operator_sidecar.is_some() {
            assembly.attach(empty_volume(GENERATED), mount(GENERATED, CONFIG_FOLDER))?;
            self.add_operator_containers(&mut assembly)?;
        } else {
            assembly.add_mount(read_only(mount(CONFIGURATION, CONFIG_FOLDER)))?;
        }
        let sources = self.certificate_sources()?;
        if !sources.is_empty() {
            let name = self.tls_name();
            assembly.attach(projected_volume(&name, sources), mount(&name, CERTIFICATES))?;
        }
        let secret = object! {"secret" => object! {"name" => &tenant.configuration.name}};
        assembly.add_volume(projected_volume(CONFIGURATION, array![secret]))?;

        assembly.add_containers(
            "sideCars.containers",
            "containers",
            &tenant.side_cars.containers,
        )?;
        assembly.add_containers("initContainers", "initContainers", &tenant.init_containers)?;
        assembly.add_volumes("sideCars.volumes", &tenant.side_cars.volumes)?;
        assembly.add_volumes("additionalVolumes", &tenant.additional_volumes)?;
        let mut claims = Vec::new();
        for (index, template) in tenant.side_cars.volume_claim_templates.iter().enumerate() {
            let setting = format!("sideCars.volumeClaimTemplates[{index}]");
            names::require_dns_label(template.get("metadata").name(), "metadata.name")
                .under(&setting)?;
            claims.push(claim(template).under(setting)?);
        }
        let mounts = &tenant.additional_volume_mounts;
        Ok(TenantCommons {
            assembly,
            additional_mounts: container_field("additionalVolumeMounts", "volumeMounts", mounts)?,
            claims,
        })
    }

    fn main_container(&self) -> Result<Assembly, Invalid> {
        let (tenant, mut assembly) = (&self.tenant, Assembly::new(MAIN));
        assembly.set("image", "image", &tenant.image)?;
        assembly.set(
            "imagePullPolicy",
            "imagePullPolicy",
            given(&tenant.image_pull_policy).unwrap_or("IfNotPresent"),
        )?;
        assembly.main.set("args", self.arguments()?);
        let ports = [
            Some(API_PORT),
            Some(self.console_port()),
            tenant.features.enable_sftp.then_some(SFTP_PORT),
        ];
        let ports = ports
            .into_iter()
            .flatten()
            .map(|port| object! {"containerPort" => port});
        assembly.main.set("ports", ports.collect::<Json>());
        assembly.set("env", "env", &tenant.env)?;
        if assembly.main.get("env").named(CONFIG_VARIABLE).is_null() {
            assembly.add_env(env(CONFIG_VARIABLE, format!("{CONFIG_FOLDER}config.env")))?;
        }
        assembly.set("liveness", "livenessProbe", &tenant.liveness)?;
        assembly.set("readiness", "readinessProbe", &tenant.readiness)?;
        assembly.set("startup", "startupProbe", &tenant.startup)?;
        assembly.set("lifecycle", "lifecycle", &tenant.lifecycle)?;
        Ok(assembly)
    }

    fn arguments(&self) -> Result<Json, Invalid> {
        let (tenant, endpoints) = (&self.tenant, self.endpoints()?);
        let (console, sftp) = (
            format!(":{}", self.console_port()),
            format!("address=:{SFTP_PORT}"),
        );
        let host_key = format!("ssh-private-key={CERTIFICATES}/private.key");
        let mut arguments = vec![
            "server",
            "--certs-dir",
            CERTIFICATES,
            "--console-address",
            &console,
        ];
        if tenant.features.enable_sftp {
            arguments.extend(["--sftp", &sftp, "--sftp", &host_key]);
        }
        let logging = &tenant.logging;
        let switches = [
            (logging.json, "--json"),
            (logging.anonymous, "--anonymous"),
            (logging.quiet, "--quiet"),
        ];
        arguments.extend(
            switches
                .into_iter()
                .filter_map(|(is_on, flag)| is_on.then_some(flag)),
        );
        // The operator's sidecar writes them into the configuration instead.
        if tenant.operator_sidecar.is_none() {
            arguments.extend(endpoints.iter().map(String::as_str));
        }
        Ok(arguments.into())
    }

    fn add_operator_containers(&self, assembly: &mut Assembly) -> Result<(), Invalid> {
        let image = self
            .tenant
            .operator_sidecar
            .as_ref()
            .and_then(|sidecar| given(&sidecar.image));
        let image = container_field(
            "operatorSidecar.image",
            "image",
            image.unwrap_or("quay.io/minio/operator-sidecar:v6.0.0"),
        )?;
        let resources = container_field(
            "sideCars.resources",
            "resources",
            &self.tenant.side_cars.resources,
        )?;
        let container = |name: &str, arguments: Json, readiness: Json| {
            object! {
                "name" => name,
                "image" => &image,
                "args" => arguments,
                "env" => array![env("CLUSTER_DOMAIN", self.domain())],
                "resources" => &resources,
                "volumeMounts" => array![mount(GENERATED, CONFIG_FOLDER), mount(CONFIGURATION, "/tmp/minio-config")],
                "readinessProbe" => readiness,
            }
        };
        let readiness = HttpProbe {
            path: Some("/ready".into()),
            port: 4444.into(),
            initial_delay_seconds: Some(5),
            period_seconds: Some(1),
            failure_threshold: Some(1),
            ..HttpProbe::default()
        };
        let watch = array![
            "sidecar",
            "--tenant",
            self.name,
            "--config-name",
            &self.tenant.configuration.name
        ];
        assembly.add_container(
            "containers",
            container(SIDECAR, watch, readiness.prepare("readinessProbe")?),
        )?;
        let validate = array!["validate", "--tenant", self.name];
        assembly.add_container("initContainers", container(VALIDATOR, validate, Json::Null))
    }

    pub(super) fn part(
        &self,
        index: usize,
        pool: &Pool,
        shared: &TenantCommons,
    ) -> Result<Part, Invalid> {
        let mut assembly = Assembly {
            main: shared.assembly.main.clone(),
            pod: shared.assembly.pod.clone(),
        };
        let own = map([(TENANT_LABEL, self.name), (POOL_LABEL, &pool.name)]);
        let selector = overlay([&own, &map([(CONSOLE_LABEL, &self.console_service())])]);
        let mut terms = Terms {
            data_check: Some(layout::check),
            ..Terms::default()
        };
        let claims = check_labels("labels", &pool.labels, &selector)
            .and_then(|()| self.apply_pool(pool, &mut assembly, &mut terms))
            .and_then(|()| self.add_data(pool, shared, &mut assembly, &mut terms))
            .under(format!("pools[{index}]"))?;
        for (index, mount) in shared.additional_mounts.items().iter().enumerate() {
            add_everywhere(&mut assembly, &claims, mount)
                .under(format!("additionalVolumeMounts[{index}]"))?;
        }

        let (labels, annotations) = (
            inherited(&self.origin.labels),
            inherited(&self.origin.annotations),
        );
        let is_ordered = self.tenant.pod_management_policy == "OrderedReady";
        Ok(Part {
            name: pool.name.clone(),
            kind: Kind::STATEFUL_SET,
            workload: self.stateful_set(pool),
            labels: overlay([&labels, &own, &pool.labels]),
            annotations: overlay([&annotations, &pool.annotations]),
            replicas: pool.servers,
            spec: object! {
                "serviceName" => self.headless_service(),
                "podManagementPolicy" => if is_ordered { "OrderedReady" } else { "Parallel" },
                "volumeClaimTemplates" => (!claims.is_empty()).then_some(claims),
            },
            template: assembly.into_template(
                overlay([&labels, &selector, &pool.labels]),
                overlay([
                    &annotations,
                    &map([("min.io/revision", "0")]),
                    &pool.annotations,
                ]),
            ),
            selector,
            terms,
        })
    }

    fn apply_pool(
        &self,
        pool: &Pool,
        assembly: &mut Assembly,
        terms: &mut Terms,
    ) -> Result<(), Invalid> {
        check_annotations("annotations", &pool.annotations)?;
        assembly.set("resources", "resources", &pool.resources)?;
        for (field, value) in [
            ("affinity", Json::from(&pool.affinity)),
            ("nodeSelector", Json::from(&pool.node_selector)),
            ("tolerations", Json::from(&pool.tolerations)),
            (
                "topologySpreadConstraints",
                Json::from(&pool.topology_spread_constraints),
            ),
            ("runtimeClassName", Json::from(&pool.runtime_class_name)),
        ] {
            assembly.set_on_pod(field, field, value)?;
        }
        let contexts = pool.security_contexts()?;
        assembly.pod.set("securityContext", contexts.pod);
        assembly.main.set("securityContext", &contexts.container);
        terms.sealed = contexts.sealed;
        if self.tenant.operator_sidecar.is_none() {
            terms
                .sealed
                .retain(|place| !place.contains(&SIDECAR) && !place.contains(&VALIDATOR));
            return Ok(());
        }
        // The operator's container is the first in each list.
        for list in ContainerList::ALL.map(ContainerList::field) {
            assembly.pod.entry(list).items_mut()[0].set("securityContext", &contexts.container);
        }
        Ok(())
    }

    /// Mounts the data volumes, and returns all claim templates.
    fn add_data(
        &self,
        pool: &Pool,
        shared: &TenantCommons,
        assembly: &mut Assembly,
        terms: &mut Terms,
    ) -> Result<Vec<Json>, Invalid> {
        const SETTING: &str = "volumeClaimTemplate";
        let template = pool
            .volume_claim_template
            .as_ref()
            .map(claim)
            .transpose()
            .under(SETTING)?;
        let base = template
            .as_ref()
            .map_or("export", |template| template.get("metadata").name());
        // They go between the configuration and the certificates.
        let later_mounts = assembly.main.entry("volumeMounts").items_mut().split_off(1);
        let mut claims = Vec::new();
        for index in 0..pool.volumes_per_server {
            let name = format!("{base}{index}");
            let has_volume = assembly.pod.get("volumes").named(&name).is_set();
            if let Some(mut claim) = template.clone() {
                names::require_dns_label(&name, "metadata.name").under(SETTING)?;
                require(
                    !has_volume && !has_claim(&shared.claims, &name),
                    SETTING,
                    format!("another volume is called {name:?}"),
                )?;
                claim.entry("metadata").set("name", &name);
                claims.push(claim);
            } else {
                require(
                    has_volume,
                    SETTING,
                    format!("is required, unless additionalVolumes has {name:?}"),
                )?;
            }
            let number = if pool.volumes_per_server == 1 {
                String::new()
            } else {
                index.to_string()
            };
            let path = format!("{}{number}", self.mount_path());
            assembly.add_mount(mount(&name, &path))?;
            terms.data_paths.push(path);
        }
        later_mounts
            .into_iter()
            .try_for_each(|mount| assembly.add_mount(mount))?;
        Ok([claims, shared.claims.clone()].concat())
    }
}

fn has_claim(claims: &[Json], name: &str) -> bool {
    claims
        .iter()
        .any(|claim| claim.get("metadata").name() == name)
}

fn add_everywhere(assembly: &mut Assembly, claims: &[Json], mount: &Json) -> Result<(), Invalid> {
    let name = mount.name();
    let has_volume = assembly.pod.get("volumes").named(name).is_set() || has_claim(claims, name);
    require(
        has_volume,
        "name",
        format!("there is no volume {name:?}; add it to additionalVolumes"),
    )?;
    assembly.add_mount(mount.clone())?;
    for (_, containers) in assembly
        .pod
        .members_mut()
        .iter_mut()
        .filter(|(list, _)| ContainerList::of(list).is_some())
    {
        containers
            .items_mut()
            .iter_mut()
            .try_for_each(|container| add(container, "volumeMounts", mount.clone()))?;
    }
    Ok(())
}
