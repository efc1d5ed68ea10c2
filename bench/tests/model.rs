//! The Rust and the C++ whose build times are compared compute the same.

use warpsmith::args::RawArgument;
use warpsmith::{Bundle, Device, Grid};
use warpsmith_bench::twins::Random;
use warpsmith_device::float::{Bf16, F16};
use warpsmith_test_support::ptx;

static RUST: Bundle = warpsmith::include_kernels!(model_kernels);

const ROWS: u32 = 3;
/// More than a block has threads, and no multiple of that.
const WIDTH: u32 = 320;
const LEN: u32 = ROWS * WIDTH;

/// What a buffer's elements are made of.
#[derive(Clone, Copy)]
enum Kind {
    Float,
    Positive,
    Half,
    Brain,
    Byte,
    /// Below [`ROWS`].
    Index,
}

impl Kind {
    fn bytes(self) -> usize {
        match self {
            Self::Byte => 1,
            Self::Half | Self::Brain => 2,
            _ => 4,
        }
    }

    fn random(self, random: &mut Random) -> Vec<u8> {
        let bits = match self {
            Self::Float => random.float().to_bits(),
            Self::Positive => random.between(0.1, 1.0).to_bits(),
            Self::Half => random.half().to_bits().into(),
            Self::Brain => Bf16::from_f32(random.float()).to_bits().into(),
            Self::Byte => random.word(),
            Self::Index => random.below(ROWS),
        };
        bits.to_le_bytes()[..self.bytes()].to_vec()
    }

    /// The number, and by how much the two sides may differ on one of about 1.
    fn read(self, bytes: &[u8]) -> (f32, f32) {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
        match self {
            Self::Float | Self::Positive => (f32::from_bits(bits), 1e-5),
            Self::Half => (F16::from_bits(bits as u16).to_f32(), 2e-3),
            Self::Brain => (Bf16::from_bits(bits as u16).to_f32(), 1e-2),
            Self::Byte | Self::Index => (bits as f32, 0.0),
        }
    }
}

#[derive(Clone, Copy)]
enum Argument {
    /// So many elements, of so many numbers each. Rust also gets the length.
    Buffer(Kind, u32, u32),
    Integer(u32),
    Real(f32),
    /// A length that only C++ needs to be told.
    Count(u32),
    Adam,
}

fn cases() -> Vec<(&'static str, Grid, Vec<Argument>)> {
    use Argument::*;
    use Kind::*;
    let of = |kind, len| Buffer(kind, len, 1);
    let (matrix, row, column, tokens) = (of(Float, LEN), of(Float, WIDTH), of(Float, ROWS), of(Index, ROWS));
    let (pairs, width, count) = (Buffer(Half, LEN, 2), Integer(WIDTH), Count(LEN));
    let (by_row, flat) = (Grid::new(ROWS, 256), Grid::new(LEN.div_ceil(256), 256));
    let (heads, cache) = (of(Float, ROWS * 64), of(Half, ROWS * 64 * 70));
    let linear =
        vec![of(Brain, 16 * 48), of(Brain, 32 * 48), of(Float, 32), of(Float, 16 * 32), Integer(32), Integer(48)];
    let chunks = |len| Buffer(Byte, len, 16);
    vec![
        ("embed", by_row, vec![tokens, of(Brain, LEN), of(Brain, LEN), matrix, width]),
        ("embed_backward", by_row, vec![tokens, matrix, matrix, width]),
        ("layer_norm", by_row, vec![matrix, row, row, matrix, width]),
        ("layer_norm_backward", by_row, vec![matrix, row, matrix, matrix, width]),
        ("add_rms_norm", by_row, vec![pairs, pairs, Buffer(Half, WIDTH, 2), pairs, width]),
        ("linear", Grid::new((2, 1), (16, 16)), linear),
        ("gelu", flat, vec![matrix, of(Brain, LEN), count]),
        ("swiglu", flat, vec![pairs, pairs, pairs, count]),
        ("rope", flat, vec![matrix, Integer(WIDTH / 2), Real(1e4), count]),
        ("attention", Grid::new(ROWS, 64).shared_bytes(4 * 70), vec![heads, cache, cache, heads, Integer(70)]),
        ("cross_entropy", by_row, vec![matrix, tokens, column, matrix, width]),
        ("adamw", flat, vec![Adam, matrix, matrix, matrix, of(Positive, LEN), count]),
        ("dropout", flat, vec![matrix, Real(0.25), Integer(7), count]),
        ("quantize", by_row, vec![matrix, of(Byte, LEN), column, width]),
        ("q8_matvec", flat, vec![chunks(ROWS * 40), column, chunks(40), column, Integer(40), Count(ROWS)]),
        ("argmax", by_row, vec![matrix, tokens, width]),
    ]
}

/// The numbers of all buffers after `launch`, which gets the same ones each time.
fn run(
    device: &Device,
    arguments: &[Argument],
    is_rust: bool,
    launch: impl Fn(&[&dyn RawArgument]),
) -> Vec<(f32, f32)> {
    let (mut random, mut buffers, mut raw) = (Random::new(), Vec::new(), Vec::<Box<dyn RawArgument>>::new());
    for &argument in arguments {
        match argument {
            Argument::Buffer(kind, len, numbers) => {
                let buffer = device.upload(&random.many(len * numbers, |it| kind.random(it)).concat()).unwrap();
                raw.push(Box::new(buffer.address()));
                raw.extend(is_rust.then(|| Box::new(len as usize) as _));
                buffers.push((kind, buffer));
            }
            Argument::Count(_) if is_rust => {}
            Argument::Integer(value) | Argument::Count(value) => raw.push(Box::new(value)),
            Argument::Real(value) => raw.push(Box::new(value)),
            Argument::Adam => {
                raw.push(Box::new(model_kernels::Adam { rate: 0.1, beta: [0.9, 0.8], decay: 0.2, step: 3.0 }))
            }
        }
    }
    launch(&Vec::from_iter(raw.iter().map(|it| &**it)));
    let bytes = Vec::from_iter(buffers.iter().map(|(kind, buffer)| (kind, buffer.download().unwrap())));
    bytes.iter().flat_map(|(kind, bytes)| bytes.chunks(kind.bytes()).map(|it| kind.read(it))).collect()
}

#[test]
fn both_sides_give_the_same_results() {
    let (device, cases) = (Device::emulator("sm_75").unwrap(), cases());
    let (rust, cuda) = (device.load(&RUST).unwrap(), device.load_ptx(warpsmith_nvcc::MODEL[0].ptx).unwrap());
    for ptx in [RUST.images()[0].ptx(), warpsmith_nvcc::MODEL[0].ptx] {
        assert_eq!(ptx::entry_names(ptx).iter().filter(|name| !name.contains('$')).count(), cases.len());
    }
    for (name, grid, arguments) in cases {
        // SAFETY: each case's sizes keep its kernel's contract, and the emulator checks every access.
        let ours = run(&device, &arguments, true, |raw| unsafe { rust.launch_raw(name, grid, raw) }.unwrap());
        // SAFETY: as above.
        let theirs = run(&device, &arguments, false, |raw| unsafe { cuda.launch_raw(name, grid, raw) }.unwrap());
        assert_ne!(ours, run(&device, &arguments, true, |_| {}), "`{name}` writes nothing");
        for (index, ((ours, tolerance), (theirs, _))) in ours.into_iter().zip(theirs).enumerate() {
            assert!(
                (ours - theirs).abs() <= tolerance * theirs.abs().max(1.0),
                "`{name}`, number {index}: {ours}, {theirs}"
            );
        }
    }
}
