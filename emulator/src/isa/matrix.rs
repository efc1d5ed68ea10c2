//! `mma` and `ldmatrix`, in which a whole warp works on matrices that are spread over its lanes.

use super::Decoded;
use super::fp8::Fp8;
use crate::decode::Decoder;
use crate::exec::{Access, Direction, Failure, Mask, Reg, Registers, fail, first};
use crate::softfloat::Format;
use crate::types::Space::{self, Generic, Shared};
use crate::types::Type::{self, *};
use crate::{FaultKind, LoadError};

/// The columns of every result.
const N: usize = 8;
const MAX_K: usize = 64;

/// The shape; the types of the factors; the types of the sums; the oldest sm; ten times the oldest PTX version.
type Shape = (&'static str, &'static [&'static str], &'static [&'static str], u32, u32);

#[rustfmt::skip]
const SHAPES: &[Shape] = &[
    ("m16n8k8", &["f16"], &["f16", "f32"], 75, 65),
    ("m16n8k16", &["f16"], &["f16", "f32"], 80, 70),
    ("m16n8k8", &["bf16"], &["f32"], 80, 70),
    ("m16n8k16", &["bf16"], &["f32"], 80, 70),
    ("m16n8k4", &["tf32"], &["f32"], 80, 70),
    ("m16n8k8", &["tf32"], &["f32"], 80, 70),
    ("m16n8k32", &["e4m3", "e5m2"], &["f32"], 89, 84),
    ("m8n8k4", &["f64"], &["f64"], 80, 70),
    ("m8n8k16", &["s8", "u8"], &["s32"], 75, 65),
    ("m16n8k16", &["s8", "u8"], &["s32"], 80, 70),
    ("m16n8k32", &["s8", "u8"], &["s32"], 80, 70),
    ("m8n8k32", &["s4", "u4"], &["s32"], 75, 65),
    ("m16n8k32", &["s4", "u4"], &["s32"], 80, 70),
    ("m16n8k64", &["s4", "u4"], &["s32"], 80, 70),
];

/// A type's name, its width and its value. An `f64` holds every element, and every sum of integers, exactly.
type Element = (&'static str, usize, fn(u64) -> f64);

const ELEMENTS: &[Element] = &[
    ("f16", 16, |bits| Format::F16.value(bits)),
    ("bf16", 16, |bits| Format::BF16.value(bits)),
    ("tf32", 32, |bits| Format::TF32.value(bits >> 13)),
    ("f32", 32, |bits| f32::from_bits(bits as u32).into()),
    ("f64", 64, f64::from_bits),
    ("e4m3", 8, |bits| Fp8::E4M3.value(bits)),
    ("e5m2", 8, |bits| Fp8::E5M2.value(bits)),
    ("s32", 32, |bits| (bits as i32).into()),
    ("s8", 8, |bits| (bits as i8).into()),
    ("u8", 8, |bits| bits as f64),
    ("s4", 4, |bits| ((bits as i8) << 4 >> 4).into()),
    ("u4", 4, |bits| bits as f64),
];

/// A matrix in registers. Each group of four lanes holds one row in every eight.
struct Fragment {
    registers: Vec<Reg>,
    element: Element,
    rows: usize,
    /// How many neighbours in a row one lane holds.
    run: usize,
}

impl Fragment {
    /// Takes the next operand.
    fn take(d: &mut Decoder, element: Element, [rows, columns]: [usize; 2], role: Role) -> Result<Self, LoadError> {
        let ty = if element.1 == 64 { B64 } else { B32 };
        let per_register = ty.bits() as usize / element.1;
        let access = if role == Role::Result { Decoder::write } else { Decoder::read };
        // A sum may be a float literal, as in nvcc's PTX for one that starts at zero.
        let ty = Type::parse(element.0).filter(|ty| matches!(ty, F32 | F64)).unwrap_or(ty);
        let registers = d.vector(rows * columns / 32 / per_register, ty, access)?;
        Ok(Self { registers, element, rows, run: if role == Role::Factor { per_register } else { 2 } })
    }

    /// The lane, the bit position, the row and the column of each element of register number `index`.
    fn places(&self, index: usize) -> impl Iterator<Item = [usize; 4]> {
        let (width, bands) = (self.element.1, self.rows / 8);
        let per_register = (32 / width).max(1);
        (0..per_register).flat_map(move |part| {
            let number = index * per_register + part;
            let (run, offset) = (number / self.run, number % self.run);
            (0..32).map(move |lane| {
                [lane, part * width, run % bands * 8 + lane / 4, (run / bands * 4 + lane % 4) * self.run + offset]
            })
        })
    }

    fn read(&self, registers: &Registers, mut visit: impl FnMut(usize, usize, f64)) {
        let (_, width, value) = self.element;
        for (index, &reg) in self.registers.iter().enumerate() {
            let words = registers.get_all(reg);
            for [lane, shift, row, column] in self.places(index) {
                visit(row, column, value(words[lane] >> shift & u64::MAX >> (64 - width)));
            }
        }
    }

    fn write(&self, registers: &mut Registers, bits: impl Fn(usize, usize) -> u64) {
        for (index, &reg) in self.registers.iter().enumerate() {
            let mut words = [0; 32];
            self.places(index).for_each(|[lane, shift, row, column]| words[lane] |= bits(row, column) << shift);
            registers.set_all(reg, &words, Mask::MAX);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Factor,
    Addend,
    Result,
}

/// Takes `.sync.aligned`.
fn whole_warp(d: &mut Decoder) -> Result<impl Fn(Mask) -> Result<(), Box<Failure>> + use<>, LoadError> {
    d.choose(&["sync"])?;
    d.choose(&["aligned"])?;
    d.converge();
    let opcode = d.opcode();
    Ok(move |mask: Mask| match mask {
        Mask::MAX => Ok(()),
        _ => {
            let message = format!("`{opcode}` needs all 32 lanes of the warp, but only {mask:#010x} execute it");
            fail(FaultKind::IllegalInstruction, first(mask), message)
        }
    })
}

pub(super) fn mma(d: &mut Decoder) -> Decoded {
    let check = whole_warp(d)?;
    let shape = d.choose(&SHAPES.iter().map(|row| row.0).collect::<Vec<_>>())?;
    d.ensure(d.opcode().contains(".row.col"))?;
    d.choose(&["row"])?;
    d.choose(&["col"])?;
    let names: Vec<_> = ELEMENTS.iter().map(|element| element.0).collect();
    let mut next_type = || d.choose(&names).map(|name| ELEMENTS[names.iter().take_while(|&&it| it != name).count()]);
    let [result, a, b, c] = [next_type()?, next_type()?, next_type()?, next_type()?];
    let fits = |(name, factors, sums, ..): &&Shape| {
        *name == shape && factors.contains(&a.0) && factors.contains(&b.0) && sums.contains(&c.0) && result.0 == c.0
    };
    let &(.., sm, version) = SHAPES.iter().find(fits).ok_or_else(|| d.unsupported())?;
    d.require(sm, version)?;
    let encode: fn(f64) -> u64 = match result.0 {
        "s32" if d.flag("satfinite") => |sum| u64::from(sum as i32 as u32),
        "s32" => |sum| u64::from(sum as i64 as u32),
        "f16" => |sum| Format::F16.nearest(sum),
        "f32" => |sum| (sum as f32).to_bits().into(),
        _ => {
            d.flag("rn");
            f64::to_bits
        }
    };

    let size = |letter| shape.split(letter).nth(1).and_then(|rest| rest.split('n').next()?.parse().ok());
    let (m, k): (usize, usize) = size('m').zip(size('k')).ok_or_else(|| d.unsupported())?;
    let result = Fragment::take(d, result, [m, N], Role::Result)?;
    // The right factor lies in the lanes as its transpose would if it were the left one.
    let (a, b) = (Fragment::take(d, a, [m, k], Role::Factor)?, Fragment::take(d, b, [N, k], Role::Factor)?);
    let c = Fragment::take(d, c, [m, N], Role::Addend)?;
    // Narrower factors have exact products, and the host may lack a fast fused multiply-add.
    let step: fn(f64, f64, f64) -> f64 = if a.element.1 == 64 { f64::mul_add } else { |x, y, sum| x * y + sum };
    d.emit(move |context, mask| {
        check(mask)?;
        let registers = &mut context.warp.registers;
        let (mut rows, mut columns, mut sums) = ([[0.0; MAX_K]; 16], [[0.0; MAX_K]; N], [[0.0; N]; 16]);
        a.read(registers, |row, index, value| rows[row][index] = value);
        b.read(registers, |column, index, value| columns[column][index] = value);
        c.read(registers, |row, column, value| sums[row][column] = value);
        result.write(registers, |row, column| {
            encode((0..k).fold(sums[row][column], |sum, index| step(rows[row][index], columns[column][index], sum)))
        });
        Ok(())
    });
    Ok(())
}

pub(super) fn ldmatrix(d: &mut Decoder) -> Decoded {
    let check = whole_warp(d)?;
    d.require(75, 65)?;
    d.choose(&["m8n8"])?;
    let count = usize::from(d.choose(&["x1", "x2", "x4"])?.as_bytes()[1] - b'0');
    let (is_transposed, space) = (d.flag("trans"), d.space(&[Generic, Shared])?);
    d.ty(&[B16])?;
    let (results, address) = (d.vector(count, B32, Decoder::write)?, d.address(space)?);
    // Only the lanes that name a row need a valid address, except on sm_75.
    let naming = if d.target().sm == 75 { Mask::MAX } else { Mask::MAX >> (32 - 8 * count) };
    d.emit(move |context, mask| {
        check(mask)?;
        let addresses = address.evaluate(&context.warp.registers);
        let is_elsewhere = |&lane: &usize| address.space == Generic && Space::of(addresses[lane]) != Shared;
        if let Some(lane) = (0..8 * count).find(is_elsewhere) {
            let message = format!("`ldmatrix` reads at {:#x}, which is not in shared memory", addresses[lane]);
            return fail(FaultKind::IllegalAddress, lane, message);
        }
        let access = Access { space: address.space, direction: Direction::Read, bytes: 16 };
        let rows = context.resolve(access, &addresses, naming)?;
        for (matrix, &reg) in results.iter().enumerate() {
            let element = |row: usize, column: usize| rows.load_lane(8 * matrix + row, 2 * column, 2);
            let words = std::array::from_fn(|lane| match (lane / 4, lane % 4 * 2) {
                (column, row) if is_transposed => element(row + 1, column) << 16 | element(row, column),
                (row, column) => element(row, column + 1) << 16 | element(row, column),
            });
            context.warp.registers.set_all(reg, &words, mask);
        }
        Ok(())
    });
    Ok(())
}
