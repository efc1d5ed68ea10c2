//! Runs the tables of `cuda/cases.cuh` and the valid forms of `forms.txt`: every instruction in them, on many operands, against an oracle.

use std::collections::HashSet;

use warpsmith::Grid;

use crate::harness::Loaded;
use crate::inputs::Thoroughness;
use crate::{forms, harness, inputs, real};

/// A PTX type, or one of the pseudo-types of `cases.cuh`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type(pub &'static str);

impl Type {
    pub fn element(self) -> Self {
        Self(self.0.strip_suffix("x2").unwrap_or(self.0))
    }

    pub fn is_pair(self) -> bool {
        self.element() != self
    }

    pub fn is_float(self) -> bool {
        self.0.contains('f')
    }

    pub fn is_signed(self) -> bool {
        self.0.starts_with('s')
    }

    pub fn bits(self) -> u32 {
        match self.0 {
            "none" | "pred" => 1,
            "amount" => 32,
            "e4m3" | "e5m2" => 8,
            _ if self.is_pair() => 2 * self.element().bits(),
            name => name.trim_start_matches(char::is_alphabetic).parse().unwrap(),
        }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn least(self) -> i128 {
        if self.is_signed() { -(1 << (self.bits() - 1)) } else { 0 }
    }

    pub fn greatest(self) -> i128 {
        self.least() + i128::from(self.mask())
    }

    /// The number of this integer type that is congruent to `value`.
    pub fn wrap(self, value: impl Into<i128>) -> i128 {
        value.into().wrapping_sub(self.least()).rem_euclid(1 << self.bits()) + self.least()
    }

    pub fn clamp(self, value: i128) -> i128 {
        value.clamp(self.least(), self.greatest())
    }

    /// Element `index` of a value.
    pub fn part(self, bits: u64, index: u32) -> u64 {
        (bits >> (index * self.element().bits())) & self.element().mask()
    }
}

pub struct Case {
    kernel: &'static str,
    pub opcode: &'static str,
    /// What follows a slash in the name: it tells apart cases of one instruction.
    pub variant: &'static str,
    /// The opcode, split at its dots.
    pub words: Vec<&'static str>,
    pub result: Type,
    pub operands: [Type; 4],
}

impl Case {
    pub fn has(&self, modifier: &str) -> bool {
        self.words[1..].contains(&modifier)
    }

    pub fn arity(&self) -> usize {
        self.operands.iter().filter(|ty| ty.0 != "none").count()
    }

    /// The operands with only element `index` of each.
    pub fn parts(&self, operands: [u64; 4], index: u32) -> [u64; 4] {
        let part = |ty: Type, bits| if ty.is_pair() { ty.part(bits, index) } else { bits };
        std::array::from_fn(|at| part(self.operands[at], operands[at]))
    }

