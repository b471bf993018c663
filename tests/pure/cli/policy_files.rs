//! Loading policies from files.

use std::os::unix::fs::symlink;
use std::path::Path;

use support::Scratch;
use support::commands::{PLATFORM, WEB, assert_bad_input, offline, policy, under};

fn names(path: &Path) -> Vec<String> {
    let policies = fitout::cli::input::policy_files::load_followed(&[path.into()], "default")
        .expect("the policies load");
    policies.iter().map(|policy| policy.name().into()).collect()
}

#[test]
fn a_mounted_config_map_is_read_once_and_in_one_version() {
    let mount = Scratch::new();
    mount.write("..2030_01/a.yaml", policy("old", "{}"));
    mount.write("..2030_02/a.yaml", policy("a", "{}"));
    mount.write("..2030_02/b.yaml", policy("b", "{}"));
    // Midway through an update: the new key has no link yet, and a removed key still has one.
    symlink("..2030_02", mount.path().join("..data")).unwrap();
    symlink("..data/a.yaml", mount.path().join("a.yaml")).unwrap();
    symlink("..data/removed.yaml", mount.path().join("removed.yaml")).unwrap();
    assert_eq!(names(mount.path()), ["a", "b"]);
}

#[test]
fn other_objects_and_an_editors_lock_may_stand_beside_policies() {
    let folder = Scratch::new();
    assert!(names(folder.path()).is_empty());
    folder.write("all.yaml", format!("{WEB}---\n{PLATFORM}"));
    symlink("nowhere", folder.path().join(".#all.yaml")).unwrap();
    assert_eq!(names(folder.path()), ["platform"]);
}

#[test]
fn a_refusal_gives_file_line_and_field() {
    for (from, to, message) in [
        (
            "metadata: {name: platform}\n",
            "",
            "policy.yaml:1: missing field `metadata`",
        ),
        (
            "security: {runAsUser: 1000}",
            "security: {runAsUsr: 1}",
            "policy.yaml:6: spec.defaults.security.runAsUsr: unknown field",
        ),
        (
            "[istio-proxy]",
            "[istio-proxy]\n    surprise: 1",
            "policy.yaml:10: spec.rules.surprise: unknown field",
        ),
        (
            "shipper:1'}]",
            "shipper:1'},\n      {name: b, image: b, imag: x}]",
            "policy.yaml:8: spec.defaults.sidecars[1].imag",
        ),
        (
            "fitout.dev/",
            "fitout.io/",
            "policy.yaml:1: apiVersion: must be fitout.dev/v1alpha1",
        ),
        (
            "ClusterWorkloadPolicy",
            "Policy",
            "policy.yaml:2: kind: must be",
        ),
    ] {
        assert_bad_input(
            under(&PLATFORM.replace(from, to), &["render"], WEB),
            message,
        );
    }
}

#[test]
fn a_key_with_dots_is_found_on_its_line() {
    let text = policy(
        "a",
        "\n  defaults:\n    template:\n      metadata:\n        labels:\n          fine: x\n          example.com/team: [1]",
    );
    assert_bad_input(
        under(&text, &["render"], WEB),
        "policy.yaml:10: spec.defaults.template.metadata.labels",
    );
}

#[test]
fn a_policy_defined_twice_is_refused() {
    let output = offline(
        &[("p/a.yaml", PLATFORM), ("p/b.yaml", PLATFORM)],
        &["render", "--policy", "p"],
        WEB,
    );
    assert_bad_input(
        output,
        "p/b.yaml:3: metadata.name: ClusterWorkloadPolicy platform is also defined in p/a.yaml",
    );
}

#[test]
fn a_file_without_a_policy_is_refused() {
    for text in ["", WEB] {
        assert_bad_input(
            under(text, &["check"], WEB),
            "policy.yaml holds no ClusterWorkloadPolicy",
        );
    }
}

#[test]
fn a_key_that_comes_twice_is_refused_but_one_that_overrides_a_merge_is_not() {
    let twice = format!("{PLATFORM}  rules:\n    images: {{forbidLatest: true}}\n");
    assert_bad_input(
        under(&twice, &["check"], WEB),
        "policy.yaml:10: the key \"rules\" comes twice",
    );
    let sidecars =
        "[&first {name: a, image: 's:1', args: [x, '1', x, '2']}, {<<: *first, name: b}]";
    under(
        &policy("merged", &format!("{{defaults: {{sidecars: {sidecars}}}}}")),
        &["check"],
        WEB,
    )
    .ok();
}

#[test]
fn a_folder_without_a_policy_is_refused_beside_other_policies_too() {
    let files = [("a.yaml", PLATFORM), ("more/policy.yaml.txt", PLATFORM)];
    let output = offline(
        &files,
        &["check", "--policy", "a.yaml", "--policy", "more"],
        WEB,
    );
    assert_bad_input(
        output,
        "more holds no ClusterWorkloadPolicy or WorkloadPolicy",
    );
}

#[test]
fn an_empty_namespace_is_no_namespace_and_a_malformed_one_is_refused() {
    let local = |namespace: &str| {
        policy(
            &format!("local, namespace: '{namespace}'"),
            "{rules: {require: {labels: [team]}}}",
        )
        .replace("Cluster", "")
    };
    let output = under(&local(""), &["check"], WEB);
    assert!(
        output.code == Some(1) && output.stdout.contains("required by policy local"),
        "{output:?}"
    );
    assert_bad_input(
        under(&local("Shop"), &["check"], WEB),
        "policy.yaml:3: metadata.namespace: must be",
    );
}
