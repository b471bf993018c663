//! How the time of a decision grows with each list and map of a workload and of a policy.

use std::sync::Arc;

use fitout::admission::{Phase, Request, decide};
use fitout::json::Json;
use fitout::model::{Kind, LAST_APPLIED, Workload, write_editable};
use fitout::policy::{Policy, PolicySet};
use fitout::{array, object};

use super::{FACTS, answer, deployment, document, review};

/// The time that this thread has spent on a CPU, which other processes do not add to.
fn cpu_microseconds() -> f64 {
    // The kernel brings the figure up to date when it schedules.
    std::thread::yield_now();
    let text = std::fs::read_to_string("/proc/thread-self/schedstat").expect("Linux");
    let nanos = text
        .split(' ')
        .next()
        .and_then(|word| word.parse::<f64>().ok());
    nanos.expect("a number") / 1e3
}

/// The best of five batches, at every size: with fewer for the large ones, noise would count as growth.
fn microseconds(work: impl Fn()) -> f64 {
    let batch = |_| {
        let (start, mut count) = (cpu_microseconds(), 0);
        while cpu_microseconds() - start < 20e3 {
            work();
            count += 1;
        }
        (cpu_microseconds() - start) / f64::from(count)
    };
    (0..5).map(batch).fold(f64::INFINITY, f64::min)
}

fn grow(root: &mut Json, path: &str, pattern: &Json, count: usize) {
    let path = path.replacen("app.", "pod.containers.0.", 1).replacen(
        "pod.",
        "object.spec.template.spec.",
        1,
    );
    let node = path.split('.').fold(root, |node, step| match step {
        "0" => &mut node.items_mut()[0],
        "use" | "skip" => node.entry(&format!("fitout.dev/{step}")),
        _ => node.entry(step),
    });
    let copies = (0..count).map(|number| {
        let text = pattern.to_string().replace("\"1@\"", "1@");
        let text = text.replace('@', &(1000 + number).to_string());
        text.parse::<Json>().expect("JSON")
    });
    match pattern {
        Json::Array(_) => copies.for_each(|copy| node.items_mut().extend_from_slice(copy.items())),
        Json::Object(_) => {
            copies.for_each(|copy| node.members_mut().extend_from_slice(copy.members()));
        }
        _ => {
            *node = Vec::from_iter(copies.map(|copy| copy.text().to_owned()))
                .join(",")
                .into()
        }
    }
}

fn policies(root: &Json, mode: &str) -> PolicySet {
    let specs = [root.get("policy")]
        .into_iter()
        .chain(root.get("others").items());
    PolicySet::new(specs.enumerate().map(|(index, spec)| {
        let mut policy = document(include_str!("../peers/job/fitout.yaml"));
        policy.entry("metadata").set("name", format!("p{index}"));
        policy.set("spec", spec);
        policy.entry("spec").set("mode", mode);
        Arc::new(Policy::compile(&policy, "shop").expect("a valid policy"))
    }))
}

/// Both webhooks, for a create and for an update; that also with the policies in Warn mode, and with them gone.
fn cost(root: &Json) -> f64 {
    let mut object = root.get("object").clone();
    let applied = object! {"spec" => object.get("spec")}.to_string();
    object
        .entry_at(&["metadata", "annotations"])
        .set(LAST_APPLIED, applied);
    let sets = [
        policies(root, "Enforce"),
        policies(root, "Warn"),
        PolicySet::default(),
    ];

    let mut stored = object.clone();
    stored
        .entry_at(&["metadata", "annotations"])
        .remove("fitout.dev/use");
    let request = Request::create("shop", Workload::manifest(Kind::DEPLOYMENT, &stored));
    let verdict = decide(Phase::Mutate, &request, &sets[0], &FACTS).expect("no fact is needed");
    assert!(verdict.is_allowed(), "{:?}", verdict.violations);
    let mut stored = object.clone();
    write_editable(
        Kind::DEPLOYMENT,
        &verdict.admitted.expect("defaults"),
        &mut stored,
    );
    let mut changed = stored.clone();
    changed
        .entry_at(&["spec", "template", "metadata", "labels"])
        .set("changed", "yes");

    let (create, update) = (review(&object, None), review(&changed, Some(&stored)));
    let cases = sets
        .iter()
        .map(|set| (&update, set))
        .chain([(&create, &sets[0])]);
    microseconds(|| {
        for (body, set) in cases.clone() {
            answer(Phase::Mutate, body, set, &FACTS);
            answer(Phase::Validate, body, set, &FACTS);
        }
    })
}

/// Prints the row that `filter` names, or all. Their policy starts out as `spec`.
pub fn print(spec: &Json, filter: &str) {
    println!("\n| CPU microseconds for eight reviews | n | 10 n | 100 n | Worst tenfold step |");
    println!("|---|--:|--:|--:|--:|");
    let mut object = deployment(1, 1, 1);
    let claim =
        object! {"name" => "data", "persistentVolumeClaim" => object! {"claimName" => "data"}};
    let volumes = object.entry_at(&["spec", "template", "spec", "volumes"]);
    volumes.items_mut().push(claim);
    let rows = document(concat!("rows:\n", include_str!("growth.yaml")));
    for row in rows
        .get("rows")
        .items()
        .iter()
        .filter(|row| filter.is_empty() || row.name() == filter)
    {
        let least = row.get("least").as_i64().unwrap_or(20) as usize;
        let [small, medium, large] = [least, 10 * least, 100 * least].map(|count| {
            let mut root = object! {"object" => &object, "policy" => spec, "others" => array![]};
            for (path, pattern) in row.get("grow").members() {
                grow(&mut root, path, pattern, count);
            }
            cost(&root)
        });
        let (name, step) = (row.name(), (medium / small).max(large / medium));
        println!("| {name}, n = {least} | {small:.0} | {medium:.0} | {large:.0} | {step:.1}x |");
    }
}
