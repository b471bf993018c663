//! Whose is it? A test for each rule in docs/ownership.md. Those on stored data are in `verbs` and `model` too.

use fitout::json::Json;

use super::stage::*;

const ANNOTATIONS: &str = "spec template metadata annotations";
const RESERVED: &str = "\"shipper\" is reserved by policy platform; rename the container";

/// Runs a scenario under each apply, from version 1 of the policy.
fn under_each_apply(scenario: impl Fn(&Stage, &str)) {
    for apply in APPLIES {
        scenario(&Stage::new(&version(1)), apply);
    }
}

fn user(stage: &Stage) -> Option<i64> {
    stage.pod().at(&["securityContext", "runAsUser"]).as_i64()
}

fn pinning() -> Json {
    with(
        &web(),
        &format!("{POD} securityContext"),
        "{runAsUser: 1000}",
    )
}

#[test]
fn a_recorded_field_with_another_value_is_the_authors() {
    let stage = Stage::new(&version(1));
    stage.kubectl("create -f -", web());
    stage.kubectl("set env deployment/web -c app REGION=us", "");
    stage.fitout.set_policies("");
    stage.touch();
    assert_eq!(*stage.app().get("env"), yaml("[{name: REGION, value: us}]"));
    assert_eq!(user(&stage), None);
}

#[test]
fn an_apply_that_drops_the_annotations_withdraws_by_the_stored_record() {
    under_each_apply(|stage, apply| {
        stage.kubectl(apply, with(&web(), ANNOTATIONS, "{a: b}"));
        stage.fitout.set_policies(&version(2));
        stage.kubectl(apply, web());
        assert_eq!(stage.template(), stage.fresh(&web()));
    });
}

#[test]
fn all_that_survives_a_replace_is_the_authors() {
    for create in ["create -f -", SERVER_SIDE] {
        let stage = Stage::new(&version(1));
        stage.kubectl(create, web());
        stage.kubectl("replace -f -", pinning());
        stage.fitout.set_policies(&version(2));
        stage.touch();
        assert_eq!(user(&stage), Some(1000), "{create}");
    }
}

#[test]
fn a_manifest_pins_the_very_value_that_we_had_filled_and_can_let_go_of_it() {
    under_each_apply(|stage, apply| {
        stage.kubectl(apply, web());
        let pinned = with(
            &pinning(),
            &format!("{APP} env"),
            "[{name: REGION, value: eu-1}]",
        );
        let pinned = with(
            &pinned,
            &format!("{POD} tolerations"),
            "[{key: spot, value: v1}]",
        );
        let pinned = with(&pinned, &format!("{POD} nodeSelector"), "{pool: p1}");
        stage.kubectl(apply, &pinned);
        assert_eq!(stage.template(), stage.fresh(&pinned));
        stage.fitout.set_policies(&version(2));
        stage.touch();
        assert_eq!(stage.pod(), *stage.fresh(&pinned).get("spec"));
        stage.kubectl(apply, web());
        assert_eq!(user(stage), Some(2000));
    });
}

#[test]
fn an_item_of_ours_in_a_list_that_the_author_applies_whole_can_be_pinned() {
    let stage = Stage::new(&version(1));
    let tolerating = |list| with(&web(), &format!("{POD} tolerations"), list);
    stage.kubectl(SERVER_SIDE, tolerating("[{key: mine, value: a}]"));
    stage.fitout.set_policies(&version(2));
    stage.touch();
    let both = "[{key: mine, value: a}, {key: spot, value: v2}]";
    assert_eq!(*stage.pod().get("tolerations"), yaml(both));
    stage.fitout.set_policies("");
    stage.kubectl(SERVER_SIDE, tolerating(both));
    assert_eq!(*stage.pod().get("tolerations"), yaml(both));
}

