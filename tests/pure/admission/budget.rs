//! What one review may add and do (promise 10).

use fitout::json::Json;
use fitout::model::Kind;
use fitout::object;
use fitout::policy::PolicySet;

use super::review::*;

const TOO_MUCH: &str = "with those of policy filler, the defaults would add over 1 MiB";

fn numbered(count: usize, pattern: &str) -> String {
    Vec::from_iter((0..count).map(|number| pattern.replace('@', &number.to_string()))).join(",")
}

fn with_containers(count: usize) -> Json {
    let container = |number| object! {"name" => format!("c{number}"), "image" => "app:1"};
    let containers: Json = (0..count).map(container).collect();
    workload(Kind::DEPLOYMENT, object! {"containers" => containers})
}

fn filling(mode: &str, env: &str) -> PolicySet {
    let filler =
        format!("{{mode: {mode}, defaults: {{containers: [{{fill: {{env: [{env}]}}}}]}}}}");
    policies(&[
        (
            "platform",
            "{defaults: {sidecars: [{name: guard, image: 'guard:1'}]}}",
        ),
        ("shop/filler", &filler),
    ])
}

fn large_fills() -> [String; 2] {
    let long = format!("{{name: LONG, value: {}}}", "x".repeat(30 << 10));
    [long, numbered(500, "{name: V@, value: a}")]
}

#[test]
fn a_workload_without_room_for_its_defaults_is_denied_and_sheds_none() {
    for env in large_fills() {
        let set = filling("Enforce", &env);
        assert!(
            create(&set, &with_containers(10))
                .container("c9")
                .get("env")
                .is_set()
        );
        let answer = create(&set, &with_containers(1000));
        assert!(answer.denial().contains(TOO_MUCH), "{}", answer.denial());
    }
}

#[test]
fn a_policy_in_warn_mode_takes_no_room_from_the_enforced_ones() {
    for env in large_fills() {
        let answer = create(&filling("Warn", &env), &with_containers(1000));
        assert_eq!(answer.container("guard").get("image").text(), "guard:1");
        answer.assert_warns(TOO_MUCH);
    }
}

#[test]
fn a_stored_workload_without_room_keeps_its_template() {
    let stored = create(&filling("Warn", ""), &with_containers(1000)).object;
    let mut scaled = stored.clone();
    scaled.entry("spec").set("replicas", 3);
    let answer = update(&filling("Enforce", &large_fills()[0]), &scaled, &stored);
    assert_eq!(answer.template(), stored.at(&["spec", "template"]));
    answer.assert_warns(TOO_MUCH);
}

#[test]
fn wants_that_add_nothing_are_bounded_too() {
    let same = numbered(600, "{fill: {stdin: true}}");
    let set = defaults(&format!("{{containers: [{same}]}}"));
    let answer = create(&set, &with_containers(1000));
    assert!(
        answer.denial().contains("would take over 500000 steps"),
        "{}",
        answer.denial()
    );
}

#[test]
fn long_lists_and_maps_merge_as_short_ones_do() {
    let (own, ours) = (
        numbered(50, "{name: A@, value: own}"),
        numbered(50, "{name: B@, value: ours}"),
    );
    let taken = numbered(50, "{name: A@, value: ours}");
    let (own_nodes, our_nodes) = (numbered(50, "k@: own"), numbered(100, "k@: ours"));
    let set = defaults(&format!(
        "{{containers: [{{fill: {{env: [{ours}]}}}}, {{fill: {{env: [{taken}, {{name: B49, value: late}}, {{name: C, value: ours}}]}}}}], \
         template: {{spec: {{nodeSelector: {{{our_nodes}}}}}}}}}"
    ));
    let pod = format!(
        "{{nodeSelector: {{{own_nodes}}}, containers: [{{name: app, image: 'app:1', env: [{own}]}}]}}"
    );
    let answer = create(&set, &deployment(&pod));
    let env = yaml(&format!("[{ours}, {{name: C, value: ours}}, {own}]"));
    assert_eq!(*answer.container("app").get("env"), env);
    let nodes = (0..100).map(|number| {
        (
            format!("k{number}").into(),
            if number < 50 { "own" } else { "ours" }.into(),
        )
    });
    assert_eq!(*answer.pod().get("nodeSelector"), Json::object(nodes));
}

#[test]
fn only_a_few_missing_policies_are_sought_and_named() {
    let mut object = plain();
    let annotations = object.entry_at(&["metadata", "annotations"]);
    annotations.set("fitout.dev/use", numbered(10_000, "absent-@"));
    let answer = create(&PolicySet::default(), &object);
    assert_eq!(answer.denial().matches("does not exist").count(), 16);
}
