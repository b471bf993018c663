//! Ids follow the data: Postgres, which starts only as the owner of its files, reads its table back after each sequence.

use serde_json::{Value, json};
use support::{eventually, wait_until};

use crate::cluster::{Cluster, Namespace, side_by_side};
use crate::programs::{Program, TOOLS, load_images};
use crate::volumes::Volumes;

const POSTGRES: Program = Program::Postgres;
const GIVEN: u32 = 1000;
const LATER: u32 = 2000;
/// The image's own user, which the author also asks for.
const OWN: u32 = 999;

/// One Postgres with its claim and its policy, in a namespace that is named after its sequence.
struct Database(Namespace);

fn with_own_ids() -> Value {
    let mut manifest = POSTGRES.manifest();
    manifest["spec"]["template"]["spec"]["securityContext"] =
        json!({"runAsUser": OWN, "runAsGroup": OWN, "fsGroup": OWN});
    manifest
}

impl Database {
    fn run(&self, line: &str) {
        self.0.kubectl(line).ok();
    }

    fn send(&self, verb: &str, manifest: Value) {
        self.0.kubectl_with(&format!("{verb} -f -"), manifest).ok();
    }

    fn give_user(&self, user: u32) {
        self.0.set_defaults(
            json!({"security": {"runAsUser": user, "runAsGroup": user, "fsGroup": user}}),
        );
    }

    fn start_as(&self, user: u32) {
        self.send("apply", POSTGRES.manifest());
        assert_eq!(POSTGRES.begin_work(&self.0).user("app"), user);
    }

    fn start_with_given_ids(&self) {
        self.give_user(GIVEN);
        self.start_as(GIVEN);
        wait_until("the ids to be noted", || self.claim_has_ids());
    }

    fn claim_has_ids(&self) -> bool {
        let note = r"get pvc -ojsonpath={..annotations.fitout\.dev/ids}";
        self.0.kubectl(note).ok().stdout.contains("runAsUser")
    }

    fn delete_and_apply(&self) {
        self.run("delete statefulset postgres --cascade=foreground");
        self.send("apply", POSTGRES.manifest());
    }

    /// A StatefulSet never replaces a pod that is not ready, and an adopted one may be of an earlier template.
    fn replace_pod(&self) {
        let stored = self.0.kubectl("get statefulset postgres -ojson").json();
        let generation = &stored["metadata"]["generation"];
        self.run(&format!("wait statefulset postgres --for=jsonpath={{.status.observedGeneration}}={generation} --timeout=2m"));
        self.run("delete pod postgres-0 --ignore-not-found");
        self.run("wait pod postgres-0 --for=create --timeout=2m");
    }

    /// The author's ids do not fit the data, which is why they are taken back.
    fn fail_with_own_ids(&self, verb: &str) {
        self.send(verb, with_own_ids());
        let has_failed =
            "--for=jsonpath={.status.containerStatuses[0].lastState.terminated.exitCode}=1";
        eventually("Postgres to refuse another user's data", || {
            let output = self
                .0
                .kubectl(&format!("wait pod postgres-0 {has_failed} --timeout=10s"));
            (output.code == Some(0)).then_some(()).ok_or(output.stderr)
        });
    }

    fn reads_back_in(&self, container: &str, user: u32) {
        self.replace_pod();
        let pod = self.0.ready_pod(&POSTGRES.workload());
        POSTGRES.assert_works(&pod, container);
        assert_eq!(pod.user(container), user, "in {}", &*self.0);
    }

    fn reads_back_as(&self, user: u32) {
        self.reads_back_in("app", user);
    }
}

