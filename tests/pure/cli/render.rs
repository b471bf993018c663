//! `fitout render`.

use serde_json::json;
use support::Clients;
use support::commands::{PLATFORM, WEB, container_names, documents, offline, pod, policy, under};

const SERVICE: &str =
    "# keep me\r\nkind:   Service # and me\r\napiVersion: 'v1'\r\nmetadata: {name: web}\r\n";

#[test]
fn the_built_in_policy_applies_only_when_no_other_is_given() {
    let built_in = documents(&offline(&[], &["render"], WEB).ok().stdout);
    assert_eq!(
        pod(&built_in[0])["securityContext"],
        serde_json::Value::Null
    );
    assert_eq!(
        pod(&built_in[0])["containers"][0]["securityContext"],
        serde_json::json!({"allowPrivilegeEscalation": false})
    );
    assert_eq!(
        under(&policy("idle", "{}"), &["render"], WEB).ok().stdout,
        WEB
    );
}

#[test]
fn untouched_documents_pass_byte_for_byte_and_changed_ones_keep_their_order() {
    let output = under(
        PLATFORM,
        &["render"],
        &format!("{SERVICE}--- # two\n# Source: web\n{WEB}---\n{SERVICE}"),
    )
    .ok();
    let start = "--- # two\n# Source: web\nkind: Deployment\napiVersion: apps/v1\nmetadata:\n  name: web\nspec:\n  template:\n    spec:\n";
    assert!(
        output.stdout.starts_with(&format!("{SERVICE}{start}")),
        "{}",
        output.stdout
    );
    assert!(
        output.stdout.ends_with(&format!("\n---\n{SERVICE}")),
        "{}",
        output.stdout
    );
    assert_eq!(
        container_names(&documents(&output.stdout)[1]),
        ["app", "shipper"]
    );
}

#[test]
fn rendering_its_own_output_changes_nothing() {
    let once = under(PLATFORM, &["render"], WEB).ok().stdout;
    assert_eq!(under(PLATFORM, &["render"], &once).ok().stdout, once);
    assert_eq!(
        under(PLATFORM, &["render", "-o", "diff"], &once)
            .ok()
            .stdout,
        ""
    );
}

#[test]
fn unknown_fields_and_the_authors_spelling_survive() {
    let input = WEB.replace("app:1", "app:1\n        future: {mode: 0644, flag: 'on', none: null}\n        resources: {limits: {cpu: 0.5}}");
    let rendered = documents(&under(PLATFORM, &["render"], &input).ok().stdout);
    let app = &pod(&rendered[0])["containers"][0];
    assert_eq!(
        app["future"],
        json!({"mode": 420, "flag": "on", "none": null})
    );
    assert_eq!(app["resources"], json!({"limits": {"cpu": 0.5}}));
}

#[test]
fn list_items_get_the_same_result_as_documents() {
    let separate = under(
        PLATFORM,
        &["render", "-o", "json"],
        &format!("{WEB}---\n{SERVICE}"),
    )
    .json();
    assert_eq!(
        (&separate["apiVersion"], &separate["kind"]),
        (&json!("v1"), &json!("List"))
    );
    assert_eq!(container_names(&separate["items"][0]), ["app", "shipper"]);

    let list = |items| json!({"apiVersion": "v1", "kind": "List", "items": items});
    let nested = list(vec![list(documents(WEB)), documents(SERVICE).remove(0)]).to_string();
    assert_eq!(
        under(PLATFORM, &["render", "-o", "json"], &nested).json(),
        separate
    );
    let in_place = documents(&under(PLATFORM, &["render"], &nested).ok().stdout);
    assert_eq!(in_place[0]["items"][0]["items"][0], separate["items"][0]);

    let bare = documents(&WEB.replace("kind: Deployment\napiVersion: apps/v1\n", ""));
    let typed =
        json!({"apiVersion": "apps/v1", "kind": "DeploymentList", "items": bare}).to_string();
    assert_eq!(
        under(PLATFORM, &["render", "-o", "json"], &typed).json()["items"][0],
        separate["items"][0]
    );
}

