//! Updates: what stays, what is withdrawn, and what stored data holds in place.

use std::sync::LazyLock;

use fitout::engine::record::Record;
use fitout::json::Json;
use fitout::model::Kind;
use fitout::model::facts::{Fact, FactSource, Need, Surroundings};
use fitout::policy::PolicySet;

use super::review::*;

const RECORD: &str = "spec template metadata annotations fitout.dev/applied";

fn version(number: u32) -> PolicySet {
    defaults(&format!(
        "{{security: {{runAsUser: {number}000}}, sidecars: [{{name: side, image: 's:{number}'}}]}}"
    ))
}

fn with_storage(pod: &str) -> Json {
    with(
        &workload(Kind::STATEFUL_SET, yaml(pod)),
        "spec volumeClaimTemplates",
        "[{metadata: {name: data}}]",
    )
}

#[test]
fn an_update_outside_the_template_keeps_it_and_says_what_is_waiting() {
    let stored = create(&version(1), &plain()).object;
    for edited in [
        with(&stored, "spec replicas", "3"),
        with(&stored, "metadata labels", "{a: b}"),
        with(&stored, "metadata finalizers", "[]"),
    ] {
        for policy in [version(2), PolicySet::default()] {
            let answer = update(&policy, &edited, &stored);
            assert!(answer.patch.is_null());
            answer.assert_warns("newer defaults are waiting");
        }
        assert_eq!(update(&version(1), &edited, &stored).warnings(), [""; 0]);
    }
}

#[test]
fn an_operator_that_resends_its_own_spec_gets_exactly_the_stored_object() {
    let spec = "{match: {includeOperatorOwned: true}, defaults: {security: {runAsUser: 1000}, ownership: {managedBy: us}, sidecars: [{name: s, image: 's:1'}]}}";
    let policy = policies(&[("platform", spec)]);
    let own = with(
        &plain(),
        "metadata ownerReferences",
        "[{apiVersion: x/v1, controller: true}]",
    );
    let stored = create(&policy, &own).object;
    assert_eq!(update(&policy, &own, &stored).object, stored);
}

#[test]
fn opting_in_or_out_takes_effect_at_once() {
    let set = policies(&[(
        "extra",
        "{match: {onRequest: true}, defaults: {security: {runAsUser: 1000}}}",
    )]);
    let opted_in = update(
        &set,
        &with(&plain(), "metadata annotations", "{fitout.dev/use: extra}"),
        &plain(),
    )
    .object;
    assert!(
        opted_in
            .at(&["spec", "template", "spec", "securityContext", "runAsUser"])
            .is_set()
    );
    for policies in [&set, &PolicySet::default()] {
        let answer = update(
            policies,
            &with(&opted_in, "metadata annotations", "null"),
            &opted_in,
        );
        assert!(answer.pod().get("securityContext").is_empty());
    }
}

#[test]
fn a_name_that_became_reserved_traps_nothing() {
    let stored = deployment("{containers: [{name: app}, {name: side, image: mine}]}");
    let answer = update(&version(1), &new_image(&stored), &stored);
    assert_eq!(answer.container("side").get("image").text(), "mine");
    answer.assert_warns("is reserved by policy platform; rename the container (existing)");
    assert!(
        update(&version(1), &stored, &plain())
            .denial()
            .contains("\"side\" is reserved")
    );
}

#[test]
fn a_workload_that_is_being_deleted_and_a_job_keep_their_templates() {
    let deleting = with(
        &plain(),
        "metadata deletionTimestamp",
        "'2030-01-01T00:00:00Z'",
    );
    assert!(
        update(&version(1), &new_image(&deleting), &deleting)
            .patch
            .is_null()
    );
    let policy = policies(&[(
        "jobs",
        "{match: {kinds: [Job], onRequest: true}, defaults: {security: {runAsUser: 1000}}}",
    )]);
    let job = workload(Kind::JOB, yaml("{containers: [{name: app}]}"));
    assert!(
        update(
            &policy,
            &with(&job, "metadata annotations", "{fitout.dev/use: jobs}"),
            &job
        )
        .patch
        .is_null()
    );
}