#[test]
fn rendered_output_claims_nothing_until_its_record_is_removed() {
    under_each_apply(|stage, apply| {
        let rendered = stage.render(&web());
        stage.kubectl(apply, &rendered);
        assert_eq!(stage.template(), stage.fresh(&web()));
        stage.fitout.set_policies(&version(2));
        stage.touch();
        assert_eq!(user(stage), Some(2000));

        stage
            .fitout
            .set_policies(&policy("{security: {runAsUser: 2000}}"));
        stage.kubectl(apply, with(&stage.render(&web()), ANNOTATIONS, "null"));
        stage.fitout.set_policies("");
        stage.touch();
        assert_eq!(user(stage), Some(2000));
    });
}

#[test]
fn ownership_that_moves_over_to_server_side_apply_claims_nothing() {
    let dns = |name: &str| {
        policy(&format!(
            "{{template: {{spec: {{dnsPolicy: {name}, tolerations: [{{key: {name}}}]}}}}}}"
        ))
    };
    let manifest = with(&web(), &format!("{POD} tolerations"), "[{key: own}]");
    let stage = Stage::new(&dns("Default"));
    stage.kubectl(APPLY, &manifest);
    let before = stage.template();
    stage.fitout.set_policies(&dns("ClusterFirstWithHostNet"));
    // The API server sees our toleration as a change to a list that it manages whole.
    stage
        .try_kubectl(SERVER_SIDE, &manifest)
        .fails_with(".spec.template.spec.tolerations");
    stage.kubectl("apply --server-side --force-conflicts -f -", &manifest);
    assert_eq!(stage.template(), before);
    stage.touch();
    assert_eq!(
        stage.pod().get("dnsPolicy").text(),
        "ClusterFirstWithHostNet"
    );
}

#[test]
fn an_authors_item_that_a_client_merged_onto_ours_is_untangled() {
    under_each_apply(|stage, apply| {
        stage.kubectl(apply, web());
        let own = with(
            &web(),
            &format!("{APP} env"),
            "[{name: REGION, valueFrom: {configMapKeyRef: {name: c, key: k}}}]",
        );
        let own = with(
            &own,
            &format!("{APP} readinessProbe"),
            "{exec: {command: [ok]}}",
        );
        let own = with(
            &own,
            &format!("{POD} volumes"),
            "[{name: buffer, hostPath: {path: /mine}}]",
        );
        stage.kubectl(apply, &own);
        assert_eq!(stage.template(), stage.fresh(&own));

        stage.kubectl(apply, web());
        let same_kind = with(
            &web(),
            &format!("{APP} readinessProbe"),
            "{httpGet: {port: 81}}",
        );
        let same_kind = with(
            &same_kind,
            &format!("{POD} volumes"),
            "[{name: buffer, emptyDir: {}}]",
        );
        stage.kubectl(apply, &same_kind);
        assert_eq!(stage.template(), stage.fresh(&same_kind));
    });
}

#[test]
fn nothing_of_ours_stays_in_or_beside_an_item_that_the_author_takes_over() {
    let policies = policy(
        "{spread: [zone, rack], certificates: {server: [{secret: tls}]},
          containers: [{fill: {env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}]}}]}",
    );
    let spread = "[{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {tier: x}}},
                   {topologyKey: rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]";
    let own = with(&web(), &format!("{POD} topologySpreadConstraints"), spread);
    let own = with(
        &own,
        &format!("{POD} volumes"),
        "[{name: own, emptyDir: {}}]",
    );
    let own = with(
        &own,
        &format!("{APP} volumeMounts"),
        "[{name: own, mountPath: /etc/certs/}]",
    );
    let own = with(
        &own,
        &format!("{APP} env"),
        "[{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]",
    );
    for apply in APPLIES {
        let stage = Stage::new(&policies);
        stage.kubectl(apply, web());
        stage.kubectl(apply, &own);
        assert_eq!(stage.template(), stage.fresh(&own), "{apply}");
    }
}