#[test]
fn kubectl_reads_the_output_for_a_stream_of_json() {
    let (service, web) = (&documents(SERVICE)[0], &documents(WEB)[0]);
    let output = under(
        PLATFORM,
        &["render"],
        &format!("{service}{service}\n{web}{service}"),
    )
    .ok()
    .stdout;
    let names = Clients::new("/dev/null").kubectl_with(
        &["label", "--local", "-f", "-", "a=b", "-o", "name"],
        output,
    );
    assert_eq!(
        names.ok().stdout,
        "service/web\nservice/web\ndeployment.apps/web\nservice/web\n"
    );
}

#[test]
fn namespace_labels_come_from_the_input_or_a_flag() {
    let selective = policy(
        "team",
        "{match: {namespaceSelector: {matchLabels: {team: shop}}}, defaults: {security: {}}}",
    );
    let namespace =
        "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: shop, labels: {team: shop}}\n";
    let outcome = |args: &[&str], input: &str| {
        let output = under(&selective, &[&["render"], args].concat(), input).ok();
        (
            output.stdout.contains("allowPrivilegeEscalation"),
            output.stderr,
        )
    };
    assert_eq!(
        outcome(&["-n", "shop"], &format!("{WEB}{namespace}")),
        (true, String::new())
    );
    let in_shop = WEB.replace("name: web", "name: web\n  namespace: shop");
    assert_eq!(
        outcome(&["-n", "other"], &format!("{in_shop}{namespace}")),
        (true, String::new())
    );
    assert_eq!(
        outcome(&["--namespace-label", "team=shop"], WEB),
        (true, String::new())
    );
    let (is_defaulted, note) = outcome(&[], &format!("{WEB}{namespace}"));
    assert!(
        !is_defaulted && note.contains("those of default are not known"),
        "{note}"
    );
}

#[test]
fn a_namespaced_policy_without_a_namespace_takes_the_flags() {
    let namespaced = PLATFORM.replace("ClusterWorkloadPolicy", "WorkloadPolicy");
    let elsewhere = WEB.replace("name: web", "name: web\n  namespace: other");
    let output = under(
        &namespaced,
        &["render", "-n", "shop"],
        &format!("{WEB}---\n{elsewhere}"),
    )
    .ok();
    let rendered = documents(&output.stdout);
    assert_eq!(
        (container_names(&rendered[0]), container_names(&rendered[1])),
        (vec!["app", "shipper"], vec!["app"])
    );
}

#[test]
fn a_rejection_prints_no_manifests_at_all() {
    let input = format!(
        "{SERVICE}---\n{}",
        WEB.replace("name: app", "name: shipper")
    );
    for format in ["yaml", "json"] {
        let output = under(PLATFORM, &["render", "-o", format], &input).fails_with(
            "<stdin>:14: error: Deployment default/web: spec.template.spec.containers[0].name: ",
        );
        assert_eq!((output.code, output.stdout.as_str()), (Some(1), ""));
    }
}

#[test]
fn a_policy_among_the_manifests_is_pointed_out_and_a_patch_passes() {
    let input = format!(
        "{PLATFORM}---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: a}}\nspec: {{replicas: 2}}\n"
    );
    let output = offline(&[], &["render"], &input).ok();
    assert_eq!(output.stdout, input);
    assert!(
        output
            .stderr
            .contains("<stdin>:1: policy platform is not in force"),
        "{}",
        output.stderr
    );
    assert!(
        output.stderr.contains("spec.template: there is none"),
        "{}",
        output.stderr
    );
}

#[test]
fn a_diff_shows_only_what_changes_and_is_coloured_only_on_request_or_a_terminal() {
    let plain = offline(
        &[],
        &["render", "-o", "diff"],
        &format!("{WEB}---\n{SERVICE}"),
    )
    .ok()
    .stdout;
    assert!(
        plain.starts_with("--- <stdin>: Deployment default/web\n+++ "),
        "{plain}"
    );
    assert!(
        plain.contains("\n+          allowPrivilegeEscalation: false\n") && !plain.contains("\n-"),
        "{plain}"
    );
    assert!(
        !plain.contains("Service") && !plain.contains('\u{1b}'),
        "{plain}"
    );
    let coloured = support::run(
        support::fitout()
            .args(["render", "-o", "diff"])
            .env("CLICOLOR_FORCE", "1")
            .env_remove("NO_COLOR"),
        WEB,
    );
    assert!(
        coloured
            .ok()
            .stdout
            .contains("\u{1b}[32m+          allowPrivilegeEscalation: false\u{1b}[0m\n")
    );
}