#[test]
fn an_unreadable_record_is_written_anew_and_denies_nothing() {
    let good = create(&version(1), &plain()).object;
    for garbage in [
        "'{'",
        "''",
        r#"'{"v":2,"by":[],"set":{}}'"#,
        r#"'{"v":1,"by":[],"set":"1"}'"#,
    ] {
        let garbled = with(&good, RECORD, garbage);
        assert_eq!(update(&version(1), &garbled, &good).object, good);
        for answer in [
            update(&version(2), &new_image(&garbled), &garbled),
            create(&version(2), &garbled),
        ] {
            assert_eq!(names(answer.pod().get("containers")), ["app", "side"]);
            assert_eq!(answer.container("side").get("image").text(), "s:2");
            assert!(matches!(Record::read(answer.template()), Some(Ok(_))));
        }
    }
}

#[test]
fn stored_data_keeps_its_ids_while_all_else_upgrades() {
    let stored = create(&version(1), &with_storage("{containers: [{name: app}]}")).object;
    for answer in [
        update(&version(2), &new_image(&stored), &stored),
        create(&version(2), &stored),
    ] {
        assert_eq!(
            answer.pod().at(&["securityContext", "runAsUser"]).as_i64(),
            Some(1000)
        );
        assert_eq!(answer.container("side").get("image").text(), "s:2");
        answer.assert_warns(
            "securityContext.runAsUser: policy platform stood back: the workload has persistent storage",
        );
    }
    let answer = update(&PolicySet::default(), &new_image(&stored), &stored);
    assert_eq!(
        *answer.pod().get("securityContext"),
        yaml(
            "{runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}"
        )
    );
    answer.assert_warns("securityContext.fsGroup: policy platform kept what it had added");
    assert_eq!(
        update(&version(1), &new_image(&stored), &stored).warnings(),
        [""; 0]
    );
}

#[test]
fn older_stored_data_gets_no_ids_and_so_no_run_as_non_root() {
    let stored = deployment(
        "{containers: [{name: app}], volumes: [{name: data, persistentVolumeClaim: {claimName: c}}]}",
    );
    let answer = update(&version(1), &new_image(&stored), &stored);
    assert!(answer.pod().get("securityContext").is_null());
    for name in ["app", "side"] {
        assert_eq!(
            *answer.container(name).get("securityContext"),
            yaml("{allowPrivilegeEscalation: false}")
        );
    }
    answer
        .assert_warns("runAsUser: policy platform stood back: the workload has persistent storage");
}

#[test]
fn run_as_non_root_stands_back_wherever_its_user_does() {
    let context = "securityContext: {runAsNonRoot: true, runAsUser: 7}";
    let stored = create(
        &defaults("{sidecars: [{name: side, image: 's:1'}]}"),
        &with_storage("{containers: [{name: app}]}"),
    )
    .object;
    let policy = defaults(&format!(
        "{{sidecars: [{{name: side, image: 's:2', {context}}}], template: {{spec: {{{context}}}}}, containers: [{{fill: {{{context}}}}}]}}"
    ));
    let answer = update(&policy, &new_image(&stored), &stored);
    for holder in [
        answer.pod(),
        answer.container("app"),
        answer.container("side"),
    ] {
        assert!(holder.get("securityContext").is_empty(), "{holder}");
    }
    answer.assert_warns(
        "spec.securityContext.runAsNonRoot: policy platform stood back: the workload has persistent storage",
    );
    let apart = defaults(
        "{security: {runAsUser: 1000}, containers: [{fill: {securityContext: {runAsNonRoot: true}}}]}",
    );
    assert!(
        update(&apart, &new_image(&stored), &stored)
            .container("app")
            .at(&["securityContext", "runAsNonRoot"])
            .is_null()
    );
}

