//! Random sequences of author edits, kubectl verbs and policy changes, with the promises checked after each step.
//!
//! Each command also goes to a twin in a namespace without fitout. The twin shows what the author's part is.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex};

use fastrand::Rng;
use fitout::json::Json;
use fitout::k8s::pod;
use fitout::{array, object};
use support::ControlPlane;

use super::stage::*;

const STEPS_AN_EPISODE: u64 = 25;
const RECORD: &str = "metadata annotations fitout.dev/applied";

/// Where an author edits, and the values to choose from. Some are the very values that a policy fills.
const EDITS: [(&str, &[&str]); 12] = [
    ("metadata annotations", &["null", "{a: b}", "{a: c}"]),
    ("spec containers 0 image", &["app:1", "app:2"]),
    (
        "spec containers 0 env",
        &[
            "null",
            "[{name: OWN, value: a}]",
            "[{name: OWN, value: a}, {name: REGION, value: eu-1}]",
            "[{name: REGION, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]",
        ],
    ),
    (
        "spec containers 0 readinessProbe",
        &["null", "{exec: {command: [ok]}}"],
    ),
    (
        "spec containers 0 resources",
        &["null", "{limits: {cpu: 1}}", "{requests: {memory: 2Gi}}"],
    ),
    (
        "spec containers 0 securityContext",
        &[
            "null",
            "{privileged: true}",
            "{allowPrivilegeEscalation: false}",
        ],
    ),
    (
        "spec containers 0 ports",
        &["null", "[{containerPort: 9090}]"],
    ),
    (
        "spec initContainers",
        &[
            "null",
            "[{name: init, image: 'i:1'}]",
            "[{name: init, image: 'i:1', securityContext: {runAsUser: 0}}]",
        ],
    ),
    (
        "spec securityContext",
        &["null", "{runAsUser: 1000}", "{fsGroup: 7}"],
    ),
    (
        "spec volumes",
        &[
            "null",
            "[{name: own, emptyDir: {}}]",
            "[{name: buffer, hostPath: {path: /usr/share/c}}]",
        ],
    ),
    (
        "spec tolerations",
        &[
            "null",
            "[{key: own, operator: Exists}]",
            "[{key: own, operator: Exists}, {key: spot, value: v1}]",
        ],
    ),
    ("spec nodeSelector", &["null", "{disk: ssd}", "{pool: p1}"]),
];

const PINS: [&str; 5] = [
    "eu-1",
    "allowPrivilegeEscalation",
    "runAsUser: 1000",
    "spot",
    "p1",
];

fn policies(number: usize) -> String {
    let native = "{security: {profile: Restricted, runAsUser: 1000}, certificates: {server: [{secret: tls}]}, ownership: {managedBy: us},
        sidecars: [{name: mesh, image: 'm:1', restartPolicy: Always, ports: [{containerPort: 9090}]}],
        containers: [{fill: {resources: {requests: {cpu: 0.1}, limits: {memory: 1Gi}}}},
          {fill: {envFrom: [{secretRef: {name: ours}}], env: [{name: IMAGE, value: {$cel: container.image}}]}}],
        spread: [zone], emptyDirSizeLimit: 1Gi}";
    match number {
        0 => String::new(),
        1 | 2 => version(number as u32),
        _ => policy(native),
    }
}

struct Episode<'a> {
    stage: &'a Stage,
    twin_namespace: &'a str,
    rng: Rng,
    manifest: Json,
    /// The stored templates so far: ours, and the twin's.
    history: Vec<[Json; 2]>,
    log: Vec<String>,
    is_server_side: bool,
}

