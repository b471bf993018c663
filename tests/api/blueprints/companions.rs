//! `--companions` against a real API server.

use fitout::json::Json;
use support::blueprints::*;
use support::{ControlPlane, Fitout, wait_until};

use super::cluster::Site;

const CONSOLE: &str = "t-console";

impl Site {
    /// Returns once a whole pass over the namespace has begun and ended after this call.
    pub fn await_pass(&self) {
        let marker = nuxeo("clid: a").outer("metadata", "name: marker");
        self.set_policy(&marker);
        self.await_object("ConfigMap", "marker-nuxeo-clid", "{}");
        self.delete("WorkloadPolicy", "marker");
        self.await_object("ConfigMap", "marker-nuxeo-clid", "null");
    }

    pub fn version(&self, kind: &str, name: &str) -> String {
        self.get(kind, name)
            .at(&["metadata", "resourceVersion"])
            .as_str()
            .expect("it exists")
            .into()
    }
}

#[test]
fn c3_c4_what_is_missing_is_created_and_what_matches_is_not_written() {
    let site = Site::new();
    site.set_policy(&minio(""));
    site.await_object(
        "Service",
        CONSOLE,
        "{spec: {type: ClusterIP, ports: [{name: https-console, port: 9443}]}}",
    );
    site.await_event("{type: Normal, reason: SvcCreated, note: Service t-console was created, regarding: {kind: WorkloadPolicy, name: t}}");
    site.await_object("ServiceAccount", "t-sa", "{}");
    site.patch("Service", CONSOLE, "{metadata: {labels: {theirs: a}}}")
        .json();
    let kept = [
        ("Service", CONSOLE),
        ("Service", "t-hl"),
        ("Service", "minio"),
        ("Secret", "t-tls"),
        ("Secret", "t-tls-ca"),
    ];
    let versions = || kept.map(|(kind, name)| site.version(kind, name));
    let before = versions();
    site.await_pass();
    assert_eq!(versions(), before);

    site.delete("Service", "t-hl");
    site.await_object("Service", "t-hl", "{spec: {clusterIP: None}}");
}

#[test]
fn c5_cq1_cq2_cq4_drift_is_repaired_and_other_peoples_fields_stay() {
    let site = Site::new();
    site.set_policy(&minio(
        "serviceMetadata: {consoleServiceLabels: {ours: a, old: a}}",
    ));
    let wanted = site.await_object("Service", CONSOLE, "{}");
    let drift = "{metadata: {labels: {ours: b, theirs: b, fitout.dev/companion-of: null}, annotations: {theirs: b}},
        spec: {type: NodePort, selector: {v1.min.io/tenant: other}, ports: [{name: https-console, port: 1}, {name: stray, port: 2}]}}";
    site.patch("Service", CONSOLE, drift).json();
    let theirs = "metadata: {labels: {ours: a, theirs: b}, annotations: {theirs: b}}";
    let repaired = site.await_object(
        "Service",
        CONSOLE,
        &format!("{{{theirs}, spec: {{type: NodePort, selector: {{v1.min.io/tenant: t}}}}}}"),
    );
    assert_eq!(names(repaired.at(&["spec", "ports"])), ["https-console"]);
    assert!(contains(
        repaired.at(&["spec", "ports"]),
        wanted.at(&["spec", "ports"])
    ));
    site.await_event("{type: Normal, reason: Updated, note: Service t-console was updated}");
    let version = site.version("Service", CONSOLE);
    site.await_pass();
    assert_eq!(site.version("Service", CONSOLE), version);

    site.set_policy(&minio(
        "requestAutoCert: false, exposeServices: {}, serviceMetadata: {consoleServiceLabels: {ours: a}}",
    ));
    let changed = site.await_object(
        "Service",
        CONSOLE,
        &format!("{{{theirs}, spec: {{type: ClusterIP}}}}"),
    );
    assert_eq!(names(changed.at(&["spec", "ports"])), ["http-console"]);
    assert!(changed.at(&["metadata", "labels", "old"]).is_null());
}

#[test]
fn cq1_a_load_balancer_stays_once_the_policy_has_no_word_on_it() {
    let site = Site::new();
    site.set_policy(&minio("exposeServices: {console: true}"));
    site.await_object("Service", CONSOLE, "{spec: {type: LoadBalancer}}");
    site.set_policy(&minio(
        "serviceMetadata: {consoleServiceLabels: {changed: a}}",
    ));
    let service = site.await_object("Service", CONSOLE, "{metadata: {labels: {changed: a}}}");
    assert_eq!(service.at(&["spec", "type"]).text(), "LoadBalancer");
}

#[test]
fn k9_our_keys_are_repaired_and_others_stay() {
    let site = Site::new();
    site.set_policy(&nuxeo("clid: ours"));
    site.await_object("ConfigMap", "r-nuxeo-clid", "{}");
    site.patch(
        "ConfigMap",
        "r-nuxeo-clid",
        "{data: {instance.clid: drifted, theirs: kept}}",
    )
    .json();
    site.await_object(
        "ConfigMap",
        "r-nuxeo-clid",
        "{data: {instance.clid: ours, theirs: kept}}",
    );
}