    fn parse(entry: &'static str) -> Self {
        let kernel = entry.split('(').next().unwrap();
        let (marker, code) = entry.split_once("// case ").unwrap().1.split_once('\n').unwrap();
        let fields: Vec<_> = marker.split_whitespace().collect();
        let (opcode, variant) = fields[0].split_once('/').unwrap_or((fields[0], ""));
        assert!(code.contains(&format!(" {opcode} ")), "the PTX of {kernel} lacks `{opcode}`");
        let operands = [2, 3, 4, 5].map(|at| Type(fields[at]));
        Self { kernel, opcode, variant, words: opcode.split('.').collect(), result: Type(fields[1]), operands }
    }
}

/// What the ISA says about one element of a result.
#[derive(Debug)]
pub enum Expected {
    /// These bits, or if they are a NaN, any NaN.
    Bits(u64),
    /// Either of two, where the ISA does not say which.
    Either(u64, u64),
    /// A float no further from the first number than the second.
    Near(f64, f64),
    Open,
}

impl From<i128> for Expected {
    fn from(value: i128) -> Self {
        Self::Bits(value as u64)
    }
}

impl Expected {
    fn admits(&self, ty: Type, got: u64) -> bool {
        let is_nan = |bits| ty.is_float() && real::value(ty, bits).is_nan();
        match *self {
            Self::Bits(bits) => bits & ty.mask() == got || (is_nan(bits & ty.mask()) && is_nan(got)),
            Self::Either(one, other) => Self::Bits(one).admits(ty, got) || Self::Bits(other).admits(ty, got),
            Self::Near(value, tolerance) => (real::value(ty, got) - value).abs() <= tolerance,
            Self::Open => true,
        }
    }
}

/// Checks every case of a family. The oracle is asked about each element of the result in turn, the lowest first.
pub fn check(family: &str, mnemonics: &str, oracle: fn(&Case, [u64; 4], u32) -> Expected) {
    let (mut seen, mut failures) = (HashSet::new(), Vec::new());
    let tables = if family == "video" { Vec::new() } else { harness::load(family, 0) };
    let tables = tables.into_iter().map(|loaded| (loaded, Thoroughness::EveryPair));
    for (loaded, thoroughness) in tables.chain([(generate(family), Thoroughness::Sample)]) {
        for case in loaded.ptx.split(".entry ").skip(1).map(Case::parse) {
            if !seen.insert((case.opcode, case.variant, case.arity())) {
                continue;
            }
            let operands = inputs::operands(&case, thoroughness);
            let (input, output) = (loaded.upload(operands.as_flattened()), loaded.zeros::<u64>(operands.len()));
            let grid = Grid::new(operands.len() as u32 / inputs::BLOCK, inputs::BLOCK);
            loaded.launch(case.kernel, grid, &[&input.address(), &output.address()]);
            failures.extend(judge(&case, &operands, &output.download().unwrap(), oracle));
        }
    }
    for mnemonic in mnemonics.split(' ') {
        assert!(seen.iter().any(|(opcode, ..)| opcode.split('.').next() == Some(mnemonic)), "no case has `{mnemonic}`");
    }
    println!("{family}: {} cases", seen.len());
    assert!(failures.is_empty(), "{} of {} cases failed:\n{}", failures.len(), seen.len(), failures.join("\n"));
}

/// A kernel for each valid form of a family, which does what one of `cases.cuh` does. Its variant is its operands.
fn generate(family: &str) -> Loaded {
    let device = harness::newest_device();
    let (header, valid) = forms::valid_on(&device, family);
    let kernels: String = valid.iter().enumerate().map(|(index, form)| kernel(index, form)).collect();
    Loaded::generated(&device, format!("{header}\n.address_size 64\n{kernels}"))
}

fn kernel(index: usize, form: &'static forms::Form) -> String {
    let types: Vec<_> = form.operands.iter().map(|word| form.type_of(word)).collect();
    let load = |(at, &ty): (usize, &Type)| {
        let (register, offset) = (forms::register(ty, at), 8 * (at - 1));
        match ty.0 {
            "pred" => format!("ld.global.u32 x, [from+{offset}]; setp.ne.u32 {register}, x, 0;"),
            _ => format!("ld.global.b{} {register}, [from+{offset}];", ty.bits()),
        }
    };
    let loads: String = types.iter().enumerate().skip(1).map(load).collect();
    let (result, variant, store) = match form.operands[0] {
        "pred|pred" => {
            ("u32", "both".into(), "selp.u32 x, 1, 0, %pred_0; @%pred_7 or.b32 x, x, 2; st.global.u32 [to], x;".into())
        }
        _ if types[0].0 == "pred" => {
            ("pred", String::new(), "selp.u32 x, 1, 0, %pred_0; st.global.u32 [to], x;".into())
        }
        _ => {
            let variant = if form.family == "video" { form.operands.join(",") } else { String::new() };
            (types[0].0, variant, format!("st.global.b{} [to], {};", types[0].bits(), forms::register(types[0], 0)))
        }
    };
    let sources = [1, 2, 3, 4].map(|at| types.get(at).map_or("none", |ty| ty.0)).join(" ");
    let body = format!("{loads} {} {store}", form.text());
    format!(
        ".entry form_{index}(.param .u64 in, .param .u64 out) {{ // case {}/{variant} {result} {sources}
            {} .reg .b32 x, y; .reg .b64 from, to;
            mov.u32 x, %tid.x; mov.u32 y, %ctaid.x; mad.lo.u32 x, y, {}, x;
            ld.param.u64 from, [in]; mad.wide.u32 from, x, 32, from; ld.param.u64 to, [out]; mad.wide.u32 to, x, 8, to;
            {body}
        }}\n",
        form.opcode,
        forms::declarations(&body),
        inputs::BLOCK,
    )
}

fn judge(
    case: &Case,
    operands: &[[u64; 4]],
    results: &[u64],
    oracle: fn(&Case, [u64; 4], u32) -> Expected,
) -> Option<String> {
    let (mut wrong, mut pinned) = (Vec::new(), 0);
    for (&operands, &result) in operands.iter().zip(results) {
        for index in 0..=u32::from(case.result.is_pair()) {
            let (expected, got) = (oracle(case, operands, index), case.result.part(result, index));
            pinned += usize::from(!matches!(expected, Expected::Open));
            if !expected.admits(case.result.element(), got) {
                wrong.push(format!(
                    "{:x?} gave {got:x}, not {expected:x?}",
                    &case.parts(operands, index)[..case.arity()]
                ));
            }
        }
    }
    // On a card, the oracles leave the forms open that `ptxas` translates wrongly.
    let is_judged = pinned >= 100.min(operands.len() / 16) || warpsmith_test_support::on_real_gpu();
    assert!(is_judged, "the oracle leaves nearly every result of `{}` open", case.opcode);
    let examples = wrong[..wrong.len().min(3)].join("; ");
    (!wrong.is_empty()).then(|| format!("{} {}: {} wrong: {examples}", case.opcode, case.variant, wrong.len()))
}
