//! A kernel, and the state from which its parts are written.

use fastrand::Rng;

use super::parameters::{Access, Element, Length, MAX_SLICES, Role, Scalar, Slice, pick};
use super::shapes::Shape;

/// With these, the slices and an array, a kernel stays within the parameters of a typed launch. More become fields.
const MAX_SCALAR_PARAMETERS: usize = 8;

pub struct Kernel {
    pub seed: u64,
    pub source: String,
    pub shape: Shape,
    /// Whether its launches should be long enough for a wide variant.
    pub is_elementwise: bool,
    pub block: Option<(u32, u32)>,
    /// Named `p0`, `p1` and so on.
    pub scalars: Vec<Scalar>,
    /// Named `s0`, `s1` and so on.
    pub slices: Vec<Slice>,
    /// The words of the parameter `table`, if there is one.
    pub table: Option<usize>,
}

pub struct Writer {
    pub random: Rng,
    pub kernel: Kernel,
    /// The variables in scope that indices are made from. Each is a `usize`.
    pub variables: Vec<String>,
    /// Whether the accumulator `sum` is an `f32`, and not a `u32`.
    pub is_real: bool,
    /// Whether the output is a `MaybeUninit`.
    pub is_write_only: bool,
    /// The type that most integers of the kernel have.
    pub usual_type: &'static str,
    has_struct: bool,
    body: String,
    depth: usize,
    names: usize,
}

impl Kernel {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed ^ 0x6c61_756e_6368_6573);
        let is_elementwise = random.u8(..10) < 3;
        let shape = Shape::choose(&mut random, is_elementwise);
        let block = random.bool().then(|| shape.block(&mut random));
        let (source, scalars, slices) = Default::default();
        let mut writer = Writer {
            kernel: Self { seed, source, shape, is_elementwise, block, scalars, slices, table: None },
            variables: Vec::new(),
            is_real: shape != Shape::Reduction && random.bool(),
            is_write_only: random.u8(..6) == 0,
            usual_type: pick(&mut random, &["usize", "usize", "usize", "usize", "u32", "u32", "i32", "isize", "u64"]),
            has_struct: random.u8(..3) == 0,
            body: String::new(),
            depth: 1,
            names: 0,
            random,
        };
        writer.whole_body();
        writer.finish()
    }

    /// The host's closure that launches it, which is a [`Start`](super::Start).
    pub fn start(&self) -> String {
        let number = |(index, scalar): (usize, &Scalar)| match scalar.ty {
            "bool" => format!("numbers[{index}] != 0"),
            ty => format!("numbers[{index}] as {ty}"),
        };
        let mut arguments = Vec::from_iter(self.scalars_where(false).map(number));
        let fields = Vec::from_iter(self.scalars_where(true).map(|it| format!("p{}: {}", it.0, number(it))));
        arguments.extend((!fields.is_empty()).then(|| format!("Fields{} {{ {} }}", self.seed, fields.join(", "))));
        arguments
            .extend(self.table.map(|len| format!("core::array::from_fn::<u32, {len}, _>(|k| (k * k % 61) as u32)")));
        arguments.extend(self.slices.iter().enumerate().map(|(index, slice)| {
            let (range, ty) = (format!("starts[{index}].unwrap_or(0).."), slice.element.name);
            let view = format!("s{index}.slice({range})?.cast::<{ty}>()?");
            match slice.access {
                Access::Read => format!("&{view}"),
                Access::Optional => format!("starts[{index}].and(Some(&*{view}))"),
                Access::Atomic | Access::Owned => format!("&mut s{index}.slice_mut({range})?.cast_mut::<{ty}>()?"),
            }
        }));
        let names = Vec::from_iter((0..self.slices.len()).map(|index| format!("s{index}"))).join(", ");
        format!(
            "|Call {{ module, grid, numbers, starts, buffers }}| {{\n    let [{names}] = buffers else {{ unreachable!() }};\n    \
             module.launch(kernel_{}, grid, ({},))\n}}",
            self.seed,
            arguments.join(", ")
        )
    }

    fn scalars_where(&self, is_field: bool) -> impl Iterator<Item = (usize, &Scalar)> {
        self.scalars.iter().enumerate().filter(move |(_, scalar)| scalar.is_field == is_field)
    }

    /// How the kernel's text spells a scalar.
    pub fn path(&self, scalar: usize) -> String {
        format!("{}p{scalar}", if self.scalars[scalar].is_field { "fields." } else { "" })
    }
}

