//! Which workloads a command is about, named as kubectl names them.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use super::kind_names::KindName;
use super::{ApiRefusal, ClusterSnapshot, Connection, Flags, unless_refused};
use crate::cli::input::sources::{self, STDIN};
use crate::cli::report::terminal;
use crate::json::Json;
use crate::k8s::names;
use crate::model::{Kind, Workload, owners};
use crate::object;
use crate::policy::PolicySet;

pub enum Selection {
    /// The kinds that people write, and those that the policies are for.
    Every,
    Kinds(Vec<KindName>),
    Named(Vec<(KindName, String)>),
}

/// These are listed even if no policy is for them, since they may carry the additions of one that is gone.
const ALWAYS_LISTED: [Kind; 5] = [
    Kind::DEPLOYMENT,
    Kind::STATEFUL_SET,
    Kind::DAEMON_SET,
    Kind::CRON_JOB,
    Kind::JOB,
];

impl Selection {
    /// Reads nothing, `KIND[,KIND]...`, `KIND NAME...` or `KIND/NAME...`.
    pub fn parse(words: &[String], flags: &Flags) -> Result<Selection> {
        let Some((first, rest)) = words.split_first() else {
            return Ok(Selection::Every);
        };
        let mut named = Vec::new();
        match KindName::parse_list(first) {
            Some(kinds) if rest.is_empty() => return Ok(Selection::Kinds(kinds)),
            Some(kinds) => named.extend(
                kinds
                    .iter()
                    .flat_map(|kind| rest.iter().map(|name| (kind.clone(), name.clone()))),
            ),
            None => {
                for word in words {
                    let Some((Some(kind), name)) = word
                        .split_once('/')
                        .map(|(word, name)| (KindName::parse(word), name))
                    else {
                        bail!(
                            "{word} names no workload; write KIND/NAME, where KIND is deploy, sts, ds, cj, job, rs, rc, pod, or a custom kind such as rollouts.argoproj.io"
                        );
                    };
                    named.push((kind, name.into()));
                }
            }
        }
        for (_, name) in &named {
            ensure!(
                names::is_dns_subdomain(name),
                "{name:?} cannot be the name of a workload"
            );
        }
        ensure!(
            !flags.all_namespaces && flags.selector.is_none(),
            "a workload's name goes with neither --all-namespaces nor --selector"
        );
        named.sort();
        named.dedup();
        Ok(Selection::Named(named))
    }
}

/// The arguments of the commands that take workloads in a cluster or in files.
#[derive(clap::Args)]
pub struct Targets {
    /// KIND/NAME..., KIND [NAME]..., or manifest files, folders and - [default: every workload in the namespace]
    #[arg(value_name = "WORKLOAD|PATH")]
    pub words: Vec<String>,
    /// A manifest file or folder, or - for standard input; may be repeated
    #[arg(short, long, value_name = "PATH", conflicts_with = "words")]
    filename: Vec<PathBuf>,
}

impl Targets {
    /// The paths, if files are meant. `deploy/web` is a file where one exists; `deploy.apps/web` gets past it.
    pub fn files(&self, flags: &Flags) -> Result<Option<Vec<PathBuf>>> {
        let is_path = |word: &String| {
            let path = Path::new(word);
            word == STDIN || sources::has_manifest_extension(path) || path.exists()
        };
        // `deploy web` is a workload even beside a folder called deploy.
        let is_kind_and_names = matches!(&self.words[..], [first, _, ..] if KindName::parse_list(first).is_some() && !self.words.iter().all(is_path));
        let mut paths = self.filename.clone();
        if !is_kind_and_names && self.words.iter().any(is_path) {
            paths.extend(self.words.iter().map(PathBuf::from));
        }
        let for_clusters = [
            ("--selector", flags.selector.is_some()),
            ("--all-namespaces", flags.all_namespaces),
            ("--context", flags.context.is_some()),
            ("--kubeconfig", flags.kubeconfig.is_some()),
        ];
        if let Some((path, (flag, _))) = paths
            .first()
            .zip(for_clusters.iter().find(|(_, is_given)| *is_given))
        {
            bail!(
                "{flag} is for workloads in a cluster, not files such as {}; write a kind that is also a path as deploy.apps",
                path.display()
            );
        }
        Ok(Some(paths).filter(|paths| !paths.is_empty()))
    }
}

/// A workload as the cluster has it.
pub struct StoredWorkload {
    pub kind: Kind,
    pub object: Json,
}

impl StoredWorkload {
    pub fn namespace(&self) -> &str {
        self.object.at(&["metadata", "namespace"]).text()
    }

    pub fn name(&self) -> &str {
        self.object.get("metadata").name()
    }

    pub fn title(&self) -> String {
        terminal::title(self.kind, self.namespace(), self.name())
    }

