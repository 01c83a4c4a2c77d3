//! The table of layers in `docs/architecture.md` is true, and modules do not import in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use petgraph::algo::toposort;
use petgraph::graph::DiGraph;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// For each module of the crate, by its path, the paths that its code names outside tests.
fn imports() -> Vec<(Vec<String>, Vec<Vec<String>>)> {
    let source = Path::new(ROOT).join("src");
    let pattern = format!(
        "{}/**/*.rs",
        glob::Pattern::escape(source.to_str().unwrap())
    );
    let of_file = |file: std::path::PathBuf| {
        let path = file.strip_prefix(&source).unwrap().with_extension("");
        let parts = path.iter().map(|part| part.to_str().unwrap().to_owned());
        let module = Vec::from_iter(parts.filter(|part| part != "mod"));
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let lines = code
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        let named = paths(&Vec::from_iter(lines).join(" "), &module);
        (module, named)
    };
    let files = glob::glob(&pattern).unwrap().flatten().map(of_file);
    files
        .filter(|(module, _)| !module.contains(&"tests".to_owned()))
        .collect()
}

/// Each path that starts with `crate` or `super`, from the crate's root, with `{a, b}` spelled out.
fn paths(code: &str, module: &[String]) -> Vec<Vec<String>> {
    let is_path = |c: char| c.is_alphanumeric() || "_:".contains(c);
    let mut found = Vec::new();
    for (at, _) in code
        .match_indices("crate::")
        .chain(code.match_indices("super::"))
    {
        if code[..at].ends_with(is_path) {
            continue;
        }
        let (head, rest) = code[at..].split_at(code[at..].find(|c| !is_path(c)).unwrap());
        let group = rest.strip_prefix('{').filter(|_| head.ends_with("::"));
        for item in group
            .map_or("", |group| group.split('}').next().unwrap())
            .split(',')
        {
            let mut path = module.to_vec();
            for part in format!("{head}{}", item.trim()).split("::") {
                match part {
                    "crate" => path.clear(),
                    "super" => drop(path.pop()),
                    part => path.push(part.to_owned()),
                }
            }
            found.push(path);
        }
    }
    found
}

/// Which of the modules directly under `parent` each of them uses.
fn uses(parent: &[&str]) -> BTreeMap<String, BTreeSet<String>> {
    let child = |path: &[String]| {
        let (head, rest) = path.split_at_checked(parent.len())?;
        rest.first().filter(|_| head == parent).cloned()
    };
    let mut uses: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (module, named) in imports() {
        if let Some(user) = child(&module) {
            let others = named.iter().filter_map(|path| child(path));
            uses.entry(user.clone())
                .or_default()
                .extend(others.filter(|used| *used != user));
        }
    }
    let modules = BTreeSet::from_iter(uses.keys().cloned());
    uses.values_mut()
        .for_each(|used| used.retain(|name| modules.contains(name)));
    uses
}

#[test]
fn each_layer_uses_just_what_the_table_says_and_only_layers_below_it() {
    let page = std::fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let rows = page
        .lines()
        .skip_while(|line| !line.starts_with("| In `src/`"))
        .skip(2);
    let quoted = |cell: &str| {
        let names = cell.split('`').skip(1).step_by(2);
        BTreeSet::from_iter(names.map(|name| name.trim_end_matches('/').replace(".rs", "")))
    };
    let mut documented = BTreeMap::new();
    for row in rows.take_while(|line| line.starts_with('|')) {
        let cells = Vec::from_iter(row.split('|'));
        let (layer, used) = (quoted(cells[1]).pop_first().unwrap(), quoted(cells[3]));
        assert!(
            used.iter().all(|name| !documented.contains_key(name)),
            "`{layer}` uses a layer above it"
        );
        documented.insert(layer, used);
    }
    let mut actual = uses(&[]);
    actual.retain(|name, _| name != "lib" && name != "main");
    assert_eq!(documented, actual);
}

#[test]
fn the_parts_of_a_large_layer_form_no_circle() {
    for layer in ["sources", "engine", "nodes", "learn", "signal"] {
        let uses = uses(&[layer]);
        let position = |name| uses.keys().position(|known| known == name).unwrap() as u32;
        let edges = uses
            .iter()
            .flat_map(|(user, used)| used.iter().map(move |used| (user, used)));
        let graph = DiGraph::<(), ()>::from_edges(
            edges.map(|(user, used)| (position(user), position(used))),
        );
        assert!(
            uses.len() > 2 && toposort(&graph, None).is_ok(),
            "{layer}: {uses:#?}"
        );
    }
}
