//! Backing services: their Secrets and ConfigMaps, passed on as variables and files.

use super::settings::{BackingService, Projection, Resource};
use super::{Node, TEMPLATES};
use crate::blueprints::Under;
use crate::blueprints::assembly::{MOST_ITEMS, env_from_key, mount, projected_volume, read_only};
use crate::blueprints::settings::require_room;
use crate::builders::certificates::source;
use crate::builders::literal;
use crate::json::Json;
use crate::k8s::{Invalid, names, require};

/// A key of a Secret or ConfigMap, mounted at a path.
#[derive(PartialEq)]
struct File<'a> {
    /// Its kind and name.
    object: (&'static str, &'a str),
    key: &'a str,
    path: &'a str,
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
        let volume = format!("backing-{}", service.name.to_lowercase());
        require(!service.name.is_empty(), "name", "is required")?;
        require(
            names::is_dns_label(&volume),
            "name",
            "must be up to 55 letters, digits or inner dashes",
        )?;
        let mut files = Vec::new();
        for (index, resource) in service.resources.iter().enumerate() {
            let at = format!("resources[{index}]");
            let object = resource.object().under(&at)?;
            for (index, projection) in resource.projections.iter().enumerate() {
                self.project(object, projection, &mut files)
                    .under(format!("{at}.projections[{index}]"))?;
            }
        }
        if !files.is_empty() {
            let folder = format!("/etc/nuxeo-operator/binding/{}", service.name);
            let mount = read_only(mount(&volume, &folder));
            self.assembly
                .attach(projected_volume(&volume, sources(&files)), mount)
                .under("name")?;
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
        files: &mut Vec<File<'a>>,
    ) -> Result<(), Invalid> {
        let Projection {
            from: key,
            env,
            mount: path,
        } = projection;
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
        let file = File { object, key, path };
        if !files.contains(&file) {
            let is_mounted = files
                .iter()
                .any(|other| (other.object, other.key) == (object, key.as_str()));
            require(
                !is_mounted,
                "from",
                "this key is already mounted at another path",
            )?;
            require(
                files.iter().all(|other| other.path != path),
                "mount",
                "another key is mounted at this path",
            )?;
            files.push(file);
        }
        require_room(files.len(), MOST_ITEMS, "files")
    }
}

/// One source for each object, in the order of its first file.
fn sources(files: &[File]) -> Json {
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
            own.map(|file| (file.key, file.path.into())),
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
        let kind = ["secret", "configMap"]
            .into_iter()
            .find(|kind| is_core && kind.eq_ignore_ascii_case(&self.kind));
        let rule =
            "only a v1 Secret or ConfigMap is supported; copy other objects' values into one";
        let kind = kind.ok_or_else(|| Invalid::new("kind", rule))?;
        names::require_object_name(&self.name, "name")?;
        Ok((kind, &self.name))
    }
}
