//! `fitout check`.

use serde_json::json;
use support::commands::{QUIET_PLATFORM, WEB, documents, offline, policy, under};

fn with_proxy() -> String {
    WEB.replace(
        "app:1",
        "app:1\n      - image: example.com/proxy:1\n        name: istio-proxy",
    )
}

#[test]
fn text_points_at_file_and_line() {
    let files = [
        ("policy.yaml", QUIET_PLATFORM),
        ("app.yaml", &format!("{WEB}---\n{}", with_proxy())),
    ];
    let output = offline(
        &files,
        &["check", "--policy", "policy.yaml", "app.yaml"],
        "",
    );
    let lines: Vec<_> = output.stdout.lines().collect();
    let start = "app.yaml:27: error: Deployment default/web: spec.template.spec.containers[1].name: \"istio-proxy\" is reserved";
    assert!(lines[0].starts_with(start), "{output:#?}");
    assert_eq!(
        (&lines[1..], output.code),
        (
            &["2 workloads checked: 1 rejected, 0 warnings"][..],
            Some(1)
        )
    );
}

#[test]
fn the_line_is_the_authors_though_a_default_moved_the_item() {
    let native = QUIET_PLATFORM.replace("shipper:1'", "shipper:1', restartPolicy: Always");
    let init = "      initContainers:\n      - {name: istio-proxy, image: a}\n      - {name: other, image: a}\n      containers:";
    let output = under(&native, &["check"], &WEB.replace("      containers:", init)).stdout;
    assert!(
        output.starts_with("<stdin>:9: ") && output.contains("initContainers[1].name"),
        "{output}"
    );
}

#[test]
fn lines_are_found_in_json_and_in_lists() {
    let items = [documents(WEB), documents(&with_proxy())].concat();
    let list = format!(
        "{:#}",
        json!({"apiVersion": "v1", "kind": "List", "items": items})
    );
    let line = list
        .lines()
        .position(|line| line.contains("istio-proxy"))
        .unwrap()
        + 1;
    let output = under(QUIET_PLATFORM, &["check"], &list).stdout;
    assert!(
        output.starts_with(&format!("<stdin>:{line}: error")),
        "{output}"
    );
}

#[test]
fn json_has_an_entry_for_each_workload() {
    let output = under(
        QUIET_PLATFORM,
        &["check", "-o", "json", "-n", "shop"],
        &format!("{WEB}---\n{}", with_proxy()),
    );
    let report: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    let fine = json!({"kind": "Deployment", "namespace": "shop", "name": "web", "allowed": true, "violations": [], "warnings": []});
    assert_eq!(
        (&report[0], &report[1]["allowed"], output.code),
        (&fine, &json!(false), Some(1))
    );
    let violation = &report[1]["violations"][0];
    assert_eq!(
        (&violation["policy"], &violation["rule"]),
        (&json!("platform"), &json!("reservedContainerNames"))
    );
}

#[test]
fn warn_mode_only_warns() {
    let warning = policy(
        "soft",
        "{mode: Warn, rules: {reservedContainerNames: [istio-proxy]}}",
    );
    let output = under(&warning, &["check"], &with_proxy()).ok().stdout;
    assert!(
        output.starts_with("<stdin>:12: warning: ") && output.ends_with("0 rejected, 1 warning\n"),
        "{output}"
    );
}

#[test]
fn a_name_cannot_forge_a_line_or_steer_the_terminal() {
    let input = with_proxy().replace("name: web", r#"name: "web\n::error::forged\e[2J""#);
    let output = under(QUIET_PLATFORM, &["check"], &input).stdout;
    assert_eq!(output.lines().count(), 2, "{output}");
    assert!(
        output.contains(r"web\n::error::forged\u{1b}[2J"),
        "{output}"
    );
}

#[test]
fn namespace_labels_may_have_commas_between_them_and_must_be_labels() {
    let selective = support::commands::policy(
        "prod",
        "{match: {namespaceSelector: {matchLabels: {team: shop, env: prod}}}, rules: {require: {labels: [team]}}}",
    );
    let check = |labels| under(&selective, &["check", "--namespace-label", labels], WEB);
    assert!(
        check("team=shop,env=prod")
            .stdout
            .contains("required by policy prod")
    );
    support::commands::assert_bad_input(check("team=shop env=prod"), "write a label as KEY=VALUE");
}

#[test]
fn a_forgotten_separator_is_refused_rather_than_losing_an_object() {
    let output = under(
        QUIET_PLATFORM,
        &["check"],
        &format!("{WEB}apiVersion: v1\nkind: Service\n"),
    );
    support::commands::assert_bad_input(output, "<stdin>:16: a second object starts here");
}
