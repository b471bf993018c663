//! Pods that a careless default would stop: by their own needs, or by their namespace's rules.

use serde_json::{Value, json};

use crate::cluster::{Cluster, Namespace, Pod, RESTRICTED, side_by_side};
use crate::programs::{TOOLS, load_images};

const SHIPPER: &str = "shipper";

fn with_user() -> Value {
    json!({"security": {"runAsUser": 1000}})
}

/// The sidecar has no requests and no security context, and its image runs as root.
fn with_user_and_sidecar() -> Value {
    let mut defaults = with_user();
    defaults["sidecars"] = json!([{"name": SHIPPER, "image": TOOLS}]);
    defaults
}

fn object(kind: &str, field: &str, content: Value) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "own"}, field: content})
}

/// Runs the container `app`, with these fields and volumes, under these defaults.
fn start(namespace: &Namespace, defaults: Value, mut app: Value, volumes: Value) -> Pod<'_> {
    namespace.set_defaults(defaults);
    (app["name"], app["image"]) = (json!("app"), json!(TOOLS));
    let mut workload = support::deployment("web");
    workload["spec"]["template"]["spec"] =
        json!({"containers": [app], "volumes": volumes, "terminationGracePeriodSeconds": 0});
    namespace.apply(workload);
    namespace.ready_pod("deployment/web")
}