#[test]
fn ids_on_single_containers_stay_too_on_rebuilt_ones() {
    let stored = create(
        &version(1),
        &with_storage("{containers: [{name: app}, {name: root, securityContext: {runAsUser: 0}}]}"),
    )
    .object;
    let answer = update(&version(2), &new_image(&stored), &stored);
    for name in ["app", "side"] {
        assert_eq!(
            answer
                .container(name)
                .at(&["securityContext", "runAsUser"])
                .as_i64(),
            Some(1000),
            "{name}"
        );
    }
}

#[test]
fn a_renamed_container_keeps_the_ids_of_its_data() {
    let pod = |name: &str| {
        with_storage(&format!(
            "{{containers: [{{name: {name}}}, {{name: root, securityContext: {{runAsUser: 0}}}}]}}"
        ))
    };
    let stored = create(&version(1), &pod("app")).object;
    let answer = update(&version(2), &pod("web"), &stored);
    assert_eq!(
        answer
            .container("web")
            .at(&["securityContext", "runAsUser"])
            .as_i64(),
        Some(1000)
    );
}

#[test]
fn warn_mode_keeps_just_its_own_part_of_a_container_that_two_policies_made() {
    let both = |injecting: &str, proxying: &str, proxy: &str| {
        let sidecar = format!(
            "{{mode: {injecting}, defaults: {{sidecars: [{{name: side, image: 's:1'}}]}}}}"
        );
        policies(&[
            ("a", &sidecar),
            (
                "b",
                &format!(
                    "{{mode: {proxying}, defaults: {{security: {{}}, proxy: {{http: 'http://{proxy}'}}}}}}"
                ),
            ),
        ])
    };
    let stored = create(&both("Enforce", "Enforce", "old"), &plain()).object;
    assert!(
        update(
            &both("Enforce", "Warn", "new"),
            &new_image(&stored),
            &stored
        )
        .patch
        .is_null()
    );
    let expected = create(&both("Enforce", "Enforce", "new"), &new_image(&plain())).object;
    assert_eq!(
        update(
            &both("Warn", "Enforce", "new"),
            &new_image(&stored),
            &stored
        )
        .object,
        expected
    );
}

#[test]
fn an_edit_without_a_manifest_leaves_a_valid_value_that_is_the_authors() {
    let policy = defaults(
        "{template: {spec: {securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}},
                            tolerations: [{key: a, effect: NoExecute}]}}}",
    );
    let stored = create(&policy, &plain()).object;
    let edited = with(
        &stored,
        "spec template spec securityContext seccompProfile type",
        "RuntimeDefault",
    );
    let answer = update(
        &policy,
        &with(
            &edited,
            "spec template spec tolerations 0 tolerationSeconds",
            "0",
        ),
        &stored,
    );
    assert_eq!(
        *answer.pod().get("securityContext"),
        yaml("{seccompProfile: {type: RuntimeDefault}}")
    );
    assert_eq!(
        *answer.pod().get("tolerations"),
        yaml("[{key: a, effect: NoExecute, tolerationSeconds: 0}]")
    );
}

#[test]
fn data_mounts_are_neither_added_moved_nor_withdrawn() {
    let mounting = |path: &str| {
        defaults(&format!(
            "{{containers: [{{fill: {{volumeMounts: [{{name: data, mountPath: {path}}}]}}}}]}}"
        ))
    };
    let bare = with_storage("{containers: [{name: app}]}");
    assert!(
        update(&mounting("/a"), &new_image(&bare), &bare)
            .patch
            .is_null()
    );
    let stored = create(&mounting("/a"), &bare).object;
    for policy in [mounting("/b"), PolicySet::default()] {
        let answer = update(&policy, &new_image(&stored), &stored);
        assert_eq!(
            *answer.container("app").get("volumeMounts"),
            yaml("[{name: data, mountPath: /a}]")
        );
        answer.assert_warns("volumeMounts[/a]: policy platform kept what it had added");
    }
}

