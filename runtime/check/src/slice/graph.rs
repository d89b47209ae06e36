//! What needs what, over all the kernels of a program.

use std::collections::{HashMap, VecDeque};

use tungsten_ir::fabric::Color;
use tungsten_ir::{Span, Table, id};

id! {
    /// A value or a piece of code that the slice either keeps or drops.
    pub(super) Node;
}

#[derive(Default)]
pub(super) struct Graph {
    needs: Table<Node, Vec<Node>>,
    roots: Vec<(Node, Option<Span>)>,
    colors: HashMap<Color, Node>,
    arguments: HashMap<(String, usize), Node>,
}

impl Graph {
    pub fn node(&mut self) -> Node {
        self.needs.push(Vec::new())
    }

    /// To keep `node` is to keep `needed`.
    pub fn needs(&mut self, node: Node, needed: Node) {
        self.needs[node].push(needed);
    }

    /// Keeps `node`, for the sake of the code at `span`.
    pub fn root(&mut self, node: Node, span: Option<&Span>) {
        self.roots.push((node, span.cloned()));
    }

    /// The values that travel on a color.
    pub fn color(&mut self, color: Color) -> Node {
        *self.colors.entry(color).or_insert_with(|| self.needs.push(Vec::new()))
    }

    /// The values that messages give to one argument of the handlers with this name.
    pub fn argument(&mut self, handler: &str, position: usize) -> Node {
        *self.arguments.entry((handler.to_owned(), position)).or_insert_with(|| self.needs.push(Vec::new()))
    }

    pub fn solve(self) -> Kept {
        let mut reasons: Table<Node, Option<usize>> = self.needs.ids().map(|_| None).collect();
        let mut queue: VecDeque<_> =
            self.roots.iter().enumerate().map(|(root, (node, _))| (*node, root)).collect();
        while let Some((node, root)) = queue.pop_front() {
            if reasons[node].is_none() {
                reasons[node] = Some(root);
                queue.extend(self.needs[node].iter().map(|&needed| (needed, root)));
            }
        }
        Kept { reasons, roots: self.roots.into_iter().map(|(_, span)| span).collect() }
    }
}

/// The nodes that some root needs.
pub(super) struct Kept {
    /// For each, the nearest such root.
    reasons: Table<Node, Option<usize>>,
    roots: Vec<Option<Span>>,
}

impl Kept {
    pub fn has(&self, node: Node) -> bool {
        self.reasons[node].is_some()
    }

    /// The transfer for whose sake `node` is kept.
    pub fn reason(&self, node: Node) -> Option<&Span> {
        self.roots[self.reasons[node]?].as_ref()
    }
}
