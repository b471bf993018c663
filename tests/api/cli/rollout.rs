//! `fitout rollout` on a bare API server, where the test reports health. `e2e_rollout` has real pods.

use serde_json::{Value, json};
use support::commands::{PLATFORM, assert_bad_input, pod, policy};
use support::{Output, deployment};

use super::live::{Site, plane, restarted_at, stateful_set};

fn with_shipper(tag: &str) -> String {
    PLATFORM.replace("shipper:1", &format!("shipper:{tag}"))
}

fn tag(workload: &Value) -> &str {
    pod(workload)["containers"][1]["image"]
        .as_str()
        .and_then(|image| image.rsplit(':').next())
        .unwrap_or_default()
}

struct Fleet {
    site: Site,
    workloads: Vec<Value>,
}

impl Fleet {
    /// Healthy Deployments with version 1 of the sidecar.
    fn new(size: usize) -> Fleet {
        let site = Site::new(PLATFORM);
        let workloads = (0..size)
            .map(|index| site.create(&deployment(&format!("web-{index}"))))
            .collect();
        let fleet = Fleet { site, workloads };
        fleet.report(&fleet.unreported());
        fleet
    }

    fn stored(&self) -> Vec<Value> {
        let list = plane()
            .api
            .get(&support::collection(
                &self.site.namespace,
                &self.workloads[0],
            ))
            .json();
        let mut items = list["items"].as_array().cloned().unwrap_or_default();
        for item in &mut items {
            (item["apiVersion"], item["kind"]) = (json!("apps/v1"), json!("Deployment"));
        }
        items
    }

    fn tags(&self) -> String {
        self.stored().iter().map(tag).collect::<Vec<_>>().join(" ")
    }

    fn unreported(&self) -> Vec<Value> {
        let mut all = self.stored();
        all.retain(|item| item["status"]["observedGeneration"] != item["metadata"]["generation"]);
        all
    }

    /// As the Deployment controller would, where the tag `bad` cannot be pulled.
    fn report(&self, workloads: &[Value]) {
        for workload in workloads {
            let (available, reason) = if tag(workload) == "bad" {
                (0, "ProgressDeadlineExceeded")
            } else {
                (1, "Fine")
            };
            let status = json!({
                "observedGeneration": workload["metadata"]["generation"],
                "replicas": 1, "updatedReplicas": 1, "readyReplicas": available, "availableReplicas": available,
                "conditions": [{"type": "Progressing", "status": "Unknown", "reason": reason}],
            });
            plane()
                .api
                .patch(
                    &format!("{}/status", self.site.path(workload)),
                    &json!({"status": status}),
                )
                .json();
        }
    }

    /// Runs a rollout beside `controller`.
    fn roll(&self, args: &[&str], controller: impl FnOnce(&dyn Fn() -> bool)) -> Output {
        std::thread::scope(|scope| {
            let rollout = scope.spawn(|| {
                self.site
                    .fitout_with(&[&["rollout", "--timeout=2m"], args].concat(), "y\n")
            });
            controller(&|| rollout.is_finished());
            rollout.join().expect("the command ran")
        })
    }

    fn roll_to_the_end(&self, args: &[&str]) -> Output {
        self.roll(args, |is_finished| {
            support::wait_until("the rollout to end", || {
                self.report(&self.unreported());
                is_finished()
            });
        })
    }
}

#[test]
fn the_first_rolls_alone_and_the_rest_a_few_at_a_time() {
    let fleet = Fleet::new(5);
    fleet.site.server.set_policies(&with_shipper("2"));
    let output = fleet.roll(&["--parallel=2"], |_| {
        for (rolling, tags) in [(1, "2 1 1 1 1"), (2, "2 2 2 1 1"), (2, "2 2 2 2 2")] {
            support::wait_until("the next turn", || fleet.unreported().len() >= rolling);
            assert_eq!(fleet.tags(), tags);
            fleet.report(&fleet.unreported());
        }
    });
    assert!(output.ok().stdout.ends_with("5 workloads rolled out\n"));
    assert_eq!(
        fleet.site.fitout(&["rollout"]).ok().stdout,
        "0 workloads to restart\n"
    );
}

#[test]
fn a_failure_stops_it_and_running_it_again_spreads_nothing_until_the_policy_is_mended() {
    let fleet = Fleet::new(3);
    fleet.site.server.set_policies(&with_shipper("bad"));
    for _ in 0..2 {
        let output = fleet
            .roll_to_the_end(&["--yes"])
            .fails_with("stopped with 2 workloads untouched");
        assert!(
            output.code == Some(1)
                && output
                    .stdout
                    .contains("web-0: its progress deadline has passed"),
            "{output:#?}"
        );
        assert_eq!(fleet.tags(), "bad 1 1");
    }
    fleet.site.server.set_policies(&with_shipper("2"));
    fleet.roll_to_the_end(&["--yes"]).ok();
    assert_eq!(fleet.tags(), "2 2 2");
}

