//! A MinIO pool's security contexts.

use fitout::policy::Policy;
use support::blueprints::*;

use super::minio::{OPERATOR, SIDE_CARS};

#[test]
fn m24_mq5_the_pods_security_context() {
    let context = |pool| {
        minio("")
            .pool(pool)
            .built()
            .pod()
            .get("securityContext")
            .clone()
    };
    let policy = "fsGroupChangePolicy: OnRootMismatch";
    is(
        &context(""),
        &format!(
            "{{runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, {policy}}}"
        ),
    );
    is(
        &context("securityContext: {runAsUser: 7}"),
        &format!("{{runAsUser: 7, {policy}}}"),
    );
    is(
        &context("securityContext: {fsGroupChangePolicy: Always}"),
        "{fsGroupChangePolicy: Always}",
    );
    is(&context("legacySecurityContext: true"), "null");
}

#[test]
fn m25_mq8_the_built_in_containers_security_context() {
    for (pool, expected) in [
        (
            "",
            "{runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000}",
        ),
        (
            "securityContext: {runAsUser: 7}",
            "{runAsNonRoot: true, runAsUser: 7, runAsGroup: 1000}",
        ),
        (
            "securityContext: {runAsNonRoot: false, runAsGroup: 8}",
            "{runAsNonRoot: false, runAsUser: 1000, runAsGroup: 8}",
        ),
        (
            "containerSecurityContext: {readOnlyRootFilesystem: true}",
            "{readOnlyRootFilesystem: true}",
        ),
        (
            "securityContext: {runAsUser: 0}",
            "{runAsUser: 0, runAsGroup: 1000}",
        ),
        ("containerSecurityContext: {runAsUser: 0}", "{runAsUser: 0}"),
        ("legacySecurityContext: true", "null"),
    ] {
        let built = minio(SIDE_CARS).set("", OPERATOR).pool(pool).built();
        for name in ["minio", "sidecar", "validate-arguments"] {
            is(built.container(name).get("securityContext"), expected);
        }
        assert!(built.container("audit").get("securityContext").is_null());
        if pool == "securityContext: {runAsNonRoot: false, runAsGroup: 8}" {
            built.assert_warns("no sandbox for a pod that has a group and no user");
        } else {
            assert_eq!(built.warnings, [""; 0]);
        }
    }
    minio("")
        .pool("securityContext: {runAsUser: 0, runAsNonRoot: true}")
        .refuses("pools[0]: gives an invalid pod");
}

#[test]
fn m24_m25_a_security_policy_hardens_the_defaults_and_leaves_a_whole_context_alone() {
    let hardened = |pool| {
        let (doc, security) = (
            minio("").pool(pool),
            platform("{security: {profile: Restricted, runAsUser: 5}}"),
        );
        admit(
            vec![doc.policy(), Policy::compile(&security, "").unwrap()],
            &doc.stub(),
            None,
            &OFFLINE,
        )
        .allowed()
    };
    has(
        hardened("").pod(),
        "{securityContext: {runAsUser: 1000, seccompProfile: {type: RuntimeDefault}},
          containers: [{securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}",
    );
    let whole =
        hardened("securityContext: {runAsUser: 7}, containerSecurityContext: {runAsGroup: 8}");
    is(
        whole.pod().get("securityContext"),
        "{runAsUser: 7, fsGroupChangePolicy: OnRootMismatch}",
    );
    is(whole.main().get("securityContext"), "{runAsGroup: 8}");
    let legacy = hardened("legacySecurityContext: true");
    assert!(
        legacy.pod().get("securityContext").is_null()
            && legacy.main().get("securityContext").is_null()
    );
    legacy.assert_warns("seccompProfile: policy platform stood back: the blueprint decides it");
}
