//! Kinds that CRDs define. Theirs keep any field, give no defaults, and have no merge keys.

use serde_json::{Value, json};
use support::rules::policy;
use support::{eventually, wait_until};

use super::install::Install;
use super::tenant::{ALLOWED, FORBIDDEN, words};

fn definition(kind: &str, plural: &str) -> Value {
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.example.com")},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1beta2", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "example.com/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn canary(name: &str, image: &str) -> Value {
    let pod = json!({"containers": [{"name": "app", "image": image}]});
    object("Canary", name, json!({"template": {"spec": pod}}))
}

/// Its container has no name, as Knative allows.
fn person(image: &str) -> Value {
    object(
        "Person",
        "ada",
        json!({"work": {"pod": {"spec": {"containers": [{"image": image}]}}}}),
    )
}

fn platform(shipper: &str) -> Value {
    json!({
        "match": {"kinds": ["example.com/Canary", "example.com/Person"], "templatePaths": {"example.com/Person": "spec.work.pod"}},
        "defaults": {"security": {}, "sidecars": [{"name": "shipper", "image": shipper}]},
        "rules": {"images": {"allowedRegistries": ["example.com"]}, "reservedContainerNames": ["shipper"]},
    })
}

#[test]
fn naming_a_custom_kind_is_enough() {
    let install = Install::new(&["--set=customResources={canaries.example.com}"]);
    let plane = &install.plane;
    let [replica] = install.start();
    install.route_to(&replica);
    let send =
        |verb: &str, manifest: Value| plane.kubectl_with(&words(&format!("{verb} -f -")), manifest);
    plane.create("", &definition("Canary", "canaries")).json();
    let shapeless = object(
        "Canary",
        "shapeless",
        json!({"template": {"spec": {"containers": "none"}}}),
    );
    wait_until("the CRD", || {
        send("create", shapeless.clone()).code == Some(0)
    });
    plane
        .create("", &policy("platform", platform("example.com/shipper:1")))
        .json();
    install.wait_for_reason(
        "platform",
        "NotRegistered",
        "no namespaced kind example.com/Person",
    );
    plane.create("", &definition("Person", "people")).json();
    install.enforce("platform", platform("example.com/shipper:1"));

    send("create", person(FORBIDDEN)).fails_with("spec.work.pod.spec.containers[0].image");
    let stored = send("apply -o json", person(ALLOWED)).json();
    let containers = &stored["spec"]["work"]["pod"]["spec"]["containers"];
    assert_eq!(
        containers[0]["securityContext"]["allowPrivilegeEscalation"],
        false
    );
    assert_eq!(containers[1]["name"], "shipper");
    let referring = object(
        "Canary",
        "referring",
        json!({"workloadRef": {"name": "web"}}),
    );
    send("apply --warnings-as-errors", referring).ok();
    send("apply", canary("referring", FORBIDDEN)).fails_with("images.allowedRegistries");
    plane
        .kubectl(&words("label canary shapeless seen=yes"))
        .ok();
    let mut another = shapeless;
    another["metadata"]["name"] = json!("another");
    send("create", another).fails_with("no well-formed pod template");

    let verbs = [
        ("client", "apply -o json"),
        ("server", "apply --server-side -o json"),
        ("whole", "replace -o json"),
    ];
    send("create", canary("whole", ALLOWED)).ok();
    let first = verbs.map(|(name, verb)| send(verb, canary(name, ALLOWED)).json()["spec"].take());
    install.enforce("platform", platform("example.com/shipper:2"));
    eventually(
        "the counts, which leave out what fitout may not list",
        || {
            let status = install.status("platform");
            (status["waiting"] == 3).then_some(()).ok_or(status)
        },
    );
    let plan = plane.fitout(&words("plan -o json")).json();
    assert_eq!(plan["summary"]["changing"], 4, "{plan}");
    let explained = plane
        .fitout(&words("explain people.example.com/ada"))
        .ok()
        .stdout;
    assert!(
        explained.contains("change spec.work.pod.spec.containers[shipper]"),
        "{explained}"
    );
    for ((name, verb), first) in verbs.into_iter().zip(first) {
        assert_eq!(
            send(verb, canary(name, ALLOWED)).json()["spec"],
            first,
            "{verb}"
        );
        let next = send(verb, canary(name, "example.com/app:2")).json();
        let containers = next["spec"]["template"]["spec"]["containers"]
            .as_array()
            .unwrap();
        let images: Vec<_> = containers
            .iter()
            .map(|container| &container["image"])
            .collect();
        assert_eq!(
            images,
            ["example.com/app:2", "example.com/shipper:2"],
            "{verb}"
        );
        assert!(containers[0]["imagePullPolicy"].is_null());
    }
}
