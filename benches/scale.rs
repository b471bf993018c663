//! `make bench-scale`: the server's peak memory and the time of `fitout plan`, on a large real API server.
//!
//! Every Secret is read by a workload, and every workload waits for a new sidecar: the most work for both.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::{ControlPlane, Fitout, collection, wait_until};

const WORKLOADS: usize = 5_000;
const SECRETS_EACH: usize = 4;
const SECRET_BYTES: usize = 10_240;
const NAMESPACES: usize = 50;
const WRITERS: usize = 4;
const MEMORY_TARGET_MIB: f64 = 64.0;
const PLAN_TARGET: Duration = Duration::from_secs(10);
const POLICY: &str = "/apis/fitout.dev/v1alpha1/clusterworkloadpolicies/platform";

fn spec(shipper: &str) -> Value {
    json!({
        "defaults": {
            "security": {"profile": "Restricted", "runAsUser": 1000},
            "sidecars": [{"name": "log-shipper", "image": shipper}],
            "restartOnChange": {},
        },
        "rules": {"podSecurity": {"level": "restricted"}},
    })
}

fn secret(workload: usize, index: usize) -> Value {
    let value: String = std::iter::repeat_with(fastrand::alphanumeric)
        .take(SECRET_BYTES)
        .collect();
    let metadata = json!({"name": format!("app-{workload}-{index}")});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"value": value}})
}

fn workload(number: usize) -> Value {
    let mut deployment = support::deployment(&format!("app-{number}"));
    let reference = |index| json!({"secretRef": {"name": format!("app-{number}-{index}")}});
    let fields = json!({
        "envFrom": Vec::from_iter((0..SECRETS_EACH).map(reference)),
        "env": Vec::from_iter((0..8).map(|index| json!({"name": format!("SETTING_{index}"), "value": "something"}))),
        "ports": [{"name": "http", "containerPort": 8080}],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
    });
    json_patch::merge(
        &mut deployment["spec"]["template"]["spec"]["containers"][0],
        &fields,
    );
    deployment
}

fn serve(plane: &ControlPlane) -> Fitout {
    Fitout::in_cluster(
        &plane.kubeconfig,
        &["--restart-on-change", "--shutdown-delay=0s"],
    )
}

fn peak_mib(fitout: &Fitout) -> f64 {
    fitout.process.peak_memory_kib() as f64 / 1024.0
}

/// Creates everything through a running fitout, and gives that one's peak.
fn populate(plane: &ControlPlane, namespaces: &[&str]) -> f64 {
    let mut fitout = serve(plane);
    let _webhooks = plane.register(&fitout, namespaces);
    std::thread::scope(|scope| {
        for writer in 0..WRITERS {
            scope.spawn(move || {
                for number in (writer..WORKLOADS).step_by(WRITERS) {
                    let objects = (0..SECRETS_EACH)
                        .map(|index| secret(number, index))
                        .chain([workload(number)]);
                    for response in
                        objects.map(|object| plane.create(namespaces[number % NAMESPACES], &object))
                    {
                        assert!(response.is_success(), "{response:?}");
                    }
                }
            });
        }
    });
    let peak = peak_mib(&fitout);
    fitout.process.signal("TERM");
    wait_until("fitout to exit", || fitout.process.exit_status().is_some());
    peak
}

fn main() -> ExitCode {
    let plane = &ControlPlane::start(&[]);
    plane.install_crds();
    let mut policy = json!({"apiVersion": "fitout.dev/v1alpha1", "kind": "ClusterWorkloadPolicy", "metadata": {"name": "platform"}});
    policy["spec"] = spec("example.com/shipper:1");
    plane.create("", &policy).json();
    let namespaces: Vec<_> = (0..NAMESPACES).map(|_| plane.namespace()).collect();
    let namespaces: Vec<_> = namespaces.iter().map(String::as_str).collect();
    println!(
        "creating {WORKLOADS} Deployments and {} Secrets of {SECRET_BYTES} bytes",
        WORKLOADS * SECRETS_EACH
    );
    let filling = populate(plane, &namespaces);
    println!("peak memory while they were created: {filling:.1} MiB");

    // A restart for this change needs the first lists and the first read of every Secret behind it.
    let (namespace, changed) = (
        namespaces[(WORKLOADS - 1) % NAMESPACES],
        secret(WORKLOADS - 1, 0),
    );
    plane
        .api
        .put(
            &format!(
                "{}/app-{}-0",
                collection(namespace, &changed),
                WORKLOADS - 1
            ),
            &changed,
        )
        .json();
    plane
        .api
        .patch(POLICY, &json!({"spec": spec("example.com/shipper:2")}))
        .json();
    let (started, fitout) = (Instant::now(), serve(plane));
    let _webhooks = plane.register(&fitout, &namespaces);
    wait_until("the census", || {
        plane.api.get(POLICY).json()["status"]["waiting"] == WORKLOADS
    });
    println!(
        "a new process had counted all workloads after {:.1?}",
        started.elapsed()
    );
    let restarts = || fitout.log().matches("restarted").count();
    wait_until("the restart", || restarts() > 0);
    println!(
        "and caught a change made while it was down after {:.1?}",
        started.elapsed()
    );

    let times = [(); 3].map(|()| {
        let started = Instant::now();
        let output = plane.fitout(&["plan", "--all-namespaces", "--output=json"]);
        let time = started.elapsed();
        assert_eq!(output.json()["summary"]["changing"], WORKLOADS);
        time
    });
    assert_eq!(restarts(), 1);
    let peak = peak_mib(&fitout);
    println!("peak memory of that process: {peak:.1} MiB (target: {MEMORY_TARGET_MIB})");
    println!("plan, three times: {times:.1?} (target: {PLAN_TARGET:?})");
    println!(
        "load average: {}",
        std::fs::read_to_string("/proc/loadavg")
            .expect("Linux")
            .trim()
    );
    let is_met =
        peak.max(filling) <= MEMORY_TARGET_MIB && times.iter().all(|time| *time < PLAN_TARGET);
    ExitCode::from(u8::from(!is_met))
}
