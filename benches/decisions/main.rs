//! The time of one decision, from the review's bytes to the answer's: each builder, rule and blueprint, and growth.

mod growth;
mod look_ups;

use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fitout::admission::wire::{self, Review, Subject};
use fitout::admission::{Phase, decide};
use fitout::cli::input::{documents, policy_files};
use fitout::json::Json;
use fitout::model::facts::{FactSource, NoCluster};
use fitout::model::{Kind, Workload};
use fitout::policy::{Policy, PolicySet};
use fitout::{array, object};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

static FACTS: NoCluster = NoCluster::at(jiff::Timestamp::UNIX_EPOCH);

fn document(text: &str) -> Json {
    documents::parse(text).expect("YAML").remove(0)
}

fn policy(spec: Json) -> PolicySet {
    let mut policy = document(include_str!("../peers/job/fitout.yaml"));
    policy.set("spec", spec);
    PolicySet::new([Arc::new(
        Policy::compile(&policy, "shop").expect("a valid policy"),
    )])
}

fn review(object: &Json, old: Option<&Json>) -> String {
    let request = object! {
        "uid" => "1",
        "kind" => object! {"group" => "apps", "kind" => object.get("kind")},
        "namespace" => object.at(&["metadata", "namespace"]).as_str().unwrap_or("shop"),
        "operation" => if old.is_some() { "UPDATE" } else { "CREATE" },
        "object" => object,
        "oldObject" => old,
    };
    object! {"apiVersion" => "admission.k8s.io/v1", "kind" => "AdmissionReview", "request" => request}
        .to_string()
}

fn answer(phase: Phase, body: &str, policies: &PolicySet, facts: &dyn FactSource) {
    let Ok(Review {
        uid,
        subject: Subject::Workload(request),
        ..
    }) = Review::parse(body.as_bytes())
    else {
        panic!("a review")
    };
    let verdict = decide(phase, &request, policies, facts).expect("no fact is needed");
    black_box(wire::answer(&uid, Some(&request), &verdict));
}

/// The best of five batches.
fn microseconds(phase: Phase, body: &str, policies: &PolicySet, facts: &dyn FactSource) -> f64 {
    let batch = |_| {
        let (start, mut count) = (Instant::now(), 0);
        while start.elapsed() < Duration::from_millis(40) {
            answer(phase, body, policies, facts);
            count += 1;
        }
        start.elapsed().as_secs_f64() * 1e6 / f64::from(count)
    };
    (0..5).map(batch).fold(f64::INFINITY, f64::min)
}

/// Of a create, and of an update with a new pod label.
fn create_and_update(phase: Phase, object: &Json, policies: &PolicySet) -> [f64; 2] {
    let (kind, mut stored) = (Kind::of(object).expect("a workload"), object.clone());
    let namespace = object
        .at(&["metadata", "namespace"])
        .as_str()
        .unwrap_or("shop");
    let request = fitout::admission::Request::create(namespace, Workload::manifest(kind, object));
    let verdict = decide(Phase::Mutate, &request, policies, &FACTS).expect("no fact is needed");
    assert!(verdict.is_allowed(), "{:?}", verdict.violations);
    if let Some(admitted) = &verdict.admitted {
        fitout::model::write_editable(kind, admitted, &mut stored);
    }
    let mut changed = stored.clone();
    changed
        .entry_at(&["spec", "template", "metadata", "labels"])
        .set("changed", "yes");
    [review(object, None), review(&changed, Some(&stored))]
        .map(|body| microseconds(phase, &body, policies, &FACTS))
}

fn deployment(containers: usize, env: usize, volumes: usize) -> Json {
    let container = |number: usize| {
        object! {
            "name" => if number == 0 { "kafka".into() } else { format!("c{number}") },
            "image" => "example.com/app:1",
            "ports" => array![object! {"name" => (number == 0).then_some("http"), "containerPort" => 20_000 + number}],
            "env" => (0..env).map(|n| object! {"name" => format!("V{n}"), "value" => "value"}).collect::<Json>(),
            "volumeMounts" => (0..volumes).map(|n| object! {"name" => format!("v{n}"), "mountPath" => format!("/v/{n}")}).collect::<Json>(),
        }
    };
    let mut object = document(include_str!("../../examples/deployment.yaml"));
    let volumes: Json = (0..volumes)
        .map(|n| object! {"name" => format!("v{n}"), "emptyDir" => object! {}})
        .collect();
    *object.entry_at(&["spec", "template", "spec"]) = object! {"containers" => (0..containers).map(container).collect::<Json>(), "volumes" => volumes};
    object
}

fn main() {
    let defaults = document(include_str!("../../examples/every-builder.yaml"))
        .at(&["spec", "defaults"])
        .clone();
    let rules = document(include_str!("../peers/job/rules.yaml"))
        .at(&["spec", "rules"])
        .clone();
    let spec = object! {"defaults" => &defaults, "rules" => &rules};
    // An argument names a row of the growth table, and nothing else runs.
    if let Some(filter) = std::env::args().skip(1).find(|word| !word.starts_with('-')) {
        return growth::print(&spec, &filter);
    }
    let row =
        |name: &str, [create, update]: [f64; 2]| println!("| {name} | {create:.1} | {update:.1} |");
    let usual = deployment(2, 8, 3);
    println!("| Microseconds | Create | Update |\n|---|--:|--:|");
    row(
        "no policy",
        create_and_update(Phase::Mutate, &usual, &PolicySet::default()),
    );
    for (name, settings) in defaults.members() {
        let mut alone = object! {name.clone() => settings};
        if name == "sidecars" || name == "containers" {
            alone.set("volumes", defaults.get("volumes"));
        }
        row(
            &format!("`{name}`"),
            create_and_update(
                Phase::Mutate,
                &usual,
                &policy(object! {"defaults" => alone}),
            ),
        );
    }
    let everything = policy(object! {"defaults" => &defaults, "rules" => &rules});
    row(
        "every builder",
        create_and_update(Phase::Mutate, &usual, &everything),
    );
    for (name, settings) in rules.members() {
        row(
            &format!("rule `{name}`"),
            create_and_update(
                Phase::Validate,
                &usual,
                &policy(object! {"rules" => object! {name.clone() => settings}}),
            ),
        );
    }
    for (name, spec) in document(include_str!("expressions.yaml")).members() {
        let phase = if spec.get("rules").is_set() {
            Phase::Validate
        } else {
            Phase::Mutate
        };
        row(
            name,
            create_and_update(phase, &usual, &policy(spec.clone())),
        );
    }
    for name in ["minio", "nuxeo", "stargate"] {
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("examples/{name}/policy.yaml"));
        let stubs = std::process::Command::new(env!("CARGO_BIN_EXE_fitout"))
            .arg("scaffold")
            .arg(&path)
            .output()
            .expect("fitout starts");
        let stubs = documents::parse(&String::from_utf8_lossy(&stubs.stdout)).expect("YAML");
        let stub = stubs
            .iter()
            .find(|stub| Kind::of(stub).is_some())
            .expect("a stub");
        let policies =
            PolicySet::new(policy_files::load(&[path], "shop").expect("a valid example"));
        row(
            &format!("blueprint `{name}`"),
            create_and_update(Phase::Mutate, stub, &policies),
        );
    }

    look_ups::report(&usual);

    growth::print(&spec, "");
}
