//! Call paths merged by function, with a value at each node.

use std::collections::HashMap;

use rankscope_report::{Location, Report, StackTime};

pub const ROOT: usize = 0;

pub struct Node<'a, T> {
    /// The first place that was seen in this function.
    pub location: &'a Location,
    pub parent: usize,
    pub depth: usize,
    pub value: T,
    children: Vec<usize>,
}

/// A node's index is always above its parent's.
pub struct CallTree<'a, T> {
    pub nodes: Vec<Node<'a, T>>,
    edges: HashMap<(usize, &'a str, &'a str), usize>,
}

impl<'a, T: Default> CallTree<'a, T> {
    pub fn new(root: &'a Location) -> Self {
        let root = Node { location: root, parent: ROOT, depth: 0, value: T::default(), children: Vec::new() };
        Self { nodes: vec![root], edges: HashMap::new() }
    }

    /// The value at the end of a path that is given outermost first.
    pub fn at(&mut self, path: impl IntoIterator<Item = &'a Location>) -> &mut T {
        let mut parent = ROOT;
        for location in path {
            let nodes = &mut self.nodes;
            parent = *self.edges.entry((parent, &location.function, &location.module)).or_insert_with(|| {
                let (index, depth) = (nodes.len(), nodes[parent].depth + 1);
                nodes.push(Node { location, parent, depth, value: T::default(), children: Vec::new() });
                nodes[parent].children.push(index);
                index
            });
        }
        &mut self.nodes[parent].value
    }

    /// Every node before its callees, and those by name.
    pub fn preorder(&self) -> Vec<&Node<'a, T>> {
        let (mut order, mut pending) = (Vec::new(), vec![&self.nodes[ROOT]]);
        while let Some(node) = pending.pop() {
            order.push(node);
            let first = pending.len();
            pending.extend(node.children.iter().map(|&child| &self.nodes[child]));
            pending[first..].sort_by(|a, b| b.location.cmp(a.location));
        }
        order
    }
}

/// A sampled stack's frames, outermost first.
pub fn frames<'a>(report: &'a Report, stack: &'a StackTime) -> impl Iterator<Item = &'a Location> {
    stack.frames.iter().filter_map(|&frame| report.profile.frames.get(frame as usize))
}
