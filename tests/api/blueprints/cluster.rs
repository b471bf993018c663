//! Stubs against a real API server, with a fitout that reads its policies from there.

use std::sync::LazyLock;

use fitout::json::Json;
use serde_json::json;
use support::blueprints::*;
use support::{
    ControlPlane, Fitout, Output, Registration, Scratch, collection, eventually, wait_until,
};

const APPLIES: [&str; 2] = [
    "apply --validate=strict -f -",
    "apply --server-side --validate=strict -f -",
];

/// No other topic shares this control plane, since `FITOUT` acts on every policy in it.
static PLANE: LazyLock<ControlPlane> = LazyLock::new(|| ControlPlane::start(&[]));

/// One fitout for all tests, since only the holder of the Lease keeps companions.
static FITOUT: LazyLock<Fitout> = LazyLock::new(|| {
    let plane = &*PLANE;
    plane.install_crds();
    Fitout::in_cluster(&plane.kubeconfig, &["--companions"])
});

/// One test's namespace.
pub struct Site {
    pub plane: &'static ControlPlane,
    pub namespace: String,
    _registration: Registration<'static>,
}

impl Site {
    pub fn new() -> Site {
        let plane = &*PLANE;
        let namespace = plane.namespace();
        Site {
            plane,
            _registration: plane.register(&FITOUT, &[&namespace]),
            namespace,
        }
    }

    pub fn log(&self) -> String {
        FITOUT.log()
    }

    pub fn kubectl(&self, command: &str, input: impl ToString) -> Output {
        let args: Vec<_> = ["-n", &self.namespace]
            .into_iter()
            .chain(command.split(' '))
            .collect();
        self.plane.kubectl_with(&args, input)
    }

    pub fn url(&self, kind: &str, name: &str) -> String {
        let version = match kind {
            "Deployment" | "StatefulSet" => "apps/v1",
            "WorkloadPolicy" | "ClusterWorkloadPolicy" => "fitout.dev/v1alpha1",
            _ => "v1",
        };
        let namespace = if kind.starts_with("Cluster") {
            ""
        } else {
            &self.namespace
        };
        format!(
            "{}/{name}",
            collection(namespace, &json!({"apiVersion": version, "kind": kind}))
        )
    }

    fn url_of(&self, object: &Json) -> String {
        self.url(object.get("kind").text(), object.get("metadata").name())
    }

    /// Null if there is none.
    pub fn get(&self, kind: &str, name: &str) -> Json {
        let response = self.plane.api.get(&self.url(kind, name));
        if response.status == 404 {
            Json::Null
        } else {
            response.json().into()
        }
    }

    fn stored(&self, object: &Json) -> Json {
        self.plane.api.get(&self.url_of(object)).json().into()
    }

    pub fn create(&self, object: &Json) {
        self.plane
            .create(&self.namespace, &object.to_value())
            .json();
    }

    pub fn patch(&self, kind: &str, name: &str, patch: &str) -> support::Response {
        self.plane
            .api
            .patch(&self.url(kind, name), &yaml(patch).to_value())
    }

    pub fn delete(&self, kind: &str, name: &str) {
        self.plane.api.delete(&self.url(kind, name)).json();
    }

    /// Creates or changes a policy, and waits until it is in force.
    pub fn set_policy(&self, doc: &Doc) {
        let url = self.url_of(&doc.json);
        let applying = format!("{url}?fieldManager=test&force=true");
        let stored = self
            .plane
            .api
            .send(
                "PATCH",
                &applying,
                "application/apply-patch+yaml",
                doc.json.to_string(),
            )
            .json();
        wait_until("the policy to be ready", || {
            let condition = &self.plane.api.get(&url).json()["status"]["conditions"][0];
            condition["observedGeneration"] == stored["metadata"]["generation"]
                && condition["status"] == "True"
        });
    }

    /// Waits until an object has all of this YAML, or with `null` until it is gone.
    #[track_caller]
    pub fn await_object(&self, kind: &str, name: &str, part: &str) -> Json {
        let part = yaml(part);
        eventually(&format!("{kind} {name} to have {part}"), || {
            let object = self.get(kind, name);
            if contains(&object, &part) {
                Ok(object)
            } else {
                Err(format!("{object}\n{}", self.log()))
            }
        })
    }

