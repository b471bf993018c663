//! Volumes for Nuxeo's folders, and the clustering that shares one of them.

use super::settings::{Storage, StorageType};
use super::{MAIN, Node};
use crate::blueprints::Under;
use crate::blueprints::assembly::{env, env_from_field, mount};
use crate::blueprints::companion::Companion;
use crate::blueprints::settings::{claim, require_size, volume};
use crate::json::Json;
use crate::k8s::shape::mount_path;
use crate::k8s::{Invalid, names, require};
use crate::model::is_claim_volume;
use crate::{array, object};

const BINARIES: &str = "binaries";
const CLUSTER_CONF: &str = "repository.binary.store=${env:NUXEO_BINARY_STORE}
nuxeo.cluster.enabled=true
nuxeo.cluster.nodeid=${env:POD_UID}";

impl StorageType {
    /// Its volume's name, its folder, and the variable that points there.
    fn layout(self) -> (&'static str, &'static str, Option<Json>) {
        const TRANSIENT: &str = "/var/lib/nuxeo/transientstore";
        match self {
            Self::Binaries => (
                BINARIES,
                "/var/lib/nuxeo/binaries",
                Some(env(
                    "NUXEO_BINARY_STORE",
                    "/var/lib/nuxeo/binaries/binaries",
                )),
            ),
            Self::TransientStore => (
                "transientstore",
                TRANSIENT,
                Some(env("NUXEO_TRANSIENT_STORE", TRANSIENT)),
            ),
            Self::Connect => ("connect", "/opt/nuxeo/connect", None),
            Self::Data => ("data", "/var/lib/nuxeo/data", None),
            Self::NuxeoTmp => ("nuxeotmp", "/opt/nuxeo/server/tmp", None),
        }
    }
}

/// A claim stays mounted when its `storage` goes, but without its variable Nuxeo would start on an empty store.
pub fn check_stores(earlier_pod: &Json, main: &Json) -> Option<String> {
    let earlier = earlier_pod.get("containers").named(MAIN);
    let is_claim_at = |folder: &str| {
        earlier.get("volumeMounts").items().iter().any(|mount| {
            mount_path(mount) == folder
                && is_claim_volume(earlier_pod.get("volumes").named(mount.name()))
        })
    };
    [StorageType::Binaries, StorageType::TransientStore].into_iter().find_map(|store| {
        let (_, folder, variable) = store.layout();
        let variable = variable?;
        let name = variable.name();
        let is_withdrawn = earlier.get("env").named(name).is_set() && main.get("env").named(name).is_null();
        (is_withdrawn && is_claim_at(folder)).then(|| {
            format!("no longer has the storage at {folder}, where this workload keeps data; restore it, or set {name} in the stub")
        })
    })
}

impl Node<'_> {
    pub(super) fn storage(&mut self) -> Result<(), Invalid> {
        for (index, storage) in self.set.storage.iter().enumerate() {
            self.add_storage(storage)
                .under(format!("storage[{index}]"))?;
        }
        Ok(())
    }

    fn add_storage(&mut self, storage: &Storage) -> Result<(), Invalid> {
        let (name, folder, variable) = storage.storage_type.layout();
        let present =
            |setting: &Option<Json>| setting.clone().filter(|setting| !setting.is_empty());
        let source = match (
            present(&storage.volume_claim_template),
            present(&storage.volume_source),
        ) {
            (Some(template), _) => self
                .add_claim(name, &template)
                .under("volumeClaimTemplate")?,
            (None, Some(source)) => {
                if source.get("emptyDir").is_set() || source.get("ephemeral").is_set() {
                    self.note_unshared(name);
                }
                source
            }
            (None, None) => {
                require(
                    storage.size.is_set(),
                    "",
                    "needs a size, a volumeSource or a volumeClaimTemplate",
                )?;
                require_size(&storage.size).under("size")?;
                let resources = object! {"requests" => object! {"storage" => &storage.size}};
                let template = object! {
                    "metadata" => object! {"name" => format!("{}-{name}-pvc", self.name)},
                    "spec" => object! {"accessModes" => array!["ReadWriteOnce"], "resources" => resources},
                };
                self.add_claim(name, &template)?
            }
        };
        self.assembly
            .attach(volume("volumeSource", name, &source)?, mount(name, folder))?;
        let Some(variable) = variable else {
            return Ok(());
        };
        self.terms.data_paths.push(folder.into());
        self.assembly.add_env(variable)
    }

    /// Returns the volume source for it.
    fn add_claim(&mut self, volume: &str, template: &Json) -> Result<Json, Invalid> {
        let claim = claim(template)?;
        let (metadata, spec) = (claim.get("metadata"), claim.get("spec"));
        names::require_object_name(metadata.name(), "metadata.name")?;
        if !spec
            .get("accessModes")
            .items()
            .contains(&"ReadWriteMany".into())
        {
            self.note_unshared(volume);
        }
        self.companions.push(Companion::new(
            "PersistentVolumeClaim",
            metadata.clone(),
            object! {"spec" => spec},
        ));
        Ok(object! {"persistentVolumeClaim" => object! {"claimName" => metadata.name()}})
    }

    fn note_unshared(&mut self, volume: &str) {
        if volume == BINARIES && self.set.cluster_enabled {
            self.terms.caveats.push((
                BINARIES,
                "clustered nodes must share it; use a ReadWriteMany claim",
            ));
        }
    }

    pub(super) fn clustering(&mut self) -> Result<(), Invalid> {
        if !self.set.cluster_enabled {
            return Ok(());
        }
        let has_binaries = self
            .set
            .storage
            .iter()
            .any(|storage| storage.storage_type == StorageType::Binaries);
        require(has_binaries, "", "needs storage of the type Binaries")?;
        self.conf.push(CLUSTER_CONF);
        self.assembly
            .add_env(env_from_field("POD_UID", "metadata.uid"))
    }
}
