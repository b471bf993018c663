//! The headless, client and console Services.

use super::{API_PORT, CLIENT_SERVICE, CONSOLE_LABEL, Minio, SFTP_PORT, TENANT_LABEL};
use crate::blueprints::companion::Companion;
use crate::blueprints::settings::{Map, check_annotations, check_labels, map, overlay};
use crate::json::Json;
use crate::k8s::Invalid;
use crate::{array, object};

fn port(name: &str, port: u16, target: u16) -> Json {
    object! {"name" => name, "port" => port, "targetPort" => target, "protocol" => "TCP"}
}

impl Minio<'_> {
    pub(super) fn services(&self) -> Result<[Companion; 3], Invalid> {
        let (metadata, exposed) = (
            &self.tenant.service_metadata,
            self.tenant.expose_services.as_ref(),
        );
        let (selector, console) = (map([(TENANT_LABEL, self.name)]), self.console_service());
        let described = |setting: &str, name: &str, own: &Map, labels: &Map, annotations: &Map| {
            check_labels(
                &format!("serviceMetadata.{setting}ServiceLabels"),
                labels,
                &Map::new(),
            )?;
            check_annotations(
                &format!("serviceMetadata.{setting}ServiceAnnotations"),
                annotations,
            )?;
            let annotations = (!annotations.is_empty()).then_some(annotations);
            Ok(
                object! {"name" => name, "labels" => overlay([own, labels]), "annotations" => annotations},
            )
        };
        // With no word on exposure the type is not ours, and whatever somebody sets stays.
        let spec = |is_exposed: Option<bool>, port: Json| {
            let kind = is_exposed.map(|is_exposed| {
                if is_exposed {
                    "LoadBalancer"
                } else {
                    "ClusterIP"
                }
            });
            object! {"type" => kind, "selector" => &selector, "ports" => array![port]}
        };
        let service = |metadata: Json, spec: Json| {
            Companion::new("Service", metadata, object! {"spec" => spec})
        };

        let api = format!("{}-minio", self.scheme());
        let sftp = self
            .tenant
            .features
            .enable_sftp
            .then(|| port("sftp-port", SFTP_PORT, SFTP_PORT));
        let headless = object! {
            "clusterIP" => "None",
            // No server is ready until it has found the others.
            "publishNotReadyAddresses" => true,
            "selector" => &selector,
            "ports" => array![port(&api, API_PORT, API_PORT), sftp],
        };
        let (labels, annotations) = (
            &metadata.minio_service_labels,
            &metadata.minio_service_annotations,
        );
        let client = service(
            described("minio", CLIENT_SERVICE, &selector, labels, annotations)?,
            spec(
                exposed.map(|exposed| exposed.minio),
                port(&api, if self.has_tls() { 443 } else { 80 }, API_PORT),
            ),
        );
        let (labels, annotations) = (
            &metadata.console_service_labels,
            &metadata.console_service_annotations,
        );
        let console_port = port(
            &format!("{}-console", self.scheme()),
            self.console_port(),
            self.console_port(),
        );
        let console = service(
            described(
                "console",
                &console,
                &map([(CONSOLE_LABEL, &console)]),
                labels,
                annotations,
            )?,
            spec(exposed.map(|exposed| exposed.console), console_port),
        );
        Ok([
            service(
                object! {"name" => self.headless_service(), "labels" => &selector},
                headless,
            ),
            client,
            console,
        ])
    }
}
