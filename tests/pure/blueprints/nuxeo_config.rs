//! What configures Nuxeo: variables, key stores, packages, contributions, backing services and nuxeo.conf.

use fitout::model::facts::{Fact, Need, Presence};
use support::blueprints::*;
use support::facts::Given;

const CONTRIBUTIONS: &str = "/etc/nuxeo/nuxeo-operator-config";

pub fn projecting(kind: &str, projections: &str) -> Doc {
    nuxeo(&format!(
        "backingServices: [{{name: DB, resources: [{{kind: {kind}, name: db, projections: [{projections}]}}]}}]"
    ))
}

#[test]
fn n8_nq8_a_missing_pki_secret_is_told_from_one_that_cannot_be_read() {
    let secrets = |presence| Given::of([(Need::Secret("pki".into()), Fact::Secret(presence))]);
    let doc = nuxeo("").config("jvmPKISecret: pki");
    let given = |presence| admit(vec![doc.policy()], &doc.stub(), None, &secrets(presence));
    assert_eq!(
        given(Presence::Missing).violations,
        [
            r#"spec.template: node set web of policy r names the Secret "pki" in jvmPKISecret, which does not exist; create it"#
        ]
    );
    given(Presence::Unreadable("timed out".into()))
        .allowed()
        .assert_warns(r#"could not check that the Secret "pki" exists: timed out"#);
    assert!(
        [Presence::Present, Presence::Unknown]
            .into_iter()
            .all(|presence| given(presence).allowed().warnings.is_empty())
    );
}

#[test]
fn n10_nq10_the_default_jvm_options_come_only_when_none_are_set() {
    assert_eq!(
        nuxeo("").built().value("JAVA_OPTS"),
        "-XX:+UnlockExperimentalVMOptions -XX:MaxRAMPercentage=100.0"
    );
    assert_eq!(
        nuxeo("")
            .config(r#"javaOpts: "-Xmx1g\n-Da=b\n""#)
            .built()
            .value("JAVA_OPTS"),
        "-Xmx1g -Da=b"
    );
    assert_eq!(
        nuxeo("")
            .node_set("env: [{name: JAVA_OPTS, value: -Xmx2g}]")
            .built()
            .value("JAVA_OPTS"),
        "-Xmx2g"
    );
}

#[test]
fn n11_nq11_variables_only_for_what_is_given() {
    let built = nuxeo("")
        .config("nuxeoTemplates: [a, b], nuxeoPackages: [c, d], nuxeoUrl: 'https://x', nuxeoName: $(HOME)")
        .built();
    let values = [
        "NUXEO_TEMPLATES",
        "NUXEO_PACKAGES",
        "NUXEO_URL",
        "NUXEO_ENV_NAME",
    ]
    .map(|name| built.value(name));
    assert_eq!(values, ["a,b", "c,d", "https://x", "$$(HOME)"]);
    let empty = nuxeo("")
        .config("nuxeoTemplates: [], nuxeoPackages: [''], nuxeoUrl: ''")
        .built();
    assert_eq!(names(empty.main().get("env")), ["JAVA_OPTS"]);
}

#[test]
fn n12_nq4_store_passwords_stay_in_the_secret() {
    let doc = nuxeo("").node_set("env: [{name: JAVA_OPTS, value: -Xmx1g}]");
    let built = doc
        .config("jvmPKISecret: pki, jvmPKI: {keyStoreType: PKCS12, trustStoreType: JKS}")
        .built();
    assert_eq!(
        built.value("JAVA_OPTS").replace("-Djavax.net.ssl.", ""),
        "-Xmx1g keyStoreType=PKCS12 keyStore=/etc/pki/jvm/keystore.p12 keyStorePassword=$(JVM_PKI_KEY_STORE_PASSWORD) \
         trustStoreType=JKS trustStore=/etc/pki/jvm/truststore.jks trustStorePassword=$(JVM_PKI_TRUST_STORE_PASSWORD)"
    );
    assert_eq!(
        names(built.main().get("env")),
        [
            "JVM_PKI_KEY_STORE_PASSWORD",
            "JVM_PKI_TRUST_STORE_PASSWORD",
            "JAVA_OPTS"
        ]
    );
    is(
        built.env("JVM_PKI_KEY_STORE_PASSWORD").get("valueFrom"),
        "{secretKeyRef: {name: pki, key: keyStorePassword}}",
    );
    assert_eq!(built.mounts(), ["jvm-pki /etc/pki/jvm ro"]);
    assert_eq!(
        items(built.volume("jvm-pki").get("secret")),
        "trustStore>truststore.jks keyStore>keystore.p12"
    );
}

#[test]
fn n12_only_the_keys_that_the_secret_has() {
    let with_keys = |keys| {
        nuxeo("").config(&format!(
            "javaOpts: -ea, jvmPKISecret: pki, jvmPKI: {{keys: [{keys}]}}"
        ))
    };
    assert_eq!(
        with_keys("trustStore, trustStoreType")
            .built()
            .value("JAVA_OPTS"),
        "-ea -Djavax.net.ssl.trustStoreType=$(JVM_PKI_TRUST_STORE_TYPE) -Djavax.net.ssl.trustStore=/etc/pki/jvm/truststore"
    );
    assert!(
        with_keys("trustStorePassword")
            .built()
            .volume("jvm-pki")
            .is_null()
    );
    with_keys("password")
        .refuses("nodeSets[0].nuxeoConfig.jvmPKI.keys[0]: must be one of keyStoreType");
    nuxeo("")
        .config("jvmPKI: {keys: [keyStore]}")
        .refuses("nodeSets[0].nuxeoConfig.jvmPKI: needs jvmPKISecret");
}

#[test]
fn n13_offline_packages() {
    let packages = |list: &str| nuxeo("").config(&format!("offlinePackages: [{list}]"));
    let built = packages(
        "{packageName: a.zip, valueFrom: {secret: {secretName: s}}},
         {packageName: b.zip, valueFrom: {secret: {secretName: s}, configMap: {name: c}}}",
    )
    .built();
    let folder = "/docker-entrypoint-initnuxeo.d";
    assert_eq!(
        built.mounts(),
        [
            format!("offline-package-0 {folder}/a.zip ro a.zip"),
            format!("offline-package-1 {folder}/b.zip ro b.zip")
        ]
    );
    has(
        built.volume("offline-package-0"),
        "{secret: {secretName: s, items: [{key: a.zip, path: a.zip}], defaultMode: 420}}",
    );
    has(
        built.volume("offline-package-1"),
        "{configMap: {name: c, items: [{key: b.zip, path: b.zip}]}}",
    );
    let at = "nodeSets[0].nuxeoConfig.offlinePackages[0]";
    packages("{packageName: a, valueFrom: {emptyDir: {}}}")
        .refuses(&format!("{at}.valueFrom: must be a configMap or a secret"));
    packages("{packageName: ../a, valueFrom: {configMap: {name: c}}}")
        .refuses(&format!("{at}.packageName: must be a key"));
}

#[test]
fn n14_nq13_the_clid_has_a_config_map_of_the_policys_own() {
    let doc = nuxeo("clid: my-clid");
    is(
        doc.companion("ConfigMap", "r-nuxeo-clid").get("data"),
        "{instance.clid: my-clid}",
    );
    assert_eq!(
        doc.built().mounts(),
        ["nuxeo-clid /var/lib/nuxeo/data/instance.clid ro instance.clid"]
    );
    has(
        doc.built().volume("nuxeo-clid"),
        "{configMap: {name: r-nuxeo-clid, items: [{key: instance.clid, path: instance.clid}]}}",
    );
}

#[test]
fn n16_contributions_that_cannot_be_laid_out() {
    let contributing = |list: &str| nuxeo("").node_set(&format!("contribs: [{list}]"));
    let from_map = "{templates: [a], keys: [k], volumeSource: {configMap: {name: c}}}";
    let from_claim = "{templates: [b], volumeSource: {persistentVolumeClaim: {claimName: c}}}";
    contributing(&from_map.replace("[a]", "[a, b]"))
        .refuses("nodeSets[0].contribs[0].templates: a configMap or a secret holds exactly one");
    contributing(&format!("{from_map}, {from_claim}"))
        .refuses("nodeSets[0].contribs[1].volumeSource: must be the only contribution");
    contributing(&format!("{from_claim}, {from_claim}"))
        .refuses("nodeSets[0].contribs[0].volumeSource: must be the only contribution");
    contributing(&from_map.replace("[k]", "[]"))
        .refuses("nodeSets[0].contribs[0].keys: is required: fitout does not read the configMap");
}

#[test]
fn n17_nq5_contributions_with_their_keys_sorted() {
    let contributing = |list: &str| {
        nuxeo("")
            .node_set(&format!("contribs: [{list}]"))
            .config("nuxeoTemplates: [first]")
            .built()
    };
    let built = contributing(
        "{templates: [a], keys: [z.xml, nuxeo.defaults, b.jar], volumeSource: {configMap: {name: c}}},
         {templates: [b], volumeSource: {secret: {secretName: s, items: [{key: k.xml, path: k.xml}]}}}",
    );
    let templates = format!("first,{CONTRIBUTIONS}/a,{CONTRIBUTIONS}/b");
    assert_eq!(built.value("NUXEO_TEMPLATES"), templates);
    assert_eq!(
        built.mounts(),
        ["a", "b"].map(|name| format!("nuxeo-operator-config-{name} {CONTRIBUTIONS}/{name} ro"))
    );
    assert_eq!(
        items(built.volume("nuxeo-operator-config-a").get("configMap")),
        "b.jar>nxserver/config/b.jar nuxeo.defaults>nuxeo.defaults z.xml>nxserver/config/z.xml"
    );
    assert_eq!(
        items(built.volume("nuxeo-operator-config-b").get("secret")),
        "k.xml>nxserver/config/k.xml"
    );
    let whole =
        contributing("{templates: [a, b], volumeSource: {persistentVolumeClaim: {claimName: c}}}");
    assert_eq!(whole.value("NUXEO_TEMPLATES"), templates);
    assert_eq!(
        whole.mounts(),
        [format!("nuxeo-operator-config {CONTRIBUTIONS} ro")]
    );
}

#[test]
fn n18_nq12_backing_services_are_passed_on_by_reference() {
    let built = nuxeo(
        "backingServices: [{name: DB, template: postgresql, resources: [
           {version: v1, kind: secret, name: s, projections: [{from: user, env: PGUSER}, {from: ca, mount: ca.crt}]},
           {kind: ConfigMap, name: c, projections: [{from: host, env: PGHOST}, {from: conf, mount: db/conf}]},
           {kind: ConfigMap, name: c, projections: [{from: more, mount: more}, {from: conf, mount: db/conf}]}]}]",
    )
    .built();
    is(
        built.env("PGUSER").get("valueFrom"),
        "{secretKeyRef: {name: s, key: user}}",
    );
    is(
        built.env("PGHOST").get("valueFrom"),
        "{configMapKeyRef: {name: c, key: host}}",
    );
    assert_eq!(
        built.mounts(),
        ["backing-db /etc/nuxeo-operator/binding/DB ro"]
    );
    assert_eq!(
        built.projection("backing-db"),
        ["s: ca>ca.crt", "c: conf>db/conf more>more"]
    );
    assert_eq!(built.value("NUXEO_TEMPLATES"), "postgresql");
}

