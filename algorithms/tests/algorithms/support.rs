//! Devices, sizes and inputs.

use std::any::type_name;
use std::fmt::Debug;
use std::sync::LazyLock;

use fastrand::Rng;
use warpsmith::{Buffer, Device, DeviceCopy, Pod, View, ViewMut};
use warpsmith_algorithms::Algorithms;
use warpsmith_test_support::{is_thorough, on_real_gpu};

/// One run of a test's body.
pub struct Case {
    pub device: &'static Device,
    pub algorithms: &'static Algorithms,
    pub len: usize,
    pub random: Rng,
}

/// Each GPU in the order of the indices, and in shuffled ones.
static DEVICES: LazyLock<Vec<(Device, Algorithms)>> = LazyLock::new(|| {
    let emulated = [("sm_75", None), ("sm_90", Some(1)), ("sm_75", Some(2)), ("sm_90", None), ("sm_90", Some(3))];
    let devices = match on_real_gpu() {
        true => vec![Device::auto().unwrap()],
        false => emulated.map(|(gpu, seed)| Device::emulator_with(gpu, |options| options.seed = seed).unwrap()).into(),
    };
    devices.into_iter().map(|device| (device.clone(), Algorithms::new(&device).unwrap())).collect()
});

/// Runs `body` for each length, with the devices taking turns. With `WARPSMITH_THOROUGH=1` each device takes each
/// length.
pub fn for_each_len<T>(lens: impl IntoIterator<Item = usize>, body: impl Fn(&mut Case)) {
    let seed = type_name::<T>().bytes().map(usize::from).sum::<usize>();
    for (turn, len) in lens.into_iter().enumerate() {
        for shift in 0..if is_thorough() { DEVICES.len() } else { 1 } {
            let which = (seed + turn + shift) % DEVICES.len();
            // The harness shows this if the body fails.
            println!("{len} of {} on device {which}", type_name::<T>());
            let (device, algorithms) = &DEVICES[which];
            body(&mut Case { device, algorithms, len, random: Rng::with_seed((seed + len + shift) as u64) });
        }
    }
}

/// Each edge, with one less and one more.
pub fn around(edges: impl IntoIterator<Item = usize>) -> Vec<usize> {
    edges.into_iter().flat_map(|edge| [edge - 1, edge, edge + 1]).collect()
}

/// The elements of a scan's or a selection's tile.
pub fn tile<T>() -> usize {
    256 * match size_of::<T>() {
        ..=4 => 28,
        5..=8 => 14,
        9..=16 => 7,
        17..=32 => 3,
        _ => 1,
    }
}

/// The lengths around a thread's, a warp's and a block's part of a tile, and around two tiles.
pub fn tile_edges<T>() -> Vec<usize> {
    around([1, tile::<T>() / 256, tile::<T>() / 8, tile::<T>(), 2 * tile::<T>()])
}

impl Case {
    /// Values of any bits.
    pub fn bits<T: Pod>(&mut self) -> Vec<T> {
        let mut values = vec![T::zeroed(); self.len];
        self.random.fill(bytemuck::cast_slice_mut(&mut values));
        values
    }

    /// Values from a few, so that many are equal.
    pub fn among<T: Copy>(&mut self, choices: &[T]) -> Vec<T> {
        Vec::from_iter((0..self.len).map(|_| choices[self.random.usize(..choices.len())]))
    }

    /// Puts the values on the device, between others. Half the time they are not aligned for wide accesses.
    pub fn place<T: DeviceCopy + Pod>(&mut self, values: &[T]) -> Placed<T> {
        let mut guard = T::zeroed();
        bytemuck::bytes_of_mut(&mut guard).fill(0xa5);
        let before = if self.random.bool() { 16 } else { self.random.usize(1..4) };
        let all = [&vec![guard; before], values, &[guard; 3]].concat();
        Placed { buffer: self.device.upload(&all).unwrap(), before, len: values.len(), guard }
    }

    /// An output that holds any bits, and those.
    pub fn output<T: DeviceCopy + Pod>(&mut self) -> (Placed<T>, Vec<T>) {
        let old = self.bits();
        (self.place(&old), old)
    }
}

pub struct Placed<T: DeviceCopy> {
    buffer: Buffer<T>,
    before: usize,
    len: usize,
    guard: T,
}

impl<T: DeviceCopy + Pod + Debug> Placed<T> {
    pub fn view(&self) -> View<'_, T> {
        self.buffer.slice(self.before..self.before + self.len).unwrap()
    }

    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        self.buffer.slice_mut(self.before..self.before + self.len).unwrap()
    }

    /// Checks that it has these bits, and that its neighbours are untouched.
    #[track_caller]
    pub fn holds(&self, expected: &[T]) {
        same(&self.buffer.download().unwrap(), &[&vec![self.guard; self.before], expected, &[self.guard; 3]].concat());
    }

    /// As `holds`, for an output whose end is as it was.
    #[track_caller]
    pub fn starts_with(&self, expected: &[T], old: &[T]) {
        self.holds(&[expected, &old[expected.len()..]].concat());
    }
}

/// Compares bits, and names the first difference.
#[track_caller]
pub fn same<T: Pod + Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    if bytemuck::cast_slice::<_, u8>(found) != bytemuck::cast_slice::<_, u8>(expected) {
        let differs = |&at: &usize| bytemuck::bytes_of(&found[at]) != bytemuck::bytes_of(&expected[at]);
        let at = (0..found.len()).find(differs).unwrap();
        panic!("element {at} of {} is {:?}, and should be {:?}", found.len(), found[at], expected[at]);
    }
}
