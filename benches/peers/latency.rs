//! What admission adds to a dry-run create through the API server.

use std::time::Instant;

use serde_json::json;
use support::ControlPlane;

use crate::recording::{LARGE, TYPICAL, workload};
use crate::registering::{by_service, by_url, create_service, register};
use crate::{quantile, servers};

pub const API_SERVER_FLAGS: [&str; 2] = [
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
];
const ROUNDS: usize = 2000;

pub fn report(plane: &ControlPlane) {
    let (fitout, opa) = (servers::fitout(crate::JOB), servers::opa());
    let [bare, mutating, both, http2, rego] = [(); 5].map(|()| plane.namespace());
    let ours = |path| by_service(fitout.webhook.address, path, &fitout.authority);
    create_service(plane);
    register(plane, "Validating", &both, ours("/validate"));
    register(plane, "Mutating", &both, ours("/mutate"));
    register(plane, "Mutating", &mutating, ours("/mutate"));
    register(
        plane,
        "Mutating",
        &http2,
        by_url(fitout.webhook.address, "/mutate", &fitout.authority),
    );
    register(
        plane,
        "Mutating",
        &rego,
        by_service(opa.address, "/", &opa.authority),
    );
    plane
        .create(
            "",
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "map"}}),
        )
        .json();
    plane
        .kubectl_with(
            &["apply", "-f", "-"],
            include_str!("job/mutating-admission-policy.yaml"),
        )
        .ok();
    let engines = [
        ("No admission (total)", bare.as_str()),
        ("fitout `/mutate`", &mutating),
        ("fitout `/mutate` and `/validate`", &both),
        ("fitout `/mutate` by a loopback URL, over HTTP/2", &http2),
        ("MutatingAdmissionPolicy", "map"),
        ("OPA", &rego),
    ];
    for (engine, namespace) in &engines[1..] {
        support::wait_until(engine, || {
            plane
                .dry_run(namespace, &workload(TYPICAL))
                .body
                .contains("log-shipper")
        });
    }

    let measure = |name| {
        let (object, mut rng) = (workload(name), fastrand::Rng::with_seed(0));
        let (mut times, mut order) = (
            engines.map(|_| Vec::new()),
            Vec::from_iter(0..engines.len()),
        );
        for _ in 0..ROUNDS {
            rng.shuffle(&mut order);
            for &index in &order {
                let start = Instant::now();
                let response = plane.dry_run(engines[index].1, &object);
                times[index].push(start.elapsed().as_secs_f64() * 1e3);
                assert!(response.is_success(), "{}", response.body);
            }
        }
        times.map(|times| [0.5, 0.99].map(|share| quantile(&times, share)))
    };
    let sizes = [TYPICAL, LARGE].map(measure);
    println!(
        "\n| Milliseconds added | Typical, median | Typical, p99 | Large, median | Large, p99 |\n|---|--:|--:|--:|--:|"
    );
    for (index, (engine, _)) in engines.iter().enumerate() {
        let added = |size: &[[f64; 2]; 6]| {
            [0, 1].map(|at| {
                format!(
                    "{:.2}",
                    size[index][at] - if index == 0 { 0.0 } else { size[0][at] }
                )
            })
        };
        println!(
            "| {engine} | {} |",
            sizes.iter().flat_map(added).collect::<Vec<_>>().join(" | ")
        );
    }
}
