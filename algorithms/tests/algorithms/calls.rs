//! What all calls share: streams, graphs, scratch memory, loading and refusals.

use warpsmith::cudarc::driver::CudaContext;
use warpsmith::cudarc::driver::sys::CUgraphInstantiate_flags;
use warpsmith::cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
use warpsmith::{Buffer, Device, Stream};
use warpsmith_algorithms::{Algorithms, Error, MAX_LEN, OnStream, Result, scratch};
use warpsmith_test_support::{StandIn, devices, in_child, on_disposable_devices, on_real_gpu, refused, words};

const LEN: usize = 20_000;

/// Sorts the words' high bytes, and finds how many there are of each and of all.
struct Census {
    keys: Buffer<u8>,
    firsts: Buffer<u8>,
    lengths: Buffer<u32>,
    numbers: Buffer<u32>,
}

impl Census {
    fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            keys: device.zeros(LEN)?,
            firsts: device.zeros(LEN)?,
            lengths: device.zeros(LEN)?,
            numbers: device.zeros(2)?,
        })
    }

    fn fill(&mut self, seed: u64) -> Vec<u8> {
        let keys = Vec::from_iter(words(seed, LEN).into_iter().map(|word| (word >> 24) as u8));
        self.keys.copy_from_slice(&keys).unwrap();
        keys
    }

    fn queue(&mut self, algorithms: &OnStream) -> Result<()> {
        let (runs, total) = self.numbers.split_at_mut(1)?;
        algorithms.sort(&mut self.keys)?;
        algorithms.run_lengths_into(&self.keys, &mut self.firsts, &mut self.lengths, runs)?;
        algorithms.sum_into(&self.lengths, total)?;
        algorithms.exclusive_sum(self.lengths.slice_mut(..256)?)
    }

    #[track_caller]
    fn check(&self, mut keys: Vec<u8>) {
        keys.sort();
        let starts = Vec::from_iter((0..=255).map(|key| keys.partition_point(|&it| it < key) as u32));
        assert_eq!(self.numbers.download().unwrap(), [256, LEN as u32]);
        assert_eq!(self.lengths.download().unwrap()[..256], starts);
        assert!(self.keys.download().unwrap() == keys);
    }
}

// The stand-in driver runs work as late as it may, and so shows a missing wait.
#[test]
fn calls_run_on_any_stream_and_in_a_graph() {
    on_disposable_devices(|device| {
        let (algorithms, stream) = (Algorithms::new(device).unwrap(), device.new_stream().unwrap());
        let mut census = Census::new(device).unwrap();
        // Nothing has been loaded or allocated before the capture, and the graph outlives the algorithms.
        let graph = Algorithms::new(device)
            .and_then(|algorithms| device.capture(|stream| census.queue(&algorithms.on(stream))));
        let mut graph = graph.unwrap();
        for seed in 0..2 {
            let keys = census.fill(seed);
            // SAFETY: no other thread has the buffers.
            unsafe { graph.launch(&stream) }.unwrap();
            census.check(keys);
        }
        let keys = census.fill(2);
        census.queue(&algorithms.on(&stream)).unwrap();
        assert_eq!(algorithms.max(&census.keys).unwrap(), Some(255));
        census.check(keys);

        let in_capture = device.capture(|stream| algorithms.on(stream).sum(&census.lengths).map(drop));
        assert_eq!(refused(in_capture, &["`_into` form"]), Error::Capturing);
    });
}

