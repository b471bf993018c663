//! `fitout scaffold`.

use fitout::json::Json;
use support::blueprints::*;
use support::{Output, fitout, run};

fn scaffold(flags: &[&str], policies: impl ToString) -> Output {
    run(
        fitout().args(["scaffold", "-"]).args(flags),
        &policies.to_string(),
    )
}

/// Each object as `kind namespace/name`.
fn printed(flags: &[&str], policies: impl ToString) -> Vec<String> {
    let list = Json::from(scaffold(&[flags, &["-o", "json"]].concat(), policies).json());
    let title = |object: &Json| {
        let metadata = object.get("metadata");
        format!(
            "{} {}/{}",
            object.get("kind").text(),
            metadata.get("namespace").text(),
            metadata.name()
        )
    };
    list.get("items").items().iter().map(title).collect()
}

#[test]
fn each_examples_stubs_are_what_scaffold_prints() {
    for name in EXAMPLES {
        assert_eq!(
            scaffold(&[], example(name, "policy")).ok().stdout,
            example(name, "stubs"),
            "{name}"
        );
    }
}

#[test]
fn companions_come_first_and_a_secret_is_only_mentioned() {
    let all = [
        "ServiceAccount /t-sa",
        "Service /t-hl",
        "Service /minio",
        "Service /t-console",
        "StatefulSet /t-p",
    ];
    assert_eq!(printed(&[], minio("").json), all);
    assert!(
        scaffold(&[], minio("").json)
            .stderr
            .contains("the Secret t-tls is not printed")
    );
    assert_eq!(printed(&["--no-companions"], minio("").json), all[4..]);
}

#[test]
fn the_namespace_is_the_policys_or_else_the_flags() {
    assert_eq!(
        printed(&["-n", "given"], stargate("").json),
        ["Deployment given/testcluster-dc1-default-stargate-deployment"]
    );
    let own = nuxeo("").outer("metadata", "namespace: own");
    let both = format!(
        "{}\n---\n{}",
        own.json,
        own.clone().outer("metadata", "name: s").json
    );
    assert_eq!(
        printed(&["-n", "given"], both),
        [
            "ServiceAccount own/nuxeo",
            "Deployment own/r-web",
            "Deployment own/s-web"
        ]
    );
}

#[test]
fn bad_input_is_named_and_nothing_is_printed() {
    for (flags, input, message) in [
        (
            &[][..],
            platform("{}"),
            "holds no policy with a spec.blueprint",
        ),
        (
            &[],
            minio("image: null").json,
            "spec.blueprint.minio.image: is required",
        ),
        (
            &["-n", "Not Valid"],
            minio("").json,
            "a namespace's name is a DNS label",
        ),
    ] {
        let output = scaffold(flags, input).fails_with(message);
        assert_eq!((output.code, output.stdout.as_str()), (Some(2), ""));
    }
}

#[test]
fn two_policies_that_want_different_objects_of_one_name_are_refused() {
    let both = format!(
        "{}\n---\n{}",
        minio("").json,
        minio("").outer("metadata", "name: u").json
    );
    scaffold(&[], both).fails_with("policies t and u want a different Service default/minio");
}