#[test]
fn a_workload_that_never_gets_healthy_stops_it_at_the_timeout() {
    let fleet = Fleet::new(2);
    fleet.site.server.set_policies(&with_shipper("2"));
    let output = fleet
        .site
        .fitout(&["rollout", "--yes", "--timeout=1s"])
        .fails_with("stopped with 1 workload untouched");
    assert!(
        output
            .stdout
            .contains("not healthy after 1s: its controller has not seen the change"),
        "{output:#?}"
    );
    assert_eq!(fleet.tags(), "2 1");
}

#[test]
fn nothing_is_restarted_without_a_yes() {
    let fleet = Fleet::new(1);
    let site = &fleet.site;
    site.server.set_policies(&with_shipper("2"));
    let before = fleet.stored();
    let listed = format!(
        "restart  Deployment {}/web-0: policy platform\n1 workload to restart\n",
        site.namespace
    );
    assert_eq!(
        site.fitout(&["rollout", "--dry-run", "--yes"]).ok().stdout,
        listed
    );
    assert!(
        site.fitout_with(&["rollout"], "\n")
            .ok()
            .stderr
            .ends_with("[y/N] fitout: nothing was restarted\n")
    );
    assert_eq!(
        site.fitout(&["rollout"])
            .fails_with("use --yes or --dry-run")
            .code,
        Some(2)
    );
    assert_bad_input(
        site.fitout(&["rollout", "--policy", "platform.yaml"]),
        "takes a policy's name here",
    );
    assert_eq!(fleet.stored(), before);
}

#[test]
fn paused_workloads_and_other_policies_workloads_are_left_alone() {
    let fleet = Fleet::new(3);
    let site = &fleet.site;
    let mut manual = stateful_set("manual");
    manual["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    site.create(&manual);
    plane()
        .api
        .patch(
            &site.path(&fleet.workloads[0]),
            &json!({"spec": {"paused": true}}),
        )
        .json();
    plane()
        .api
        .patch(
            &site.path(&fleet.workloads[2]),
            &json!({"metadata": {"labels": {"zoned": "yes"}}}),
        )
        .json();
    let zones = policy(
        "zones",
        "{match: {selector: {matchLabels: {zoned: 'yes'}}}, defaults: {spread: [zone]}}",
    );
    site.server
        .set_policies(&format!("{}---\n{zones}", with_shipper("2")));

    fleet.roll_to_the_end(&["--policy", "zones"]).ok();
    assert_eq!(fleet.tags(), "1 1 2");
    let output = fleet.roll_to_the_end(&[]).ok().stdout;
    assert!(
        output.contains("web-0: it is paused")
            && output.contains("manual: its update strategy is OnDelete"),
        "{output}"
    );
    assert_eq!(
        (fleet.tags().as_str(), restarted_at(&site.get(&manual))),
        ("1 2 2", &Value::Null)
    );
}

#[test]
fn a_cron_job_is_updated_without_waiting_and_a_job_is_never_touched() {
    let site = Site::new(&policy("idle", "{}"));
    let mut template = deployment("task")["spec"]["template"].clone();
    template["spec"]["restartPolicy"] = json!("Never");
    let batch = |kind, spec| json!({"apiVersion": "batch/v1", "kind": kind, "metadata": {"name": "task"}, "spec": spec});
    let job = site.create(&batch("Job", json!({"template": template})));
    let cron_job = site.create(&batch(
        "CronJob",
        json!({"schedule": "@daily", "jobTemplate": {"spec": {"template": template}}}),
    ));
    site.server.set_policies(&policy(
        "batch",
        "{match: {kinds: [Job, CronJob]}, defaults: {security: {runAsUser: 1000}}}",
    ));
    assert!(
        site.fitout(&["rollout", "--yes"])
            .ok()
            .stdout
            .ends_with("1 workload rolled out\n")
    );
    assert_eq!(
        pod(&site.get(&cron_job)["spec"]["jobTemplate"])["securityContext"]["runAsUser"],
        1000
    );
    assert_eq!(site.get(&job), job);
}

#[test]
fn a_restart_that_admission_would_refuse_is_reported() {
    let fleet = Fleet::new(1);
    let rule = policy("images", "{rules: {images: {forbidLatest: true}}}");
    fleet
        .site
        .server
        .set_policies(&format!("{}---\n{rule}", with_shipper("latest")));
    let output = fleet.site.fitout(&["rollout", "--yes"]);
    assert!(
        output.code == Some(1)
            && output.stdout.starts_with("refused ")
            && output.stdout.contains("by policy images"),
        "{output:#?}"
    );
    assert_eq!(fleet.tags(), "1");
}

#[test]
fn what_its_author_broke_after_an_earlier_run_holds_up_no_other() {
    let fleet = Fleet::new(2);
    fleet.site.server.set_policies(&with_shipper("2"));
    fleet.roll_to_the_end(&[]).ok();
    // Field managers' times are whole seconds.
    std::thread::sleep(std::time::Duration::from_secs(1));
    fleet
        .site
        .kubectl(&["set", "image", "deploy/web-0", "app=broken"], "")
        .ok();
    let output = fleet
        .site
        .fitout(&["rollout", "--dry-run", "--policy=platfrom"])
        .ok();
    assert_eq!(output.stdout, "0 workloads to restart\n");
    assert!(
        output
            .stderr
            .contains("no restart would bring anything from a policy platfrom"),
        "{output:?}"
    );
}
