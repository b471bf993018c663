//! Reading and writing, judged by real kubectl.

use fitout::cli::input::documents;
use fitout::json::Json;
use fitout::yaml;
use serde_json::{Value, json};
use support::{Clients, Output};

const HEAD: &str = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: sample}\n";

fn kubectl(text: &str) -> Output {
    Clients::new("/dev/null").kubectl_with(
        &["label", "--local", "-f", "-", "absent-", "-o", "json"],
        text,
    )
}

fn kubectl_objects(text: &str) -> Vec<Value> {
    let output = kubectl(text).ok().stdout;
    let objects = serde_json::Deserializer::from_str(&output).into_iter::<Value>();
    objects
        .map(|object| object.expect("kubectl prints JSON"))
        .collect()
}

/// The `data` of each document as kubectl reads it.
fn kubectl_reads(text: &str) -> Vec<Value> {
    kubectl_objects(text)
        .iter()
        .map(|object| object["data"].clone())
        .collect()
}

fn we_read(text: &str) -> Vec<Value> {
    support::commands::documents(text)
        .iter()
        .map(|document| document["data"].clone())
        .collect()
}

#[track_caller]
fn assert_same_items(ours: &[Value], theirs: &[Value], cases: &[impl std::fmt::Debug]) {
    assert_eq!((ours.len(), theirs.len()), (cases.len(), cases.len()));
    for ((ours, theirs), case) in ours.iter().zip(theirs).zip(cases) {
        assert_eq!(ours, theirs, "{case:?}");
    }
}

#[track_caller]
fn assert_read_alike(cases: &[impl AsRef<str> + std::fmt::Debug]) {
    let text: String = cases
        .iter()
        .map(|case| format!("---\n{HEAD}data: {}\n", case.as_ref()))
        .collect();
    assert_same_items(&we_read(&text), &kubectl_reads(&text), cases);
}

#[test]
fn a_file_mode_is_octal_and_yes_is_true_unless_quoted() {
    let text = format!("{HEAD}data: [0644, '0644', yes, 'yes', Off, n]");
    assert_eq!(
        we_read(&text),
        [json!([420, "0644", true, "yes", false, false])]
    );
}

#[test]
fn scalars_mean_what_they_mean_to_kubectl() {
    let cases = "0644 0o17 089 1_000 0x1F 0X1f 0b11 -0b11 0B1 1e3 1.0 .5 +1 1. -.5e1 1_0.5 .5_1 ._5 _1 -0 -0.0 \
                 1e-7 1e400 0x 1e + . 1:30 2001-01-01 2001-01-01T10:00:00Z 1.2.3 ~ Null nULL yEs Y n OFF = << \
                 -9223372036854775808 9223372036854775807 inf +inf nan 100m 0.5Gi 1e3e";
    assert_read_alike(&cases.split(' ').collect::<Vec<_>>());
}

#[test]
fn generated_numerals_mean_what_they_mean_to_kubectl() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut numeral = || -> String {
        (0..random.usize(2..6))
            .map(|_| char::from(random.choice(*b"00112789__..+-exXob").unwrap()))
            .collect()
    };
    let mut cases: Vec<_> = (0..1500).map(|_| numeral()).collect();
    // Go and Rust print huge floats differently.
    cases.retain(|case| {
        case.replace('_', "")
            .parse::<f64>()
            .map_or(true, |number| number.abs() < 1e15)
    });
    assert_read_alike(&cases);
}

#[test]
fn structures_mean_what_they_mean_to_kubectl() {
    assert_read_alike(&[
        "{y: 1, 1: a, 1.5: b, 0x10: c, 1e3: d, 'on': e}",
        "{a: 1, b: 2, a: {c: 3}}",
        "[&b {x: 1, z: 1}, &c {x: 3, w: 3}, {x: 2, <<: [*b, *c], z: 2}, {<<: *b, x: 9}, {'<<': *b}]",
        "[&name app, *name, {*name : 1}, &name other, *name]",
        "[!!str 1, !!int '2', !!float 3, !!binary aGk=, !foo 4, ! 5, !!bool yes, !!null '', !!str ]",
        "\n  a: |\n    one\n\n     two\n  b: >-\n    one\n    two\n\n    three\n  c: |+\n    x\n\n  d: |2\n      x",
        "\n  a: one\n    two\n  b: 'it''s'\n  c: \"\\x41\\u00e9\\t\\\n    x\\e\\0\"\n  d:\n  e: a#b # comment",
        "\n- - a\n  - b\n-\n- ? k\n  : v",
        "\n  args: [\n  a,\n  b,\n  ]\n  text: \"one\n  two\"",
        "\n  url: http://example.com:80/a?b=c\n  tabbed:\tvalue\n  flow: [a:b, {c: d}, 'e' ]",
    ]);
}

