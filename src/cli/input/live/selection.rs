//! Which workloads a command is about, named as kubectl names them.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use super::{Connection, Flags};
use crate::cli::input::sources::{self, STDIN};
use crate::cli::report::terminal;
use crate::json::Json;
use crate::k8s::names;
use crate::model::{Kind, Workload};
use crate::object;

pub enum Selection {
    All(Vec<Kind>),
    Named(Vec<(Kind, String)>),
}

/// Such as `deploy`, `Deployment` or `deployments.v1.apps`.
fn kind(word: &str) -> Option<Kind> {
    let word = word.to_ascii_lowercase();
    let (resource, group) = word
        .split_once('.')
        .map_or((&*word, None), |(resource, group)| (resource, Some(group)));
    Kind::ALL.into_iter().find(|kind| {
        [kind.short_name(), kind.name(), kind.plural()]
            .iter()
            .any(|known| known.eq_ignore_ascii_case(resource))
            && group.is_none_or(|group| group.trim_start_matches("v1.") == kind.group())
    })
}

fn kinds(word: &str) -> Option<Vec<Kind>> {
    let mut kinds = word.split(',').map(kind).collect::<Option<Vec<_>>>()?;
    kinds.sort();
    kinds.dedup();
    Some(kinds)
}

impl Selection {
    /// From nothing, `KIND[,KIND]...`, `KIND NAME...` or `KIND/NAME...`.
    pub fn parse(words: &[String], flags: &Flags) -> Result<Selection> {
        let Some((first, rest)) = words.split_first() else {
            return Ok(Selection::All(Kind::ALL.into()));
        };
        let mut named = Vec::new();
        match kinds(first) {
            Some(kinds) if rest.is_empty() => return Ok(Selection::All(kinds)),
            Some(kinds) => named.extend(
                kinds
                    .iter()
                    .flat_map(|kind| rest.iter().map(|name| (*kind, name.clone()))),
            ),
            None => {
                for word in words {
                    let Some((Some(kind), name)) =
                        word.split_once('/').map(|(word, name)| (kind(word), name))
                    else {
                        bail!(
                            "{word} names no workload; write KIND/NAME, where KIND is deploy, sts, ds, cj or job"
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

/// For the commands that take workloads in a cluster or in files.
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
        let is_kind_and_names = matches!(&self.words[..], [first, _, ..] if kinds(first).is_some() && !self.words.iter().all(is_path));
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
        look: impl Fn(StoredWorkload) -> T + Sync,
    ) -> Result<Vec<T>> {
        let collection = |kind: Kind| self.collection(&kind.api_version(), kind.plural());
        let mut found = Vec::new();
        match selection {
            Selection::Named(named) => {
                for (kind, name) in named {
                    found.push(look(StoredWorkload::new(
                        *kind,
                        &self.get(&collection(*kind), name).await?,
                    )));
                }
            }
            Selection::All(kinds) => {
                for &kind in kinds {
                    let mut pager = self.pager(&collection(kind), self.selector.as_deref());
                    let mut batch = Vec::new();
                    while let Some(item) = self.next_item(&mut pager).await? {
                        batch.push(StoredWorkload::new(kind, &item));
                        if batch.len() == BATCH {
                            found.par_extend(batch.par_drain(..).map(&look));
                        }
                    }
                    found.par_extend(batch.into_par_iter().map(&look));
                }
            }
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
}
