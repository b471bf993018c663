//! Registries behind the real API server: pull secrets, and the commands' agreement with the webhook.

use std::sync::LazyLock;

use serde_json::{Value, json};
use support::commands::{documents, under};
use support::registry::{LOGIN, Mock, Signer, Store, docker_config, flags};
use support::rules::{policy, with_container};
use support::{ControlPlane, Fitout, Scratch, fitout, wait_until};

fn plane() -> &'static ControlPlane {
    static PLANE: LazyLock<ControlPlane> = LazyLock::new(|| {
        let plane = ControlPlane::start(&[]);
        plane.install_crds();
        plane
    });
    &PLANE
}

#[test]
fn render_agrees_with_the_webhook() {
    let (plane, mock, signer) = (plane(), Mock::start(), Signer::generate());
    let (namespace, files) = (&plane.namespace(), Scratch::new());
    let spec =
        json!({"defaults": {"security": {"profile": "Restricted"}}, "rules": signer.rules(&mock)});
    let policy = &policy("platform", spec).to_string();
    let [listed, trusted] = &flags(mock.address);
    files.write("policy.json", policy);
    let server = Fitout::start(
        files,
        fitout().args(["serve", "--policy=policy.json", listed, trusted]),
    );
    let _webhooks = plane.register(&server, &[namespace]);
    let render = |object: &Value| {
        under(
            policy,
            &["render", "-n", namespace, listed, trusted],
            &object.to_string(),
        )
    };
    let hardening = |object: &Value| {
        let template = &object["spec"]["template"];
        let (pod, record) = (&template["spec"], &template["metadata"]["annotations"]);
        // The API server stores a missing context of a pod as an empty one.
        let of_pod = pod["securityContext"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        json!([record, of_pod, pod["containers"][0]["securityContext"]])
    };
    for user in ["", "1001", "nobody"] {
        let object = with_container(json!({"image": signer.push_signed(&mock, "web", user)}));
        let (online, offline) = (plane.dry_run(namespace, &object), render(&object).ok());
        assert_eq!(
            hardening(&documents(&offline.stdout)[0]),
            hardening(&online.json())
        );
        assert!(
            online.warnings().iter().all(|warning| offline
                .stderr
                .contains(warning.trim_start_matches("fitout: "))),
            "{online:?} {offline:?}"
        );
    }
    let unsigned = with_container(json!({"image": mock.pinned("web", &mock.push("web", "8"))}));
    let advice = "(images.signatures); sign it with cosign";
    assert!(
        plane
            .dry_run(namespace, &unsigned)
            .refusal()
            .contains(advice)
    );
    render(&unsigned).fails_with(advice);
}

#[test]
fn pull_secrets_serve_their_own_namespace_and_only_where_they_are_granted() {
    let (plane, mock, signer) = (plane(), Mock::start(), Signer::generate());
    let [granted, neighbour, ungranted] = &[(); 3].map(|()| plane.namespace());
    let [listed, trusted] = &flags(mock.address);
    let grant = &format!("--pull-secrets={granted},{neighbour}");
    let server = Fitout::in_cluster(&plane.kubeconfig, &[listed, trusted, grant]);
    let _webhooks = plane.register(&server, &[granted, neighbour, ungranted]);

    let mut rules = signer.rules(&mock);
    rules["images"]["signatures"][0]["images"] = json!([mock.address, "unlisted.test/shop"]);
    plane
        .create("", &policy("signed", json!({"rules": rules})))
        .json();
    let why = "images.signatures passes no new image of unlisted.test/shop";
    wait_until("the status to name the unlisted registry", || {
        plane
            .kubectl(&["get", "cwp/signed", "-o", "jsonpath={.status}"])
            .stdout
            .contains(why)
    });

    let secret = |name: &str, kind: &str| {
        let data = json!({".dockerconfigjson": docker_config(mock.address, LOGIN)});
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "type": kind, "stringData": data})
    };
    for namespace in [granted, ungranted] {
        plane
            .create(namespace, &secret("pull", "kubernetes.io/dockerconfigjson"))
            .json();
    }
    plane.create(granted, &secret("opaque", "Opaque")).json();
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "puller"}, "imagePullSecrets": [{"name": "pull"}]});
    plane.create(granted, &account).json();

    let image = signer.push_signed(&mock, "web", "7");
    mock.want_password();
    let workload = |account: &str, secrets: &[&str]| {
        let mut object = with_container(json!({"image": image}));
        let pod = &mut object["spec"]["template"]["spec"];
        pod["serviceAccountName"] = account.into();
        pod["imagePullSecrets"] = secrets.iter().map(|name| json!({"name": name})).collect();
        object
    };
    plane
        .dry_run(granted, &workload("default", &["absent", "pull"]))
        .json();
    plane.create(granted, &workload("puller", &[])).json();
    for (namespace, object) in [
        (granted, workload("default", &["opaque"])),
        (granted, workload("puller", &["absent"])),
        (neighbour, workload("puller", &["pull"])),
        (ungranted, workload("default", &["pull"])),
    ] {
        let refusal = plane.dry_run(namespace, &object).refusal();
        assert!(refusal.contains("its registry denied access"), "{refusal}");
    }

    let violating = |more: &[&str]| {
        let plan = plane.fitout(
            &[
                &["plan", "-n", granted, "-o", "json", listed, trusted],
                more,
            ]
            .concat(),
        );
        serde_json::from_str::<Value>(&plan.stdout).unwrap()["summary"]["violating"].take()
    };
    assert_eq!([violating(&[]), violating(&["--pull-secrets"])], [1, 0]);
}