#[test]
fn another_librarys_graph_gets_only_the_callers_scratch_memory() {
    let body = || {
        let context = CudaContext::new(0).unwrap();
        let theirs = context.new_stream().unwrap();
        let stream = Stream::from_cudarc(&theirs).unwrap();
        let (mut keys, mut memory) =
            (stream.upload(&[3_u8, 1, 2]).unwrap(), stream.zeros(scratch::sort::<u8>(3)).unwrap());
        let algorithms = Algorithms::new(stream.device()).unwrap().on(&stream);
        // Now there is scratch memory, which a later call could free.
        algorithms.sort(&mut keys).unwrap();
        theirs.begin_capture(CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        assert_eq!(refused(algorithms.sort(&mut keys), &["`with_scratch`"]), Error::ForeignCapture);
        algorithms.with_scratch(&mut memory).sort_descending(&mut keys).unwrap();
        let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        let graph = theirs.end_capture(flags).unwrap().unwrap();
        algorithms.release_scratch();
        graph.launch().unwrap();
        assert_eq!(keys.download().unwrap(), [3, 2, 1]);
    };
    in_child("", |command| if on_real_gpu() { command } else { StandIn::new().apply(command) }, body);
}

#[test]
fn the_stated_scratch_memory_is_enough_at_any_address_and_less_is_refused() {
    let device = &devices()[0];
    let algorithms = Algorithms::new(device).unwrap();
    let (mut keys, mut wide) = (device.upload(&words(1, LEN)).unwrap(), device.upload(&vec![[1_u16; 3]; LEN]).unwrap());
    let (mut bytes, mut other) = (device.zeros::<u8>(LEN).unwrap(), device.zeros::<[u16; 3]>(LEN).unwrap());
    let (flags, mut doubles) = (device.upload(&vec![true; LEN]).unwrap(), device.zeros::<f64>(LEN).unwrap());
    let check = |needed: usize, call: &mut dyn FnMut(&OnStream) -> Result<()>| {
        let mut memory = device.upload(&vec![0xff_u8; needed + 1]).unwrap();
        let error = refused(
            call(&algorithms.with_scratch(memory.slice_mut(2..).unwrap())),
            &[&format!("needs {needed} bytes")],
        );
        assert!(matches!(error, Error::ScratchTooSmall { .. }));
        device.synchronize().unwrap();
        let free = device.free_bytes().unwrap();
        let given = algorithms.with_scratch(memory.slice_mut(1..).unwrap());
        call(&given).and_then(|()| Ok(device.synchronize()?)).unwrap();
        assert!(!device.is_emulator() || free - device.free_bytes().unwrap() <= 1024);
    };
    check(scratch::reduce::<f64>(LEN), &mut |it| it.arg_max(&doubles).map(drop));
    check(scratch::scan::<f64>(LEN), &mut |it| it.inclusive_sum(&mut doubles));
    check(scratch::select::<[u16; 3]>(LEN), &mut |it| it.select(&wide, &flags, &mut other).map(drop));
    check(scratch::sort::<u8>(LEN), &mut |it| it.sort(&mut bytes));
    check(scratch::select::<u8>(LEN), &mut |it| it.unique(&bytes, &mut device.zeros(LEN)?).map(drop));
    check(scratch::sort_pairs::<u8, u32>(LEN), &mut |it| it.sort_pairs(&mut bytes, &mut keys));
    check(scratch::sort_pairs::<u8, [u16; 3]>(LEN), &mut |it| it.sort_pairs(&mut bytes, &mut wide));
    assert!(keys.download().unwrap() == words(1, LEN), "equal keys keep their values' order");
}

#[test]
fn scratch_memory_is_reused_until_it_is_released() {
    let device = Device::emulator(None).unwrap();
    let (algorithms, mut keys) = (Algorithms::new(&device).unwrap(), device.zeros::<u8>(LEN).unwrap());
    algorithms.sort(&mut keys).unwrap();
    let free = || device.synchronize().and_then(|()| device.free_bytes()).unwrap();
    let holding = free();
    algorithms.sort(keys.slice_mut(..100).unwrap()).unwrap();
    assert_eq!(free(), holding);
    algorithms.release_scratch();
    assert!(free() >= holding + LEN);
}

#[test]
fn the_driver_gets_only_the_kernels_that_are_called() {
    let device = &devices()[0];
    let algorithms = Algorithms::new(device).unwrap();
    let loaded = || Vec::from_iter(algorithms.module().loaded_groups().iter().filter_map(|group| group.name));
    assert_eq!(loaded(), [""; 0]);
    assert_eq!(algorithms.sum(device.upload(&[1_i32, -3]).unwrap()).unwrap(), -2);
    assert_eq!(loaded(), ["Sum_u32"]);
}

#[test]
fn lengths_that_differ_and_other_devices_are_refused_before_any_work() {
    let (device, other) = (Device::emulator(None).unwrap(), Device::emulator(None).unwrap());
    let (algorithms, data) = (Algorithms::new(&device).unwrap(), [3_u32, 1, 2]);
    let [mut a, mut b, mut c] = [(); 3].map(|()| device.upload(&data).unwrap());
    let (mut two, mut foreign) = (device.upload(&data[..2]).unwrap(), other.upload(&[[0_u8; 3]; 3]).unwrap());
    let (flags, foreign_stream) = (device.upload(&[true; 3]).unwrap(), other.new_stream().unwrap());
    let mut foreign_scratch = other.zeros(1 << 20).unwrap();
    for (result, words) in [
        (algorithms.sort_pairs(&mut a, &mut two), "`values` has 2 elements but needs 3, as `keys` has"),
        (algorithms.inclusive_sum_into(&a, &mut two), "`output` has 2 elements but needs 3"),
        (algorithms.sum_into(&a, &mut b), "`result` has 3 elements but needs 1"),
        (algorithms.arg_min_into(&a, b.slice_mut(..1).unwrap(), &mut c), "`index` has 3 elements but needs 1"),
        (algorithms.segmented_sum(&a, &b, &mut c), "`offsets` has 3 elements but needs 4"),
        (algorithms.segmented_arg_max(&a, &b, &mut two, &mut c), "`indices` has 3 elements but needs 2"),
        (algorithms.select(&a, flags.slice(1..).unwrap(), &mut b).map(drop), "`flags` has 2"),
        (algorithms.select(&a, &flags, &mut two).map(drop), "`selected` has 2"),
        (algorithms.partition(&a, &flags, &mut b, &mut two).map(drop), "`rejected` has 2"),
        (algorithms.unique_into(&a, &mut b, &mut c), "`count` has 3"),
        (algorithms.run_lengths(&a, &mut b, &mut two).map(drop), "`lengths` has 2"),
        (algorithms.histogram_edges(&a, &b, &mut c), "`edges` has 3 elements but needs 4"),
        (algorithms.sort_pairs(&mut a, &mut foreign), "`values` belongs to"),
        (algorithms.on(&foreign_stream).sort(&mut a), "`stream` belongs to"),
        (algorithms.with_scratch(&mut foreign_scratch).sort(&mut a), "`scratch` belongs to"),
    ] {
        // The runtime's error carries the same words.
        refused(result.map_err(warpsmith::Error::from), &[words]);
    }
    [a, b, c, two].iter().for_each(|buffer| assert_eq!(buffer.download().unwrap(), data[..buffer.len()]));
}

#[test]
fn an_input_past_the_limit_is_refused() {
    // The emulator's memory costs nothing until it is touched.
    let device = Device::emulator_with(None, |options| options.checks = false).unwrap();
    // SAFETY: only the elements that are written below are read.
    let mut bytes = unsafe { device.uninit::<u8>(MAX_LEN + 1).unwrap().assume_init() };
    bytes.slice_mut(..2).unwrap().copy_from_slice(&[2, 1]).unwrap();
    let (algorithms, mut bins) = (Algorithms::new(&device).unwrap(), device.upload(&[9]).unwrap());
    for result in [
        algorithms.sort(&mut bytes),
        algorithms.inclusive_sum(&mut bytes),
        algorithms.sum(&bytes).map(drop),
        algorithms.histogram_even(&bytes, .., &mut bins),
    ] {
        assert!(matches!(refused(result, &["at most 4294901760"]), Error::TooLong { .. }));
    }
    assert_eq!((bytes.slice(..2).unwrap().download().unwrap(), bins.download().unwrap()), (vec![2, 1], vec![9]));
}