type Sequence = (&'static str, fn(&Database));

const SEQUENCES: [Sequence; 9] = [
    ("orphaned", |database| {
        database.start_with_given_ids();
        database.give_user(LATER);
        database.run("delete statefulset postgres --cascade=orphan");
        database.send("apply", POSTGRES.manifest());
        database.reads_back_as(GIVEN);
    }),
    ("forced", |database| {
        database.start_with_given_ids();
        database.give_user(LATER);
        database.send("replace --force", POSTGRES.manifest());
        database.reads_back_as(GIVEN);
    }),
    ("new-policy", |database| {
        database.start_with_given_ids();
        database.give_user(LATER);
        database.delete_and_apply();
        database.reads_back_as(GIVEN);
    }),
    ("no-policy", |database| {
        database.start_with_given_ids();
        database.run("delete workloadpolicy platform");
        database.delete_and_apply();
        database.reads_back_as(GIVEN);
    }),
    ("undone", |database| {
        database.start_with_given_ids();
        database.fail_with_own_ids("apply");
        database.run("rollout undo statefulset postgres");
        database.reads_back_as(GIVEN);
    }),
    ("reverted", |database| {
        database.start_with_given_ids();
        database.fail_with_own_ids("apply");
        database.send("apply", POSTGRES.manifest());
        database.reads_back_as(GIVEN);
    }),
    ("renamed", |database| {
        database.start_with_given_ids();
        database.give_user(LATER);
        let mut manifest = POSTGRES.manifest();
        let pod = &mut manifest["spec"]["template"]["spec"];
        pod["containers"][0]["name"] = json!("server");
        pod["containers"] = json!([{"name": "exporter", "image": TOOLS}, pod["containers"][0]]);
        database.send("apply", manifest);
        database.reads_back_in("server", GIVEN);
    }),
    // The entrypoint, as root, hands the data to the image's own user.
    ("let-go", |database| {
        database.start_with_given_ids();
        database.0.set_defaults(json!({"security": {}}));
        let mut manifest = POSTGRES.manifest();
        manifest["spec"]["template"]["metadata"]["annotations"] =
            json!({"fitout.dev/new-ids": "1"});
        database.send("apply", manifest);
        database.reads_back_as(OWN);
    }),
    ("used-before", |database| {
        database.start_as(OWN);
        database.give_user(GIVEN);
        database.delete_and_apply();
        database.reads_back_as(OWN);
    }),
];

fn databases<const N: usize>(names: [&str; N]) -> ([Database; N], Volumes) {
    load_images();
    let databases = names.map(|name| Database(Cluster::get().namespace(name)));
    let volumes = Volumes::provide(
        databases
            .iter()
            .map(|database| (&database.0, Program::claim())),
    );
    (databases, volumes)
}

#[test]
#[ignore = "needs a cluster: make e2e"]
fn postgres_reads_its_table_back_however_its_stateful_set_is_changed_or_made_anew() {
    let _release = Cluster::get().install(json!({"replicas": 1}));
    let (databases, _volumes) = databases(SEQUENCES.map(|(name, _)| name));
    side_by_side(
        databases.iter().zip(SEQUENCES),
        |(database, (_, sequence))| sequence(database),
    );
}

#[test]
#[ignore = "needs a cluster: make e2e"]
fn postgres_reads_its_table_back_after_a_replace_while_fitout_was_out() {
    let values = json!({"replicas": 1});
    let release = Cluster::get().install(values.clone());
    let (databases, _volumes) = databases(["undone", "reverted", "ran-as-root"]);
    side_by_side(&databases, Database::start_with_given_ids);
    let [undone, reverted, ran_as_root] = &databases;

    release.uninstall();
    ran_as_root.send("replace", POSTGRES.manifest());
    side_by_side([undone, reverted], |database| {
        database.fail_with_own_ids("replace")
    });
    // With no ids the entrypoint ran as root, and has handed the data to the image's own user.
    ran_as_root.reads_back_as(OWN);
    release.upgrade(values);
    wait_until("the ids to be let go", || !ran_as_root.claim_has_ids());

    undone.run("rollout undo statefulset postgres");
    reverted.send("replace", POSTGRES.manifest());
    ran_as_root.run("rollout restart statefulset postgres");
    side_by_side(
        [(undone, GIVEN), (reverted, GIVEN), (ran_as_root, OWN)],
        |(database, user)| database.reads_back_as(user),
    );
}
