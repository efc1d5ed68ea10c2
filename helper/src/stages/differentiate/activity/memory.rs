//! The labels of memory. They do not depend on the time: a byte has those of all that the region ever stores there.

use rustc_hash::FxHashMap;

use super::labels::{Cause, Format, Label, heads};
use super::pointers::{Object, Storage, Targets};
use crate::llvm::Value;

#[derive(Default)]
pub struct Memory<'c> {
    objects: FxHashMap<Object<'c>, Vec<Label<'c>>>,
    /// The objects that unknown pointers and calls may reach, each with an instruction that allows that.
    pub exposed: Vec<(Object<'c>, Value<'c>)>,
    /// What has been stored in memory that is no object. It is lost.
    outside: Label<'c>,
    pub has_changed: bool,
}

impl<'c> Memory<'c> {
    /// The masks have a bit for each 4 bytes at which such a float starts.
    pub fn add_slice(&mut self, slice: Object<'c>, masks: [u64; 2]) {
        let mut labels = vec![Label::default(); slice.size];
        for (format, mask) in [Format::Single, Format::Double].into_iter().zip(masks) {
            for word in (0..64).filter(|word| mask >> word & 1 != 0) {
                labels[4 * word..].iter_mut().zip(format.labels()).for_each(|(byte, label)| *byte = label);
            }
        }
        self.objects.insert(slice, labels);
    }

    pub fn varies(&self, object: Object<'c>) -> bool {
        self.objects.get(&object).is_some_and(|labels| labels.iter().any(|it| it.varies()))
    }

    /// What a read gets that is not from one of its pointer's objects.
    pub fn elsewhere(&self, targets: &Targets<'c>) -> Label<'c> {
        let escape = || self.exposed.iter().find(|it| self.varies(it.0)).map(|it| Label::lost(it.1, Cause::Escape));
        let outside = if targets.is_outside { self.outside } else { Label::default() };
        targets.is_unknown.then(escape).flatten().unwrap_or_default().or(outside)
    }

    /// A write that the analysis does not follow. `value` is lost already.
    pub fn write_elsewhere(&mut self, culprit: Value<'c>, is_unknown: bool, value: Label<'c>) {
        self.has_changed |= self.outside.add(value);
        for (object, _) in self.exposed.clone().into_iter().filter(|_| is_unknown) {
            // Even a constant would leave the old derivative in place.
            let own = if self.varies(object) { Label::lost(culprit, Cause::Interference) } else { value };
            self.spoil(object, own);
        }
    }

    pub fn spoil(&mut self, object: Object<'c>, loss: Label<'c>) {
        if loss.varies() && object.storage != Storage::Slice {
            let labels = self.objects.entry(object).or_insert_with(|| vec![Label::default(); object.size]);
            labels.iter_mut().for_each(|byte| self.has_changed |= byte.add(loss));
        }
    }

    /// The labels of the bytes that a load or a store may touch, with the `stored` ones.
    ///
    /// The derivative's code for an access is the same at every address. So wherever it finds a float at one, all of them get one.
    pub fn access(
        &mut self,
        at: Value<'c>,
        targets: &Targets<'c>,
        stored: &[Label<'c>],
        is_store: bool,
    ) -> Vec<Label<'c>> {
        let (mut labels, align) = (stored.to_vec(), at.access_alignment(0));
        let places =
            targets.objects.iter().map(|&(object, offsets)| (object, offsets.within(object, stored.len(), align)));
        let places = Vec::from_iter(places);
        for (object, offsets) in &places {
            for (own, offset) in
                self.objects.get(object).into_iter().flat_map(|own| offsets.iter().map(move |it| (own, it)))
            {
                labels.iter_mut().enumerate().for_each(|(index, byte)| _ = byte.add(own[(offset + index) % own.len()]));
            }
        }
        if !labels.iter().any(|it| it.varies()) {
            return labels;
        }

        let mut floats = Vec::from_iter(heads(&labels));
        floats.retain(|&(head, format)| {
            let problem = self.problem(&places, head, format, is_store && head + 1 < format.bytes().min(4));
            problem.inspect(|&cause| _ = labels[head].add(Label::lost(at, cause))).is_none()
        });
        labels.iter_mut().filter(|it| it.is_ambiguous()).for_each(|byte| _ = byte.add(Label::lost(at, Cause::Mixed)));
        for (object, offsets) in places.iter().filter(|(object, _)| object.storage != Storage::Slice) {
            let own = self.objects.entry(*object).or_insert_with(|| vec![Label::default(); object.size]);
            for &offset in offsets {
                let written = labels.iter().copied().zip(offset..).filter(|_| is_store);
                let whole =
                    floats.iter().flat_map(|&(head, format)| format.labels().zip(offset + head + 1 - format.bytes()..));
                written.chain(whole).for_each(|(label, index)| self.has_changed |= own[index].add(label));
            }
        }
        labels
    }

    /// Why the derivative of a float with this head cannot be kept beside it.
    fn problem(
        &self,
        places: &[(Object<'c>, Vec<usize>)],
        head: usize,
        format: Format,
        cuts_it: bool,
    ) -> Option<Cause> {
        let fits = |(object, offsets): &(Object<'c>, Vec<usize>)| {
            offsets.iter().all(|offset| match object.storage {
                Storage::Slice => self.objects[object][(offset + head) % object.size].may_be(format.byte(0)),
                _ => (offset + head + 1).is_multiple_of(format.bytes()),
            })
        };
        match format {
            Format::Half | Format::BFloat => Some(Cause::ShortFloat),
            _ if !places.iter().all(fits) => Some(Cause::Mixed),
            _ => cuts_it.then_some(Cause::Bits),
        }
    }
}
