//! Files as people save them, bad input and the limits.

use support::commands::{PLATFORM, WEB, assert_bad_input, documents, offline, under};

const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n";

fn render(input: &str) -> support::Output {
    offline(&[], &["render"], input)
}

#[test]
fn a_file_gives_the_same_result_however_it_was_saved() {
    let clean = documents(&under(PLATFORM, &["render"], WEB).ok().stdout);
    let saved: [fn(&str) -> String; 6] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}---\n{text}"),
        |text| text.trim_end().into(),
        |text| format!("# header\n---\n---\n{text}---\n# footer\n"),
        |text| {
            text.replacen("{app: web}", "&labels {app: web}", 1)
                .replace("Labels: {app: web}", "Labels: *labels")
        },
        |text| format!("{:#}", documents(text)[0]).replace("  ", "\t"),
    ];
    for save in saved {
        let output = under(&save(PLATFORM), &["render"], &save(WEB)).ok();
        assert_eq!(documents(&output.stdout), clean, "{}", save(WEB));
    }
}

#[test]
fn empty_and_comment_only_input_is_fine() {
    for input in ["", "---\n# Source: chart/templates/off.yaml\n---\n"] {
        assert_eq!(render(input).ok().stdout, input);
    }
}

#[test]
fn a_folder_is_read_in_order_of_name_without_hidden_and_other_files() {
    let named = |name: &str| WEB.replace("name: web", &format!("name: {name}"));
    let (a, b, c) = (
        named("a"),
        documents(&named("b"))[0].to_string(),
        named("c"),
    );
    let files = [
        ("app/z/c.yml", c.trim_end()),
        ("app/b.json", &b),
        ("app/a.yaml", &a),
        ("app/README.md", "{"),
        ("app/.git/x.yaml", "{"),
    ];
    let output = offline(&files, &["render", "app", "-"], &named("d"))
        .ok()
        .stdout;
    let names: Vec<_> = documents(&output)
        .iter()
        .map(|object| object["metadata"]["name"].clone())
        .collect();
    assert_eq!(names, ["a", "b", "c", "d"]);
}

#[test]
fn bad_input_is_named_by_file_and_line() {
    for (text, message) in [
        (format!("{WEB}---\nkind: [\n"), "app.yaml:16: invalid YAML"),
        (
            format!("{WEB}---\nreplicas: 3\n"),
            "app.yaml:16: this is no Kubernetes object: it has no kind",
        ),
        (
            "just words".into(),
            "app.yaml:1: this is no Kubernetes object",
        ),
        (
            "apiVersion: v1\nkind: List\nitems:\n- kind: Pod\n".into(),
            "app.yaml:4: this is no Kubernetes object: it has no apiVersion",
        ),
        (
            WEB.replace("- name: app", "  name: app"),
            "app.yaml:6: spec.template: metadata and spec must be mappings",
        ),
    ] {
        assert_bad_input(
            offline(&[("app.yaml", &text)], &["check", "app.yaml"], ""),
            message,
        );
    }
    assert_bad_input(
        offline(&[], &["render", "gone.yaml"], ""),
        "cannot read gone.yaml: No such file",
    );
    assert_bad_input(
        offline(&[("app/notes.txt", "")], &["check", "app"], ""),
        "app holds no .yaml",
    );
    assert_bad_input(
        offline(&[], &["render", "--policy", "-"], PLATFORM),
        "standard input can be read only once",
    );
    assert_bad_input(
        offline(&[], &["render", "-n", "Not/Valid"], ""),
        "a namespace's name is a DNS label",
    );
}

#[test]
fn an_error_never_quotes_the_source() {
    for data in [
        "\"canary",
        "{a: canary",
        "canary: canary: x",
        "*canary",
        "!!int canary",
        "1\n--- canary",
    ] {
        let output = render(&format!("{CONFIG_MAP}data: {data}\n")).fails_with("<stdin>:");
        assert!(!output.stderr.contains("canary"), "{}", output.stderr);
    }
}

#[test]
fn an_alias_bomb_is_refused() {
    for (first, next) in [
        ("[x, x]", "[*, *, *, *, *, *, *, *, *]"),
        ("{a: x}", "{a: {<<: *}, b: {<<: [*, *]}}"),
    ] {
        let level = |level: usize| {
            format!(
                "a{level}: &a{level} {}\n",
                next.replace('*', &format!("*a{}", level - 1))
            )
        };
        let bomb = format!(
            "{CONFIG_MAP}a0: &a0 {first}\n{}",
            (1..40).map(level).collect::<String>()
        );
        assert_bad_input(
            render(&bomb),
            "aliases expand the document more than 100-fold",
        );
    }
    let long = format!(
        "{CONFIG_MAP}a: &a {}\nb: [{}]",
        "x".repeat(100_000),
        "*a,".repeat(1000)
    );
    assert_bad_input(render(&long), "aliases expand the document");
}

#[test]
fn deep_nesting_is_refused_in_every_syntax() {
    let nested = |levels: usize| format!("{}{}", "[".repeat(levels), "]".repeat(levels));
    render(&format!("{CONFIG_MAP}data: {}", nested(99))).ok();
    for text in [
        format!("{CONFIG_MAP}data: {}", nested(100)),
        format!("{CONFIG_MAP}data: {}", nested(1_000_000)),
        format!("{CONFIG_MAP}data:\n{}x", "- ".repeat(1_000_000)),
        format!(
            "{CONFIG_MAP}a: &a {}\nb: {}",
            nested(60),
            nested(60).replace("[]", "[*a]")
        ),
        format!("{{\"data\": {}}}", nested(100)),
        format!("{{\"data\": {}}}", nested(1_000_000)),
    ] {
        assert_bad_input(render(&text), "nested more than 100 levels deep");
    }
}

#[test]
fn a_large_honest_bundle_passes() {
    let keys: String = (0..50_000)
        .map(|index| format!("  key-{index}: *shared\n"))
        .collect();
    let bundle =
        format!("{CONFIG_MAP}data:\n  first: &shared a value that many keys share\n{keys}")
            + &format!("---\n{WEB}").repeat(2000);
    assert_eq!(
        offline(&[], &["check"], &bundle).ok().stdout,
        "2000 workloads checked: 0 rejected, 0 warnings\n"
    );
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let folder = support::Scratch::new();
    let output = support::fitout()
        .arg("render")
        .arg(folder.write("web.yaml", WEB))
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_misspelt_kind_or_group_is_pointed_out_but_a_custom_resource_is_not() {
    for (from, to, is_noted) in [
        ("Deployment", "deployment", true),
        ("apps/v1", "extensions/v1beta1", true),
        ("apps/v1", "apps.example.com/v1", false),
        ("Deployment", "ReplicaSet", false),
    ] {
        let input = WEB.replace(from, to);
        let output = render(&input).ok();
        assert_eq!(
            (output.stdout, output.stderr.contains("has no kind")),
            (input, is_noted),
            "{to}"
        );
    }
}

#[test]
fn a_file_past_the_size_limit_or_not_in_utf8_is_refused() {
    let folder = support::Scratch::new();
    let check = |file: &std::path::Path| support::run(support::fitout().arg("check").arg(file), "");
    let huge = folder.write("huge.yaml", "");
    std::fs::File::create(&huge)
        .unwrap()
        .set_len(4 << 30)
        .unwrap();
    assert_bad_input(check(&huge), "huge.yaml is larger than 256 MiB");
    assert_bad_input(
        check(&folder.write("wide.yaml", b"\xff\xfek\0")),
        "wide.yaml as UTF-8 text: stream did not contain valid UTF-8",
    );
}
