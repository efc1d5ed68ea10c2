//! The plan as text: a line for each stage, extension point and pass, indented under what holds it.

use super::plan::{Plan, PlanStep, RELEASE_MATH};
use crate::job::Compilation;
use crate::llvm::pipeline::tree::{self, Node};
use crate::passes::simplify;

/// Where the remarks begin.
const COLUMN: usize = 56;

#[derive(Default)]
struct Listing(String);

pub fn listing(plan: &Plan, job: &Compilation) -> String {
    let (mut listing, additions) = (Listing::default(), &job.settings.additions);
    listing.line(0, "frontend", "stage");
    listing.steps(0, &plan.early);
    listing.line(0, "link", "stage");
    for file in additions.foreign.iter().map(|foreign| &foreign.source).chain(&additions.libdevice) {
        listing.line(1, &file.file_name().unwrap_or_default().to_string_lossy(), "linked in");
    }
    if simplify::applies(job.settings) {
        listing.line(1, simplify::NAME, "Warpsmith");
        listing.nodes(2, &tree::parse(&simplify::passes()).unwrap_or_default(), "");
    }
    listing.steps(0, &plan.before_reflect);
    listing.line(0, "reflect", "stage");
    listing.line(0, "differentiate", "stage, if `ad` is used");
    listing.steps(0, &plan.after_reflect);
    listing.line(0, "optimize", "stage");
    listing.steps(1, &plan.optimize);
    ["lower", "validate", "emit"].into_iter().for_each(|stage| listing.line(0, stage, "stage"));
    listing.0
}

impl Listing {
    fn line(&mut self, depth: usize, name: &str, remark: &str) {
        let line = "  ".repeat(depth) + name;
        self.0 += &if remark.is_empty() { line + "\n" } else { format!("{line:COLUMN$} # {remark}\n") };
    }

    fn steps(&mut self, depth: usize, steps: &[PlanStep]) {
        for step in steps {
            match step {
                PlanStep::Point(point, steps) => {
                    self.line(depth, point.name(), "extension point");
                    self.steps(depth + 1, steps);
                }
                PlanStep::Stock(_) => self.nodes(depth, step.nodes(), ""),
                PlanStep::Tuning(nodes) => self.nodes(depth, nodes, "Warpsmith"),
                PlanStep::Own(name, _) => self.line(depth, name, "Warpsmith"),
                PlanStep::ReleaseMath => self.line(depth, RELEASE_MATH, "Warpsmith"),
                PlanStep::Replacement(nodes) => self.nodes(depth, nodes, "yours"),
                PlanStep::Text(name, nodes) if tree::parse(name).is_some_and(|named| is_same(&named, nodes)) => {
                    self.nodes(depth, nodes, "yours");
                }
                PlanStep::Text(name, nodes) => {
                    self.line(depth, name, "yours");
                    self.nodes(depth + 1, nodes, "");
                }
                PlanStep::Rust(name, _) => self.line(depth, name, "yours, in Rust"),
            }
        }
    }

    fn nodes(&mut self, depth: usize, nodes: &[Node], remark: &str) {
        for node in nodes {
            let with_plugin = node.host.as_ref().map(|host| match remark {
                "" => format!("plugin {host}"),
                _ => format!("{remark}, with plugin {host}"),
            });
            self.line(depth, &node.head, with_plugin.as_deref().unwrap_or(remark));
            self.nodes(depth + 1, &node.children, "");
        }
    }
}

fn is_same(a: &[Node], b: &[Node]) -> bool {
    tree::all(a).into_iter().map(Node::name).eq(tree::all(b).into_iter().map(Node::name))
}
