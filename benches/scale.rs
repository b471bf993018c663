//! `make bench-scale`: the server's peak memory and the time of `fitout plan`, on a large real API server.
//!
//! Every Secret is read by a workload, and every workload waits for a new sidecar: the most work for both.
//! Then a new leader starts beside each of several tenants that have stored very large objects.
//! With the argument `neighbours`, only that part runs, and with `ONLY=TEXT` only its rows with that text.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::outsized::*;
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

/// What each tenant stores.
fn tenants() -> Vec<(&'static str, Vec<Value>)> {
    let many = |count, make: &dyn Fn(&str) -> Value| {
        Vec::from_iter((0..count).map(|index| make(&format!("n{index}"))))
    };
    let crowded = |policy| vec![with_containers("crowded", 1000), policy];
    let read = |mut maps: Vec<Value>| {
        maps.push(reading(
            "reader",
            (0..maps.len()).map(|index| format!("n{index}")),
        ));
        maps
    };
    let keys = Value::from_iter((0..80_000).map(|index| (format!("k{index}"), "")));
    let mut tolerant = filling_policy(0, 0);
    let tolerations = Value::from_iter((0..110_000).map(|_| json!({"key": "a"})));
    tolerant["spec"]["defaults"] = json!({"template": {"spec": {"tolerations": tolerations}}});
    let odd = odd_managed_fields("apps/v1")
        .into_iter()
        .zip(["late", "deep"])
        .map(|(patch, name)| {
            let mut object = support::deployment(name);
            json_patch::merge(&mut object, &patch);
            object
        });
    vec![
        ("nothing", Vec::new()),
        (
            "50 Deployments with a 1 MB variable",
            many(50, &with_long_variable),
        ),
        (
            "12 Deployments with 300,000 args",
            many(12, &|name| with_args(name, 300_000)),
        ),
        (
            "12 Deployments with 199,000 args",
            many(12, &|name| with_args(name, 199_000)),
        ),
        (
            "200 ConfigMaps with a 240 KiB annotation",
            many(200, &annotated_config_map),
        ),
        (
            "30 ConfigMaps of 80,000 keys, all read",
            read(many(30, &|name| config_map(name, keys.clone()))),
        ),
        (
            "100 KiB filled into 1,000 containers",
            crowded(filling_policy(1, 100 << 10)),
        ),
        (
            "500 variables filled into 1,000 containers",
            crowded(filling_policy(500, 1)),
        ),
        ("a policy with 110,000 tolerations", vec![tolerant]),
        ("odd managedFields", odd.collect()),
    ]
}

/// The part of the process's memory that is not mapped from files, in MiB.
fn anonymous_mib(fitout: &Fitout) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", fitout.process.id()));
    let status = status.expect("fitout runs");
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"));
    let kib = line.and_then(|line| line.split_whitespace().next()?.parse::<f64>().ok());
    kib.expect("Linux") / 1024.0
}

/// Starts a leader, lets it count, and has the tenant and then another namespace create a workload.
fn lead_beside(plane: &ControlPlane, tenant: &str, workload: Option<&Value>) -> [f64; 2] {
    let other = plane.namespace();
    let mut fitout = Fitout::in_cluster(
        &plane.kubeconfig,
        &[
            "--restart-on-change",
            "--companions",
            tenant,
            "--shutdown-delay=0s",
        ],
    );
    let anonymous = std::thread::scope(|scope| {
        let work = scope.spawn(|| {
            let _webhooks = plane.register(&fitout, &[tenant, &other]);
            wait_until("the census and the watches", || {
                let metrics = fitout.admin.get("/metrics").body;
                let is_behind =
                    |line: &str| line.starts_with("fitout_watch_synced") && line.ends_with(" 0");
                metrics.contains("fitout_workloads_waiting{") && !metrics.lines().any(is_behind)
            });
            if let Some(mut again) = workload.cloned() {
                again["metadata"] = json!({"name": "again"});
                let _admitted_or_denied = plane.dry_run(tenant, &again);
            }
            let created = plane.dry_run(&other, &support::deployment("web"));
            assert!(created.body.contains("log-shipper"), "{created:?}");
            // The leader reads the ConfigMaps meanwhile.
            std::thread::sleep(Duration::from_secs(5));
        });
        let mut peak = 0_f64;
        while !work.is_finished() {
            peak = peak.max(anonymous_mib(&fitout));
            std::thread::sleep(Duration::from_millis(5));
        }
        peak
    });
    let peak = peak_mib(&fitout);
    fitout.process.signal("TERM");
    wait_until("fitout to exit", || fitout.process.exit_status().is_some());
    [peak, anonymous]
}

/// Returns whether the target is met.
fn neighbours() -> bool {
    println!("| A new leader beside | Peak MiB | Anonymous, sampled |\n|---|--:|--:|");
    let mut is_met = true;
    let only = std::env::var("ONLY").unwrap_or_default();
    let chosen = tenants()
        .into_iter()
        .filter(|(name, _)| name.contains(&only));
    for (name, objects) in chosen {
        let plane = &plane_with_policy();
        let tenant = plane.namespace();
        for object in &objects {
            let response = plane.create(&tenant, object);
            assert!(response.is_success(), "{name}: {response:?}");
        }
        let workload = objects.iter().find(|object| object["kind"] == "Deployment");
        let [peak, anonymous] = lead_beside(plane, &tenant, workload);
        println!("| {name} | {peak:.1} | {anonymous:.1} |");
        is_met &= peak <= MEMORY_TARGET_MIB;
    }
    is_met
}

fn main() -> ExitCode {
    let is_met = std::env::args().any(|word| word == "neighbours") || large_cluster();
    ExitCode::from(u8::from(!(neighbours() && is_met)))
}

fn plane_with_policy() -> ControlPlane {
    let plane = ControlPlane::start(&[]);
    plane.install_crds();
    let mut policy = json!({"apiVersion": "fitout.dev/v1alpha1", "kind": "ClusterWorkloadPolicy", "metadata": {"name": "platform"}});
    policy["spec"] = spec("example.com/shipper:1");
    plane.create("", &policy).json();
    plane
}

/// Returns whether the targets are met.
fn large_cluster() -> bool {
    let plane = &plane_with_policy();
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
    peak.max(filling) <= MEMORY_TARGET_MIB && times.iter().all(|time| *time < PLAN_TARGET)
}
