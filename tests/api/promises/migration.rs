//! `docs/migration.md`, step by step, with a MutatingAdmissionPolicy as the old engine. `make test-oldest` leaves
//! this out by name.

use fitout::json::Json;
use support::trees::*;
use support::{LiveSite, deployment, wait_until};

const OLD_ENGINE: &str = include_str!("old-engine.yaml");
const MUTATING_POLICIES: [&str; 2] = [
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
];
const DEFAULTS: &str = "{
    sidecars: [{name: shipper, image: 'ours:1', volumeMounts: [{name: spool, mountPath: /spool}]}],
    volumes: [{name: spool, emptyDir: {}}],
    containers: [{fill: {env: [{name: REGION, value: ours}]}}]}";
/// How a workload is made and then sent again, by its name.
const CLIENTS: [(&str, &[&str], &[&str]); 3] = [
    ("applied", &["apply"], &["apply"]),
    ("created", &["create"], &["replace"]),
    (
        "server-side",
        &["apply", "--server-side"],
        &["apply", "--server-side"],
    ),
];

struct Migration(LiveSite);

impl Migration {
    fn kubectl(&self, command: &str, input: &str) -> String {
        let words = ["-n", &self.0.namespace]
            .into_iter()
            .chain(command.split(' '));
        self.0
            .kubectl_with(&Vec::from_iter(words), input)
            .ok()
            .stdout
    }

    fn switch_old_engine(&self, verb: &str) {
        self.0.kubectl_with(&[verb, "-f", "-"], OLD_ENGINE).ok();
        // fitout is not sent this namespace's workloads.
        wait_until("the old engine to switch", || {
            let answer = self.0.dry_run("default", &deployment("probe"));
            answer.is_success() && answer.body.contains("theirs:1") == (verb == "apply")
        });
    }

    fn set_policy(&self, mode: &str) {
        let spec = format!("{{adopt: true, mode: {mode}, defaults: {DEFAULTS}}}");
        self.0.set_policy("platform", &spec);
    }

    fn create_workloads(&self, age: &str) {
        for (name, verb, _) in CLIENTS {
            self.0
                .send(verb, &deployment(&format!("{age}-{name}")))
                .ok();
        }
    }

    /// A field of each stored Deployment, in the order of their names.
    fn stored(&self, keys: &[&str]) -> Vec<Json> {
        let list: Json = self
            .kubectl("get deployments -o json", "")
            .parse()
            .expect("JSON");
        let items = list.get("items").items().iter();
        items.map(|item| item.at(keys).clone()).collect()
    }

    fn templates(&self) -> Vec<Json> {
        self.stored(&["spec", "template"])
    }

    /// Each workload's sidecars, and its app's region.
    fn outcomes(&self) -> Vec<String> {
        let describe = |containers: &Json| {
            let sidecars = containers.items().iter().filter(|one| one.name() != "app");
            let region = containers.named("app").get("env").named("REGION");
            let images = sidecars.map(|one| one.get("image").text());
            Vec::from_iter(images.chain([region.get("value").text()])).join(" ")
        };
        let containers = self.stored(&["spec", "template", "spec", "containers"]);
        containers.iter().map(describe).collect()
    }

    /// Sends every manifest again and labels every workload, none of which may replace a pod.
    #[track_caller]
    fn assert_no_rollout(&self, ages: &[&str]) {
        let before = self.templates();
        for age in ages {
            for (name, _, verb) in CLIENTS {
                self.0
                    .send(verb, &deployment(&format!("{age}-{name}")))
                    .ok();
            }
        }
        let label = format!(
            "label deployments --all --overwrite touched={}",
            fastrand::u32(..)
        );
        self.kubectl(&label, "");
        assert_eq!(self.templates(), before);
    }
}

#[test]
fn a_cluster_moves_in_and_back_with_no_denial_and_no_unasked_rollout() {
    let site = Migration(LiveSite::start_with(&MUTATING_POLICIES, &[]));
    site.switch_old_engine("apply");
    site.create_workloads("old");
    let original = site.templates();

    site.set_policy("Warn");
    site.assert_no_rollout(&["old"]);
    site.set_policy("Enforce");
    let plan = site.0.command(&["plan"]).ok().stdout;
    assert!(
        plan.contains("3 would change at the next rollout"),
        "{plan}"
    );
    site.assert_no_rollout(&["old"]);
    assert_eq!(site.templates(), original);

    // Both engines run. Without a manifest, the old one's variable looks like the author's.
    site.create_workloads("new");
    site.assert_no_rollout(&["new", "old"]);
    let moved = ["ours:1 ours", "ours:1 theirs", "ours:1 ours"];
    assert_eq!(site.outcomes(), [moved, ["theirs:1 theirs"; 3]].concat());

    site.switch_old_engine("delete");
    site.assert_no_rollout(&["old"]);
    let waiting = site.0.command(&["rollout", "--dry-run"]).ok().stdout;
    assert!(waiting.contains("3 workloads to restart"), "{waiting}");
    // No controller runs here, so `fitout rollout` would wait for pods in vain.
    site.kubectl("rollout restart deployments", "");
    assert_eq!(site.outcomes(), [moved, moved].concat());
    for volumes in site.stored(&["spec", "template", "spec", "volumes"]) {
        assert_eq!(volumes, yaml("[{name: spool, emptyDir: {}}]"));
    }
    let ours = site.templates();
    site.0
        .set_policy("platform", &format!("{{defaults: {DEFAULTS}}}"));
    site.0.expect_counts("platform", 0, 0);

    // The way back.
    site.set_policy("Enforce");
    site.switch_old_engine("apply");
    site.kubectl("label deployments --all leaving=true", "");
    let webhooks = "mutatingwebhookconfigurations,validatingwebhookconfigurations";
    site.kubectl(&format!("delete {webhooks} --all"), "");
    wait_until("fitout to be out", || {
        let answer = site.0.dry_run(&site.0.namespace, &deployment("probe"));
        answer.is_success() && !answer.body.contains("ours:1")
    });
    assert_eq!(site.templates(), ours);
    let authors = site.0.command(&["eject", "--withdraw"]).ok().stdout;
    site.kubectl("replace -f -", &authors);
    assert_eq!(site.outcomes(), ["theirs:1 theirs"; 6]);
}
