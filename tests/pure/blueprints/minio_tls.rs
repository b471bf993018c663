//! MinIO's certificates and Services.

use fitout::blueprints::companion::{Certificate, Companion};
use support::blueprints::*;

fn layout(settings: &str) -> Vec<String> {
    minio("requestAutoCert: false")
        .set("", settings)
        .built()
        .projection("t-tls")
}

fn certificate(doc: &Doc) -> Option<Certificate> {
    doc.companions()
        .into_iter()
        .find_map(|companion| match companion {
            Companion::Certificate(certificate) => Some(certificate),
            Companion::Manifest(_) => None,
        })
}

#[test]
fn m2_c6_tls_is_on_with_an_automatic_or_an_external_server_certificate() {
    for (settings, is_on) in [
        ("", true),
        ("requestAutoCert: false", false),
        (
            "requestAutoCert: false, externalCertSecret: [{name: own}]",
            true,
        ),
        (
            "requestAutoCert: false, externalCaCertSecret: [{name: ca}]",
            false,
        ),
    ] {
        assert_eq!(
            minio(settings).built().args().contains(":9443 https://"),
            is_on,
            "{settings}"
        );
    }
}

#[test]
fn m18_m19_m20_server_certificates_by_type_and_then_the_automatic_one() {
    let secrets = "[{name: a, type: kubernetes.io/tls}, {name: b, type: cert-manager.io/v1alpha2}, {name: c, type: Opaque}]";
    assert_eq!(
        layout(&format!(
            "requestAutoCert: true, externalCertSecret: {secrets}"
        )),
        [
            "a: tls.crt>public.crt tls.key>private.key tls.crt>CAs/public.crt",
            "b: tls.crt>hostname-1/public.crt tls.key>hostname-1/private.key ca.crt>CAs/hostname-1.crt",
            "c: public.crt>hostname-2/public.crt private.key>hostname-2/private.key public.crt>CAs/hostname-2.crt",
            "t-tls: public.crt>hostname-3/public.crt private.key>hostname-3/private.key public.crt>CAs/hostname-3.crt",
        ]
    );
    minio("externalCertSecret: [{name: Bad}]").refuses("externalCertSecret[0].name: must be");
}

#[test]
fn m21_m22_client_certificates_and_then_authorities() {
    assert_eq!(
        layout(
            "externalCaCertSecret: [{name: c}, {name: d, type: cert-manager.io/v1}],
             externalClientCertSecrets: [{name: a, type: kubernetes.io/tls}, {name: b, type: cert-manager.io/v1}]"
        ),
        [
            "a: tls.crt>client-0/client.crt tls.key>client-0/client.key",
            "b: tls.crt>client-1/client.crt tls.key>client-1/client.key ca.crt>CAs/client-ca-1.crt",
            "c: public.crt>CAs/ca-0.crt",
            "d: ca.crt>CAs/ca-1.crt",
        ]
    );
}

#[test]
fn m23_mq1_each_kes_secret_is_read_by_its_own_type() {
    let (usual_client, usual_server) = (
        "t-client-tls: public.crt>client.crt private.key>client.key",
        "t-kes-tls: public.crt>CAs/kes.crt",
    );
    assert_eq!(layout("kes: {}"), [usual_client, usual_server]);
    let client = "externalClientCertSecret: {name: me, type: cert-manager.io/v1}";
    assert_eq!(
        layout(&format!("kes: {{}}, {client}")),
        ["me: tls.crt>client.crt tls.key>client.key", usual_server]
    );
    let server = "kes: {externalCertSecret: {name: kes, type: cert-manager.io/v1}}";
    assert_eq!(layout(server), [usual_client, "kes: tls.crt>CAs/kes.crt"]);
    assert!(layout(client).is_empty());
}

#[test]
fn c10_the_automatic_certificate_names_every_service_and_server() {
    let hosts = certificate(&minio("hostsTemplate: 'm{{.Ellipsis}}.corp'"))
        .unwrap()
        .hosts;
    for host in [
        "minio",
        "minio.shop.svc.cluster.local",
        "t-console.shop.svc",
        "*.t-hl.shop.svc.cluster.local",
        "m3.corp",
    ] {
        assert!(
            hosts.iter().any(|known| known == host),
            "{host} is not in {hosts:?}"
        );
    }
    assert_eq!(certificate(&minio("requestAutoCert: false")), None);
}

#[test]
fn c1_the_console_service() {
    let spec = |settings| {
        minio(settings)
            .companion("Service", "t-console")
            .get("spec")
            .clone()
    };
    let expected = |name, port| {
        format!(
            "{{selector: {{v1.min.io/tenant: t}}, ports: [{{name: {name}, port: {port}, targetPort: {port}, protocol: TCP}}]}}"
        )
    };
    is(&spec(""), &expected("https-console", 9443));
    is(
        &spec("requestAutoCert: false"),
        &expected("http-console", 9090),
    );
}

#[test]
fn c2_cq3_the_console_services_type_and_metadata() {
    let console = |settings| minio(settings).companion("Service", "t-console");
    is(
        console("").get("metadata"),
        "{name: t-console, labels: {v1.min.io/console: t-console}}",
    );
    has(
        &console("exposeServices: {minio: true}"),
        "{spec: {type: ClusterIP}}",
    );
    has(
        &console("exposeServices: {console: true}"),
        "{spec: {type: LoadBalancer}}",
    );
    let own = console(
        "serviceMetadata: {consoleServiceLabels: {v1.min.io/console: mine, a: b}, consoleServiceAnnotations: {c: d}}",
    );
    is(
        own.get("metadata"),
        "{name: t-console, labels: {v1.min.io/console: mine, a: b}, annotations: {c: d}}",
    );
}

#[test]
fn the_headless_and_client_services() {
    let doc = minio(
        "features: {enableSFTP: true}, exposeServices: {minio: true}, serviceMetadata: {minioServiceLabels: {a: b}}",
    );
    let headless = "{spec: {clusterIP: None, publishNotReadyAddresses: true, ports: [{port: 9000}, {port: 8022}]}}";
    has(&doc.companion("Service", "t-hl"), headless);
    let client = "{metadata: {labels: {a: b}}, spec: {type: LoadBalancer, ports: [{name: https-minio, port: 443, targetPort: 9000}]}}";
    has(&doc.companion("Service", "minio"), client);
    has(
        &minio("requestAutoCert: false").companion("Service", "minio"),
        "{spec: {ports: [{name: http-minio, port: 80}]}}",
    );
}
