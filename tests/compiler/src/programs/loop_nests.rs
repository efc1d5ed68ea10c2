//! Nests of loops with every kind of exit, most of them over floats in memory, so that a gradient needs a tape.

use fastrand::Rng;

/// The `run` of [`gradients`](super::gradients).
pub fn program(seed: u64) -> String {
    let mut nest = Nest { random: Rng::with_seed(seed), loops: Vec::new(), names: 0, is_plain: seed.is_multiple_of(3) };
    let body = nest.repetition() + &nest.statement();
    format!(
        "pub fn run(x: &[f64; 4], input: &[u64; 8]) -> f64 {{
        let (mut s, mut e, mut t, words) = (*x, 0.0, x[2], &input[..3 + input[0] as usize % 5]);
        let wave = |x: f64| x / (1.0 + x * x);
        let result = |s: [f64; 4], e: f64| s[0] + 0.5 * s[1] - s[2] * s[3] + e;
        {body}result(s, e + t)\n}}\n"
    )
}

struct Nest {
    random: Rng,
    /// The counters of the loops around, which are also their labels.
    loops: Vec<String>,
    names: usize,
    /// Whether the floats stay out of memory, so that the loops need not be reversed.
    is_plain: bool,
}

impl Nest {
    fn number(&mut self) -> String {
        let word = format!("(input[{}] % 7) as usize", self.random.usize(..8));
        match self.random.choice(&self.loops) {
            Some(counter) if self.random.bool() => format!("({counter} + (input[{counter} % 8] % 5) as usize)"),
            Some(counter) if self.random.bool() => counter.clone(),
            _ => word,
        }
    }

    fn float(&mut self) -> String {
        let array = ["s", "x"][self.random.usize(..2)];
        match self.random.u8(..4) {
            _ if self.is_plain => ["e", "t", "x[0]", "x[3]"][self.random.usize(..4)].into(),
            0 => ["e", "t"][self.random.usize(..2)].into(),
            _ => format!("{array}[{} % 4]", self.number()),
        }
    }

    fn condition(&mut self) -> String {
        match self.random.u8(..4) {
            0 => format!("{} > {:?}", self.float(), 0.1 + self.random.f64()),
            1 => format!("{} == {}", self.number(), self.number()),
            2 => format!("{} > {} + 2", self.number(), self.number()),
            _ => format!("{} % 3 == 0", self.number()),
        }
    }

    fn statement(&mut self) -> String {
        match (self.random.u8(..12), self.random.choice(self.loops.clone())) {
            (0..3, _) if self.loops.len() < 3 => self.repetition(),
            (3..6, Some(label)) => {
                let jumps = [format!("break '{label}"), format!("continue '{label}"), "return result(s, e * e)".into()];
                format!("if {} {{ {} }}\n", self.condition(), jumps[self.random.usize(..5) % 3])
            }
            (6, _) => format!("if {} {{ {} }} else {{ e *= 0.9; }}\n", self.condition(), self.statement()),
            (7, _) => format!("e = 0.5 * e + {} * {};\n", self.float(), self.float()),
            (8, _) => format!("t /= 1.5; e += t * {};\n", self.float()),
            (9, _) => format!("t = t.max(0.21 * {} as f64); e += t * {};\n", self.number(), self.float()),
            _ if self.is_plain => format!("t = 0.3 * x[1] + wave({} * {});\n", self.float(), self.float()),
            _ => format!("s[{} % 4] = 0.3 * x[1] + wave({} * {});\n", self.number(), self.float(), self.float()),
        }
    }

    fn repetition(&mut self) -> String {
        self.names += 1;
        let (i, end) = (format!("i{}", self.names), format!("({} % 6)", self.number()));
        self.loops.push(i.clone());
        let (test, count) = (self.condition(), self.random.usize(1..4));
        let last = if self.is_plain { "e = wave(e + t);".into() } else { format!("e = wave(e) + 0.1 * s[{i} % 4];") };
        let body = String::from_iter((0..count).map(|_| self.statement())) + &last;
        self.loops.pop();
        let counted = |header: String| format!("let (mut {i}, mut {i}_end) = (0_usize, {end}); '{i}: {header}");
        match self.random.u8(..12) {
            0 => format!("'{i}: for {i} in 0..{end} {{ {body} }}\n"),
            1 => format!("'{i}: for {i} in (0..={end}).rev().step_by(2) {{ {body} }}\n"),
            2 => format!("'{i}: for ({i}, _) in words.iter().filter(|it| *it % 3 != 1).enumerate() {{ {body} }}\n"),
            3 => format!("'{i}: for {i} in (0..{end}).flat_map(|it| it..{end}) {{ {body} }}\n"),
            4 => format!("'{i}: for {i} in 0..words.len() {{ if {test} {{ continue }} {body} }}\n"),
            5 => counted(format!("while {i} < {i}_end {{ {i} += 1; {i}_end -= {i} % 2; {body} }}\n")),
            6 => counted(format!("while {i} < 5 && !({test}) {{ {i} += 1; {body} }}\n")),
            7 => format!("'{i}: for {i} in (3..11).take_while(|it| it % 8 != {end}) {{ {body} }}\n"),
            8 => counted(format!("while {i} != {i}_end && {i} != 8 {{ {i} += 2; {body} }}\n")),
            9 => counted(format!("while {i} as u8 != {i}_end as u8 {{ {i} += 257; {body} }}\n")),
            10 => format!("'{i}: for &{i} in words {{ let {i} = {i} as usize % 7; {body} }}\n"),
            _ => counted(format!("loop {{ {i} += 1; if {i} > 6 {{ break }} {body} if {i} >= {i}_end {{ break }} }}\n")),
        }
    }
}