    #[track_caller]
    pub fn await_event(&self, part: &str) {
        let url = format!(
            "/apis/events.k8s.io/v1/namespaces/{}/events",
            self.namespace
        );
        eventually(&format!("the Event {part}"), || {
            let events = Json::from(self.plane.api.get(&url).json());
            let is_there = events
                .get("items")
                .items()
                .iter()
                .any(|event| contains(event, &yaml(part)));
            if is_there { Ok(()) } else { Err(events) }
        });
    }

    /// A change to the template that is nobody's manifest, as `kubectl rollout restart` makes.
    pub fn restart(&self, kind: &str, name: &str) -> support::Response {
        let mark = fastrand::u32(..);
        self.patch(
            kind,
            name,
            &format!(
                "{{spec: {{template: {{metadata: {{annotations: {{restarted: at{mark}}}}}}}}}}}"
            ),
        )
    }

    fn render(&self, doc: &Doc, stub: &Json) -> Json {
        let files = Scratch::new();
        let policy_file = files.write("policy.json", doc.json.to_string());
        support::commands::render(&policy_file, &self.namespace, stub)
    }
}

fn template(workload: &Json) -> &Json {
    workload.at(&["spec", "template"])
}

/// Each blueprint with most of its settings.
fn elaborate() -> [Doc; 3] {
    let own = "{name: own, image: own, resources: {limits: {cpu: 0.5}}, readinessProbe: {httpGet: {port: 81}}}";
    let store = minio(&format!(
        "operatorSidecar: {{}}, sideCars: {{containers: [{own}]}}, kes: {{}}, externalCertSecret: [{{name: a}}], imagePullPolicy: Always,
         features: {{enableSFTP: true}}, scheduler: {{name: own}}, liveness: {{tcpSocket: {{port: 9000}}}},
         additionalVolumes: [{{name: more, configMap: {{name: c}}}}], additionalVolumeMounts: [{{name: more, mountPath: /more}}]"
    ));
    let documents = nuxeo(&format!("clid: a, containers: [{own}], revProxy: {{nginx: {{secret: cert}}}}"))
        .node_set("storage: [{storageType: Data, size: 1Gi}], contribs: [{templates: [a], keys: [k], volumeSource: {secret: {secretName: s}}}]")
        .set("", "backingServices: [{preConfigured: {type: Crunchy, resource: db, settings: {ca: ca, tls: client}}}]")
        .config("nuxeoConf: {inline: a=b}, offlinePackages: [{packageName: a.zip, valueFrom: {configMap: {name: c}}}]");
    let gate = stargate("telemetry: {vector: {enabled: true}}, tolerations: [{key: a, operator: Exists}], containerImage: {tag: latest}")
        .set("datacenter", "hostNetwork: true, nodeSelector: {a: b}, nodeAffinityLabels: {c: d}");
    [
        store.pool("nodeSelector: {a: b}, labels: {c: d}"),
        documents,
        gate,
    ]
}

#[test]
fn every_example_passes_strict_validation_and_a_second_apply_changes_nothing() {
    for apply in APPLIES {
        let site = Site::new();
        let bundle: Vec<_> = EXAMPLES
            .iter()
            .flat_map(|name| [example(name, "policy"), example(name, "stubs")])
            .collect();
        let versions = || {
            let workloads = Json::from(
                site.kubectl("get deployments,statefulsets -o json", "")
                    .json(),
            );
            let version = |workload: &Json| {
                assert!(
                    template(workload).at(&["spec", "containers"]).items()[0]
                        .get("image")
                        .is_set()
                );
                assert_eq!(workload.at(&["metadata", "generation"]).as_i64(), Some(1));
                workload.at(&["metadata", "resourceVersion"]).clone()
            };
            workloads
                .get("items")
                .items()
                .iter()
                .map(version)
                .collect::<Vec<_>>()
        };
        assert_eq!(site.kubectl(apply, bundle.join("---\n")).ok().stderr, "");
        let before = versions();
        assert_eq!(site.kubectl(apply, bundle.join("---\n")).ok().stderr, "");
        assert_eq!((versions(), before.len()), (before, 5));
    }
}

