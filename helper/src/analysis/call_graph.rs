//! Which functions call which.

use rustc_hash::FxHashMap;

use super::Reach;
use crate::llvm::Value;

/// A node is a function's index in [`Self::functions`]. One more node, the last, stands for a function pointer: each
/// indirect call leads to it, and it leads to every function whose address is taken.
pub struct CallGraph<'c> {
    functions: Vec<Value<'c>>,
    /// For each node, once for each call.
    callees: Vec<Vec<usize>>,
}

impl<'c> CallGraph<'c> {
    /// That of the defined functions that a root reaches. If the root is a function, it is node 0.
    pub fn of(reach: &Reach<'c>) -> Self {
        let functions = reach.globals().iter().copied().filter(|it| it.is_function() && it.is_defined());
        let mut graph = Self::among(functions.collect());
        let has_address_taken = |&node: &usize| reach.takes_address_of(graph.functions[node]);
        let pointer = graph.functions.len();
        graph.callees[pointer] = (0..pointer).filter(has_address_taken).collect();
        graph
    }

    /// The calls between these functions. A function pointer leads to none of them.
    pub fn among(functions: Vec<Value<'c>>) -> Self {
        let (nodes, pointer) = (FxHashMap::<_, _>::from_iter(functions.iter().copied().zip(0..)), functions.len());
        let node = |call: Value<'c>| match call.callee() {
            Some(callee) => nodes.get(&callee).copied(),
            None => (!call.is_assembly()).then_some(pointer),
        };
        let calls = |function: &Value<'c>| function.instructions().into_iter().filter(|it| it.is_call());
        let callees = functions.iter().map(|it| calls(it).filter_map(node).collect()).chain([Vec::new()]).collect();
        Self { functions, callees }
    }

    pub fn functions(&self) -> &[Value<'c>] {
        &self.functions
    }

    /// The nodes that one calls, once for each call.
    pub fn callees(&self, node: usize) -> &[usize] {
        &self.callees[node]
    }

    pub fn has_indirect_call(&self) -> bool {
        self.callees.iter().any(|callees| callees.contains(&self.functions.len()))
    }

    /// The nodes that `roots` lead to. Each comes after those that it calls, unless that call closes a cycle.
    pub fn postorder(&self, roots: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let (mut order, mut seen) = (Vec::new(), vec![false; self.callees.len()]);
        let mut enter =
            |node: usize| (!std::mem::replace(&mut seen[node], true)).then(|| (node, self.callees[node].iter()));
        for root in roots {
            let mut path = Vec::from_iter(enter(root));
            while let Some((node, unvisited)) = path.last_mut() {
                match unvisited.next() {
                    Some(&callee) => path.extend(enter(callee)),
                    None => {
                        order.push(*node);
                        path.pop();
                    }
                }
            }
        }
        order
    }

    /// Each function's instructions, once those of its callees that are within the limit have been inlined.
    pub fn inlined_sizes(&self, limit: usize) -> Vec<usize> {
        let count = self.functions.len();
        // A recursive or indirect call stays one instruction.
        let mut sizes = vec![1; count + 1];
        for node in self.postorder(0..count).into_iter().filter(|&node| node < count) {
            let inlined = self.callees(node).iter().map(|&callee| sizes[callee]).filter(|&size| size <= limit);
            sizes[node] = self.functions[node].instructions().len() + inlined.map(|size| size - 1).sum::<usize>();
        }
        sizes
    }

    /// The strongly connected components that `root` leads to. Each comes after those that it calls.
    pub fn components(&self, root: usize) -> Vec<Vec<usize>> {
        let (order, mut callers) = (self.postorder([root]), vec![Vec::new(); self.callees.len()]);
        for &node in &order {
            self.callees[node].iter().for_each(|&callee| callers[callee].push(node));
        }
        // Kosaraju's algorithm: in reverse postorder, the unclaimed nodes that lead to a node are its component.
        let (mut components, mut is_claimed) = (Vec::new(), vec![false; callers.len()]);
        for &head in order.iter().rev() {
            let (mut component, mut pending) = (Vec::new(), vec![head]);
            while let Some(node) = pending.pop() {
                if !std::mem::replace(&mut is_claimed[node], true) {
                    component.push(node);
                    pending.extend(&callers[node]);
                }
            }
            components.extend((!component.is_empty()).then_some(component));
        }
        components.reverse();
        components
    }

    /// Whether a function in one of the [`components`](Self::components) can call itself.
    pub fn is_recursive(&self, component: &[usize]) -> bool {
        component.len() > 1 || self.callees[component[0]].contains(&component[0])
    }
}

#[test]
fn a_pointer_leads_only_to_functions_whose_address_is_taken() {
    let session = crate::llvm::Session::new();
    let module = r#"@table = constant ptr @listed
        define void @root(ptr %p) {
          call void @direct(ptr @passed)
          call void asm "", "l"(ptr @table)
          ret void
        }
        define void @direct(ptr %p) { call void %p() ret void }
        define void @passed() { call void @direct(ptr null) ret void }
        define void @listed() { ret void }
        define void @unrelated() { call void @direct(ptr @root) ret void }"#;
    let ir = session.parse(module).unwrap();
    let graph = CallGraph::of(&Reach::from(ir.functions()[0]));
    let describe = |component: &Vec<usize>| {
        let name = |&node: &usize| graph.functions().get(node).map_or("*".into(), |it| it.name());
        let names = std::collections::BTreeSet::from_iter(component.iter().map(name));
        format!("{}: {}", Vec::from_iter(names).join(" "), graph.is_recursive(component))
    };
    let components = Vec::from_iter(graph.components(0).iter().map(describe));
    assert_eq!(components, ["listed: false", "* direct passed: true", "root: false"]);
    assert!(graph.has_indirect_call() && !CallGraph::among(vec![ir.functions()[0]]).has_indirect_call());
}
