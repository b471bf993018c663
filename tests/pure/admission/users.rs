//! Who a container runs as.

use fitout::json::Json;
use fitout::model::facts::{Fact, Need};
use fitout::model::{ImageRef, ImageUser, NoAnswer};
use support::facts::Given;

use super::review::*;

const NAMED: &str = "{security: {runAsUser: 1000}}";

fn pod_with(container: &str, pod: &str) -> Json {
    deployment(&format!(
        "{{containers: [{{name: app, image: 'app:1', {container}}}], {pod}}}"
    ))
}

fn effective(answer: &Answer, name: &str, field: &str) -> Json {
    let container = fitout::k8s::pod::container(answer.pod(), name).expect("the container");
    container.effective(answer.pod(), field).clone()
}

fn image_is(user: ImageUser) -> Given {
    Given::of([(
        Need::ImageUser(ImageRef::new("app:1", &Json::Null)),
        Fact::ImageUser(user),
    )])
}

#[test]
fn hardening_goes_as_far_as_is_certain_and_changes_no_id() {
    let unknown = || ImageUser::Unknown(NoAnswer::NotAsked);
    for (context, image, non_root, drops) in [
        ("{runAsUser: 7}", unknown(), true, true),
        ("{runAsNonRoot: true}", unknown(), true, true),
        ("{}", ImageUser::Number(65532), true, true),
        ("{}", ImageUser::Name("nobody".into()), false, true),
        ("{}", ImageUser::Root, false, false),
        ("{}", ImageUser::Unknown(NoAnswer::Denied), false, false),
        ("{}", unknown(), false, false),
    ] {
        let object = pod_with(&format!("securityContext: {context}"), "");
        let answer = send(
            &defaults("{security: {profile: Restricted}}"),
            &object,
            None,
            &image_is(image),
        );
        let field = |field| effective(&answer, "app", field);
        assert_eq!(
            (
                field("runAsNonRoot").is_true(),
                field("capabilities").is_set()
            ),
            (non_root, drops),
            "{}",
            answer.pod()
        );
        assert!(field("allowPrivilegeEscalation").is_false() && field("seccompProfile").is_set());
        assert_eq!(
            [field("runAsUser"), field("runAsGroup"), field("fsGroup")],
            [
                yaml(context).get("runAsUser").clone(),
                Json::Null,
                Json::Null
            ]
        );
    }
}

#[test]
fn an_outage_removes_no_hardening_from_an_unchanged_image() {
    let (policy, outage) = (
        defaults("{security: {profile: Restricted}}"),
        image_is(ImageUser::Unknown(NoAnswer::Unavailable)),
    );
    for user in [ImageUser::Number(5), ImageUser::Name("nobody".into())] {
        let stored = send(&policy, &plain(), None, &image_is(user)).object;
        let edited = with(&stored, "spec template spec hostname", "a");
        assert_eq!(
            send(&policy, &edited, Some(&stored), &outage).patch,
            Json::Null
        );
    }
}

#[test]
fn no_image_decides_an_id_and_the_warning_names_the_images_user() {
    let both = policies(&[
        ("a", "{defaults: {security: {profile: Restricted}}}"),
        ("b", &format!("{{defaults: {NAMED}}}")),
    ]);
    let answer = send(&both, &plain(), None, &image_is(ImageUser::Number(101)));
    answer.assert_warns(r#"user 1000 goes to "app" (its image has 101)"#);
    assert_eq!(answer.object, create(&both, &plain()).object);
    assert!(effective(&answer, "app", "capabilities").is_set());
}

#[test]
fn the_user_stands_back_from_a_container_that_has_one_or_shows_that_it_needs_root() {
    let mount = "volumeMounts: [{name: v, mountPath: /v}]";
    for (container, pod) in [
        ("securityContext: {runAsNonRoot: true}", ""),
        ("", "securityContext: {runAsNonRoot: true}"),
        (mount, "volumes: [{name: v, hostPath: {path: /var/log}}]"),
        (mount, "volumes: [{name: v, nfs: {server: a, path: /}}]"),
        ("command: [sh, -c, 'mkdir /d&&/bin/chown 5 /d']", ""),
        ("workingDir: /root/app", ""),
        ("ports: [{containerPort: 53}]", "hostNetwork: true"),
    ] {
        let answer = create(&defaults(NAMED), &pod_with(container, pod));
        assert_eq!(
            [
                effective(&answer, "app", "runAsUser"),
                effective(&answer, "app", "runAsGroup")
            ],
            [Json::Null, Json::Null],
            "{container} {pod}"
        );
    }
}

#[test]
fn an_authors_own_user_keeps_its_group_unless_the_policy_names_one() {
    let object =
        deployment("{containers: [{name: own, securityContext: {runAsUser: 1001}}, {name: app}]}");
    let groups = |settings| {
        let answer = create(&defaults(settings), &object);
        ["own", "app"].map(|name| effective(&answer, name, "runAsGroup").as_i64())
    };
    assert_eq!(groups(NAMED), [None, Some(1000)]);
    assert_eq!(
        groups("{security: {runAsUser: 1000, runAsGroup: 5}}"),
        [Some(5); 2]
    );
    let alone = create(&defaults("{security: {runAsGroup: 5}}"), &plain());
    assert!(
        alone.pod().get("securityContext").is_null(),
        "a pod with a group and no user gets no sandbox"
    );
    assert_eq!(effective(&alone, "app", "runAsGroup"), Json::from(5));
}

#[test]
fn a_private_file_stays_private_and_readable() {
    let mount = "volumeMounts: [{name: key, mountPath: /key}]";
    let ids = |root: &str| {
        let pod = format!(
            "{{containers: [{{name: app, {mount}}}, {root}], volumes: [{{name: key, secret: {{secretName: k, defaultMode: 256}}}}]}}"
        );
        let answer = create(&defaults(NAMED), &deployment(&pod));
        ["runAsUser", "fsGroup"].map(|field| effective(&answer, "app", field).as_i64())
    };
    assert_eq!(
        ids("{name: root, securityContext: {runAsUser: 0}}"),
        [Some(1000); 2]
    );
    assert_eq!(
        ids(&format!(
            "{{name: root, securityContext: {{runAsUser: 0}}, {mount}}}"
        )),
        [None; 2]
    );
}

#[test]
fn a_low_port_stays_open_to_the_new_user() {
    let policy = defaults("{security: {profile: Restricted, runAsUser: 1000}}");
    let answer = create(&policy, &pod_with("ports: [{containerPort: 80}]", ""));
    assert_eq!(
        effective(&answer, "app", "sysctls"),
        yaml("[{name: net.ipv4.ip_unprivileged_port_start, value: '0'}]")
    );
    assert_eq!(
        effective(&answer, "app", "capabilities"),
        yaml("{drop: [ALL], add: [NET_BIND_SERVICE]}")
    );
    assert_eq!(
        effective(
            &create(&policy, &pod_with("ports: [{containerPort: 8080}]", "")),
            "app",
            "sysctls"
        ),
        Json::Null
    );
}

#[test]
fn a_user_that_is_withdrawn_is_warned_of_before_the_rollout_and_with_it() {
    let stored = create(&defaults(NAMED), &plain()).object;
    for next in [
        stored.clone(),
        with(&stored, "spec template spec hostname", "a"),
    ] {
        update(&defaults("{security: {}}"), &next, &stored).assert_warns(
            "runAsUser: policy platform withdrew it: the image's own user, who may be root, takes over; to keep user 1000, name it as runAsUser",
        );
    }
}
