//! TLS for the interactive node set, by nginx or by Nuxeo itself.

use super::settings::Nginx;
use super::{Node, TEMPLATES};
use crate::blueprints::assembly::{empty_volume, env_from_key, mount, object_volume, read_only};
use crate::blueprints::companion::Companion;
use crate::blueprints::settings::{container_field, given};
use crate::k8s::{Invalid, names};
use crate::{array, object};

const TLS_CONF: &str = "nuxeo.server.https.port=8443
nuxeo.server.https.keystoreFile=/etc/secrets/tls-keystore/keystore.jks
nuxeo.server.https.keystorePass=${env:TLS_KEYSTORE_PASS}";

impl Node<'_> {
    fn has_nginx(&self) -> bool {
        self.set.interactive && self.nuxeo.rev_proxy.nginx != Nginx::default()
    }

    /// Whether Nuxeo itself listens for TLS.
    pub(super) fn serves_tls(&self) -> bool {
        self.set.interactive && !self.has_nginx() && !self.set.nuxeo_config.tls_secret.is_empty()
    }

    pub(super) fn nginx(&mut self) -> Result<(), Invalid> {
        if !self.has_nginx() {
            return Ok(());
        }
        let nginx = &self.nuxeo.rev_proxy.nginx;
        let generated = format!("{}-nginx-config", self.name);
        let config_map = given(&nginx.config_map).unwrap_or(&generated);
        names::require_object_name(config_map, "configMap")?;
        if nginx.config_map.is_empty() {
            let files = object! {"nginx.conf" => include_str!("nginx.conf"), "proxy.conf" => include_str!("proxy.conf")};
            self.companions
                .push(Companion::config_map(config_map, files));
            if nginx.secret.is_empty() {
                self.terms.caveats.push((
                    "nginx-conf",
                    "nginx needs a certificate; set revProxy.nginx.secret",
                ));
            }
        }
        let mut volumes = vec![
            (
                empty_volume("nginx-cache"),
                mount("nginx-cache", "/var/cache/nginx"),
            ),
            (empty_volume("nginx-tmp"), mount("nginx-tmp", "/var/tmp")),
            (
                object_volume("nginx-conf", "configMap", config_map, &[]),
                read_only(mount("nginx-conf", "/etc/nginx/")),
            ),
        ];
        if let Some(secret) = given(&nginx.secret) {
            names::require_object_name(secret, "secret")?;
            let mount = read_only(mount("nginx-cert", "/etc/secrets/"));
            volumes.push((object_volume("nginx-cert", "secret", secret, &[]), mount));
        }
        let (volumes, mounts): (Vec<_>, Vec<_>) = volumes.into_iter().unzip();
        volumes
            .into_iter()
            .try_for_each(|volume| self.assembly.add_volume(volume))?;
        let container = object! {
            "name" => "nginx",
            "image" => container_field("image", "image", given(&nginx.image).unwrap_or("nginx:latest"))?,
            "imagePullPolicy" => container_field("imagePullPolicy", "imagePullPolicy", &nginx.image_pull_policy)?,
            "ports" => array![object! {"name" => "nginx-port", "containerPort" => 8443}],
            "volumeMounts" => mounts,
        };
        let taken = |_| {
            Invalid::new(
                "",
                "adds the container \"nginx\"; rename the other one of that name",
            )
        };
        self.assembly
            .add_container("containers", container)
            .map_err(taken)
    }

    pub(super) fn own_tls(&mut self) -> Result<(), Invalid> {
        const VOLUME: &str = "tls-keystore";
        if !self.serves_tls() {
            return Ok(());
        }
        let secret = &self.set.nuxeo_config.tls_secret;
        names::require_object_name(secret, "")?;
        let volume = object_volume(
            VOLUME,
            "secret",
            secret,
            &[("keystore.jks", "keystore.jks")],
        );
        self.assembly.attach(
            volume,
            read_only(mount(VOLUME, "/etc/secrets/tls-keystore")),
        )?;
        self.assembly.add_env(env_from_key(
            "TLS_KEYSTORE_PASS",
            "secret",
            secret,
            "keystorePass",
        ))?;
        self.conf.push(TLS_CONF);
        self.assembly.merge_env(TEMPLATES, ',', "https")
    }
}