#[test]
fn a_field_at_its_api_default_is_unset_only_if_a_manifest_shows_that() {
    let policies = policy(
        "{template: {spec: {terminationGracePeriodSeconds: 60, hostIPC: true}}, containers: [{fill: {imagePullPolicy: Always}}]}",
    );
    let stage = Stage::new(&policies);
    let grace = || stage.pod().get("terminationGracePeriodSeconds").as_i64();
    let warnings = stage.kubectl("create -f -", web());
    assert!(
        warnings.contains(
            "terminationGracePeriodSeconds: policy platform stood back: it has its API default"
        ),
        "{warnings}"
    );
    assert_eq!(grace(), Some(30));
    for apply in APPLIES {
        stage.delete();
        stage.kubectl(apply, web());
        assert_eq!(
            (grace(), stage.app().get("imagePullPolicy").text()),
            (Some(60), "Always")
        );
        let before = stage.template();
        stage.kubectl("replace -f -", web());
        assert_eq!(stage.template(), before);

        stage.delete();
        stage.kubectl(apply, web());
        let own = with(
            &with(
                &web(),
                &format!("{POD} terminationGracePeriodSeconds"),
                "30",
            ),
            &format!("{POD} hostIPC"),
            "false",
        );
        stage.kubectl(apply, own);
        stage.touch();
        assert_eq!(
            (grace(), stage.pod().get("hostIPC").is_true()),
            (Some(30), false)
        );
    }
}

#[test]
fn edits_to_a_container_of_ours_are_dropped_with_a_warning() {
    let stage = Stage::new(&version(1));
    stage.kubectl(APPLY, web());
    let before = stage.template();
    let warnings = stage.kubectl("set image deployment/web shipper=mine", "");
    assert!(
        warnings.contains("container \"shipper\" is added by a policy; edits to it are dropped"),
        "{warnings}"
    );
    assert_eq!(stage.template(), before);
    stage.kubectl("set env deployment/web OWN=1", "");
    assert_eq!(names(stage.app().get("env")), ["REGION", "OWN"]);
    assert_eq!(
        stage.pod().get("containers").named("shipper"),
        before.at(&["spec", "containers"]).named("shipper")
    );
}

#[test]
fn a_container_that_the_manifest_declares_is_the_authors() {
    let own = with(
        &web(),
        &format!("{POD} containers"),
        "[{name: app, image: 'app:1'}, {name: shipper, image: 'mine:1'}]",
    );
    under_each_apply(|stage, apply| {
        stage.try_kubectl(apply, &own).fails_with(RESERVED);
        stage.kubectl(apply, web());
        stage.try_kubectl(apply, &own).fails_with(RESERVED);
        stage.fitout.set_policies("");
        stage.kubectl(apply, &own);
        assert_eq!(stage.template(), stage.fresh(&own));
    });
}

#[test]
fn an_unreadable_record_is_no_reason_to_deny() {
    let stage = Stage::new(&version(1));
    let garbled = with(
        &stage.render(&web()),
        &format!("{ANNOTATIONS} fitout.dev/applied"),
        "garbage",
    );
    stage.fitout.set_policies(&version(2));
    stage.kubectl("create -f -", garbled);
    assert_eq!(
        stage.pod().get("containers").items()[1].get("image").text(),
        "shipper:2"
    );
    stage.fitout.set_policies("");
    stage.touch();
    assert_eq!(names(stage.pod().get("containers")), ["app"]);
}

#[test]
fn a_withdrawn_volume_stays_while_the_author_mounts_it() {
    under_each_apply(|stage, apply| {
        stage.kubectl(
            apply,
            with(
                &web(),
                &format!("{APP} volumeMounts"),
                "[{name: buffer, mountPath: /logs}]",
            ),
        );
        stage.fitout.set_policies("");
        let warnings = stage.touch().concat();
        assert!(
            warnings.contains(
                "volumes[buffer]: policy platform kept what it had added: a container still mounts it"
            ),
            "{warnings}"
        );
        assert_eq!(names(stage.pod().get("volumes")), ["buffer"]);
        stage.kubectl(apply, web());
        assert!(stage.pod().get("volumes").is_null());
    });
}
