//! The `security` builder.

use super::review::*;

fn hardened(settings: &str, pod: &str) -> Answer {
    create(
        &defaults(&format!("{{security: {settings}}}")),
        &deployment(pod),
    )
}

#[test]
fn non_root_fills_the_pod_and_turns_escalation_off_everywhere() {
    let policy = defaults("{security: {runAsUser: 1000}, sidecars: [{name: side, image: 's:1'}]}");
    let answer = create(
        &policy,
        &deployment("{initContainers: [{name: init}], containers: [{name: app}]}"),
    );
    let expected = "{runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}";
    assert_eq!(*answer.pod().get("securityContext"), yaml(expected));
    for name in ["init", "app", "side"] {
        assert_eq!(
            *answer.container(name).get("securityContext"),
            yaml("{allowPrivilegeEscalation: false}")
        );
    }
    let told = r#"spec.template.spec.securityContext.runAsUser: policy platform filled it: user 1000 goes to "init", "app"; to keep an image's user, set it as runAsUser (0 for root)"#;
    assert_eq!(answer.warnings(), [told]);
    assert_eq!(
        update(
            &policy,
            &with(&answer.object, "spec template spec hostname", "a"),
            &answer.object
        )
        .warnings(),
        [""; 0]
    );
}

#[test]
fn restricted_adds_seccomp_and_extends_the_authors_dropped_capabilities() {
    let pod = "{containers: [{name: app, securityContext: {capabilities: {drop: [NET_RAW], add: [NET_BIND_SERVICE]}}}]}";
    let answer = hardened("{profile: Restricted, runAsUser: 1000}", pod);
    assert_eq!(
        *answer.pod().at(&["securityContext", "seccompProfile"]),
        yaml("{type: RuntimeDefault}")
    );
    let capabilities = answer
        .container("app")
        .at(&["securityContext", "capabilities"]);
    assert_eq!(
        *capabilities,
        yaml("{drop: [NET_RAW, ALL], add: [NET_BIND_SERVICE]}")
    );
}

#[test]
fn a_container_with_special_needs_is_left_alone_and_the_others_are_hardened_one_by_one() {
    for (context, need) in [
        ("{runAsUser: 0}", "root"),
        ("{runAsNonRoot: false}", "root"),
        ("{privileged: true}", "privilege"),
        ("{capabilities: {add: [SYS_ADMIN]}}", "added capabilities"),
        (
            "{capabilities: {add: [CAP_SYS_ADMIN]}}",
            "added capabilities",
        ),
    ] {
        let answer = hardened(
            "{runAsUser: 1000}",
            &format!(
                "{{initContainers: [{{name: init, securityContext: {context}}}], containers: [{{name: app}}]}}"
            ),
        );
        assert_eq!(
            *answer.container("init").get("securityContext"),
            yaml(context)
        );
        assert_eq!(
            *answer.pod().get("securityContext"),
            yaml("{fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}")
        );
        let expected = "{runAsUser: 1000, runAsGroup: 1000, runAsNonRoot: true, allowPrivilegeEscalation: false}";
        assert_eq!(
            *answer.container("app").get("securityContext"),
            yaml(expected)
        );
        answer.assert_warns(&format!(
            "initContainers[init].securityContext: policy platform stood back: the container asks for {need}"
        ));
    }
}

#[test]
fn a_root_pod_gets_only_the_change_policy_beside_its_own_fs_group() {
    let answer = hardened(
        "{runAsUser: 1000}",
        "{securityContext: {runAsUser: 0, fsGroup: 5}, containers: [{name: app}]}",
    );
    assert_eq!(
        *answer.pod().get("securityContext"),
        yaml("{runAsUser: 0, fsGroup: 5, fsGroupChangePolicy: OnRootMismatch}")
    );
    assert!(answer.container("app").get("securityContext").is_null());
}

#[test]
fn the_pods_own_user_is_not_overridden_on_a_container() {
    let pod = "{securityContext: {runAsUser: 7}, containers: [{name: app}, {name: root, securityContext: {runAsUser: 0}}]}";
    assert!(
        hardened("{runAsUser: 1000}", pod)
            .container("app")
            .at(&["securityContext", "runAsUser"])
            .is_null()
    );
    let fill = defaults("{containers: [{fill: {securityContext: {runAsUser: 9}}}]}");
    let answer = create(&fill, &deployment(pod));
    assert!(answer.container("app").get("securityContext").is_null());
    answer.assert_warns("it would override the pod's own value");
}

#[test]
fn open_shift_mode_adds_no_id_to_the_pod_or_a_sidecar() {
    let policy = defaults("{security: {assignIds: false}, sidecars: [{name: side, image: 's:1'}]}");
    let answer = create(&policy, &plain());
    assert_eq!(
        *answer.pod().get("securityContext"),
        yaml("{runAsNonRoot: true}")
    );
    assert_eq!(
        *answer.container("side").get("securityContext"),
        yaml("{allowPrivilegeEscalation: false}")
    );
}

#[test]
fn a_windows_pod_gets_no_linux_field_or_sidecar() {
    let policy = defaults(
        "{security: {runAsUser: 1000}, sidecars: [{name: side, image: 's:1'}], initContainers: [{name: init, image: 'i:1'}],
          template: {spec: {shareProcessNamespace: true, securityContext: {fsGroup: 3}}},
          containers: [{fill: {securityContext: {capabilities: {drop: [ALL]}}}}]}",
    );
    for mark in [
        "os: {name: windows}",
        "nodeSelector: {kubernetes.io/os: windows}",
    ] {
        let answer = create(
            &policy,
            &deployment(&format!("{{{mark}, containers: [{{name: app}}]}}")),
        );
        assert!(answer.patch.is_null(), "{}", answer.patch);
        answer.assert_warns("containers[side]: policy platform stood back: the pod is for Windows");
    }
}

#[test]
fn a_root_sidecar_is_never_made_to_be_non_root() {
    let policy = defaults(
        "{security: {runAsUser: 1000}, sidecars: [{name: side, image: 's:1', securityContext: {runAsUser: 0}}]}",
    );
    assert!(
        create(&policy, &plain())
            .pod()
            .at(&["securityContext", "runAsNonRoot"])
            .is_null()
    );
    let answer = create(
        &policy,
        &deployment("{securityContext: {runAsNonRoot: true}, containers: [{name: app}]}"),
    );
    assert_eq!(names(answer.pod().get("containers")), ["app"]);
    answer.assert_warns("would have to be both root and non-root");
}
