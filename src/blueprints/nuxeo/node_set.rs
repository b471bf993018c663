//! A node set's Deployment, step by step.

use super::settings::{NodeSet, Nuxeo};
use super::{JAVA_OPTS, MAIN, Node, SERVICE_ACCOUNT, TEMPLATES, object_behind, storage};
use crate::blueprints::Under;
use crate::blueprints::assembly::{Assembly, env, mount, object_volume, read_only};
use crate::blueprints::companion::Companion;
use crate::blueprints::part::{Part, Terms};
use crate::blueprints::settings::{Map, given, map, volume};
use crate::builders::literal;
use crate::builders::probes::HttpProbe;
use crate::json::Json;
use crate::k8s::shape::{HANDLERS, mount_path};
use crate::k8s::{Invalid, api_defaults, names, require};
use crate::model::Kind;
use crate::{array, object};

const NODE_SET_LABEL: &str = "nuxeoNodeSet";
/// The image's entry point picks up the files in this folder.
const INIT_FOLDER: &str = "/docker-entrypoint-initnuxeo.d";

impl<'a> Node<'a> {
    pub(super) fn new(name: &'a str, nuxeo: &'a Nuxeo, set: &'a NodeSet) -> Self {
        let terms = Terms {
            added_selector_label: Some(NODE_SET_LABEL),
            data_check: Some(storage::check_stores),
            composed_variables: &[JAVA_OPTS, TEMPLATES],
            ..Terms::default()
        };
        Node {
            name,
            nuxeo,
            set,
            assembly: Assembly::new(MAIN),
            terms,
            companions: Vec::new(),
            conf: Vec::new(),
        }
    }

    /// `at` is the node set's place in the settings.
    pub(super) fn build(mut self, at: &str) -> Result<(Part, Vec<Companion>), Invalid> {
        let (nuxeo, config) = (self.nuxeo, format!("{at}.nuxeoConfig"));
        self.assembly.set(
            "nuxeoImage",
            "image",
            given(&nuxeo.nuxeo_image).unwrap_or("nuxeo:latest"),
        )?;
        self.assembly.set(
            "imagePullPolicy",
            "imagePullPolicy",
            &nuxeo.image_pull_policy,
        )?;
        self.basics().under(at)?;
        self.storage().under(at)?;
        self.assembly
            .add_containers("containers", "containers", &nuxeo.containers)?;
        self.assembly
            .add_containers("initContainers", "initContainers", &nuxeo.init_containers)?;
        self.java_options().under(&config)?;
        self.variables().under(&config)?;
        self.jvm_pki().under(&config)?;
        self.offline_packages().under(&config)?;
        self.clid().under("clid")?;
        self.clustering().under(format!("{at}.clusterEnabled"))?;
        self.contributions().under(at)?;
        self.backing_services()?;
        self.nginx().under("revProxy.nginx")?;
        self.own_tls().under(format!("{config}.tlsSecret"))?;
        self.assembly.add_volumes("volumes", &nuxeo.volumes)?;
        self.nuxeo_conf().under(format!("{config}.nuxeoConf"))?;
        Ok(self.finish())
    }

    fn workload(&self) -> String {
        format!("{}-{}", self.name, self.set.name)
    }

    fn finish(self) -> (Part, Vec<Companion>) {
        let mut selector = map([
            ("app", "nuxeo"),
            ("nuxeoCr", self.name),
            (NODE_SET_LABEL, &self.set.name),
        ]);
        selector.extend(
            self.set
                .interactive
                .then(|| ("interactive".into(), "true".into())),
        );
        let pace = object! {"maxSurge" => "25%", "maxUnavailable" => "25%"};
        let part = Part {
            name: self.set.name.clone(),
            kind: Kind::DEPLOYMENT,
            workload: self.workload(),
            labels: Map::new(),
            annotations: Map::new(),
            replicas: self.set.replicas.unwrap_or(1),
            spec: object! {
                "progressDeadlineSeconds" => 600,
                "revisionHistoryLimit" => 10,
                "strategy" => object! {"type" => "RollingUpdate", "rollingUpdate" => pace},
            },
            template: self.assembly.into_template(selector.clone(), Map::new()),
            selector,
            terms: self.terms,
        };
        (part, self.companions)
    }

    fn basics(&mut self) -> Result<(), Invalid> {
        let set = self.set;
        self.assembly.pod.set("serviceAccountName", SERVICE_ACCOUNT);
        for field in [
            "terminationGracePeriodSeconds",
            "dnsPolicy",
            "schedulerName",
        ] {
            self.assembly
                .pod
                .set(field, api_defaults::of(field, &Json::Null));
        }
        self.assembly
            .main
            .set("ports", array![object! {"containerPort" => 8080}]);
        self.assembly.set("env", "env", &set.env)?;
        self.assembly
            .set("resources", "resources", &set.resources)?;
        for (field, own) in [
            ("livenessProbe", &set.liveness_probe),
            ("readinessProbe", &set.readiness_probe),
        ] {
            let probe = self.probe(field, own.clone().unwrap_or_default())?;
            self.assembly.set(field, field, probe)?;
        }
        Ok(())
    }

    /// The user's probe, with the default one's handler and numbers where it has none.
    fn probe(&self, field: &str, mut probe: Json) -> Result<Json, Invalid> {
        require(
            probe.is_null() || probe.is_object(),
            field,
            "must be a Probe",
        )?;
        let (scheme, port) = if self.serves_tls() {
            ("HTTPS", 8443)
        } else {
            ("HTTP", 8080)
        };
        let usual = HttpProbe {
            path: Some("/nuxeo/runningstatus".into()),
            port: port.into(),
            scheme: Some(scheme.into()),
            initial_delay_seconds: Some(15),
            timeout_seconds: Some(3),
            ..HttpProbe::default()
        };
        let has_handler = HANDLERS.iter().any(|handler| probe.get(handler).is_set());
        for (key, value) in usual.prepare(field)?.members() {
            if probe.get(key).is_zero() && !(has_handler && key == "httpGet") {
                probe.set(key, value);
            }
        }
        Ok(probe)
    }