impl Episode<'_> {
    fn namespaces(&self) -> [&str; 2] {
        [&self.stage.namespace, self.twin_namespace]
    }

    fn url(&self, namespace: &str) -> String {
        format!(
            "{}/web",
            support::collection(namespace, &self.manifest.to_value())
        )
    }

    fn stored(&self) -> [Json; 2] {
        self.namespaces()
            .map(|namespace| self.stage.plane.api.get(&self.url(namespace)).json().into())
    }

    /// Valid in, valid out: what the twin takes, we take. False if the twin's client refused the step.
    fn kubectl(&mut self, command: &str) -> bool {
        self.log.push(command.into());
        let items = self
            .namespaces()
            .map(|namespace| with(&self.manifest, "metadata namespace", namespace));
        let list = object! {"apiVersion" => "v1", "kind" => "List", "items" => items.to_vec()};
        let mut args: Vec<_> = command.split(' ').collect();
        if ["apply", "create", "replace"].contains(&args[0]) {
            // Reading the OpenAPI document would take most of the run.
            args.push("--validate=false");
            args.extend((args[0] == "apply").then_some("--openapi-patch=false"));
            self.is_server_side = command.contains("--server-side");
        }
        let output = self.stage.plane.kubectl_with(&args, list);
        let done = output.stdout.lines().count();
        assert!(
            output.code == Some(0) || done == 0 && !output.stderr.contains("denied"),
            "{}\n{}",
            output.stderr,
            self.log.join("\n")
        );
        output.code == Some(0)
    }

    fn has_pinned(&self) -> bool {
        self.log
            .iter()
            .any(|step| step.starts_with("edit") && PINS.iter().any(|pin| step.contains(pin)))
    }

    fn step(&mut self) -> bool {
        let applies = ["apply -f -", "apply --server-side --force-conflicts -f -"];
        let apply = applies[self.rng.usize(..2)];
        let unique = self.log.len();
        match self.rng.u8(..12) {
            // The move to server-side apply is made with the manifest as it was; docs/ownership.md has the limit.
            0..=4 if apply == applies[1] && !self.is_server_side => self.kubectl(apply),
            0..=4 => {
                let (place, values) = EDITS[self.rng.usize(..EDITS.len())];
                let value = values[self.rng.usize(..values.len())];
                self.log.push(format!("edit {place}: {value}"));
                self.manifest = with(&self.manifest, &format!("spec template {place}"), value);
                // Who owns a list that is managed whole is settled before admission, and differs from the twin's
                // once we have added to it. Only a replace removes it from both; docs/ownership.md has the limit.
                let drops_whole =
                    value == "null" && ["spec tolerations", "spec nodeSelector"].contains(&place);
                // So does who owns a value that a replace pinned: only in the twin did that change anything.
                let was_replaced =
                    self.has_pinned() && self.log.iter().any(|step| step.starts_with("replace"));
                let verb =
                    if self.rng.u8(..6) == 0 || drops_whole || was_replaced { "replace -f -" } else { apply };
                self.kubectl(verb)
            }
            5 => self.kubectl(apply),
            6 => self.kubectl(&format!("set image -f - app=app:set-{unique}")),
            7 => self.kubectl(&format!(
                r#"patch -f - -p {{"spec":{{"template":{{"metadata":{{"labels":{{"n":"{unique}"}}}}}}}}}}"#
            )),
            8 => {
                let commands =
                    [format!("scale -f - --replicas={unique}"), format!("annotate -f - n{unique}=a")];
                let command = &commands[self.rng.usize(..2)];
                self.kubectl(command)
            }
            // A pin that outlives an undo in the manifest is not new at the next apply; docs/ownership.md has the limit.
            9 if !self.has_pinned() => {
                // What `rollout undo` sends.
                let revision = self.rng.usize(..self.history.len());
                self.log.push(format!("undo to step {revision}"));
                for (namespace, template) in self.namespaces().iter().zip(&self.history[revision]) {
                    let patch =
                        array![object! {"op" => "replace", "path" => "/spec/template", "value" => template}];
                    self.stage
                        .plane
                        .api
                        .send("PATCH", &self.url(namespace), "application/json-patch+json", patch.to_string())
                        .json();
                }
                true
            }
            9 => self.kubectl(apply),
            _ => {
                let number = self.rng.usize(..4);
                self.log.push(format!("policies {number}"));
                self.stage.fitout.set_policies(&policies(number));
                self.kubectl(&format!("label -f - n{unique}=a"))
            }
        }
    }

    fn expect_same(&self, promise: &str, found: &Json, expected: &Json) {
        let diff = || json_patch::diff(&expected.to_value(), &found.to_value());
        assert!(
            found == expected,
            "{promise}: expected but for {}\n{}",
            diff(),
            self.log.join("\n")
        );
    }

    fn check(&mut self) {
        let [object, twin] = self.stored();
        let [ours, authors] =
            [&object, &twin].map(|object| object.at(&["spec", "template"]).clone());
        let story = || self.log.join("\n");
        // No manifest has two volumes, so one is left over from before a replace. kubectl chooses its place, by
        // what else the stored list holds.
        let has_leftover = authors.at(&["spec", "volumes"]).items().len() > 1;
        let comparable = |template: &Json| {
            let mut template = template.clone();
            if has_leftover {
                template
                    .entry_at(&["spec", "volumes"])
                    .items_mut()
                    .sort_by(|a, b| a.name().cmp(b.name()));
            }
            template
        };
        assert!(
            contains(&comparable(&ours), &comparable(&authors)),
            "the author wins\n{ours}\n{authors}\n{}",
            story()
        );
        let again = self.stage.plane.api.put(
            &format!("{}?dryRun=All", self.url(&self.stage.namespace)),
            &object.to_value(),
        );
        assert_eq!(
            *Json::from(again.json()).get("spec"),
            *object.get("spec"),
            "settled\n{}",
            story()
        );

        let has_data = self.manifest.at(&["spec", "volumeClaimTemplates"]).is_set();
        match self.history.last() {
            Some([before, authors_before]) if *authors_before == authors => {
                self.expect_same("no surprise rollouts", &ours, before)
            }
            Some([before, authors_before]) if has_data => {
                assert_eq!(
                    our_ids(&ours, &authors, authors_before),
                    our_ids(before, &authors, authors_before),
                    "ids stay\n{}",
                    story()
                );
                let images = |template: &Json| -> Json {
                    pod::containers(template.get("spec"))
                        .map(|c| c.get("image"))
                        .collect()
                };
                assert_eq!(
                    images(&ours),
                    images(&self.stage.fresh(&twin)),
                    "sidecars upgrade\n{}",
                    story()
                );
            }
            _ => {
                let fresh = self.stage.fresh(&twin);
                self.expect_same(
                    "defaults stay defaults",
                    &without_record(&comparable(&ours)),
                    &without_record(&comparable(&fresh)),
                );
                let manifest = with(&self.manifest, "spec template", &authors.to_string());
                self.expect_same(
                    "offline equals online",
                    &self.stage.fresh(&self.stage.render(&manifest)),
                    &fresh,
                );
            }
        }
        self.history.push([ours, authors]);
    }
}

