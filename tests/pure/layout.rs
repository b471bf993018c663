//! The layers of `src/`: a module imports only from those below it, and the core has no I/O, clock or async.
//!
//! The check reads tokens, so it sees into macros and passes over comments and strings.
//! An inline test module may use anything.

use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use support::ROOT;
use walkdir::WalkDir;

/// The folders of `src/`, from the top down.
const LAYERS: [&[&str]; 13] = [
    &["cli"],
    &["server"],
    &["cluster", "registry"],
    &["import"],
    &["assess"],
    &["admission"],
    &["policy"],
    &["blueprints"],
    &["builders", "rules"],
    &["engine", "expression"],
    &["model"],
    &["k8s"],
    &["json", "yaml"],
];

/// The only imports within one layer, each as importer and imported.
const SIDEWAYS: [(&str, &str); 2] = [("yaml", "json"), ("cluster", "registry")];

const TOP_OF_CORE: &str = "import";

/// No path in the core may contain one of these. Each `::` at an end keeps a longer name from matching.
const IMPURE: [&str; 26] = [
    "::async::",
    "::await::",
    "::dbg!",
    "::eprint!",
    "::eprintln!",
    "::print!",
    "::println!",
    "::Instant::",
    "::SystemTime::",
    "::Timestamp::now::",
    "::Zoned::now::",
    "::io::stderr::",
    "::io::stdin::",
    "::io::stdout::",
    "::std::env::",
    "::std::fs::",
    "::std::net::",
    "::std::os::",
    "::std::process::",
    "::thread::sleep::",
    "::axum::",
    "::futures::",
    "::hyper::",
    "::kube::",
    "::tokio::",
    "::walkdir::",
];

/// These are plain values, although they live beside sockets.
const ADDRESSES: [&str; 3] = ["IpAddr", "Ipv4Addr", "Ipv6Addr"];

fn layer(folder: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&folder))
}

fn is_punctuation(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(found) if found.as_char() == wanted)
}

/// The tokens after a leading `::`.
fn after_separator(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    let (separator, rest) = tokens.split_at_checked(2)?;
    let colons = separator.iter().all(|token| is_punctuation(token, ':'));
    colons.then_some(rest)
}

/// The tokens after a leading `#[cfg(test)] mod name { ... }`.
fn after_test_module(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    let ([_, attribute, keyword, _, TokenTree::Group(_)], rest) = tokens.split_first_chunk()?
    else {
        return None;
    };
    let is_test = matches!(keyword, TokenTree::Ident(word) if word == "mod")
        && attribute.to_string().replace(' ', "") == "[cfg(test)]";
    is_test.then_some(rest)
}

/// Every path and lone word in `stream`, with the braces of a `use` spelt out and `super` resolved.
/// `module` is where the tokens stand, and `prefix` is what came before their braces.
fn paths(stream: TokenStream, module: &[String], prefix: &[String]) -> Vec<Vec<String>> {
    let tokens: Vec<_> = stream.into_iter().collect();
    let mut rest = tokens.as_slice();
    let mut found = Vec::new();
    let mut path = prefix.to_vec();
    while let Some((token, after)) = rest.split_first() {
        if let Some(after_module) = after_test_module(rest) {
            rest = after_module;
            continue;
        }
        rest = after;
        match (token, after) {
            (TokenTree::Ident(word), [name, TokenTree::Group(body), tail @ ..])
                if word == "mod" =>
            {
                let inner = [module, &[name.to_string()]].concat();
                found.extend(paths(body.stream(), &inner, &[]));
                rest = tail;
            }
            // The new name that a `use` gives is no part of a path.
            (TokenTree::Ident(word), [_, tail @ ..]) if word == "as" && !prefix.is_empty() => {
                rest = tail;
            }
            (TokenTree::Ident(word), _) => {
                if path.is_empty() && (word == "self" || word == "super") {
                    path = module.to_vec();
                }
                if word == "super" {
                    path.pop();
                } else if after.first().is_some_and(|next| is_punctuation(next, '!')) {
                    path.push(format!("{word}!"));
                } else if word != "self" {
                    path.push(word.to_string());
                }
                if let Some(tail) = after_separator(after) {
                    rest = tail;
                    continue;
                }
                found.push(path);
            }
            (TokenTree::Group(group), _) if group.delimiter() == Delimiter::Brace => {
                found.extend(paths(group.stream(), module, &path));
            }
            (TokenTree::Group(group), _) => found.extend(paths(group.stream(), module, &[])),
            // A glob or a turbofish ends the path.
            _ if path.len() > prefix.len() => found.push(path),
            _ => {}
        }
        path = prefix.to_vec();
    }
    found
}

fn is_impure(path: &[String]) -> bool {
    let text = format!("::{}::", path.join("::"));
    let is_address = path.iter().any(|step| ADDRESSES.contains(&step.as_str()));
    !is_address && IMPURE.iter().any(|impure| text.contains(impure))
}

