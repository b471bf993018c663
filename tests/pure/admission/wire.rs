//! The envelope, and reviews that are not what they should be.

use fitout::admission::wire::{Review, Subject};
use fitout::json::Json;

use super::review::*;

fn refusal(body: &str) -> (Option<String>, String) {
    let malformed = Review::parse(body.as_bytes())
        .err()
        .unwrap_or_else(|| panic!("accepted: {body}"));
    (malformed.uid.map(Into::into), malformed.reason)
}

#[test]
fn the_patch_and_its_type_come_together_and_the_uid_is_echoed() {
    let policy = defaults("{security: {runAsUser: 1000}}");
    let patched = create(&policy, &plain());
    assert_eq!(
        [
            patched.response.get("uid").text(),
            patched.response.get("patchType").text()
        ],
        ["the-uid", "JSONPatch"]
    );
    assert_eq!(
        *patched.response.get("auditAnnotations"),
        yaml("{outcome: patched, policies: platform}")
    );
    let settled = create(&policy, &patched.object).response;
    assert!(settled.get("patch").is_null() && settled.get("patchType").is_null());
}

#[test]
fn keys_are_escaped_and_the_parent_may_be_absent_null_empty_or_filled() {
    let policy = defaults("{template: {metadata: {annotations: {example.com/a: b}}}}");
    let mut null_parent = plain();
    null_parent.entry_at(&["spec", "template", "metadata", "annotations"]);
    let given = |annotations| with(&plain(), "spec template metadata annotations", annotations);
    for object in [
        plain(),
        null_parent,
        given("{}"),
        with(&plain(), "spec template metadata", "null"),
    ] {
        assert_eq!(
            create(&policy, &object)
                .template()
                .at(&["metadata", "annotations", "example.com/a"])
                .text(),
            "b"
        );
    }
    // Putting the stored template back has to spell any key.
    let odd = create(&policy, &given("{'a~1b': x, 'c/d~': z}"));
    assert_eq!(
        odd.template()
            .at(&["metadata", "annotations"])
            .members()
            .len(),
        4
    );
}

#[test]
fn unvalidated_objects_are_survived() {
    let policy = defaults(
        "{security: {runAsUser: 1000}, sidecars: [{name: s, image: s}], containers: [{fill: {env: [{name: A}]}}], spread: [zone]}",
    );
    for pod in [
        "{containers: null}",
        "{containers: [{}, {}]}",
        "{containers: [{name: a, env: 5, securityContext: []}, {name: a}]}",
    ] {
        let answer = create(&policy, &with(&deployment(pod), "spec selector", "null"));
        assert!(answer.container("s").is_set());
    }
}

#[test]
fn a_malformed_review_is_refused_with_its_uid_if_it_has_one() {
    let good = body(&plain(), None);
    for (broken, reason) in [
        (
            with(&good, "apiVersion", "admission.k8s.io/v1beta1"),
            "not an AdmissionReview of admission.k8s.io/v1",
        ),
        (
            with(&good, "request kind", "null"),
            "request.kind is missing",
        ),
        (
            with(&good, "request operation", "PATCH"),
            "request.operation is missing or unknown",
        ),
        (
            with(&good, "request operation", "UPDATE"),
            "request.oldObject has no well-formed pod template",
        ),
        (
            with(&good, "request object", "null"),
            "request.object has no well-formed pod template",
        ),
        (
            with(&good, "request object", "[]"),
            "request.object has no well-formed pod template",
        ),
        (
            with(
                &good,
                "request object spec template spec containers",
                "secret",
            ),
            "request.object has no well-formed pod template",
        ),
        (
            with(&good, "request options", "secret"),
            "a field has the wrong type at line 1",
        ),
    ] {
        let (uid, found) = refusal(&broken.to_string());
        assert!(
            uid.as_deref() == Some("the-uid")
                && found.contains(reason)
                && !found.contains("secret"),
            "{found}"
        );
    }
    let deep = good.to_string().replace(
        r#""app:1""#,
        &format!("{}{}", "[".repeat(100_000), "]".repeat(100_000)),
    );
    assert!(
        matches!(refusal(&deep), (Some(_), reason) if reason.contains("nested deeper than 128 levels"))
    );
    assert_eq!(refusal("{}"), (None, "request.uid is missing".into()));
    assert!(matches!(refusal("{\"request\":"), (None, reason) if reason.contains("EOF")));
}

#[test]
fn the_manifests_sources_are_read_exactly_whatever_they_hold_and_wherever_their_names_stand() {
    let last_applied = "annotations kubectl.kubernetes.io/last-applied-configuration";
    let long = format!("'{}'", r#"{\"a\": "é"} "#.repeat(9));
    for text in ["''", "plain", r"'ends in \'", r#"'"quoted"'"#, &long] {
        for fields in [
            "[]",
            "[{manager: a}]",
            "[{manager: 'a]},'}]",
            "[{nested: [1]}, {}]",
        ] {
            for holder in ["metadata", "spec template metadata"] {
                let object = with(
                    &with(&plain(), &format!("{holder} {last_applied}"), text),
                    &format!("{holder} managedFields"),
                    fields,
                );
                let object = with(
                    &with(&object, "metadata annotations after", "x"),
                    "metadata ownerReferences",
                    "[{uid: a}]",
                );
                let body = body(&object, Some(&object)).to_string();
                let Ok(Review {
                    subject: Subject::Workload(request),
                    ..
                }) = Review::parse(body.as_bytes())
                else {
                    panic!("{body}")
                };
                let expected = format!(
                    "{:?}",
                    fitout::model::Workload::stored(fitout::model::Kind::DEPLOYMENT, &object)
                );
                assert_eq!(
                    [request.object, request.old.unwrap()].map(|read| format!("{read:?}")),
                    [expected.as_str(); 2]
                );
            }
        }
    }
}

#[test]
fn other_kinds_subresources_and_deletions_are_not_ours() {
    let good = body(&plain(), None);
    let odd_shape = with(&good, "request object spec", "text");
    for other in [
        with(&good, "request kind kind", "ControllerRevision"),
        with(&odd_shape, "request kind group", "example.com"),
        with(&good, "request subResource", "status"),
        with(
            &with(&good, "request operation", "DELETE"),
            "request object",
            "null",
        ),
    ] {
        let body = other.to_string();
        assert!(
            matches!(
                Review::parse(body.as_bytes()),
                Ok(Review {
                    subject: Subject::Other,
                    ..
                })
            ),
            "{other}"
        );
    }
}

#[test]
fn warnings_fit_the_api_servers_limits_and_hold_no_control_character() {
    let container = |index: usize| fitout::object! {"name" => format!("a\n{}{index}", "é".repeat(index * 5)), "securityContext" => yaml("{runAsUser: 0}")};
    let object = workload(
        fitout::model::Kind::DEPLOYMENT,
        fitout::object! {"containers" => (0..60).map(container).collect::<Json>()},
    );
    let answer = create(&defaults("{security: {runAsUser: 1000}}"), &object);
    let warnings = answer.warnings();
    assert!(
        warnings
            .iter()
            .all(|warning| warning.len() <= 256 && !warning.contains('\n'))
    );
    assert!(warnings.concat().len() <= 2048);
    assert_eq!(
        warnings[warnings.len() - 1],
        format!(
            "and {} more warnings; fitout check lists them all",
            61 - warnings.len()
        )
    );
}
