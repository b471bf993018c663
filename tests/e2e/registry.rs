//! With a registry to say who each image runs as, `Restricted` hardens every image that can bear it, and breaks none.

use std::process::Command;
use std::time::Duration;

use fitout::cluster::issuing::Pair;
use serde_json::{Value, json};
use support::registry::{Gate, RealRegistry, Store};
use support::{run, wait_until};

use crate::cluster::{Cluster, Namespace, RELEASE, RESTRICTED, side_by_side};
use crate::programs::{Program, load_images};
use crate::volumes::Volumes;

const PORT: u16 = 5000;
const STORAGE: &str = "/tmp/storage";

/// Runs Debian's registry over TLS behind this Service name, and returns its authority.
fn start_registry(namespace: &Namespace, host: &str) -> String {
    let (now, lifetime) = (jiff::Timestamp::now(), Duration::from_hours(1));
    let authority = Pair::new_authority("registry", lifetime, now).expect("an authority");
    let serving = authority
        .issue(&[host.into()], lifetime, now)
        .expect("a certificate");
    let tls = json!({"certificate": "/config/tls.crt", "key": "/config/tls.key"});
    let config = json!({"version": "0.1", "storage": {"filesystem": {"rootdirectory": STORAGE}}, "http": {"addr": format!(":{PORT}"), "tls": tls}});
    let files = json!({"config.yml": config.to_string(), "tls.crt": serving.chain_pem, "tls.key": serving.key_pem});
    namespace.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "registry"}, "stringData": files}));

    let mut workload = support::deployment("registry");
    workload["spec"]["template"]["spec"] = json!({
        "containers": [{
            "name": "app",
            "image": "localhost/registry:e2e",
            "command": ["docker-registry", "serve", "/config/config.yml"],
            "readinessProbe": {"tcpSocket": {"port": PORT}, "periodSeconds": 1},
            "volumeMounts": [{"name": "config", "mountPath": "/config"}],
        }],
        "volumes": [{"name": "config", "secret": {"secretName": "registry"}}],
        "terminationGracePeriodSeconds": 0,
    });
    namespace.apply(workload);
    namespace
        .kubectl(&format!("expose deployment registry --port={PORT}"))
        .ok();
    authority.chain_pem
}

/// Pushes to a registry on this machine, and copies its files into the pod.
///
/// A push cannot go through `kubectl port-forward`, which ends as soon as one of its connections is reset.
fn push_programs(namespace: &Namespace) {
    let local = RealRegistry::start(Gate::Open);
    for name in Program::ALL.map(Program::name) {
        let mut copy = Command::new("skopeo");
        copy.args(["copy", "--preserve-digests", "--dest-tls-verify=false"]);
        copy.arg(format!(
            "oci-archive:{}/{name}.tar",
            load_images().display()
        ));
        copy.arg(format!("docker://{}/{name}:e2e", local.address()));
        run(&mut copy, "").ok();
    }
    let pod = namespace.ready_pod("deployment/registry");
    let copy = format!("cp {} {}:{STORAGE}", local.storage().display(), pod.name());
    namespace.kubectl(&copy).ok();
}

#[test]
#[ignore = "needs a cluster: make e2e"]
fn five_ordinary_programs_work_under_restricted_and_the_numeric_one_passes_pod_security() {
    load_images();
    let cluster = Cluster::get();
    let [registry, shop, strict] =
        &["registry", "shop", "strict"].map(|name| cluster.namespace(name));
    let host = format!("registry.{}.svc.cluster.local", &**registry);
    let authority = start_registry(registry, &host);
    push_programs(registry);

    let release = cluster.install(json!({"replicas": 1}));
    let trust = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "registry-ca"}, "data": {"ca.crt": authority}});
    cluster
        .kubectl_with(&["apply", "-n", RELEASE, "-f", "-"], trust)
        .ok();
    // The nodes have the images under the host localhost, of which the registry is a mirror.
    let registries =
        json!({"hosts": [format!("localhost={host}:{PORT}")], "caConfigMap": "registry-ca"});
    release.upgrade(json!({"replicas": 1, "registries": registries}));
    // The old replica knows no registry, and answers on open connections until it has gone.
    wait_until("the old replica to go", || {
        let pods = cluster.kubectl(&["get", "pods", "-n", RELEASE, "-o", "name"]);
        pods.ok().stdout.lines().count() == 1
    });
    release.wait_until_answering();

    let _volumes = Volumes::provide([(shop, Program::claim())]);
    strict.label(RESTRICTED);
    for namespace in [shop, strict] {
        namespace.set_defaults(json!({"security": {"profile": "Restricted"}}));
    }
    side_by_side(Program::ALL, |program| {
        let namespace = if program == Program::Numeric {
            strict
        } else {
            shop
        };
        namespace.apply(program.manifest());
        let pod = program.begin_work(namespace);
        assert_eq!(pod.user("app"), program.own_user(), "{program:?}");

        let status = pod.shell(
            "app",
            "awk '/^(NoNewPrivs|Seccomp):/ {print $2}' /proc/1/status",
        );
        assert_eq!(
            status, "1\n2",
            "{program:?} may escalate, or has no seccomp filter"
        );
        let dropped = &pod.json["spec"]["containers"][0]["securityContext"]["capabilities"]["drop"];
        let expected = match program {
            Program::Numeric | Program::Named => json!(["ALL"]),
            Program::Nginx | Program::Redis | Program::Postgres => Value::Null,
        };
        assert_eq!(*dropped, expected, "{program:?}");
    });
}
