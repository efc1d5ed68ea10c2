//! The memory for derivatives. Each object has a *shadow* of the same layout, in which a float's place holds its derivative.

use rustc_hash::FxHashMap;

use super::super::activity::{Activity, Object, Storage};
use super::super::region::Region;
use super::operations::{self, CLEAR_SHARED, SYNC};
use crate::llvm::{Builder, Ir, Opcode, Space, Value};

/// A generic pointer into a shadow, and whether there is one: the original may point into other memory on some paths.
pub type Shadow<'c> = [Value<'c>; 2];

pub struct Shadows<'a, 'c> {
    ir: &'a Ir<'c>,
    region: &'a Region<'c>,
    activity: &'a Activity<'a, 'c>,
    objects: Vec<(Object<'c>, Value<'c>)>,
    pointers: FxHashMap<(Value<'c>, Storage), Shadow<'c>>,
}

impl<'a, 'c> Shadows<'a, 'c> {
    pub fn new(ir: &'a Ir<'c>, region: &'a Region<'c>, activity: &'a Activity<'a, 'c>) -> Self {
        Self { ir, region, activity, objects: Vec::new(), pointers: FxHashMap::default() }
    }

    pub fn of(&mut self, pointer: Value<'c>, storage: Storage) -> Shadow<'c> {
        if let Some(&known) = self.pointers.get(&(pointer, storage)) {
            return known;
        }
        let (ir, start) = (self.ir, Builder::before(self.region.function_start()));
        let nowhere = Value::of(ir.pointer_type(Space::Generic).const_null());
        let target = self.activity.targets(pointer).objects.into_iter().find(|it| it.0.storage == storage);
        let shadow = match (target, pointer.opcode()) {
            (None, _) => [nowhere, start.boolean(false)],
            (Some((object, offsets)), _) if pointer == object.base || pointer.is_constant() => {
                let base = self.of_object(object);
                [
                    if offsets.first == 0 { base } else { start.offset(base, start.u64(offsets.first as u64)) },
                    start.boolean(true),
                ]
            }
            (_, Some(Opcode::LLVMGetElementPtr)) => {
                let [base, is_used] = self.of(pointer.operand(0), storage);
                [Builder::after(pointer).offset_like(pointer, base), is_used]
            }
            (_, Some(Opcode::LLVMSelect)) => {
                let [yes, no] = [1, 2].map(|index| self.of(pointer.operand(index), storage));
                let at = Builder::after(pointer);
                [0, 1].map(|index| at.select(pointer.operand(0), yes[index], no[index]))
            }
            (_, Some(Opcode::LLVMPHI)) => {
                let phis = [nowhere, start.boolean(false)].map(|model| Builder::before(pointer).empty_phi_like(model));
                self.pointers.insert((pointer, storage), phis);
                for (value, from) in pointer.incoming() {
                    phis.into_iter()
                        .zip(self.of(value, storage))
                        .for_each(|(phi, value)| phi.add_incoming(value, from));
                }
                phis
            }
            _ => self.of(pointer.operand(0), storage),
        };
        *self.pointers.entry((pointer, storage)).or_insert(shadow)
    }

    fn of_object(&mut self, object: Object<'c>) -> Value<'c> {
        if let Some(known) = self.objects.iter().find(|it| it.0 == object) {
            return known.1;
        }
        let size = object.size.next_multiple_of(4) as u32;
        let shadow = match object.storage {
            Storage::Local => Builder::before(self.region.function_start()).slot(size, 8),
            Storage::Shared => self.ir.add_shared(size, 8),
            Storage::Slice => object.base.operand(1),
        };
        self.objects.push((object, shadow));
        shadow
    }

    /// What the memory holds at the start is constant. A slice's gradient is added to.
    pub fn clear(&self) {
        let (ir, at) = (self.ir, Builder::before(self.region.begin));
        let of = |storage| self.objects.iter().filter(move |it| it.0.storage == storage);
        for &(object, shadow) in of(Storage::Local) {
            let (zero, size) = (Value::of(ir.integer_type(8).const_zero()), at.u64(object.size as u64));
            operations::call(ir, &at, "llvm.memset.p0.i64", None, &[shadow, zero, size, at.boolean(false)]);
        }
        if of(Storage::Shared).next().is_some() {
            // Other threads may still be in an earlier derivative.
            operations::call(ir, &at, SYNC, None, &[]);
            for &(object, shadow) in of(Storage::Shared) {
                operations::call(ir, &at, CLEAR_SHARED, None, &[shadow, at.u32(object.size.div_ceil(4) as u32)]);
            }
            operations::call(ir, &at, SYNC, None, &[]);
        }
    }
}
