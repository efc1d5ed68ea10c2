//! Orders a function's blocks so that running the lowest first makes diverged lanes reconverge.
//!
//! Every edge leads to a higher block, except one per loop: all of a loop's back edges are led through one new block
//! at its end. Whatever follows the loop comes after that. So lanes wait for each other wherever paths join, at the
//! end of each trip, and at the exits of a loop, however the compiler happened to lay the text out.

use crate::program::{Block, Control};
use crate::{LoadError, LoadErrorKind};

const MAX_LOOP_DEPTH: u32 = 128;

fn for_each_edge(block: &mut Block, mut visit: impl FnMut(&mut u32)) {
    let falls_through = match &mut block.control {
        Control::Branch(target) => {
            visit(target);
            false
        }
        Control::Table(_, targets) => {
            targets.iter_mut().for_each(&mut visit);
            false
        }
        Control::Return | Control::Exit | Control::Trap => false,
        _ => true,
    };
    if falls_through || block.guard.is_some() {
        visit(&mut block.next);
    }
}

struct Sorter {
    blocks: Vec<Block>,
    predecessors: Vec<Vec<u32>>,
    /// Sets of blocks are kept as marks. Each search takes a new one.
    marks: Vec<u32>,
    last_mark: u32,
    order: Vec<u32>,
}

/// The blocks that can be reached, in their new order.
pub(super) fn for_reconvergence(mut blocks: Vec<Block>, line: u32) -> Result<Vec<Block>, LoadError> {
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (index, block) in (0..).zip(&mut blocks) {
        for_each_edge(block, |target| predecessors[*target as usize].push(index));
    }
    let mut sorter = Sorter { marks: vec![0; blocks.len()], blocks, predecessors, last_mark: 0, order: Vec::new() };
    sorter.sort(0, 0).ok_or_else(|| {
        LoadError::new(LoadErrorKind::Limit, line, format!("loops nest more than {MAX_LOOP_DEPTH} deep"))
    })?;

    let Sorter { mut blocks, order, .. } = sorter;
    let mut position = vec![0; blocks.len()];
    (0..).zip(&order).for_each(|(new, &old)| position[old as usize] = new);
    let renumbered = order.iter().map(|&old| {
        let mut block = std::mem::take(&mut blocks[old as usize]);
        for_each_edge(&mut block, |target| *target = position[*target as usize]);
        block
    });
    Ok(renumbered.collect())
}

impl Sorter {
    /// Appends to the order the blocks that have the same mark as `head`, to which none of them leads.
    fn sort(&mut self, head: u32, depth: u32) -> Option<()> {
        if depth > MAX_LOOP_DEPTH {
            return None;
        }
        // Kosaraju's algorithm: searching backwards, in reverse postorder, finds the loops in topological order.
        let postorder = self.postorder(head);
        let unsorted = self.marks[head as usize];
        for &start in postorder.iter().rev() {
            if self.marks[start as usize] != unsorted {
                continue;
            }
            let members = self.component(start);
            let (repeat, mut is_loop) = (self.blocks.len() as u32, false);
            for member in members {
                for_each_edge(&mut self.blocks[member as usize], |target| {
                    if *target == start {
                        (*target, is_loop) = (repeat, true);
                    }
                });
            }
            if !is_loop {
                self.order.push(start);
                continue;
            }
            let site = self.blocks[start as usize].site;
            self.blocks.push(Block { control: Control::Repeat, next: start, site, ..Block::default() });
            self.marks.push(u32::MAX);
            self.predecessors[start as usize].clear();
            self.sort(start, depth + 1)?;
            self.order.push(repeat);
        }
        Some(())
    }

    /// Gives `start` a new mark, and returns that and its old one.
    fn remark(&mut self, start: u32) -> (u32, u32) {
        self.last_mark += 1;
        (self.last_mark, std::mem::replace(&mut self.marks[start as usize], self.last_mark))
    }

    /// Searches forwards from `head` through the blocks that share its mark, and marks them anew.
    fn postorder(&mut self, head: u32) -> Vec<u32> {
        let (new, old) = self.remark(head);
        let successors = |blocks: &mut [Block], block: u32| {
            let mut found = Vec::new();
            for_each_edge(&mut blocks[block as usize], |target| found.push(*target));
            found.reverse();
            found
        };
        let (mut stack, mut finished) = (vec![(head, successors(&mut self.blocks, head))], Vec::new());
        while let Some((block, rest)) = stack.last_mut() {
            match rest.pop() {
                Some(next) if self.marks[next as usize] == old => {
                    self.marks[next as usize] = new;
                    stack.push((next, successors(&mut self.blocks, next)));
                }
                Some(_) => {}
                None => {
                    finished.push(*block);
                    stack.pop();
                }
            }
        }
        finished
    }

    /// Searches backwards from `start` through the blocks that share its mark, and marks them anew.
    fn component(&mut self, start: u32) -> Vec<u32> {
        let (new, old) = self.remark(start);
        let (mut members, mut next) = (vec![start], 0);
        while let Some(&member) = members.get(next) {
            for &before in &self.predecessors[member as usize] {
                if self.marks[before as usize] == old {
                    self.marks[before as usize] = new;
                    members.push(before);
                }
            }
            next += 1;
        }
        members
    }
}