#[test]
fn an_object_that_we_did_not_create_is_never_changed_or_deleted() {
    let site = Site::new();
    let objects = [
        ("Service", CONSOLE),
        ("Secret", "t-tls"),
        ("ConfigMap", "copy"),
    ];
    for (kind, name) in objects {
        let object = yaml(&format!(
            "{{apiVersion: v1, kind: {kind}, metadata: {{name: {name}, labels: {{fitout.dev/companion-of: t}}}}}}"
        ));
        site.create(&with(
            &object,
            "spec",
            if kind == "Service" {
                "{ports: [{port: 1}]}"
            } else {
                "null"
            },
        ));
    }
    let versions = || objects.map(|(kind, name)| site.version(kind, name));
    let before = versions();
    site.set_policy(&minio(""));
    for subject in ["Service t-console", "Secret t-tls"] {
        site.await_event(&format!("{{type: Warning, reason: NotOurs, note: '{subject} was not created by fitout, and is left as it is'}}"));
    }
    site.delete("WorkloadPolicy", "t");
    site.await_object("Service", "t-hl", "null");
    site.await_pass();
    assert_eq!(versions(), before);
}

/// What keeps us from adopting an object that appears between our read and our write.
#[test]
fn an_apply_with_an_impossible_version_creates_but_never_updates() {
    let site = Site::new();
    let url = format!(
        "{}?fieldManager=test&force=true",
        site.url("ConfigMap", "race")
    );
    let apply = |value| {
        let manifest = format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: race, resourceVersion: '1'}}, data: {{a: {value}}}}}"
        );
        site.plane
            .api
            .send("PATCH", &url, "application/apply-patch+yaml", manifest)
            .status
    };
    assert_eq!([apply("first"), apply("second")], [201, 409]);
}

#[test]
fn n23_n27_a_companion_goes_once_no_template_refers_to_it_and_a_claim_never() {
    let (site, storage) = (Site::new(), "storage: [{storageType: Data, size: 1Gi}]");
    let first = nuxeo("revProxy: {nginx: {secret: cert}}")
        .node_set(storage)
        .config("nuxeoConf: {inline: a=b}");
    site.set_policy(&first);
    site.create(&first.stub());
    site.await_object(
        "PersistentVolumeClaim",
        "r-data-pvc",
        "{spec: {resources: {requests: {storage: 1Gi}}}}",
    );
    site.await_object(
        "ConfigMap",
        "r-web-nuxeo-conf",
        "{data: {nuxeo.conf: \"a=b\\n\"}}",
    );
    site.set_policy(&nuxeo("revProxy: {nginx: {configMap: own}}"));
    site.await_pass();
    let config_maps = ["r-nginx-config", "r-web-nuxeo-conf"];
    assert!(
        config_maps
            .iter()
            .all(|name| site.get("ConfigMap", name).is_set())
    );

    // Pods of the old template still run.
    let report = |status: &str| {
        site.patch(
            "Deployment",
            "r-web/status",
            &format!("{{status: {{{status}}}}}"),
        )
        .json()
    };
    report("replicas: 1, updatedReplicas: 1, observedGeneration: 1");
    site.restart("Deployment", "r-web").json();
    site.await_pass();
    assert!(
        config_maps
            .iter()
            .all(|name| site.get("ConfigMap", name).is_set())
    );

    report("observedGeneration: 2");
    config_maps
        .iter()
        .for_each(|name| drop(site.await_object("ConfigMap", name, "null")));
    site.await_event("{type: Normal, reason: Deleted, related: {name: r-nginx-config}}");
    site.delete("Deployment", "r-web");
    site.delete("WorkloadPolicy", "r");
    site.await_pass();
    assert!(
        site.get("PersistentVolumeClaim", "r-data-pvc")
            .at(&["metadata", "deletionTimestamp"])
            .is_null()
    );
    assert!(site.get("PersistentVolumeClaim", "r-data-pvc").is_set());
}

#[test]
fn a_stored_template_keeps_its_nuxeo_conf_until_both_change_together() {
    let site = Site::new();
    let mounted_conf = || {
        let stored = site.get("Deployment", "r-web");
        let volume = stored
            .at(&["spec", "template", "spec", "volumes"])
            .named("nuxeo-conf");
        let config_map = site.await_object("ConfigMap", volume.get("configMap").name(), "{}");
        config_map.at(&["data", "nuxeo.conf"]).text().to_owned()
    };
    let plain = nuxeo("").config("nuxeoConf: {inline: a=b}");
    site.set_policy(&plain);
    site.create(&plain.stub());
    for (doc, has_tls) in [
        (plain.clone().config("tlsSecret: tls"), true),
        (plain, false),
    ] {
        let before = mounted_conf();
        site.set_policy(&doc);
        site.await_pass();
        assert_eq!(mounted_conf(), before);
        let restarted = site.restart("Deployment", "r-web").json().to_string();
        for text in [restarted, mounted_conf()] {
            assert_eq!(text.contains("TLS_KEYSTORE_PASS"), has_tls, "{text}");
        }
    }
}