#[test]
fn n18_nq12_every_projection_is_checked() {
    let at = "backingServices[0].resources[0]";
    nuxeo("backingServices: [{template: a}]").refuses("backingServices[0].name: is required");
    projecting("Secret", "{from: a, env: A}, {from: b}")
        .refuses(&format!("{at}.projections[1]: needs env or mount"));
    projecting("Secret", "{from: a, mount: x}, {from: a, mount: z}").refuses(&format!(
        "{at}.projections[1].from: this key is already mounted"
    ));
    projecting("Secret", "{from: a, mount: x}, {from: b, mount: x}")
        .refuses(&format!("{at}.projections[1].mount: another key"));
    projecting("Secret", "{from: a, mount: ../x}").refuses(&format!(
        "{at}.projections[0].mount: must be a relative path"
    ));
}

#[test]
fn n26_nuxeo_conf_from_the_users_own_object() {
    let external = |source: &str| nuxeo("").config(&format!("nuxeoConf: {{valueFrom: {source}}}"));
    let own = external("{secret: {secretName: conf}}");
    assert_eq!(
        own.built().mounts(),
        ["nuxeo-conf /docker-entrypoint-initnuxeo.d/nuxeo.conf nuxeo.conf"]
    );
    has(
        own.built().volume("nuxeo-conf"),
        "{secret: {secretName: conf}}",
    );
    assert!(
        own.companion("ConfigMap", "r-web-nuxeo-conf").is_null()
            && nuxeo("").built().volume("nuxeo-conf").is_null()
    );
    let at = "nodeSets[0].nuxeoConfig.nuxeoConf.valueFrom";
    own.config("tlsSecret: tls")
        .refuses(&format!("{at}: cannot stand beside"));
    external("{emptyDir: {}}").refuses(&format!("{at}: must be a configMap or a secret"));
}