impl Writer {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        pick(&mut self.random, choices)
    }

    pub fn one_in(&mut self, times: u8) -> bool {
        self.random.u8(..times) == 0
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.body += &format!("{}{}\n", "    ".repeat(self.depth), text.as_ref());
    }

    /// Writes `head { .. }`, in which there are further variables.
    pub fn scope(&mut self, head: impl AsRef<str>, variables: &[&str], inside: impl FnOnce(&mut Self)) {
        let outer = self.variables.len();
        self.line(format!("{} {{", head.as_ref()));
        self.variables.extend(variables.iter().map(ToString::to_string));
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.variables.truncate(outer);
        self.line("}");
    }

    pub fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// The index of a scalar, which is often one that the kernel has already.
    pub fn scalar_index(&mut self, role: Role) -> usize {
        let scalars = &self.kernel.scalars;
        let known = Vec::from_iter((0..scalars.len()).filter(|&index| scalars[index].role == role));
        if known.len() > 2 || !known.is_empty() && !self.one_in(3) {
            return self.pick(&known);
        }
        let ty = match role {
            Role::Flag => "bool",
            Role::Count | Role::Victim if self.one_in(4) => self.pick(&["usize", "u32", "i32", "isize", "u64"]),
            Role::Width | Role::Size | Role::Divisor | Role::Offset if self.one_in(4) => {
                self.pick(&["usize", "u32", "i32", "isize", "u64", "u8"])
            }
            _ => self.usual_type,
        };
        let is_field = self.has_struct && !self.one_in(4) || self.kernel.scalars.len() >= MAX_SCALAR_PARAMETERS;
        let is_positive = matches!(role, Role::Size | Role::Divisor) && self.one_in(8);
        self.kernel.scalars.push(Scalar { role, ty, is_field, is_positive });
        self.kernel.scalars.len() - 1
    }

    /// A scalar as a value of the type `ty`.
    pub fn scalar(&mut self, role: Role, ty: &str) -> String {
        let index = self.scalar_index(role);
        let path = self.kernel.path(index);
        if self.kernel.scalars[index].ty == ty { path } else { format!("({path} as {ty})") }
    }

    pub fn element(&mut self) -> Element {
        let rarity = if self.kernel.is_elementwise { 2 } else { 4 };
        if self.one_in(rarity) { self.pick(&Element::OTHERS) } else { self.pick(&Element::COMMON) }
    }

    /// Whether the kernel can take the slices that a further statement may need.
    pub fn has_room(&self) -> bool {
        self.kernel.slices.len() + 6 <= MAX_SLICES
    }

    pub fn new_slice(&mut self, element: Element, access: Access, length: Length) -> usize {
        self.kernel.slices.push(Slice { element, access, length });
        self.kernel.slices.len() - 1
    }

    /// A measured input of values, or of indices. It is often one that the kernel has already.
    pub fn input(&mut self, of_indices: bool) -> usize {
        let suits = |slice: &Slice| {
            (slice.access, slice.length) == (Access::Read, Length::Measured)
                && Element::INDICES.contains(&slice.element) == of_indices
                && slice.element != Element::STARTS
        };
        let known = Vec::from_iter((0..self.kernel.slices.len()).filter(|&index| suits(&self.kernel.slices[index])));
        if !known.is_empty() && (self.one_in(3) || !self.has_room()) {
            return self.pick(&known);
        }
        let element = if of_indices { self.pick(&Element::INDICES) } else { self.element() };
        self.new_slice(element, Access::Read, Length::Measured)
    }

    fn options(&mut self) -> String {
        let has_small_indices = self.one_in(6);
        let kernel = &self.kernel;
        let positive = kernel.scalars.iter().enumerate().filter(|(_, scalar)| scalar.is_positive);
        let mut terms = Vec::from_iter(positive.map(|(index, _)| format!("{} > 0", kernel.path(index))));
        for (index, slice) in kernel.slices.iter().enumerate() {
            if let Length::Output { times, is_required: true } = slice.length {
                let times = times.map_or(String::new(), |scalar| format!(" * {}", kernel.path(scalar)));
                terms.push(format!("s{index}.len() == s0.len(){times}"));
            }
        }
        terms.extend(has_small_indices.then(|| "small_indices()".into()));
        let block =
            kernel.block.map(|(x, y)| if y == 1 { format!("block = {x}") } else { format!("block = ({x}, {y})") });
        let contract = (!terms.is_empty()).then(|| format!("requires({})", terms.join(", ")));
        Vec::from_iter(block.into_iter().chain(contract)).join(", ")
    }

    fn finish(mut self) -> Kernel {
        let options = self.options();
        let (kernel, seed) = (&self.kernel, self.kernel.seed);
        let declare = |(index, scalar): (usize, &Scalar)| format!("p{index}: {}", scalar.ty);
        let mut parameters = Vec::from_iter(kernel.scalars_where(false).map(declare));
        let fields = String::from_iter(kernel.scalars_where(true).map(|it| format!(" pub {},", declare(it))));
        let mut source = String::new();
        if !fields.is_empty() {
            source = format!("#[derive(Clone, Copy, DeviceCopy)]\n#[repr(C)]\npub struct Fields{seed} {{{fields} }}\n");
            parameters.push(format!("fields: Fields{seed}"));
        }
        parameters.extend(kernel.table.map(|len| format!("table: [u32; {len}]")));
        parameters.extend(kernel.slices.iter().enumerate().map(|(index, slice)| {
            let ty = slice.element.name;
            match slice.access {
                Access::Read => format!("s{index}: &[{ty}]"),
                Access::Optional => format!("s{index}: Option<&[{ty}]>"),
                Access::Atomic => format!("s{index}: &[AtomicU32]"),
                Access::Owned if index > 0 => format!("mut s{index}: Disjoint<{ty}>"),
                Access::Owned if self.is_write_only => kernel.output(&format!("MaybeUninit<{ty}>")),
                Access::Owned => kernel.output(ty),
            }
        }));
        source +=
            &format!("#[kernel({options})]\npub fn kernel_{seed}({}) {{\n{}}}\n", parameters.join(", "), self.body);
        Kernel { source, ..self.kernel }
    }
}
