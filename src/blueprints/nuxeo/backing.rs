//! Backing services: their Secrets, ConfigMaps and Services, passed on as variables and files.

use super::settings::{BackingService, Projection, Resource};
use super::stores::Store;
use super::{Node, TEMPLATES};
use crate::blueprints::Under;
use crate::blueprints::assembly::{
    MOST_ITEMS, env, env_from_key, mount, projected_volume, read_only,
};
use crate::blueprints::settings::require_room;
use crate::builders::certificates::source;
use crate::builders::literal;
use crate::json::Json;
use crate::k8s::{Invalid, names, require};

/// Each costs the start of a JVM whenever a pod starts.
const MOST_STORES: usize = 16;
const SERVICE: &str = "service";
pub(super) const FIRST_PORT: &str = "{.spec.ports[0].port}";
const CLUSTER_IP: &str = "{.spec.clusterIP}";

/// A key of a Secret or ConfigMap, mounted at a path.
#[derive(PartialEq)]
pub(super) struct File<'a> {
    /// Its kind and name.
    pub object: (&'static str, &'a str),
    pub key: &'a str,
    pub path: String,
}

/// What one service's folder holds.
#[derive(Default)]
struct Binding<'a> {
    files: Vec<File<'a>>,
    stores: Vec<Store<'a>>,
}

impl Binding<'_> {
    fn paths(&self) -> impl Iterator<Item = &str> {
        let made = self.stores.iter().flat_map(|store| store.transform.files());
        self.files.iter().map(|file| file.path.as_str()).chain(made)
    }
}

/// Where a service's files are mounted.
pub(super) fn folder(service: &str) -> String {
    format!("/etc/nuxeo-operator/binding/{service}")
}

impl<'a> Node<'a> {
    pub(super) fn backing_services(&mut self) -> Result<(), Invalid> {
        for (index, service) in self.nuxeo.backing_services.iter().enumerate() {
            self.bind(service)
                .under(format!("backingServices[{index}]"))?;
        }
        Ok(())
    }

    fn bind(&mut self, service: &'a BackingService) -> Result<(), Invalid> {
        let label = service.name.to_lowercase();
        let volume = format!("backing-{label}");
        require(!service.name.is_empty(), "name", "is required")?;
        require(
            names::is_dns_label(&volume),
            "name",
            "must be up to 55 letters, digits or inner dashes",
        )?;
        let mut binding = Binding::default();
        for (index, resource) in service.resources.iter().enumerate() {
            let at = format!("resources[{index}]");
            let object = resource.object().under(&at)?;
            for (index, projection) in resource.projections.iter().enumerate() {
                self.project(object, projection, &mut binding)
                    .under(format!("{at}.projections[{index}]"))?;
            }
        }
        let Binding { files, stores } = binding;
        let mut volume = (!files.is_empty()).then(|| projected_volume(&volume, sources(&files)));
        if !stores.is_empty() {
            volume = Some(self.make_stores(&label, &stores, volume).under("name")?);
        }
        if let Some(volume) = volume {
            let mount = read_only(mount(volume.name(), &folder(&service.name)));
            self.assembly.attach(volume, mount).under("name")?;
        }
        self.conf.push(&service.nuxeo_conf);
        if service.template.is_empty() {
            return Ok(());
        }
        self.assembly
            .merge_env(TEMPLATES, ',', &literal(&service.template))
            .under("template")
    }

    fn project(
        &mut self,
        object: (&'static str, &'a str),
        projection: &'a Projection,
        binding: &mut Binding<'a>,
    ) -> Result<(), Invalid> {
        let Projection {
            from: key,
            env,
            mount: path,
            ..
        } = projection;
        if object.0 == SERVICE {
            return self.project_service(object.1, projection);
        }
        if let Some(transform) = &projection.transform {
            let is_alone = key.is_empty() && env.is_empty() && path.is_empty();
            require(is_alone, "transform", "excludes from, env and mount")?;
            self.accept_transform(transform).under("transform")?;
            let is_free = |file| binding.paths().all(|other| other != file);
            let are_free = transform.files().all(is_free) && transform.store != transform.password;
            require(
                are_free,
                "transform",
                "another file has the name of its store or password",
            )?;
            binding.stores.push(Store { object, transform });
            return require_room(binding.stores.len(), MOST_STORES, "stores");
        }
        require(
            names::is_data_key(key),
            "from",
            "must be a key: letters, digits and -_.",
        )?;
        if !env.is_empty() {
            names::require_env_name(env, "env")?;
            return self
                .assembly
                .add_env(env_from_key(env, object.0, object.1, key))
                .under("env");
        }
        require(!path.is_empty(), "", "needs env or mount")?;
        require(
            path.split('/').all(names::is_data_key),
            "mount",
            "must be a relative path of letters, digits and -_.",
        )?;
        let file = File {
            object,
            key,
            path: path.clone(),
        };
        if !binding.files.contains(&file) {
            let is_mounted = binding
                .files
                .iter()
                .any(|other| (other.object, other.key) == (object, key.as_str()));
            require(
                !is_mounted,
                "from",
                "this key is already mounted at another path",
            )?;
            require(
                binding.paths().all(|other| other != path),
                "mount",
                "another key is mounted at this path",
            )?;
            binding.files.push(file);
        }
        require_room(binding.files.len(), MOST_ITEMS, "files")
    }

    /// The kubelet gives each pod variables for the Services of its namespace, so nothing has to be read.
    fn project_service(&mut self, service: &str, projection: &Projection) -> Result<(), Invalid> {
        let is_variable =
            projection.value && !projection.env.is_empty() && projection.transform.is_none();
        require(is_variable, "", "a Service needs env and value: true")?;
        names::require_env_name(&projection.env, "env")?;
        let suffix = match projection.from.as_str() {
            FIRST_PORT => "SERVICE_PORT",
            CLUSTER_IP => "SERVICE_HOST",
            _ => {
                return Err(Invalid::new(
                    "from",
                    format!("must be {FIRST_PORT} or {CLUSTER_IP}"),
                ));
            }
        };
        self.assembly.pod.set("enableServiceLinks", true);
        let prefix = service.to_uppercase().replace('-', "_");
        let variable = env(&projection.env, format!("$({prefix}_{suffix})"));
        self.assembly.add_env(variable).under("env")
    }
}

/// One source for each object, in the order of its first file.
pub(super) fn sources(files: &[File]) -> Json {
    let is_first = |(index, file): &(usize, &File)| {
        files[..*index]
            .iter()
            .all(|other| other.object != file.object)
    };
    let of_object = |(_, first): (usize, &File)| {
        let own = files.iter().filter(|file| file.object == first.object);
        source(
            first.object.0,
            first.object.1,
            own.map(|file| (file.key, file.path.clone())),
        )
    };
    files
        .iter()
        .enumerate()
        .filter(is_first)
        .map(of_object)
        .collect()
}

impl Resource {
    /// Its kind, as a volume source spells it, and its name.
    fn object(&self) -> Result<(&'static str, &str), Invalid> {
        let is_core = self.group.is_empty() && matches!(self.version.as_str(), "" | "v1");
        let kind = ["secret", "configMap", SERVICE]
            .into_iter()
            .find(|kind| is_core && kind.eq_ignore_ascii_case(&self.kind));
        let rule = "only a v1 Secret, ConfigMap or Service is supported; copy other objects' values into a ConfigMap";
        let kind = kind.ok_or_else(|| Invalid::new("kind", rule))?;
        names::require_object_name(&self.name, "name")?;
        Ok((kind, &self.name))
    }
}
