//! `fitout rollout`: brings waiting defaults in, a few workloads at a time.

mod health;
mod survey;

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};

use crate::cli::input::live::{
    self, ApiRefusal, ClusterSnapshot, Connection, Selection, StoredWorkload, unless_refused,
};
use crate::cli::input::registries::RegistryFlags;
use crate::cli::report::terminal::{self, BAD, DOUBTFUL, GOOD, Painter, count, note};
use crate::cli::rollout::survey::Survey;
use crate::json::printable;
use health::Health;
use survey::Turn;

const DRY_RUNS_AT_ONCE: usize = 8;
const POLL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Args {
    /// Only workloads that this policy has something waiting for; may be repeated
    #[arg(long, value_name = "NAME")]
    policy: Vec<String>,
    /// How many workloads roll at a time, once the first has come through alone
    #[arg(long, value_name = "COUNT", default_value = "3")]
    parallel: NonZeroUsize,
    /// How long each workload has to become healthy
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = timeout)]
    timeout: Duration,
    /// Start without asking
    #[arg(short, long)]
    yes: bool,
    /// Only list what would be restarted
    #[arg(long)]
    dry_run: bool,
    /// KIND/NAME... or KIND [NAME]... [default: every workload in the namespace]
    #[arg(value_name = "WORKLOAD")]
    workloads: Vec<String>,
    #[command(flatten)]
    flags: live::Flags,
    #[command(flatten)]
    registries: RegistryFlags,
}

fn timeout(text: &str) -> Result<Duration, &'static str> {
    Some(crate::cli::input::flag_values::duration(text)?)
        .filter(|timeout| !timeout.is_zero())
        .ok_or("it must be above zero")
}

pub fn run(args: Args) -> Result<ExitCode> {
    for name in &args.policy {
        let is_file =
            crate::cli::input::sources::has_manifest_extension(name.as_ref()) || name.contains('/');
        ensure!(
            !is_file,
            "--policy takes a policy's name here, not {name}; apply the file first"
        );
    }
    let selection = Selection::parse(&args.workloads, &args.flags)?;
    live::block_on(async {
        let images = args.registries.for_command(true)?;
        let cluster = Connection::connect(&args.flags).await?;
        let snapshot = ClusterSnapshot::read(&cluster, &[], &[], images).await;
        let snapshot = unless_refused(snapshot, &[ApiRefusal::FORBIDDEN])?.flatten();
        let survey = Survey {
            cluster: &cluster,
            snapshot,
            only: &args.policy,
        };
        let mut steps = survey_all(&survey, &selection).await?;
        terminal::print(
            &steps
                .iter()
                .map(|(stored, step)| describe(stored, step))
                .collect::<String>(),
        )?;
        for name in &args.policy {
            if !steps
                .iter()
                .any(|(_, step)| matches!(step, Turn::Restart(policies) if policies.contains(name)))
            {
                note(&format!(
                    "no restart would bring anything from a policy {name}; if that is unexpected, check its name"
                ));
            }
        }
        let is_fine = !steps
            .iter()
            .any(|(_, step)| matches!(step, Turn::Refused(_)));
        steps.retain(|(_, step)| matches!(step, Turn::Await | Turn::Restart(_)));
        let restarts = steps
            .iter()
            .filter(|(_, step)| matches!(step, Turn::Restart(_)))
            .count();
        terminal::print(&format!("{} to restart\n", count(restarts, "workload")))?;
        if args.dry_run
            || steps.is_empty()
            || !(args.yes || restarts == 0 || is_confirmed(&cluster)?)
        {
            return Ok(crate::cli::status(is_fine));
        }
        Ok(crate::cli::status(
            Rollout::new(&survey, &args, steps.len())
                .run(&steps)
                .await?
                && is_fine,
        ))
    })
}

