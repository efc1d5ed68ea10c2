//! Says what each part of a program computes, apart from the lines on which its source stands.
//!
//! A key hashes the part's bitcode without debug information, and the shape of its line tables: each instruction's scopes,
//! columns and inlined calls, and which of its lines are the same. The optimizer asks no more of a line than that.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;

use crate::analysis::read_location;
use crate::artifacts::{Key, Symbols};
use crate::llvm::{DebugScope, Frame, Ir, NodeId, Value, extract};
use crate::support::error::Result;
use crate::support::error::diagnostic::Location;

/// With a number behind it, stands for a location record while the bitcode is hashed.
const RECORD: &str = "location.";

/// Each part comes with its definitions. This ruins the module.
pub fn keys<'c>(ir: &Ir<'c>, parts: &[(Symbols, Vec<Value<'c>>)], unseen: &HashSet<Value<'c>>) -> Result<Vec<Key>> {
    let shapes = Vec::from_iter(parts.iter().map(|(_, definitions)| Shape::of(definitions)));
    ir.strip_debug_info();
    let mut records = Vec::new();
    for variable in ir.variables().into_iter().filter(|variable| unseen.contains(variable)) {
        if let Some(location) = read_location(variable) {
            let signature = ir.context().void_type().fn_type(&[], false);
            variable.replace(ir.declare(&format!("{RECORD}{}", records.len()), signature));
            records.push(location);
        }
    }
    let sets = Vec::from_iter(parts.iter().map(|(symbols, _)| symbols));
    let modules = extract::each(&ir.bitcode(), &sets, |part| {
        let mut used = Vec::new();
        for function in part.functions() {
            if let Some(index) = function.name().strip_prefix(RECORD).and_then(|index| index.parse::<usize>().ok()) {
                function.rename("");
                used.push(index);
            }
        }
        let mut hasher = DefaultHasher::new();
        hasher.write(&part.bitcode());
        Ok((hasher, used))
    })?;
    let key = |(mut shape, (mut hasher, used)): (Shape, (DefaultHasher, Vec<usize>))| {
        used.into_iter().for_each(|index| shape.add_location(&records[index]));
        (&shape.words, &shape.files).hash(&mut hasher);
        Key { hash: hasher.finish(), files: shape.files, lines: shape.lines }
    };
    Ok(shapes.into_iter().zip(modules).map(key).collect())
}

/// A part's line tables, with each line, scope and frame numbered as it is first met.
#[derive(Default)]
struct Shape {
    words: Vec<u32>,
    files: Vec<String>,
    lines: Vec<(usize, u32)>,
    line_numbers: FxHashMap<(usize, u32), u32>,
    file_numbers: FxHashMap<NodeId, usize>,
    /// Of frames and scopes, from 1. A scope also has its file.
    nodes: FxHashMap<NodeId, (u32, usize)>,
}

impl Shape {
    fn of(definitions: &[Value]) -> Self {
        let mut shape = Self::default();
        let mut functions = Vec::from_iter(definitions.iter().filter(|global| global.is_function()));
        functions.sort_by_cached_key(|function| function.name());
        for function in functions {
            function.declared_at().inspect(|location| shape.add_location(location));
            let mut last = (None, 0);
            for instruction in function.instructions() {
                let frame = instruction.frames().next();
                if frame.map(Frame::id) != last.0 {
                    last = (frame.map(Frame::id), frame.map_or(0, |frame| shape.frame(frame)));
                }
                shape.words.push(last.1);
                if instruction.is_call() {
                    instruction.forget_source_offset();
                }
            }
        }
        shape
    }

    fn add_location(&mut self, location: &Location) {
        let file = self.file(&location.file);
        let line = self.line(file, location.line);
        self.words.extend([file as u32, line, location.column]);
    }

    fn file(&mut self, name: &str) -> usize {
        self.files.iter().position(|known| known == name).unwrap_or_else(|| {
            self.files.push(name.to_owned());
            self.files.len() - 1
        })
    }

    /// Line 0 means that there is none.
    fn line(&mut self, file: usize, line: u32) -> u32 {
        if line == 0 {
            return 0;
        }
        *self.line_numbers.entry((file, line)).or_insert_with(|| {
            self.lines.push((file, line));
            self.lines.len() as u32
        })
    }

    fn frame(&mut self, frame: Frame) -> u32 {
        if let Some(&(number, _)) = self.nodes.get(&frame.id()) {
            return number;
        }
        let caller = frame.caller().map_or(0, |caller| self.frame(caller));
        let (scope, file) = self.scope(frame.scope());
        let line = self.line(file, frame.line());
        self.add_node(frame.id(), file, &[caller, scope, line, frame.column()])
    }

    fn scope(&mut self, scope: DebugScope) -> (u32, usize) {
        if let Some(&known) = self.nodes.get(&scope.id()) {
            return known;
        }
        let parent = scope.parent().map_or(0, |parent| self.scope(parent).0);
        let file = self.file_numbers.get(&scope.file_id()).copied().unwrap_or_else(|| self.file(&scope.file()));
        self.file_numbers.insert(scope.file_id(), file);
        (self.add_node(scope.id(), file, &[parent, file as u32]), file)
    }

    fn add_node(&mut self, id: NodeId, file: usize, fields: &[u32]) -> u32 {
        let number = self.nodes.len() as u32 + 1;
        self.nodes.insert(id, (number, file));
        // No instruction has such a number, so the words can be read in one way only.
        self.words.push(u32::MAX - fields.len() as u32);
        self.words.extend_from_slice(fields);
        number
    }
}