    fn variables(&mut self) -> Result<(), Invalid> {
        let config = &self.set.nuxeo_config;
        for (setting, variable, list) in [
            ("nuxeoTemplates", TEMPLATES, &config.nuxeo_templates),
            ("nuxeoPackages", "NUXEO_PACKAGES", &config.nuxeo_packages),
        ] {
            list.iter()
                .try_for_each(|item| self.assembly.merge_env(variable, ',', &literal(item)))
                .under(setting)?;
        }
        for (setting, variable, value) in [
            ("nuxeoUrl", "NUXEO_URL", &config.nuxeo_url),
            ("nuxeoName", "NUXEO_ENV_NAME", &config.nuxeo_name),
        ] {
            if !value.is_empty() {
                self.assembly
                    .add_env(env(variable, literal(value)))
                    .under(setting)?;
            }
        }
        Ok(())
    }

    /// Mounts one key of a Secret or ConfigMap as a file in `folder`, read-only.
    fn attach_file(
        &mut self,
        volume: &str,
        (kind, object): (&str, &str),
        folder: &str,
        file: &str,
    ) -> Result<(), Invalid> {
        let mount = read_only(file_mount(volume, folder, file));
        self.assembly
            .attach(object_volume(volume, kind, object, &[(file, file)]), mount)
    }

    fn offline_packages(&mut self) -> Result<(), Invalid> {
        for (index, package) in self.set.nuxeo_config.offline_packages.iter().enumerate() {
            let (at, file) = (format!("offlinePackages[{index}]"), &package.package_name);
            require(
                names::is_data_key(file),
                "packageName",
                "must be a key: letters, digits and -_.",
            )
            .under(&at)?;
            let name = format!("offline-package-{index}");
            // With both, the ConfigMap counts.
            let mut source = package.value_from.clone();
            if source.get("configMap").is_set() {
                source.remove("secret");
            }
            let source = volume("valueFrom", &name, &source).under(&at)?;
            let object = object_behind(&source).ok_or_else(needs_object).under(&at)?;
            self.attach_file(&name, object, INIT_FOLDER, file)
                .under(&at)?;
        }
        Ok(())
    }

    fn clid(&mut self) -> Result<(), Invalid> {
        const FILE: &str = "instance.clid";
        let Some(clid) = given(&self.nuxeo.clid) else {
            return Ok(());
        };
        let config_map = format!("{}-nuxeo-clid", self.name);
        self.companions
            .push(Companion::config_map(&config_map, object! {FILE => clid}));
        self.attach_file(
            "nuxeo-clid",
            ("configMap", &config_map),
            "/var/lib/nuxeo/data",
            FILE,
        )
    }

    /// The lines of `nuxeo.conf` that are right only beside this template: those that other settings add, and the
    /// inline ones that name a variable or a mount.
    fn lines_tied_to_template(&self, inline: &str) -> Json {
        let mounts = self.assembly.main.get("volumeMounts").items();
        let is_tied = |line: &&str| {
            line.contains("${env:") || mounts.iter().any(|mount| line.contains(mount_path(mount)))
        };
        let added = self.conf.iter().flat_map(|part| part.lines());
        let lines = inline.lines().filter(is_tied).chain(added);
        lines.filter_map(|line| given(line.trim())).collect()
    }

    fn nuxeo_conf(&mut self) -> Result<(), Invalid> {
        const FILE: &str = "nuxeo.conf";
        const VOLUME: &str = "nuxeo-conf";
        let inline = self.set.nuxeo_config.nuxeo_conf.inline.as_str();
        let parts = std::iter::once(&inline)
            .chain(&self.conf)
            .filter_map(|part| given(part.trim()));
        let text: String = parts.flat_map(|part| [part, "\n"]).collect();
        let source = match self
            .set
            .nuxeo_config
            .nuxeo_conf
            .value_from
            .as_ref()
            .filter(|source| !source.is_empty())
        {
            Some(source) => {
                let rule = "cannot stand beside inline, clusterEnabled, tlsSecret or a backing service's nuxeoConf";
                require(text.is_empty(), "valueFrom", rule)?;
                let source = volume("valueFrom", VOLUME, source)?;
                object_behind(&source).ok_or_else(needs_object)?;
                source
            }
            None if text.is_empty() => return Ok(()),
            None => {
                let name = format!("{}-nuxeo-conf", self.workload());
                let (data, tied) = (object! {FILE => text}, self.lines_tied_to_template(inline));
                let config_map = if tied.is_empty() {
                    Companion::config_map(&name, data)
                } else {
                    Companion::versioned_config_map(&name, &tied, data)
                };
                let source = object_volume(
                    VOLUME,
                    "configMap",
                    config_map.identity().1,
                    &[(FILE, FILE)],
                );
                self.companions.push(config_map);
                self.terms.versioned_volume = Some(VOLUME);
                source
            }
        };
        self.assembly
            .attach(source, file_mount(VOLUME, INIT_FOLDER, FILE))
    }
}

fn file_mount(volume: &str, folder: &str, file: &str) -> Json {
    let mut mount = mount(volume, &format!("{folder}/{file}"));
    mount.set("subPath", file);
    mount
}

fn needs_object() -> Invalid {
    Invalid::new("valueFrom", "must be a configMap or a secret")
}