/// Promises 4 and 8, with and without a named main container.
#[test]
fn a_stub_its_rendering_and_its_export_all_store_one_template() {
    let site = Site::new();
    for doc in elaborate() {
        site.set_policy(&doc);
        let named = with(
            &doc.stub(),
            "spec template spec containers",
            &format!("[{{name: {}}}]", doc.built().main().name()),
        );
        for (stub, apply) in [doc.stub(), named]
            .iter()
            .flat_map(|stub| APPLIES.map(|apply| (stub, apply)))
        {
            assert_eq!(site.kubectl(apply, stub).ok().stderr, "");
            let stored = site.stored(stub);
            assert_eq!(site.kubectl(apply, stub).ok().stderr, "");
            assert_eq!(site.stored(stub), stored);
            for replacement in [&stored, stub] {
                let again = site
                    .plane
                    .api
                    .put(&site.url_of(stub), &replacement.to_value())
                    .json();
                assert_eq!(template(&again.into()), template(&stored));
            }
            site.plane.api.delete(&site.url_of(stub)).json();

            let export = with(&stored, "metadata resourceVersion", "null");
            for source in [site.render(&doc, stub), export] {
                let created = Json::from(
                    site.plane
                        .dry_run(&site.namespace, &source.to_value())
                        .json(),
                );
                assert_eq!(template(&created), template(&stored));
            }
        }
    }
}

/// Promises 1, 2, 5 and 6.
#[test]
fn a_new_policy_waits_for_the_authors_next_change_and_then_replaces_only_what_is_ours() {
    for apply in APPLIES {
        let (site, first) = (
            Site::new(),
            nuxeo("nuxeoImage: 'nuxeo:1', revProxy: {nginx: {secret: cert}}"),
        );
        let first = first.node_set("resources: {limits: {memory: 1Gi}}");
        site.set_policy(&first);
        let own =
            "{name: nuxeo, env: [{name: MINE, value: mine}], resources: {requests: {memory: 2Gi}}}";
        let stub = with(
            &first.stub(),
            "spec template spec containers",
            &format!("[{own}]"),
        );
        assert!(
            site.kubectl(apply, &stub)
                .ok()
                .stderr
                .contains("limits.memory: policy r stood back")
        );
        let before = site.stored(&stub);

        site.set_policy(&nuxeo("nuxeoImage: 'nuxeo:2'"));
        let scaled = with(&stub, "spec replicas", "2");
        assert!(
            site.kubectl(apply, &scaled)
                .ok()
                .stderr
                .contains("newer defaults are waiting")
        );
        assert_eq!(template(&site.stored(&stub)), template(&before));

        site.kubectl(
            apply,
            with(&scaled, "spec template metadata labels version", "two"),
        )
        .ok();
        let after = site.stored(&stub);
        let pod = template(&after).get("spec");
        assert_eq!(
            (names(pod.get("containers")), names(pod.get("volumes"))),
            (vec!["nuxeo"], vec![])
        );
        has(pod, &format!("{{containers: [{own}]}}"));
        has(pod, "{containers: [{image: 'nuxeo:2'}]}");
    }
}

#[test]
fn a_stub_can_start_and_stop_naming_its_main_container() {
    for apply in APPLIES {
        let (site, bare) = (Site::new(), minio("").stub());
        let own = "{name: minio, env: [{name: MINE, value: mine}]}";
        let named = with(&bare, "spec template spec containers", &format!("[{own}]"));
        for (version, stub) in [&bare, &named, &named, &bare].into_iter().enumerate() {
            let doc = minio(&format!("image: 'minio:{version}'"));
            site.set_policy(&doc);
            site.kubectl(apply, stub).ok();
            let stored = Json::from(site.restart("StatefulSet", "t-p").json());
            let [main, fresh] = [stored, site.render(&doc, stub)]
                .map(|workload| template(&workload).at(&["spec", "containers"]).items()[0].clone());
            for field in ["image", "args", "env", "volumeMounts", "securityContext"] {
                assert_eq!(
                    main.get(field),
                    fresh.get(field),
                    "{apply}, version {version}"
                );
            }
        }
    }
}

#[test]
fn an_operators_workload_is_taken_over_by_replacing_it_with_its_stub() {
    let site = Site::new();
    for doc in elaborate() {
        let unmarked = with(
            &site.render(&doc, &doc.stub()),
            "metadata annotations",
            "null",
        );
        site.create(&with(
            &unmarked,
            "spec template metadata annotations fitout.dev/applied",
            "null",
        ));
        let before = site.stored(&unmarked);
        site.set_policy(&doc);
        assert_eq!(site.kubectl("replace -f -", doc.stub()).ok().stderr, "");
        assert_eq!(
            template(&site.stored(&unmarked)).get("spec"),
            template(&before).get("spec")
        );
    }
}