/// The workloads that there is something to say about, in the order of their turns.
async fn survey_all(
    survey: &Survey<'_>,
    selection: &Selection,
) -> Result<Vec<(StoredWorkload, Turn)>> {
    let workloads = survey
        .cluster
        .select(selection, survey.snapshot.as_ref(), |stored| stored)
        .await?;
    let bar = progress_bar(workloads.len(), "asking the webhook");
    let ask = async |stored: StoredWorkload| {
        let step = survey::step(survey, &stored).await?;
        bar.inc(1);
        anyhow::Ok(step.map(|step| (stored, step)))
    };
    let steps: Vec<_> = stream::iter(workloads)
        .map(ask)
        .buffered(DRY_RUNS_AT_ONCE)
        .try_collect()
        .await?;
    let mut steps: Vec<_> = steps.into_iter().flatten().collect();
    // What an earlier run broke comes first, and the mending before the waiting. Then those whose pods can show a
    // fault; last those that are ailing anyway, and would stop the rest.
    steps.sort_by_cached_key(|(stored, step)| match step {
        Turn::Restart(_) if survey::is_unfinished(stored) => 0,
        Turn::Await => 1,
        Turn::Restart(_) if health::of(stored) != Health::Healthy => 4,
        Turn::Restart(_) if health::pods(stored) == 0 => 3,
        Turn::Restart(_) => 2,
        Turn::Skip(_) | Turn::Refused(_) => 5,
    });
    Ok(steps)
}

fn describe(stored: &StoredWorkload, step: &Turn) -> String {
    let (verb, why) = match step {
        Turn::Await => (
            "await",
            "an earlier run restarted it, and it is not healthy".into(),
        ),
        Turn::Restart(policies) => {
            let policies =
                Vec::from_iter(policies.iter().map(|name| format!("policy {name}"))).join(", ");
            let what = if policies.is_empty() {
                "fitout's annotations"
            } else {
                &policies
            };
            let ailing = if health::of(stored) == Health::Healthy {
                ""
            } else {
                " (not healthy now)"
            };
            ("restart", format!("{what}{ailing}"))
        }
        Turn::Skip(why) => ("skip", (*why).into()),
        Turn::Refused(why) => ("refused", why.replace('\n', " ")),
    };
    format!("{verb:<8} {}: {}\n", stored.title(), printable(&why))
}

fn is_confirmed(cluster: &Connection) -> Result<bool> {
    terminal::tell(&format!(
        "Restart them in the cluster at {}? [y/N] ",
        cluster.url
    ));
    let mut answer = String::new();
    ensure!(
        std::io::stdin().read_line(&mut answer)? > 0,
        "there is nobody to ask; use --yes or --dry-run"
    );
    let is_yes = ["y", "yes"]
        .iter()
        .any(|yes| answer.trim().eq_ignore_ascii_case(yes));
    if !is_yes {
        note("nothing was restarted");
    }
    Ok(is_yes)
}

/// A bar on standard error, which shows only on a terminal.
fn progress_bar(length: usize, doing: &'static str) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{prefix} [{bar:30}] {pos}/{len} {elapsed} {wide_msg}");
    let style = style
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .progress_chars("=> ");
    ProgressBar::new(length as u64)
        .with_style(style)
        .with_prefix(doing)
}

struct Rollout<'a> {
    survey: &'a Survey<'a>,
    args: &'a Args,
    bar: ProgressBar,
    painter: Painter,
    has_stopped: Cell<bool>,
    healthy: Cell<usize>,
}

enum Ending {
    Healthy,
    /// It changed since the survey.
    Passed(&'static str),
    Failed(String),
}

impl<'a> Rollout<'a> {
    fn new(survey: &'a Survey<'a>, args: &'a Args, length: usize) -> Self {
        let (bar, painter) = (progress_bar(length, "rolling out"), Painter::for_stdout());
        Rollout {
            survey,
            args,
            bar,
            painter,
            has_stopped: Cell::new(false),
            healthy: Cell::new(0),
        }
    }

