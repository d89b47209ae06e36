//! What needs what, over all the kernels of a program.

use std::collections::{HashMap, HashSet, VecDeque};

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
    wishes: Vec<Node>,
    costly: Vec<Node>,
    colors: HashMap<Color, Node>,
    arguments: HashMap<(String, usize), Node>,
    /// The colors on which a `control(...)` word may start a handler.
    hand_built: HashSet<Color>,
    /// Arguments that arrive as data wavelets, each with a color that they arrive on.
    data_arguments: Vec<(Node, Color)>,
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

    /// Notes that messages on `color` may be put together from a control word and plain sends.
    pub fn builds_messages(&mut self, color: Color) {
        self.hand_built.extend([color, color.partner()]);
    }

    /// Where messages on `color` are built by hand, any value sent there may become `argument`.
    pub fn arrives_as_data(&mut self, argument: Node, color: Color) {
        self.data_arguments.push((argument, color));
    }

    /// Keeps `node` too, if that takes nothing costly.
    pub fn wish(&mut self, node: Node) {
        self.wishes.push(node);
    }

    /// No wish is worth keeping `node` for.
    pub fn costly(&mut self, node: Node) {
        self.costly.push(node);
    }

    pub fn solve(mut self) -> Kept {
        for (argument, color) in std::mem::take(&mut self.data_arguments) {
            if self.hand_built.contains(&color) {
                let values = self.color(color);
                self.needs(argument, values);
            }
        }
        let mut reasons: Table<Node, Option<usize>> = self.needs.ids().map(|_| None).collect();
        self.keep(
            self.roots.iter().enumerate().map(|(root, (node, _))| (*node, root)).collect(),
            &mut reasons,
        );

        let mut needed_by: Table<Node, Vec<Node>> = self.needs.ids().map(|_| Vec::new()).collect();
        for (node, needs) in self.needs.iter().filter(|(node, _)| reasons[*node].is_none()) {
            needs.iter().for_each(|&needed| needed_by[needed].push(node));
        }
        let mut refused: HashSet<Node> = HashSet::new();
        let mut pending: Vec<Node> =
            self.costly.iter().chain(self.colors.values()).chain(self.arguments.values()).copied().collect();
        while let Some(node) = pending.pop() {
            if reasons[node].is_none() && refused.insert(node) {
                pending.append(&mut needed_by[node]);
            }
        }
        let granted = self.wishes.iter().filter(|node| !refused.contains(node));
        self.keep(granted.map(|&node| (node, self.roots.len())).collect(), &mut reasons);
        Kept { reasons, roots: self.roots.into_iter().map(|(_, span)| span).collect() }
    }

    fn keep(&self, mut queue: VecDeque<(Node, usize)>, reasons: &mut Table<Node, Option<usize>>) {
        while let Some((node, root)) = queue.pop_front() {
            if reasons[node].is_none() {
                reasons[node] = Some(root);
                queue.extend(self.needs[node].iter().map(|&needed| (needed, root)));
            }
        }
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
        self.roots.get(self.reasons[node]?)?.as_ref()
    }
}
