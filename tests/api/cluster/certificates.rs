//! The shared certificate and the Lease.

use serde_json::json;
use support::chart::chart;
use support::{Fitout, eventually, wait_until};

use super::install::{CONFIGURATIONS, Install, NAMESPACE, Replica, SECRET};

/// Waits, and all the while every replica must verify against every webhook's bundle.
fn without_a_gap(
    install: &Install,
    replicas: &[Replica],
    what: &str,
    condition: impl Fn() -> bool,
) {
    wait_until(what, || {
        let before = install.bundles();
        for replica in replicas {
            // A test that is held up can carry a bundle past its time.
            let verifies = before.iter().all(|bundle| replica.verifies_against(bundle));
            assert!(
                verifies || install.bundles() != before,
                "a gap while waiting for {what}"
            );
        }
        condition()
    });
}

fn authorities(install: &Install) -> usize {
    install.secret("ca.crt").matches("BEGIN").count()
}

#[test]
fn replicas_share_one_authority_keep_ca_bundle_right_and_hand_over_the_lease() {
    let install = Install::new(&[]);
    let mut replicas = Vec::from(install.start::<3>());
    let bundle = install.secret("ca.crt");
    assert_eq!(
        (authorities(&install), install.bundles()),
        (1, vec![bundle.clone()])
    );
    assert!(
        replicas
            .iter()
            .all(|replica| replica.verifies_against(&bundle))
    );
    assert_eq!(replicas.iter().filter(|replica| replica.leads()).count(), 1);

    let upgrade = ["upgrade", "fitout", &chart(), "-n", NAMESPACE];
    for (mode, seconds) in support::Clients::helm_modes().iter().zip(6..) {
        install
            .plane
            .helm(
                &[
                    &upgrade[..],
                    mode,
                    &[&format!("--set=webhook.timeoutSeconds={seconds}")],
                ]
                .concat(),
            )
            .ok();
    }
    let writes = |replica: &Replica| replica.process.log().matches("wrote caBundle").count();
    assert_eq!(install.bundles(), vec![bundle.clone()]);
    assert_eq!(
        replicas.iter().map(writes).sum::<usize>(),
        2,
        "an upgrade leaves caBundle alone"
    );

    // One leader resigns, and the next dies with the Lease in its name.
    for signal in ["TERM", "KILL"] {
        let leader = eventually("a leader", || {
            replicas.iter().position(Replica::leads).ok_or("none leads")
        });
        let mut leader = replicas.swap_remove(leader);
        leader.process.signal(signal);
        wait_until("the leader to exit", || {
            leader.process.exit_status().is_some()
        });
        let wipe =
            json!([{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]).to_string();
        install
            .plane
            .api
            .send(
                "PATCH",
                CONFIGURATIONS[0],
                "application/json-patch+json",
                wipe,
            )
            .json();
        wait_until("caBundle to be repaired", || {
            install.bundles() == vec![bundle.clone()]
        });
    }
    let log = replicas[0].process.log();
    assert!(!log.contains("forbidden"), "{log}");
}

#[test]
fn a_deleted_or_garbled_secret_heals_and_leaves_are_renewed_with_no_gap() {
    let install = Install::new(&["--set=certificates.lifetime=30s"]);
    let replicas = install.start::<2>();
    let (bundle, leaf) = (install.secret("ca.crt"), install.secret("tls.crt"));

    install
        .plane
        .api
        .patch(SECRET, &json!({"stringData": {"tls.key": "garbled"}}))
        .json();
    without_a_gap(&install, &replicas, "the key to heal", || {
        install.secret("tls.key") != "garbled"
    });
    without_a_gap(&install, &replicas, "a renewal", || {
        install.secret("tls.crt") != leaf
    });
    assert_eq!(install.bundles(), vec![bundle.clone()]);

    install.plane.api.delete(SECRET).json();
    without_a_gap(&install, &replicas, "a new authority alone", || {
        install
            .bundles()
            .iter()
            .all(|published| !published.contains(&bundle))
    });
    assert_eq!(authorities(&install), 1);
    assert!(
        replicas
            .iter()
            .all(|replica| !replica.verifies_against(&bundle))
    );
    assert!(
        replicas
            .iter()
            .all(|replica| !replica.process.log().contains("PRIVATE KEY"))
    );
}

#[test]
fn a_replica_gets_ready_under_a_leader_whose_certificate_comes_from_elsewhere() {
    let install = Install::new(&[]);
    let older = Fitout::in_cluster(&install.kubeconfig, &[]);
    wait_until("it to lead", || {
        older.admin.get("/metrics").body.contains("fitout_leader 1")
    });
    let [replica] = install.start();
    assert!(
        !replica.leads()
            && install
                .bundles()
                .iter()
                .all(|bundle| replica.verifies_against(bundle))
    );
}