fn low_port(namespace: &Namespace) {
    let app = json!({
        "command": ["httpd", "-f", "-p", "80", "-h", "/opt/app"],
        "ports": [{"containerPort": 80}],
        "securityContext": {"capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]}},
    });
    assert_eq!(
        start(namespace, with_user(), app, json!([])).page(80),
        "served by tools\n"
    );
}

fn group_zero(namespace: &Namespace) {
    let app = json!({"securityContext": {"runAsUser": 1001}});
    let pod = start(namespace, with_user(), app, json!([]));
    assert_eq!(
        pod.shell(
            "app",
            "touch /opt/app/app.conf; stat -c %u:%g /opt/app/app.conf"
        ),
        "1001:0"
    );
}

/// ssh, for one, refuses a key of its own that a group may read.
fn private_key(namespace: &Namespace) {
    namespace.apply(object("Secret", "stringData", json!({"id": "private"})));
    let app = json!({"securityContext": {"runAsUser": 0}, "volumeMounts": [{"name": "key", "mountPath": "/key"}]});
    let volumes = json!([{"name": "key", "secret": {"secretName": "own", "defaultMode": 0o400}}]);
    let pod = start(namespace, with_user_and_sidecar(), app, volumes);
    assert_eq!(
        pod.shell("app", "stat -Lc %a /key/id; cat /key/id"),
        "400\nprivate"
    );
    assert_eq!(pod.user(SHIPPER), 1000);
}

/// cert-manager writes no `ca.crt` for a public issuer.
fn no_authority(namespace: &Namespace) {
    namespace.apply(object(
        "Secret",
        "stringData",
        json!({"tls.crt": "certificate", "tls.key": "key"}),
    ));
    let server = json!([{"secret": "own", "type": "cert-manager.io/v1"}]);
    let defaults = json!({"certificates": {"mountPath": "/certs", "server": server}});
    let pod = start(namespace, defaults, json!({}), json!([]));
    assert_eq!(pod.shell("app", "cat /certs/public.crt"), "certificate");
}

fn no_certificate(namespace: &Namespace) {
    let defaults = json!({"certificates": {"mountPath": "/certs", "server": [{"secret": "own"}]}});
    let pod = start(namespace, defaults, json!({}), json!([]));
    assert_eq!(pod.shell("app", "ls /certs"), "");
}

fn guaranteed(namespace: &Namespace) {
    let resources =
        json!({"requests": {"cpu": "50m", "memory": "8Mi"}, "limits": {"memory": "64Mi"}});
    let defaults = json!({"sidecars": [{"name": SHIPPER, "image": TOOLS, "resources": resources}]});
    let app = json!({"resources": {"limits": {"cpu": "50m", "memory": "64Mi"}}});
    assert_eq!(start(namespace, defaults, app, json!([])).user(SHIPPER), 0);
    let class = namespace.kubectl("get pods -ojsonpath={..qosClass}");
    assert_eq!(class.ok().stdout, "Guaranteed");
}

fn restricted(namespace: &Namespace) {
    namespace.label(RESTRICTED);
    let context = json!({
        "runAsNonRoot": true,
        "runAsUser": 2000,
        "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    let pod = start(
        namespace,
        with_user_and_sidecar(),
        json!({"securityContext": context}),
        json!([]),
    );
    assert_eq!([pod.user("app"), pod.user(SHIPPER)], [2000, 1000]);
}

fn start_under_quota(namespace: &Namespace, hard: Value) -> Pod<'_> {
    namespace.apply(object("ResourceQuota", "spec", json!({"hard": hard})));
    let app = json!({"resources": {"requests": {"cpu": "10m"}, "limits": {"memory": "64Mi"}}});
    start(namespace, with_user_and_sidecar(), app, json!([]))
}

fn request_quota(namespace: &Namespace) {
    let pod = start_under_quota(
        namespace,
        json!({"requests.cpu": "8", "requests.memory": "8Gi"}),
    );
    assert_eq!(pod.user(SHIPPER), 1000);
}

/// A guessed limit could get the sidecar killed, so it stands back.
fn limit_quota(namespace: &Namespace) {
    let pod = start_under_quota(namespace, json!({"limits.memory": "8Gi"}));
    assert_eq!(pod.json["spec"]["containers"][1], Value::Null);
}

fn limit_range(namespace: &Namespace) {
    let limits = json!([{"type": "Container", "min": {"cpu": "20m"}, "default": {"cpu": "50m"}}]);
    namespace.apply(object("LimitRange", "spec", json!({"limits": limits})));
    let requests = json!({"cpu": "10m", "memory": "16Mi"});
    let defaults = json!({"containers": [{"fill": {"resources": {"requests": requests}}}]});
    let pod = start(namespace, defaults, json!({}), json!([]));
    let resources = &pod.json["spec"]["containers"][0]["resources"];
    assert_eq!(
        resources["requests"],
        json!({"cpu": "50m", "memory": "16Mi"})
    );
}

fn pull_secrets(namespace: &Namespace) {
    let mut account = object(
        "ServiceAccount",
        "imagePullSecrets",
        json!([{"name": "team"}]),
    );
    account["metadata"]["name"] = json!("default");
    namespace
        .kubectl_with("apply --server-side -f -", account)
        .ok();
    let defaults = json!({"template": {"spec": {"imagePullSecrets": [{"name": "platform"}]}}});
    let pod = start(namespace, defaults, json!({}), json!([]));
    let secrets = pod.json["spec"]["imagePullSecrets"]
        .as_array()
        .expect("a list");
    for name in ["team", "platform"] {
        assert!(secrets.contains(&json!({"name": name})), "{secrets:?}");
    }
}

#[test]
#[ignore = "needs a cluster: make e2e"]
fn pods_run_whatever_they_or_their_namespaces_need() {
    type Case = (&'static str, fn(&Namespace));
    let cases: [Case; 11] = [
        ("low-port", low_port),
        ("group-zero", group_zero),
        ("private-key", private_key),
        ("no-authority", no_authority),
        ("no-certificate", no_certificate),
        ("guaranteed", guaranteed),
        ("restricted", restricted),
        ("request-quota", request_quota),
        ("limit-quota", limit_quota),
        ("limit-range", limit_range),
        ("pull-secrets", pull_secrets),
    ];
    load_images();
    let _release = Cluster::get().install(json!({"replicas": 1}));
    side_by_side(cases, |(name, case)| case(&Cluster::get().namespace(name)));
}
