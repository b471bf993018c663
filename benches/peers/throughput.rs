//! Reviews a second, with each server on one core.

use std::time::Duration;

use support::Fitout;

use crate::load::{Target, rate};
use crate::recording::Case;
use crate::servers::{self, Peer};

const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_millis(600);

pub fn at<'a>(fitout: &'a Fitout, path: &'a str) -> Target<'a> {
    Target {
        address: fitout.webhook.address,
        authority: &fitout.authority,
        path,
    }
}

fn peer<'a>(peer: &'a Peer, path: &'a str) -> Target<'a> {
    Target {
        address: peer.address,
        authority: &peer.authority,
        path,
    }
}

/// The median rate of each target. They take turns, so that a busy moment hits them all.
fn rates<const N: usize>(targets: &[Target; N], case: &Case) -> [f64; N] {
    let rounds: Vec<[f64; N]> = (0..ROUNDS)
        .map(|_| {
            targets
                .each_ref()
                .map(|target| rate(target, &case.reviews, ROUND))
        })
        .collect();
    std::array::from_fn(|index| {
        crate::quantile(
            &rounds.iter().map(|round| round[index]).collect::<Vec<_>>(),
            0.5,
        )
    })
}

pub fn report(cases: &[Case]) {
    let (fitout, opa, rust) = (
        servers::fitout(crate::JOB),
        servers::opa(),
        servers::rust_handlers(),
    );
    let checking = servers::fitout(include_str!("job/rules.yaml"));
    let targets = [
        at(&fitout, "/mutate"),
        peer(&opa, "/"),
        peer(&rust, "/textbook/{kind}"),
        peer(&rust, "/floor"),
        at(&checking, "/validate"),
    ];
    println!(
        "\n| Reviews a second | fitout | OPA | Textbook | Floor | x OPA | x textbook | Share of floor | `/validate` |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    for case in cases {
        let [ours, opa, textbook, floor, validate] = rates(&targets, case);
        let ratios = format!(
            "{:.1} | {:.1} | {:.0}%",
            ours / opa,
            ours / textbook,
            100.0 * ours / floor
        );
        println!(
            "| {} | {ours:.0} | {opa:.0} | {textbook:.0} | {floor:.0} | {ratios} | {validate:.0} |",
            case.name
        );
    }
    let [ours, opa] =
        [&fitout.process, &opa.process].map(|process| process.peak_memory_kib() as f64 / 1024.0);
    println!("\nPeak resident memory: fitout {ours:.1} MiB, OPA {opa:.1} MiB.");
}

/// The job and four more that match, among others that select in each of the ways there are.
fn policies(others: usize) -> String {
    let policy = |kind: &str, metadata: String, matching: String| {
        let defaults = "{containers: [{fill: {env: [{name: REGION, value: eu}]}}]}";
        format!(
            "\n---\n{{apiVersion: fitout.dev/v1alpha1, kind: {kind}WorkloadPolicy, metadata: {{{metadata}}}, spec: {{match: {{{matching}}}, defaults: {defaults}}}}}"
        )
    };
    let other = |number: usize| match number % 6 {
        0 => policy(
            "",
            format!("name: p{number}, namespace: n{number}"),
            String::new(),
        ),
        way => {
            let matching = [
                format!("selector: {{matchLabels: {{team: t{number}}}}}"),
                format!(
                    "namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: n{number}}}}}"
                ),
                format!("podAnnotations: {{example.com/p{number}: 'true'}}"),
                format!("selector: {{matchExpressions: [{{key: p{number}, operator: Exists}}]}}"),
                "onRequest: true".into(),
            ];
            policy(
                "Cluster",
                format!("name: p{number}"),
                matching[way - 1].clone(),
            )
        }
    };
    let matching =
        (0..4).map(|number| policy("Cluster", format!("name: all{number}"), String::new()));
    [crate::JOB.to_owned()]
        .into_iter()
        .chain(matching)
        .chain((0..others).map(other))
        .collect()
}

pub fn report_many_policies(cases: &[Case]) {
    let (few, many) = (
        servers::fitout(&policies(0)),
        servers::fitout(&policies(995)),
    );
    println!(
        "\n| Reviews a second | 5 policies | 1,000, of which those 5 match | Share |\n|---|--:|--:|--:|"
    );
    for case in cases.iter().step_by(3) {
        let [few, many] = rates(&[at(&few, "/mutate"), at(&many, "/mutate")], case);
        println!(
            "| {} | {few:.0} | {many:.0} | {:.0}% |",
            case.name,
            100.0 * many / few
        );
    }
}
