//! Nuxeo's backing services beyond plain keys: values, Java stores and presets.

use std::process::Command;

use support::blueprints::*;
use support::{Scratch, run};

use super::nuxeo_config::projecting;

const AT: &str = "backingServices[0].resources[0]";
const TRUST: &str = "{transform: {type: TrustStore, cert: ca.crt, store: trust.jks, password: trust.pass, passEnv: TRUST}}";
const KEYS: &str =
    "{transform: {type: KeyStore, cert: tls.crt, privateKey: tls.key, store: keys.jks}}";

fn preset(kind: &str, settings: &str) -> Doc {
    nuxeo(&format!(
        "backingServices: [{{preConfigured: {{type: {kind}, resource: x-1, settings: {{{settings}}}}}}}]"
    ))
}

/// Asserts that `nuxeo.conf` has these lines, and that the pod has each variable and folder that it names.
#[track_caller]
fn assert_configures(doc: &Doc, lines: &[&str]) {
    let built = doc.built();
    let name = built.volume("nuxeo-conf").get("configMap").name();
    let config_map = doc.companion("ConfigMap", name);
    let conf = config_map.at(&["data", "nuxeo.conf"]).text();
    for line in lines {
        assert!(conf.lines().any(|own| own == *line), "no {line} in {conf}");
    }
    for rest in conf.split("${env:").skip(1) {
        let variable = rest.split('}').next().unwrap_or_default();
        assert!(built.env(variable).is_set(), "no variable {variable}");
    }
    for rest in conf.split("/binding/").skip(1) {
        let folder = format!("/binding/{} ro", rest.split('/').next().unwrap_or_default());
        assert!(built.mounts().iter().any(|mount| mount.ends_with(&folder)));
    }
}

#[test]
fn n18_a_value_is_passed_without_being_read() {
    let secret = projecting("Secret", "{from: a, env: A, value: true}").built();
    is(
        secret.env("A").get("valueFrom"),
        "{secretKeyRef: {name: db, key: a}}",
    );
    let service = projecting(
        "Service",
        "{from: '{.spec.clusterIP}', env: A, value: true}",
    );
    assert_eq!(service.built().value("A"), "$(DB_SERVICE_HOST)");
    projecting("Service", "{from: a, env: A}").refuses(&format!(
        "{AT}.projections[0]: a Service needs env and value"
    ));
    projecting("Service", "{from: '{.spec.type}', env: A, value: true}")
        .refuses(&format!("{AT}.projections[0].from: must be"));
    projecting("Pod", "{from: a, env: A}").refuses(&format!(
        "{AT}.kind: only a v1 Secret, ConfigMap or Service"
    ));
}

#[test]
fn n19_an_init_container_makes_the_stores_beside_the_plain_files() {
    let doc = projecting(
        "Secret",
        &format!("{TRUST}, {KEYS}, {{from: ca.crt, mount: ca.pem}}"),
    );
    let built = doc.clone().set("", "nuxeoImage: 'nuxeo:10'").built();
    assert_eq!(
        built.mounts(),
        ["stores-db /etc/nuxeo-operator/binding/DB ro"]
    );
    has(built.volume("stores-db"), "{emptyDir: {medium: Memory}}");
    assert_eq!(built.projection("backing-db"), ["db: ca.crt>ca.pem"]);
    has(
        built.env("TRUST"),
        "{valueFrom: {fieldRef: {fieldPath: metadata.uid}}}",
    );
    has(built.container("stores-db"), "{image: 'nuxeo:10'}");
    let other = doc.set("", "storeImage: 'tools:1'").built();
    has(other.container("stores-db"), "{image: 'tools:1'}");
}

#[test]
fn n19_every_transform_is_checked() {
    for (projections, fault) in [
        (
            TRUST.replacen('{', "{env: A, ", 1),
            "[0].transform: excludes from, env and mount",
        ),
        (
            KEYS.replace("privateKey: tls.key, ", ""),
            "[0].transform.privateKey: ",
        ),
        (
            KEYS.replace("KeyStore", "TrustStore"),
            "[0].transform.privateKey: is only for",
        ),
        (KEYS.replace("keys.jks", "../keys"), "[0].transform.store: "),
        (format!("{KEYS}, {KEYS}"), "[1].transform: another file has"),
        (
            format!("{KEYS}, {{from: a, mount: keys.jks}}"),
            "[1].mount: another key",
        ),
    ] {
        projecting("Secret", &projections).refuses(&format!("{AT}.projections{fault}"));
    }
}

#[test]
fn n20_strimzi() {
    assert_configures(
        &preset("Strimzi", ""),
        &["kafka.bootstrap.servers=x-1-kafka-bootstrap:9092"],
    );
    let secure = "kafka.bootstrap.servers=x-1-kafka-bootstrap:9093";
    let scram = preset("Strimzi", "auth: scram-sha-512, user: u");
    assert_configures(&scram, &[secure, "kafka.sasl.mechanism=SCRAM-SHA-512"]);
    let tls = preset("Strimzi", "auth: tls, user: u");
    assert_configures(
        &tls,
        &[
            secure,
            "kafka.keystore.path=/etc/nuxeo-operator/binding/strimzi/keystore.p12",
        ],
    );
    assert_eq!(
        tls.built().projection("backing-strimzi"),
        [
            "x-1-cluster-ca-cert: ca.p12>truststore.p12",
            "u: user.p12>keystore.p12"
        ]
    );
}