fn may_import(importer: &str, imported: &str) -> bool {
    importer == imported
        || layer(imported) > layer(importer)
        || SIDEWAYS.contains(&(importer, imported))
}

/// What is wrong with a file, which is named from `src/`.
fn faults(file: &str, source: &str) -> Vec<String> {
    let name = file.trim_end_matches(".rs").trim_end_matches("/mod");
    let steps = ["crate"].into_iter().chain(name.split('/'));
    let module: Vec<_> = steps.map(String::from).collect();
    let folder = module[1].as_str();
    if layer(folder).is_none() {
        return vec![format!("{file}: {folder} is in no layer")];
    }
    let is_core = layer(folder) >= layer(TOP_OF_CORE);
    let mut faults = Vec::new();
    for path in paths(source.parse().expect("the file is Rust"), &module, &[]) {
        // A name at the crate's root that is no folder is an exported macro.
        if let [root, imported, ..] = path.as_slice()
            && root == "crate"
            && layer(imported).is_some()
            && !may_import(folder, imported)
        {
            faults.push(format!("{file}: {folder} may not import {imported}"));
        }
        if is_core && is_impure(&path) {
            faults.push(format!("{file}: the core may not use {}", path.join("::")));
        }
    }
    faults
}

#[test]
fn every_module_keeps_to_its_layer() {
    let src = Path::new(ROOT).join("src");
    let (mut files, mut found) = (0, Vec::new());
    for entry in WalkDir::new(&src).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let file = path.strip_prefix(&src).unwrap().to_str().unwrap();
        if file.ends_with(".rs") && !["lib.rs", "main.rs"].contains(&file) {
            found.extend(faults(file, &std::fs::read_to_string(&path).unwrap()));
            files += 1;
        }
    }
    assert!(files > 0, "{} holds no module", src.display());
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn an_import_that_runs_upward_or_sideways_is_found_however_it_is_spelt() {
    for (source, imported) in [
        ("use crate::policy::Policy;", "policy"),
        ("use crate::builders::*;", "builders"),
        ("use crate::{json::Json, cli};", "cli"),
        (
            "use crate::{k8s::{pod, names}, server::{self as s}};",
            "server",
        ),
        ("fn f() { crate::admission::decide::<u8>() }", "admission"),
        ("fn f() { vec![crate::policy::NAME] }", "policy"),
        ("macro_rules! m { () => { $crate::cli::run() } }", "cli"),
        ("use super::super::policy;", "policy"),
        ("mod inner { use super::super::super::policy; }", "policy"),
        ("#[cfg(test)] mod tests {} use crate::cli;", "cli"),
    ] {
        let expected = format!("rules/a.rs: rules may not import {imported}");
        assert_eq!(faults("rules/a.rs", source), [expected], "{source}");
    }
    assert_eq!(
        faults("json/mod.rs", "use super::yaml;"),
        ["json/mod.rs: json may not import yaml"]
    );
}

#[test]
fn io_clocks_and_async_are_found_in_the_core_alone() {
    for (source, used) in [
        ("use std::{fmt, fs};", "std::fs"),
        ("use std::net::{IpAddr, TcpStream};", "std::net::TcpStream"),
        ("use std::time::{Duration, Instant};", "std::time::Instant"),
        ("use kube::Client;", "kube::Client"),
        ("fn f() { ::std::env::var(\"A\") }", "std::env::var"),
        ("fn f() { g(Timestamp::now) }", "Timestamp::now"),
        ("fn f() { println!() }", "println!"),
        ("async fn f() {}", "async"),
    ] {
        let expected = format!("import/a.rs: the core may not use {used}");
        assert_eq!(faults("import/a.rs", source), [expected], "{source}");
        assert_eq!(faults("cluster/a.rs", source), [""; 0], "{source}");
    }
}

#[test]
fn a_folder_in_no_layer_is_found() {
    assert_eq!(
        faults("util/mod.rs", ""),
        ["util/mod.rs: util is in no layer"]
    );
}

#[test]
fn what_the_layout_allows_passes() {
    for (file, source) in [
        ("yaml/a.rs", "use crate::{json::Json, object};"),
        ("cluster/a.rs", "use crate::registry::Client;"),
        ("rules/a.rs", "use super::policy; use crate::model::Kind;"),
        ("k8s/a.rs", "use std::net::{IpAddr as Ip, Ipv6Addr};"),
        (
            "k8s/a.rs",
            "/// See [`crate::cli`].\nconst A: &str = \"std::fs\";",
        ),
        (
            "k8s/a.rs",
            "#[cfg(test)] mod tests { use {crate::cli, std::fs}; }",
        ),
    ] {
        assert_eq!(faults(file, source), [""; 0], "{source}");
    }
}