#[test]
fn n27_the_generated_nuxeo_conf() {
    let doc = nuxeo("backingServices: [{name: a, nuxeoConf: ' db=1 '}, {name: b}]")
        .node_set("clusterEnabled: true, storage: [{storageType: Binaries, size: 1Gi}]")
        .config(r#"tlsSecret: tls, nuxeoConf: {inline: "\na=b\nc=d\n\n"}"#);
    assert_eq!(
        doc.companion("ConfigMap", &conf_name(&doc))
            .at(&["data", "nuxeo.conf"])
            .text(),
        "a=b\nc=d\n\
         repository.binary.store=${env:NUXEO_BINARY_STORE}\nnuxeo.cluster.enabled=true\nnuxeo.cluster.nodeid=${env:POD_UID}\n\
         db=1\n\
         nuxeo.server.https.port=8443\nnuxeo.server.https.keystoreFile=/etc/secrets/tls-keystore/keystore.jks\n\
         nuxeo.server.https.keystorePass=${env:TLS_KEYSTORE_PASS}\n"
    );
    has(
        doc.built().volume("nuxeo-conf"),
        "{configMap: {items: [{key: nuxeo.conf, path: nuxeo.conf}]}}",
    );
}

fn conf_name(doc: &Doc) -> String {
    doc.built()
        .volume("nuxeo-conf")
        .get("configMap")
        .name()
        .into()
}

#[test]
fn lines_that_need_the_template_are_in_a_config_map_of_their_own() {
    let inline = |text: &str| {
        let doc = nuxeo("").node_set("storage: [{storageType: Binaries, size: 1Gi}]");
        doc.config(&format!("nuxeoConf: {{inline: '{text}'}}"))
    };
    let names = [
        inline("a=b"),
        inline("a=${env:B}"),
        inline("a=/var/lib/nuxeo/binaries/b"),
        inline("a=b").node_set("clusterEnabled: true"),
        inline("a=b").config("tlsSecret: tls"),
        inline("a=b").set("", "backingServices: [{name: db, nuxeoConf: db=1}]"),
    ]
    .map(|doc| conf_name(&doc));
    assert_eq!(
        std::collections::BTreeSet::from_iter(&names).len(),
        names.len()
    );
    assert_eq!(names[0], "r-web-nuxeo-conf");
    // Other lines are edited in place, where restartOnChange sees them.
    assert_eq!(conf_name(&inline("a=c").config("tlsSecret: tls")), names[4]);
}

#[test]
fn a_template_that_mounts_the_unversioned_config_map_keeps_it_until_its_next_rollout() {
    let stored = nuxeo("").config("nuxeoConf: {inline: a=b}").built().object;
    let doc = nuxeo("").config("nuxeoConf: {inline: a=b}, tlsSecret: tls");
    assert_eq!(doc.update(&stored, &stored).allowed().object, stored);
    let restarted = with(
        &stored,
        "spec template metadata annotations restarted",
        "now",
    );
    let warning = format!("new pods need the ConfigMap {:?}", conf_name(&doc));
    doc.update(&restarted, &stored)
        .allowed()
        .assert_warns(&warning);
}