#[test]
fn n20_eck() {
    let address = "elasticsearch.addressList=https://x-1-es-http:9200";
    assert_configures(&preset("ECK", "user: u"), &[address]);
    let doc = preset("ECK", "");
    assert_configures(
        &doc,
        &[address, "elasticsearch.restClient.username=elastic"],
    );
    assert!(
        doc.built().projection("pem-elastic")[0].starts_with("x-1-es-http-certs-public: tls.crt")
    );
}

#[test]
fn n20_crunchy() {
    for settings in ["user: u", "user: u, ca: c", "ca: c, tls: t"] {
        let doc = preset("Crunchy", settings);
        assert_configures(&doc, &["nuxeo.db.host=x-1", "nuxeo.db.port=${env:PGPORT}"]);
        let built = doc.built();
        assert_eq!(built.value("PGPORT"), "$(X_1_SERVICE_PORT)");
        assert_eq!(built.value("NUXEO_TEMPLATES"), "postgresql");
    }
}

#[test]
fn n20_unknown_types_and_settings_are_refused() {
    for (kind, settings, fault) in [
        ("Mongo", "", "type: "),
        (
            "ECK",
            "auth: tls",
            "settings.auth: is not one of this preset's settings: user",
        ),
        ("Strimzi", "auth: oauth", "settings.auth: must be anonymous"),
        ("Strimzi", "auth: tls", "settings.user: is required"),
        ("Strimzi", "user: u", "settings.user: needs the auth"),
        (
            "Crunchy",
            "ca: c",
            "settings: must have user, user and ca, or ca and tls",
        ),
        ("Crunchy", "user: u, ca: c, tls: t", "settings: must have"),
    ] {
        preset(kind, settings).refuses(&format!("backingServices[0].preConfigured.{fault}"));
    }
}

#[test]
#[ignore = "needs java and openssl on PATH: make test-system"]
fn n19_a_real_jvm_opens_the_stores() {
    const POD_UID: &str = "0b5c7a52-6a0e-4c51-9d0c-5f0f3a8a1e11";
    let as_pkcs12 = KEYS.replace("keys.jks", "keys.p12");
    let projections = format!("{TRUST}, {KEYS}, {as_pkcs12}, {{from: ca.crt, mount: pem/ca}}");
    let built = projecting("Secret", &projections).built();
    let [first, second] = ["first", "second"]
        .map(|name| rcgen::generate_simple_self_signed([name.to_owned()]).unwrap());
    let bundle = first.cert.pem() + &second.cert.pem();

    // One folder stands for the init container's mounts, and this does the kubelet's work.
    let (files, container) = (Scratch::new(), built.container("stores-db"));
    let root = files.path().to_string_lossy();
    for folder in ["stores", "plain/pem", "pem/secret/db"] {
        std::fs::create_dir_all(files.path().join(folder)).unwrap();
    }
    files.write("plain/pem/ca", &bundle);
    files.write("pem/secret/db/ca.crt", &bundle);
    files.write("pem/secret/db/tls.crt", first.cert.pem());
    files.write("pem/secret/db/tls.key", first.signing_key.serialize_pem());
    let words = ["command", "args"]
        .iter()
        .flat_map(|field| container.get(field).items());
    let words =
        Vec::from_iter(words.map(|word| word.text().replace("$$", "$").replace("/fitout", &root)));
    // An init container may run again over what it left.
    for _ in 0..2 {
        run(
            Command::new(&words[0])
                .args(&words[1..])
                .env("STORE_PASSWORD", POD_UID),
            "",
        )
        .ok();
    }

    let made = files.path().join("stores");
    let read = |file: &str| std::fs::read_to_string(made.join(file)).unwrap();
    assert_eq!([read("trust.pass"), read("pem/ca")], [POD_UID, &bundle]);
    let keytool = |store: &str, kind: &str, action: &[&str]| {
        let mut command = Command::new("keytool");
        command.current_dir(&made).args(action);
        command.args([
            "-keystore",
            store,
            "-storetype",
            kind,
            "-storepass",
            POD_UID,
        ]);
        run(&mut command, "").ok().stdout
    };
    let trusted = keytool("trust.jks", "JKS", &["-list"]);
    assert_eq!(trusted.matches("trustedCertEntry").count(), 2, "{trusted}");
    for (store, kind) in [("keys.jks", "JKS"), ("keys.p12", "PKCS12")] {
        // The request is signed with the private key.
        let request = keytool(store, kind, &["-certreq", "-alias", "user"]);
        assert!(request.contains("CERTIFICATE REQUEST"), "{request}");
    }
}
