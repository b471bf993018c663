//! Transforms: Java stores that an init container makes from PEM, each time a pod starts.
//!
//! So fitout reads no Secret and writes none, and a renewed certificate needs only a restart. The stores stay in
//! the pod's memory, where a password protects nothing; Java wants one, and gets the pod's UID.

use super::Node;
use super::backing::{File, sources};
use super::settings::{StoreType, Transform};
use crate::blueprints::assembly::{env_from_field, mount, projected_volume, read_only};
use crate::builders::literal;
use crate::builders::sidecars::prepare_container;
use crate::json::Json;
use crate::k8s::{Invalid, names, require};
use crate::{array, object};

const SCRIPT: &str = include_str!("stores.sh");
const PLAIN: &str = "/fitout/plain";
const PEM: &str = "/fitout/pem";
const MADE: &str = "/fitout/stores";
const POD_UID: &str = "metadata.uid";

/// A store, with the kind and name of the object that has its PEM.
pub(super) struct Store<'a> {
    pub object: (&'static str, &'a str),
    pub transform: &'a Transform,
}

impl Transform {
    /// The files that it makes.
    pub(super) fn files(&self) -> impl Iterator<Item = &str> {
        let files = [self.store.as_str(), &self.password].into_iter();
        files.filter(|file| !file.is_empty())
    }

    fn check(&self) -> Result<(), Invalid> {
        names::require_data_key(&self.cert, "cert")?;
        names::require_data_key(&self.store, "store")?;
        match self.kind {
            StoreType::KeyStore => names::require_data_key(&self.private_key, "privateKey")?,
            StoreType::TrustStore => {
                require(
                    self.private_key.is_empty(),
                    "privateKey",
                    "is only for a KeyStore",
                )?;
            }
        }
        if !self.password.is_empty() {
            names::require_data_key(&self.password, "password")?;
        }
        Ok(())
    }
}

impl Node<'_> {
    /// Checks a transform, and gives Nuxeo its password.
    pub(super) fn accept_transform(&mut self, transform: &Transform) -> Result<(), Invalid> {
        transform.check()?;
        if transform.pass_env.is_empty() {
            return Ok(());
        }
        names::require_env_name(&transform.pass_env, "passEnv")?;
        let password = env_from_field(&transform.pass_env, POD_UID);
        self.assembly
            .add_env(password)
            .map_err(|fault| fault.under("passEnv"))
    }

    /// Adds the init container of one backing service, and gives the volume that it fills. A folder can show only
    /// one volume, so the container copies the service's `plain` files into that one too.
    pub(super) fn make_stores(
        &mut self,
        service: &str,
        stores: &[Store],
        plain: Option<Json>,
    ) -> Result<Json, Invalid> {
        let (name, pem) = (format!("stores-{service}"), format!("pem-{service}"));
        let mut inputs: Vec<File> = Vec::new();
        let mut args = vec![PLAIN.to_owned(), MADE.to_owned()];
        for Store { object, transform } in stores {
            args.extend([transform.store.clone(), transform.password.clone()]);
            for key in [&transform.cert, &transform.private_key] {
                if key.is_empty() {
                    args.push(String::new());
                    continue;
                }
                let file = File {
                    object: *object,
                    key,
                    path: format!("{}/{}/{key}", object.0, object.1),
                };
                args.push(format!("{PEM}/{}", file.path));
                if !inputs.contains(&file) {
                    inputs.push(file);
                }
            }
        }
        let mut mounts = vec![mount(&name, MADE), read_only(mount(&pem, PEM))];
        self.assembly
            .add_volume(projected_volume(&pem, sources(&inputs)))?;
        if let Some(plain) = plain {
            mounts.push(read_only(mount(plain.name(), PLAIN)));
            self.assembly.add_volume(plain)?;
        }
        let main = &self.assembly.main;
        let mut container = object! {
            "name" => &name,
            "image" => main.get("image"),
            "imagePullPolicy" => main.get("imagePullPolicy"),
            "command" => array!["sh", "-c", literal(SCRIPT), "stores"],
            "args" => args.into_iter().map(Json::from).collect::<Json>(),
            "env" => array![env_from_field("STORE_PASSWORD", POD_UID)],
            // A quota may ask for them, and these add nothing to the pod's total.
            "resources" => main.get("resources"),
            "volumeMounts" => mounts,
        };
        if !self.nuxeo.store_image.is_empty() {
            container.set("image", &self.nuxeo.store_image);
            container.remove("imagePullPolicy");
        }
        self.assembly
            .add_container("initContainers", prepare_container(&container)?)?;
        Ok(object! {"name" => name, "emptyDir" => object! {"medium" => "Memory"}})
    }
}