    pub fn collection(&self) -> String {
        self.kind.collection(Some(self.namespace()))
    }

    pub fn workload(&self) -> Workload<'static> {
        Workload::stored(self.kind, &self.object)
    }

    fn is_made_by_workload(&self) -> bool {
        owners::claim_a_maker(self.kind, self.object.at(&["metadata", "ownerReferences"]))
    }

    /// The items of a list do not say what they are.
    fn new(kind: Kind, item: &Json) -> StoredWorkload {
        let mut object = object! {"apiVersion" => kind.api_version(), "kind" => kind.name()};
        item.members()
            .iter()
            .for_each(|(key, value)| object.set(key, value));
        StoredWorkload { kind, object }
    }
}

/// How many workloads are looked at side by side.
const BATCH: usize = 32;

impl Connection {
    /// What `look` makes of each selected workload. Only one batch of them is in memory at a time.
    pub async fn select<T: Send>(
        &self,
        selection: &Selection,
        snapshot: Option<&ClusterSnapshot>,
        look: impl Fn(StoredWorkload) -> T + Sync,
    ) -> Result<Vec<T>> {
        let no_policies = PolicySet::default();
        let policies = snapshot.map_or(&no_policies, |snapshot| &snapshot.policies);
        let collection = |kind: Kind| self.collection(&kind.api_version(), kind.plural());
        let (mut found, mut kinds) = (Vec::new(), Vec::new());
        match selection {
            Selection::Named(named) => {
                for (kind, name) in named {
                    let kind = self.kind_called(kind, policies).await?;
                    let object = self.get(&collection(kind), name).await?;
                    found.push(look(StoredWorkload::new(kind, &object)));
                }
            }
            Selection::Kinds(names) => {
                for name in names {
                    kinds.push(self.kind_called(name, policies).await?);
                }
            }
            Selection::Every => {
                kinds = self.those_served(policies.kinds()).await?;
                kinds.extend(ALWAYS_LISTED);
                kinds.sort();
                kinds.dedup();
            }
        }
        let is_meant = |stored: &StoredWorkload| {
            !matches!(selection, Selection::Every) || !stored.is_made_by_workload()
        };
        for kind in kinds {
            let mut pager = self.pager(&collection(kind), self.selector.as_deref());
            let mut batch = Vec::new();
            while let Some(item) = self.next_item(&mut pager).await? {
                batch.extend(Some(StoredWorkload::new(kind, &item)).filter(is_meant));
                if batch.len() == BATCH {
                    found.par_extend(batch.par_drain(..).map(&look));
                }
            }
            found.par_extend(batch.into_par_iter().map(&look));
        }
        if found.is_empty() {
            let place = if self.all_namespaces {
                "any namespace".into()
            } else {
                format!("namespace {}", self.namespace)
            };
            terminal::note(&format!("found no such workload in {place}"));
        }
        Ok(found)
    }

    /// The workload that a Pod, ReplicaSet or Job comes from, as far up as its owners exist and may be read.
    pub async fn source_of(
        &self,
        stored: &StoredWorkload,
        snapshot: Option<&ClusterSnapshot>,
    ) -> Result<Option<StoredWorkload>> {
        let mut source = None;
        // Each maker is of a kind above the last, and a custom kind has none, so this ends.
        while let Some(maker) = self
            .maker_of(source.as_ref().unwrap_or(stored), snapshot)
            .await?
        {
            source = Some(maker);
        }
        Ok(source)
    }

    async fn maker_of(
        &self,
        made: &StoredWorkload,
        snapshot: Option<&ClusterSnapshot>,
    ) -> Result<Option<StoredWorkload>> {
        let references = made.object.at(&["metadata", "ownerReferences"]);
        let Some(reference) = owners::foreign_controller(references)
            .filter(|reference| names::is_dns_subdomain(reference.name()))
        else {
            return Ok(None);
        };
        let kind = match snapshot {
            Some(snapshot) => snapshot.policies.kind_of(reference),
            None => Kind::of(reference),
        };
        let can_be_made = !made.kind.controllers().is_empty();
        let kind =
            kind.filter(|kind| made.kind.is_made_by(*kind) || kind.is_custom() && can_be_made);
        let Some(kind) = self.those_served(Vec::from_iter(kind)).await?.pop() else {
            return Ok(None);
        };
        let collection = kind.collection(Some(made.namespace()));
        let owner = unless_refused(
            self.get(&collection, reference.name()).await,
            &[ApiRefusal::FORBIDDEN, ApiRefusal::NOT_FOUND],
        )?;
        let owner = owner.filter(|owner| owner.at(&["metadata", "uid"]) == reference.get("uid"));
        Ok(owner.map(|owner| StoredWorkload::new(kind, &owner)))
    }
}
