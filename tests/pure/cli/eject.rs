//! `fitout eject`, on files.

use support::commands::{PLATFORM, WEB, assert_bad_input, documents, offline, pod, under};

#[test]
fn rendered_files_are_ejected_without_a_cluster() {
    let other = "---\n# as it was\n{apiVersion: v1, kind: Service, metadata: {name: web}}\n";
    let rendered = under(PLATFORM, &["render"], &format!("{WEB}{other}"))
        .ok()
        .stdout;
    let kept = offline(&[], &["eject", "-"], &rendered).ok().stdout;
    assert!(
        kept.ends_with(other) && !kept.contains("fitout.dev"),
        "{kept}"
    );
    assert_eq!(pod(&documents(&kept)[0]), pod(&documents(&rendered)[0]));
    let withdrawn = documents(
        &offline(&[], &["eject", "--withdraw", "-"], &rendered)
            .ok()
            .stdout,
    );
    assert_eq!(withdrawn[0], documents(WEB)[0]);
    let garbled = rendered.replace(r#"{"v":"#, "garbage");
    assert_bad_input(
        offline(&[], &["eject", "--withdraw", "-"], &garbled),
        "its record is unreadable",
    );
}

#[test]
fn input_that_cannot_be_what_was_meant_is_pointed_out() {
    assert_bad_input(
        offline(&[], &["eject", "-"], ""),
        "the input holds no object",
    );
    let misspelt = offline(
        &[],
        &["eject", "-"],
        &WEB.replace("Deployment", "Deploymnet"),
    )
    .ok();
    assert!(
        misspelt
            .stderr
            .contains("apps/v1 has no kind \"Deploymnet\""),
        "{misspelt:?}"
    );
    for flag in ["--all-namespaces", "--context=prod", "--kubeconfig=prod"] {
        let output = offline(&[("deploy/web.yaml", WEB)], &["eject", "deploy", flag], "");
        assert_bad_input(
            output,
            "is for workloads in a cluster, not files such as deploy",
        );
    }
}

#[test]
fn withdrawing_from_a_stub_says_that_only_the_stub_is_left() {
    let rendered = under(
        include_str!("../../../examples/stargate/policy.yaml"),
        &["render"],
        include_str!("../../../examples/stargate/stubs.yaml"),
    );
    let withdrawn = offline(&[], &["eject", "--withdraw", "-"], &rendered.ok().stdout).ok();
    assert!(
        withdrawn.stderr.contains("so this is only its stub"),
        "{withdrawn:?}"
    );
}