fn without_record(template: &Json) -> Json {
    with(template, RECORD, "null")
}

/// The ids of the pod and of `app` that the author set neither before nor after the step.
fn our_ids(template: &Json, authors: &Json, authors_before: &Json) -> Vec<Json> {
    let contexts = |template: &Json| {
        let pod = template.get("spec");
        [pod, pod.get("containers").named("app")]
            .map(|holder| holder.get("securityContext").clone())
    };
    let (ours, own) = (
        contexts(template),
        [contexts(authors), contexts(authors_before)],
    );
    let places =
        (0..2).flat_map(|level| ["runAsUser", "runAsGroup", "fsGroup"].map(|id| (level, id)));
    let places = places.filter(|(level, id)| own.iter().all(|own| own[*level].get(id).is_null()));
    places
        .map(|(level, id)| ours[level].get(id).clone())
        .collect()
}

/// Plays one episode, and counts the steps that it checks.
fn play(
    stage: &Stage,
    twin_namespace: &str,
    seed: u64,
    checked: &AtomicU64,
) -> std::thread::Result<()> {
    let mut rng = Rng::with_seed(seed);
    let mut manifest = web();
    if seed % 4 == 3 {
        let claims = "[{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]";
        manifest = with(
            &with(&manifest, "kind", "StatefulSet"),
            "spec volumeClaimTemplates",
            claims,
        );
    }
    let first = rng.usize(..4);
    stage.fitout.set_policies(&policies(first));
    let create = ["create -f -", APPLY, SERVER_SIDE][rng.usize(..3)];
    let log = vec![format!("seed {seed}, policies {first}")];
    let mut episode = Episode {
        stage,
        twin_namespace,
        rng,
        manifest,
        history: Vec::new(),
        log,
        is_server_side: false,
    };
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        assert!(episode.kubectl(create));
        for _ in 0..STEPS_AN_EPISODE {
            episode.check();
            checked.fetch_add(1, Relaxed);
            if !episode.step() {
                break;
            }
        }
    }));
    for namespace in episode.namespaces() {
        stage.plane.api.delete(&episode.url(namespace)).json();
    }
    outcome
}

/// `MODEL_STEPS` and `MODEL_SEED` choose a longer or another run. An episode's seed replays it alone.
#[test]
fn random_sequences_keep_the_promises() {
    let setting = |name, default| {
        std::env::var(name).map_or(default, |value: String| value.parse::<u64>().unwrap())
    };
    let (steps, first_seed) = (setting("MODEL_STEPS", 100), setting("MODEL_SEED", 0));
    // Not the shared one, whose controller would write between the steps.
    static PLANE: LazyLock<ControlPlane> = LazyLock::new(|| ControlPlane::start(&[]));
    let (seeds, checked, failed) = (
        AtomicU64::new(first_seed),
        AtomicU64::new(0),
        Mutex::new(Vec::new()),
    );
    let player = || {
        let (stage, twin_namespace) = (Stage::on(&PLANE, ""), PLANE.namespace());
        // A long run reports every failing episode, not just the first.
        while checked.load(Relaxed) < steps && failed.lock().unwrap().len() < 10 {
            let seed = seeds.fetch_add(1, Relaxed);
            if play(&stage, &twin_namespace, seed, &checked).is_err() {
                failed.lock().unwrap().push(seed);
            }
        }
    };
    // An episode spends much of its time waiting for policies to load, so a long run plays several at once.
    std::thread::scope(|scope| {
        (0..steps.div_ceil(250).min(6)).for_each(|_| drop(scope.spawn(player)))
    });
    eprintln!("{checked:?} steps checked, from seed {first_seed} up to {seeds:?}");
    assert_eq!(*failed.lock().unwrap(), [0; 0], "these seeds failed");
}