    /// Whether it came to the end. After a failure no workload starts, and those under way are seen through.
    async fn run(&self, steps: &[(StoredWorkload, Turn)]) -> Result<bool> {
        let unfinished = steps.partition_point(|(stored, _)| survey::is_unfinished(stored));
        let (alone, together) = steps.split_at(steps.len().min(unfinished + 1));
        for (group, width) in [(alone, 1), (together, self.args.parallel.get())] {
            stream::iter(group)
                .for_each_concurrent(width, |(stored, step)| self.take_turn(stored, step))
                .await;
        }
        let untouched = steps.len() - self.bar.position() as usize;
        self.bar.finish_and_clear();
        terminal::print(&format!(
            "{} rolled out\n",
            count(self.healthy.get(), "workload")
        ))?;
        if self.has_stopped.get() {
            note(&format!(
                "stopped with {} untouched; mend the workload or revert the policy, then run this again",
                count(untouched, "workload")
            ));
        }
        Ok(!self.has_stopped.get())
    }

    async fn take_turn(&self, stored: &StoredWorkload, step: &Turn) {
        if self.has_stopped.get() {
            return;
        }
        let ending = match step {
            Turn::Restart(_) => self.restart(stored).await,
            _ => Ok(self.wait_for(stored).await),
        };
        let (style, word, why) =
            match ending.unwrap_or_else(|error| Ending::Failed(format!("{error:#}"))) {
                Ending::Healthy => {
                    self.healthy.set(self.healthy.get() + 1);
                    (GOOD, "healthy", String::new())
                }
                Ending::Passed(why) => (DOUBTFUL, "skipped", format!(": {why}")),
                Ending::Failed(why) => {
                    self.has_stopped.set(true);
                    (BAD, "failed ", format!(": {why}"))
                }
            };
        let line = format!(
            "{}  {}{}\n",
            self.painter.paint(style, word),
            stored.title(),
            printable(&why)
        );
        // Losing the log is no reason to leave a rollout half done.
        let _ = self.bar.suspend(|| terminal::print(&line));
        self.bar.inc(1);
    }

    /// `None` once it is deleted.
    async fn refresh(&self, stored: &StoredWorkload) -> Result<Option<StoredWorkload>> {
        let object = self
            .survey
            .cluster
            .get(&stored.collection(), stored.name())
            .await;
        Ok(
            unless_refused(object, &[ApiRefusal::NOT_FOUND])?.map(|object| StoredWorkload {
                kind: stored.kind,
                object,
            }),
        )
    }

    /// Its turn may come long after the survey, so it is asked about again.
    async fn restart(&self, surveyed: &StoredWorkload) -> Result<Ending> {
        let Some(stored) = self.refresh(surveyed).await? else {
            return Ok(Ending::Passed("it was deleted"));
        };
        Ok(match survey::step(self.survey, &stored).await? {
            None => Ending::Passed("nothing is waiting any more"),
            Some(Turn::Skip(why)) => Ending::Passed(why),
            Some(Turn::Refused(why)) => Ending::Failed(why),
            Some(Turn::Await) => self.wait_for(&stored).await,
            Some(Turn::Restart(_)) => {
                self.wait_for(&survey::restart(self.survey.cluster, &stored, false).await?)
                    .await
            }
        })
    }

    async fn wait_for(&self, stored: &StoredWorkload) -> Ending {
        let start = Instant::now();
        loop {
            let missing = match self
                .refresh(stored)
                .await
                .map(|fresh| fresh.as_ref().map(health::of))
            {
                Ok(None) => return Ending::Passed("it was deleted"),
                Ok(Some(Health::Healthy)) => return Ending::Healthy,
                Ok(Some(Health::Failed(why))) => return Ending::Failed(why),
                Ok(Some(Health::Pending(missing))) => missing,
                // The API server may be back before the time is up.
                Err(error) => format!("{error:#}"),
            };
            if start.elapsed() >= self.args.timeout {
                return Ending::Failed(format!(
                    "not healthy after {:?}: {missing}",
                    self.args.timeout
                ));
            }
            self.bar
                .set_message(format!("{}: {}", stored.title(), printable(&missing)));
            tokio::time::sleep(POLL).await;
        }
    }
}
