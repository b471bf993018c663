//! Ordinary workloads do their work before and after every policy that the docs invite a user to copy.

use serde_json::json;

use crate::cluster::{Cluster, Namespace, Pod, side_by_side};
use crate::programs::{Program, load_images};
use crate::volumes::Volumes;

struct Example {
    name: &'static str,
    policies: &'static str,
    /// The user that it gives a workload that opts in.
    given_user: Option<u32>,
}

fn examples() -> [Example; 4] {
    let guide = include_str!("../../docs/install.md");
    let first = guide
        .split_once("<<EOF\n")
        .and_then(|(_, rest)| rest.split_once("EOF\n"));
    [
        (
            "the install guide",
            first.expect("the guide applies a policy").0,
            None,
        ),
        (
            "policy.yaml",
            include_str!("../../examples/policy.yaml"),
            Some(1000),
        ),
        (
            "kustomize",
            include_str!("../../examples/kustomize/policy.yaml"),
            None,
        ),
        (
            "every-builder.yaml",
            include_str!("../../examples/every-builder.yaml"),
            None,
        ),
    ]
    .map(|(name, policies, given_user)| Example {
        name,
        policies,
        given_user,
    })
}

/// Opts the namespace in, and makes what the examples name.
fn furnish(namespace: &Namespace) {
    namespace.label("example.com/defaults=everything");
    let pair = "--from-literal=tls.crt=certificate --from-literal=tls.key=key";
    for object in [
        &format!("secret generic web-tls {pair}"),
        &format!("secret generic web-client {pair}"),
        "secret docker-registry registry --docker-server=example.com --docker-username=a --docker-password=b",
        "configmap company-ca --from-literal=ca.crt=authority",
    ] {
        namespace.kubectl(&format!("create {object}")).ok();
    }
}

fn assert_fitted(pod: &Pod, user: u32, example: &str) {
    let metadata = &pod.json["metadata"];
    let name = &metadata["name"];
    assert!(
        metadata["annotations"]["fitout.dev/applied"].is_string(),
        "{example} did nothing for {name}"
    );
    assert_eq!(pod.user("app"), user, "{name} under {example}");
}

#[test]
#[ignore = "needs a cluster: make e2e"]
fn five_ordinary_programs_do_their_work_before_and_after_every_example_policy() {
    load_images();
    let (cluster, examples) = (Cluster::get(), examples());
    let _release = cluster.install(json!({"replicas": 1, "restartOnChange": {"enabled": true}}));
    let shop = &cluster.namespace("shop");
    // Stored data keeps ids away, so each policy also meets a database that is new, and opts in.
    let newcomers = examples.each_ref().map(|_| cluster.namespace("newcomer"));
    let namespaces = || newcomers.iter().chain([shop]);
    let _volumes = Volumes::provide(namespaces().map(|namespace| (namespace, Program::claim())));
    side_by_side(namespaces(), furnish);
    shop.apply(json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "standard"}, "value": 0}));

    side_by_side(Program::ALL, |program| {
        shop.apply(program.manifest());
        assert_eq!(program.begin_work(shop).user("app"), program.own_user());
    });
    let mut opted_in = Program::Postgres.manifest();
    opted_in["metadata"]["labels"] = json!({"example.com/platform": "standard"});
    for (example, newcomer) in examples.iter().zip(&newcomers) {
        shop.enforce(example.policies);
        newcomer.apply(&opted_in);
        shop.kubectl("rollout restart deployments,statefulsets")
            .ok();
        side_by_side(Program::ALL, |program| {
            assert_fitted(&program.resume_work(shop), program.own_user(), example.name);
        });
        let user = example.given_user.unwrap_or(Program::Postgres.own_user());
        assert_fitted(&Program::Postgres.begin_work(newcomer), user, example.name);
        shop.kubectl_with("delete -f -", example.policies).ok();
    }
    shop.kubectl("delete priorityclass standard").ok();
}