#[test]
fn neither_a_claim_of_ours_nor_its_mount_gives_way_to_scratch_space() {
    let policy = |volume: &str, source: &str| {
        defaults(&format!(
            "{{volumes: [{{name: {volume}, {source}}}], containers: [{{fill: {{volumeMounts: [{{name: {volume}, mountPath: /a}}]}}}}]}}"
        ))
    };
    let stored = create(
        &policy("data", "persistentVolumeClaim: {claimName: c}"),
        &plain(),
    )
    .object;
    for volume in ["data", "scratch"] {
        let answer = update(
            &policy(volume, "emptyDir: {}"),
            &new_image(&stored),
            &stored,
        );
        assert_eq!(
            *answer.pod().get("volumes").named("data"),
            yaml("{name: data, persistentVolumeClaim: {claimName: c}}")
        );
        assert_eq!(
            *answer.container("app").get("volumeMounts"),
            yaml("[{name: data, mountPath: /a}]")
        );
        answer.assert_warns("stood back: the workload has persistent storage");
    }
}

#[test]
fn the_released_record_format_is_read_and_written_unchanged() {
    let policy = policies(&[
        (
            "platform",
            "{defaults: {security: {assignIds: false}, sidecars: [{name: side, image: 's:1'}]}}",
        ),
        (
            "shop/local",
            "{defaults: {template: {spec: {tolerations: [{key: a, operator: Exists}]}}}}",
        ),
    ]);
    let authors =
        deployment("{securityContext: {}, containers: [{name: app, securityContext: {}}]}");
    let stored = create(&policy, &authors).object;
    assert_eq!(
        Record::text_in(stored.at(&["spec", "template"])).text(),
        include_str!("record-v1.json").trim()
    );
    assert_eq!(create(&PolicySet::default(), &stored).object, authors);
}

/// Content by name; any other object is missing.
struct Contents(&'static [(&'static str, &'static str)]);

impl FactSource for Contents {
    fn surroundings(&self) -> &Surroundings {
        static TRACKING: LazyLock<Surroundings> = LazyLock::new(|| Surroundings {
            tracks_content: true,
            ..Surroundings::default()
        });
        &TRACKING
    }

    fn known(&self, namespace: &str, need: &Need) -> Option<Fact> {
        let Need::Content(reference) = need else {
            return Some(need.unasked(namespace));
        };
        let found = self.0.iter().find(|(name, _)| reference.name == *name);
        Some(Fact::Content(found.map(|(_, digest)| (*digest).into())))
    }
}

#[test]
fn the_config_digest_is_set_at_creation_and_a_new_one_brings_in_no_defaults() {
    const DIGEST: &str = "spec template metadata annotations fitout.dev/config-digest";
    let policy = |more: &str| defaults(&format!("{{restartOnChange: {{}}, {more}}}"));
    let object = deployment(
        "{containers: [{name: app, envFrom: [{configMapRef: {name: a}}, {secretRef: {name: missing}}]}]}",
    );
    let facts = Contents(&[("a", "one")]);
    let stored = send(&policy(""), &object, None, &facts).object;
    assert_eq!(stored, with(&object, DIGEST, "one.-"));
    let restarted = with(&stored, DIGEST, "two.-");
    assert!(
        send_as(
            "fitout-restarts",
            &policy("security: {runAsUser: 1000}"),
            &restarted,
            Some(&stored),
            &facts
        )
        .patch
        .is_null()
    );
    // An export from before that restart is applied.
    assert_eq!(
        send(&policy(""), &stored, Some(&restarted), &facts).object,
        restarted
    );
    assert_eq!(
        send(
            &policy(""),
            &object,
            Some(&stored),
            &Contents(&[("a", "two")])
        )
        .object,
        stored
    );
    assert_eq!(
        send(
            &PolicySet::default(),
            &new_image(&stored),
            Some(&stored),
            &facts
        )
        .object,
        new_image(&object)
    );
}
