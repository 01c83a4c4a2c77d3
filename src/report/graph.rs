//! A pipeline's graph as Mermaid or DOT source.

use std::fmt::Write;

use super::text::printable;

/// A node's name, its kind and the names of its inputs.
pub type GraphNode = (String, String, Vec<String>);

pub fn mermaid(nodes: &[GraphNode]) -> String {
    let mut source = "flowchart LR\n".to_owned();
    for (id, (name, kind, _)) in nodes.iter().enumerate() {
        let (name, kind) = (mermaid_text(name), mermaid_text(kind));
        let _ = writeln!(source, "  n{id}[\"{name}<br>{kind}\"]");
    }
    for (from, to) in edges(nodes) {
        let _ = writeln!(source, "  n{from} --> n{to}");
    }
    source
}

pub fn dot(nodes: &[GraphNode]) -> String {
    let mut source = "digraph {\n  rankdir=LR\n  node [shape=box, style=rounded]\n".to_owned();
    for (id, (name, kind, _)) in nodes.iter().enumerate() {
        let (name, kind) = (dot_text(name), dot_text(kind));
        let _ = writeln!(source, "  n{id} [label=\"{name}\\n{kind}\"]");
    }
    for (from, to) in edges(nodes) {
        let _ = writeln!(source, "  n{from} -> n{to}");
    }
    source + "}\n"
}

/// The positions of each edge's two ends, once each.
pub(super) fn edges(nodes: &[GraphNode]) -> Vec<(usize, usize)> {
    let mut edges = Vec::new();
    for (to, (_, _, inputs)) in nodes.iter().enumerate() {
        let feeding = (0..nodes.len()).filter(|&from| inputs.contains(&nodes[from].0));
        edges.extend(feeding.map(|from| (from, to)));
    }
    edges
}

/// Mermaid reads HTML and Markdown in a label, so punctuation becomes entity codes.
fn mermaid_text(text: &str) -> String {
    let escape = |c: char| match c {
        c if c.is_alphanumeric() || matches!(c, ' ' | '_' | '-' | '.') => c.to_string(),
        c => format!("#{};", u32::from(c)),
    };
    printable(text).chars().map(escape).collect()
}

fn dot_text(text: &str) -> String {
    let text = printable(text).replace('&', "&amp;");
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nodes() -> Vec<GraphNode> {
        let odd = "a\"]<b>\\\n".to_owned();
        vec![
            (odd.clone(), "fetch".into(), vec![]),
            ("end".into(), "scale".into(), vec![odd.clone(), odd]),
        ]
    }

    #[test]
    fn names_stay_text_in_mermaid() {
        let expected = "flowchart LR\n  n0[\"a#34;#93;#60;b#62;#92; <br>fetch\"]\n  \
                        n1[\"end<br>scale\"]\n  n0 --> n1\n";
        assert_eq!(mermaid(&nodes()), expected);
    }

    #[test]
    fn names_stay_text_in_dot() {
        let source = dot(&nodes());
        assert!(
            source.contains(r#"n0 [label="a\"]<b>\\ \nfetch"]"#),
            "{source}"
        );
        assert_eq!(source.matches("n0 -> n1").count(), 1);
    }
}