#[test]
fn a_config_map_stays_while_an_earlier_revision_mounts_it() {
    let (site, doc) = (Site::new(), nuxeo("").config("nuxeoConf: {inline: a=b}"));
    site.set_policy(&doc);
    let revision = with(&doc.built().object, "kind", "ReplicaSet");
    site.create(&revision);
    site.await_object("ConfigMap", "r-web-nuxeo-conf", "{}");
    site.set_policy(&nuxeo(""));
    site.await_pass();
    assert!(site.get("ConfigMap", "r-web-nuxeo-conf").is_set());
    site.kubectl("delete replicaset r-web", "").ok();
    site.await_pass();
    site.await_object("ConfigMap", "r-web-nuxeo-conf", "null");
}

#[test]
fn a_running_tenant_keeps_its_companions_when_its_policy_is_deleted() {
    let site = Site::new();
    site.set_policy(&minio(""));
    site.create(&minio("").stub());
    let kept = [
        ("Service", CONSOLE),
        ("Service", "minio"),
        ("Service", "t-hl"),
        ("Secret", "t-tls"),
        ("Secret", "t-tls-ca"),
    ];
    kept.iter()
        .for_each(|(kind, name)| drop(site.await_object(kind, name, "{}")));
    site.delete("WorkloadPolicy", "t");
    site.set_policy(&minio("").outer("metadata", "name: second"));
    site.await_event("{type: Warning, reason: Conflict, note: Service minio belongs to policy t, regarding: {name: second}}");
    site.await_pass();
    assert!(
        kept.iter()
            .all(|(kind, name)| site.get(kind, name).is_set())
    );

    site.delete("StatefulSet", "t-p");
    site.await_object(
        "Service",
        "minio",
        "{spec: {selector: {v1.min.io/tenant: second}}}",
    );
    kept.iter()
        .filter(|(_, name)| *name != "minio")
        .for_each(|(kind, name)| drop(site.await_object(kind, name, "null")));
}

#[test]
fn nq13_a_policy_in_warn_mode_or_an_invalid_one_writes_and_deletes_nothing() {
    let site = Site::new();
    site.set_policy(&nuxeo("clid: first"));
    site.await_object("ConfigMap", "r-nuxeo-clid", "{}");
    site.set_policy(&nuxeo("revProxy: {nginx: {secret: cert}}").outer("spec", "mode: Warn"));
    site.create(
        &nuxeo("clid: a, nodeSets: []")
            .outer("metadata", "name: invalid")
            .json,
    );
    site.await_pass();
    has(
        &site.get("ConfigMap", "r-nuxeo-clid"),
        "{data: {instance.clid: first}}",
    );
    assert!(
        ["r-nginx-config", "invalid-nuxeo-clid"]
            .iter()
            .all(|name| site.get("ConfigMap", name).is_null())
    );
}

#[test]
fn a_cluster_policy_has_companions_only_beside_its_stubs() {
    let (site, other) = (Site::new(), Site::new());
    let wide = nuxeo("clid: a")
        .outer("", "kind: ClusterWorkloadPolicy")
        .outer("metadata", "name: wide");
    site.set_policy(&wide);
    site.create(&wide.stub());
    site.await_event("{reason: Created, regarding: {kind: ConfigMap, name: wide-nuxeo-clid}}");
    other.await_pass();
    assert!(other.get("ConfigMap", "wide-nuxeo-clid").is_null());
    site.delete("Deployment", "wide-web");
    site.await_object("ConfigMap", "wide-nuxeo-clid", "null");

    let unnamed = with(&wide.stub(), "metadata annotations", "null");
    other.create(&with(
        &unnamed,
        "spec template metadata annotations",
        "{fitout.dev/use: wide}",
    ));
    other.await_object("ConfigMap", "wide-nuxeo-clid", "{}");
    site.delete("ClusterWorkloadPolicy", "wide");
}

#[test]
fn only_listed_namespaces_get_companions() {
    // The shared control plane has a fitout that keeps companions everywhere.
    let plane = ControlPlane::start(&[]);
    plane.install_crds();
    let [unlisted, listed] = [plane.namespace(), plane.namespace()];
    for namespace in [&unlisted, &listed] {
        plane
            .create(namespace, &nuxeo("clid: a").json.to_value())
            .json();
    }
    let config_maps = |namespace: &str| {
        Json::from(
            plane
                .api
                .get(&format!("/api/v1/namespaces/{namespace}/configmaps"))
                .json(),
        )
        .get("items")
        .items()
        .len()
    };
    let fitout = Fitout::in_cluster(&plane.kubeconfig, &[&format!("--companions={listed}")]);
    wait_until("the first pass to end", || {
        fitout.log().contains("changed a companion")
    });
    assert_eq!([config_maps(&unlisted), config_maps(&listed)], [0, 1]);
}