#[test]
fn helm_upgrades_and_rolls_back_a_stub_without_a_rollout() {
    for mode in support::Clients::helm_modes() {
        let (site, chart, stub) = (Site::new(), Scratch::new(), minio("").stub());
        chart.write(
            "Chart.yaml",
            "{apiVersion: v2, name: store, version: 1.0.0}",
        );
        let helm = |args: &[&str]| {
            site.plane
                .helm(&[args, &["-n", &site.namespace], mode].concat())
                .ok()
        };
        let upgrade = |stub: &Json| {
            chart.write("templates/stub.yaml", fitout::yaml::to_string(stub));
            helm(&[
                "upgrade",
                "--install",
                "store",
                &chart.path().to_string_lossy(),
            ]);
        };
        site.set_policy(&minio(""));
        upgrade(&stub);
        let before = site.stored(&stub);
        site.set_policy(&minio("image: 'minio:2'"));
        upgrade(&with(&stub, "metadata labels release", "two"));
        helm(&["rollback", "store", "1"]);
        assert_eq!(template(&site.stored(&stub)), template(&before));
        upgrade(&with(
            &stub,
            "spec template metadata labels release",
            "four",
        ));
        has(
            template(&site.stored(&stub)),
            "{spec: {containers: [{image: 'minio:2'}]}}",
        );
    }
}

/// Promise 7.
#[test]
fn a_pool_keeps_its_ids_and_can_be_scaled_and_deleted_whatever_its_policy_does() {
    let site = Site::new();
    site.set_policy(&minio(""));
    site.kubectl(APPLIES[0], minio("").stub()).ok();
    site.set_policy(&minio("image: 'minio:2'").pool("securityContext: {runAsUser: 7, fsGroup: 7}"));
    let restarted = site.restart("StatefulSet", "t-p");
    assert!(
        restarted
            .warnings()
            .join("\n")
            .contains("the workload has persistent storage")
    );
    let kept = "{securityContext: {runAsUser: 1000, fsGroup: 1000}, containers: [{image: 'minio:2', securityContext: {runAsUser: 1000}}]}";
    has(template(&restarted.json().into()).get("spec"), kept);

    let scaled = site.patch(
        "StatefulSet",
        "t-p",
        "{metadata: {finalizers: [example.com/hold]}, spec: {replicas: 0}}",
    );
    assert!(
        scaled.is_success()
            && scaled
                .warnings()
                .join("\n")
                .contains("spec.replicas: pool p of policy t needs 4")
    );
    let before = Json::from(site.restart("StatefulSet", "t-p").json());

    site.delete("WorkloadPolicy", "t");
    let url = format!("{}?dryRun=All", site.url("StatefulSet", "t-p"));
    let change = json!({"spec": {"template": {"metadata": {"labels": {"a": "b"}}}}});
    wait_until("the policy to be gone", || {
        !site.plane.api.patch(&url, &change).is_success()
    });
    assert!(
        site.restart("StatefulSet", "t-p")
            .refusal()
            .contains("policy t no longer has a blueprint for this workload")
    );
    site.kubectl("scale statefulset t-p --replicas=2", "").ok();
    site.kubectl(APPLIES[0], minio("").stub()).ok();
    assert_eq!(template(&site.get("StatefulSet", "t-p")), template(&before));
    site.delete("StatefulSet", "t-p");
    site.patch("StatefulSet", "t-p", "{metadata: {finalizers: null}}")
        .json();
    assert!(site.get("StatefulSet", "t-p").is_null());
}

#[test]
fn n8_a_stub_is_refused_until_its_pki_secret_exists() {
    let (site, doc) = (Site::new(), nuxeo("").config("jvmPKISecret: pki"));
    site.set_policy(&doc);
    let refusal = site
        .plane
        .create(&site.namespace, &doc.stub().to_value())
        .refusal();
    assert!(
        refusal.contains(r#"names the Secret "pki" in jvmPKISecret, which does not exist"#),
        "{refusal}"
    );
    site.create(&yaml(
        "{apiVersion: v1, kind: Secret, metadata: {name: pki}}",
    ));
    site.create(&doc.stub());
}