#[test]
fn streams_are_cut_as_kubectl_cuts_them() {
    let json = r#"{"apiVersion":"v1","kind":"Sample","metadata":{"name":"a"},"data":["\ud83d\ude00\/",1.0,{"a":1,"a":2}]}"#;
    for text in [
        format!("---\n# nothing\n---\n\n--- # one\n{HEAD}data: 1\n...\n---\n{HEAD}data: 2\n---"),
        format!("\u{feff}{HEAD}data: |\n  a\n  b\n---\n{HEAD}data: 2\n").replace('\n', "\r\n"),
        format!("{HEAD}data: |\n  no line break at the end"),
        format!("{json}{json}\n\t{json}"),
        format!("{json}\n---\n{{apiVersion: v1, kind: Sample, metadata: {{name: b}}, data: 0644}}"),
    ] {
        assert_eq!(we_read(&text), kubectl_reads(&text), "{text}");
    }
}

#[test]
fn what_kubectl_refuses_is_refused_with_its_line() {
    for (data, message) in [
        (".inf", ":4: Kubernetes has no infinite number"),
        ("{~: 1}", ":4: a key must be"),
        (
            "{{ .Values.name }}",
            ":4: a key must be a string, a number or a boolean; is this an unrendered",
        ),
        ("{<<: 1}", ":4: << takes a mapping"),
        ("&a [*a]", ":4: an alias stands inside its own anchor"),
        ("*nowhere", ":4: invalid YAML"),
        ("!!int x", ":4: the value does not fit its tag"),
        ("\n\ta: 1", ":5: invalid YAML"),
        ("1\n--- text", ":5: only a comment may follow ---"),
    ] {
        let text = format!("{HEAD}data: {data}\n");
        kubectl(&text).fails_with("error parsing");
        let error = documents::parse(&text).unwrap_err().to_string();
        assert!(error.contains(message), "{data}: {error}");
    }
}

#[test]
fn what_kubectl_would_drop_in_silence_is_refused() {
    let error = documents::parse("a: 1\n...\nb: 2\n")
        .unwrap_err()
        .to_string();
    assert!(
        error.contains(":3: kubectl would ignore everything from here"),
        "{error}"
    );
}

fn awkward_text(random: &mut fastrand::Rng) -> String {
    const PIECES: [&str; 56] = [
        "yes",
        "n",
        "on",
        "null",
        "~",
        "0644",
        "1",
        "0",
        "e3",
        ".",
        ".inf",
        "0x",
        "_",
        "1:30",
        "2001-01-01",
        "<<",
        "=",
        "-",
        "---",
        "...",
        "?",
        ":",
        ": ",
        "#",
        " #",
        " ",
        "\t",
        "\n",
        "\n",
        "\n",
        "\r",
        "'",
        "\"",
        "\\",
        "[",
        "}",
        ",",
        "&",
        "*",
        "!",
        "|",
        ">",
        "%",
        "@",
        "`",
        "word",
        "word",
        "é",
        "😀",
        "\0",
        "\u{1b}",
        "\u{7f}",
        "\u{85}",
        "\u{a0}",
        "\u{2028}",
        "\u{feff}",
    ];
    let text: String = (0..random.usize(..5))
        .map(|_| PIECES[random.usize(..PIECES.len())])
        .collect();
    text.repeat(if random.u8(..50) == 0 { 300 } else { 1 })
}

fn awkward_value(random: &mut fastrand::Rng, depth: u8) -> Value {
    match random.u8(if depth == 0 { 2..10 } else { 0..5 }) {
        0 => (0..random.u8(..4))
            .map(|_| awkward_value(random, depth - 1))
            .collect(),
        1 => (0..random.u8(..4))
            .map(|_| (awkward_text(random), awkward_value(random, depth - 1)))
            .collect(),
        2 => random
            .choice([
                json!(null),
                json!(true),
                json!(-7),
                json!(0.25),
                json!(1.5e-9),
            ])
            .unwrap_or_default(),
        _ => awkward_text(random).into(),
    }
}

#[test]
fn kubectl_reads_back_whatever_is_written() {
    let mut random = fastrand::Rng::with_seed(11);
    let values: Vec<_> = (0..3000).map(|_| awkward_value(&mut random, 3)).collect();
    let sample = |data| json!({"apiVersion": "v1", "kind": "Sample", "metadata": {"name": "a"}, "data": data});
    let text = yaml::to_stream(
        &values
            .iter()
            .map(sample)
            .map(Json::from)
            .collect::<Vec<_>>(),
    );
    assert_same_items(&kubectl_reads(&text), &values, &values);
    assert_same_items(&we_read(&text), &values, &values);
}

#[test]
fn output_is_in_kubectls_style_and_quotes_only_what_it_must() {
    let text = "b:\n- name: FLAG\n  value: \"yes\"\n- --port=80\na:\n  cpu: 100m\n  script: |\n    one\n    two\n  none: {}\n";
    assert_eq!(yaml::to_stream(&documents::parse(text).unwrap()), text);
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_is_read_and_written_as_kubectl_reads_it() {
    let files = support::corpus_workloads();
    let texts: Vec<_> = files
        .iter()
        .map(|file| std::fs::read_to_string(file).unwrap())
        .collect();
    let text = texts.join("\n---\n");
    let theirs = kubectl_objects(&text);
    let written = yaml::to_stream(&documents::parse(&text).unwrap());
    assert_same_items(&kubectl_objects(&written), &theirs, &files);
}
