//! The part of the host program that is the same for every batch: it runs each launch in each build.
//!
//! Where several threads panic, any of them may be reported. So if a build blames another thread than the reference does, the
//! reference runs that thread alone, which must then panic in the same place.

use std::fmt;
use std::num::NonZeroUsize;
use std::ops::AddAssign;

use fastrand::Rng;
use warpsmith::{Buffer, Bundle, Device, Error, Grid, KernelPanic, Module, Result};

use super::BUILDS;
use super::arguments::{Launch, longest};
use super::kernel::Kernel;
use super::parameters::{Access, MAX_SLICES};

const LAUNCHES: usize = 16;
/// The instructions of a warp of the reference. A huge scalar can make a loop all but endless, and such a launch is skipped.
const STEP_LIMIT: u64 = 30_000;
/// The other builds may take so many times more, for the tests of an audit.
const STEP_FACTOR: u64 = 30;

/// What a typed launch is made from.
pub struct Call<'a> {
    /// One of the builds.
    pub module: &'a Module,
    /// Its blocks and threads.
    pub grid: Grid,
    /// The scalars.
    pub numbers: &'a [i64],
    /// The byte at which each slice starts in its buffer, or `None` for one that is left out.
    pub starts: &'a [Option<usize>],
    /// One for each slice.
    pub buffers: &'a mut [Buffer<u8>],
}

/// Launches one kernel.
pub type Start = fn(Call) -> Result<()>;

/// All that needs the handles of a batch.
pub struct Host {
    /// In the order of [`BUILDS`].
    pub bundles: &'static [Bundle; 3],
    /// Sets the prelude's `PICKED`.
    pub pick: fn(&mut Module, [u32; 5]) -> Result<()>,
    /// Reads and clears the prelude's `NEEDS`.
    pub take_needs: fn(&mut Module) -> Result<[u64; MAX_SLICES]>,
    /// Each with its seed.
    pub kernels: &'static [(u64, Start)],
}

/// How many launches had each [ending](Self::ENDINGS) in the optimized build, and how many kernels differed.
#[derive(Clone, Copy, Default)]
pub struct Counts([usize; 7]);

impl Counts {
    const ENDINGS: [&str; 6] = ["narrow", "wide", "plain", "panicked", "refused", "endless"];

    /// Reads the last line that [`Host::run`] prints.
    pub fn parse(line: &str) -> Option<Self> {
        Some(Self(line.split(' ').map(|word| word.parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()?))
    }

    /// The kernels for which a launch differed.
    pub fn differences(self) -> usize {
        self.0[Self::ENDINGS.len()]
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, count)| *sum += count);
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts = Self::ENDINGS.iter().zip(self.0).map(|(ending, count)| format!("{count} {ending}"));
        f.write_str(&Vec::from_iter(parts).join(", "))
    }
}

enum Outcome {
    /// The entry that ran, and the buffers that it could write.
    Finished(String, Vec<(usize, Vec<u8>)>),
    Panicked(KernelPanic),
    Refused(Error),
    Endless,
    Failed(Error),
}

impl Outcome {
    fn ending(&self) -> Option<&'static str> {
        match self {
            Self::Finished(entry, _) => {
                Some(["narrow", "wide"].into_iter().find(|it| entry.ends_with(it)).unwrap_or("plain"))
            }
            Self::Panicked(_) => Some("panicked"),
            Self::Refused(_) => Some("refused"),
            Self::Endless => Some("endless"),
            Self::Failed(_) => None,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Finished(entry, _) => write!(f, "`{entry}` finishes"),
            Self::Panicked(panic) => panic.fmt(f),
            Self::Refused(error) | Self::Failed(error) => error.fmt(f),
            Self::Endless => f.write_str("it reaches the step limit"),
        }
    }
}

/// A kernel, with the contents of its slices.
struct Subject {
    kernel: Kernel,
    start: Start,
    contents: Vec<Vec<u8>>,
}

struct Build {
    bundle: &'static Bundle,
    step_limit: u64,
    /// A panic ends its device.
    loaded: Option<Module>,
}

impl Build {
    fn module(&mut self) -> Result<&mut Module> {
        let module = match self.loaded.take() {
            Some(module) => module,
            None => {
                let device = Device::emulator_with(&*self.bundle.images()[0].target().to_string(), |options| {
                    (options.step_limit, options.workers) = (Some(self.step_limit), NonZeroUsize::MIN);
                })?;
                device.load(self.bundle)?
            }
        };
        Ok(self.loaded.insert(module))
    }

    fn run(&mut self, subject: &Subject, launch: &Launch) -> Outcome {
        match self.try_run(subject, launch) {
            Ok(outcome) => outcome,
            Err(error @ Error::Contract { .. }) => Outcome::Refused(error),
            Err(error) => {
                self.loaded = None;
                match error {
                    Error::Panic(panic) if !panic.message.is_some_and(|it| it.starts_with("audit of")) => {
                        Outcome::Panicked(*panic)
                    }
                    Error::Fault { description, .. } if description.contains("step limit") => Outcome::Endless,
                    _ => Outcome::Failed(error),
                }
            }
        }
    }

    fn try_run(&mut self, subject: &Subject, launch: &Launch) -> Result<Outcome> {
        let module = &*self.module()?;
        let (device, slices) = (module.device(), &subject.kernel.slices);
        let upload = |index: usize| {
            device.upload(&launch.views[index].bytes(&subject.contents[index], slices[index].element.size))
        };
        let mut buffers = (0..slices.len()).map(upload).collect::<Result<Vec<_>>>()?;
        let starts = Vec::from_iter(launch.views.iter().map(|view| view.start));
        device.start_profile();
        (subject.start)(Call {
            module,
            grid: launch.grid(),
            numbers: &launch.numbers,
            starts: &starts,
            buffers: &mut buffers,
        })?;
        device.synchronize()?;
        let entry = device.take_profile().and_then(|mut profile| profile.entries.pop_first()).unwrap_or_default();
        let written = (0..slices.len()).filter(|&index| matches!(slices[index].access, Access::Atomic | Access::Owned));
        let written = written.map(|index| Ok((index, buffers[index].download()?))).collect::<Result<_>>()?;
        Ok(Outcome::Finished(entry, written))
    }
}

impl Host {
    /// Prints the first launch of each kernel that differs, and then a line for [`Counts::parse`].
    ///
    /// # Panics
    /// If the reference does not load.
    pub fn run(&self) {
        let mut builds = [0, 1, 2].map(|index| {
            let step_limit = if index == 0 { STEP_LIMIT } else { STEP_FACTOR * STEP_LIMIT };
            Build { bundle: &self.bundles[index], step_limit, loaded: None }
        });
        let mut counts = Counts::default();
        for &(seed, start) in self.kernels {
            let (kernel, mut random) = (Kernel::new(seed), Rng::with_seed(seed));
            let contents = kernel.slices.iter().map(|it| it.element.contents(&mut random, longest(&kernel))).collect();
            let subject = Subject { kernel, start, contents };
            for _ in 0..LAUNCHES {
                let launch = self.draw(&mut builds[0], &subject, &mut random).expect("the reference loads");
                match self.compare(&mut builds, &subject, &launch).expect("the reference loads") {
                    Ok(ending) => counts.0[Counts::ENDINGS.iter().take_while(|&&it| it != ending).count()] += 1,
                    Err(difference) => {
                        println!("kernel {seed} differs for {launch}\n{difference}\n{}", subject.kernel.source);
                        counts.0[Counts::ENDINGS.len()] += 1;
                        break;
                    }
                }
            }
        }
        println!("{}", counts.0.map(|count| count.to_string()).join(" "));
    }

    /// A launch that fails even with long slices is mostly drawn again, since it shows less.
    fn draw(&self, reference: &mut Build, subject: &Subject, random: &mut Rng) -> Result<Launch> {
        loop {
            let mut launch = Launch::draw(&subject.kernel, random);
            (self.take_needs)(reference.module()?)?;
            let needs = match reference.run(subject, &launch) {
                Outcome::Finished(..) => Some((self.take_needs)(reference.module()?)?),
                _ if random.bool() => continue,
                _ => None,
            };
            launch.fit(&subject.kernel, random, needs.as_ref().map(|needs| &needs[..]));
            return Ok(launch);
        }
    }

    /// The launch's ending, or how the builds differ.
    fn compare(
        &self,
        builds: &mut [Build; 3],
        subject: &Subject,
        launch: &Launch,
    ) -> Result<Result<&'static str, String>> {
        let [reference, others @ ..] = builds;
        let (expected, mut endings) = (reference.run(subject, launch), Vec::new());
        if matches!(expected, Outcome::Endless) {
            return Ok(Ok("endless"));
        }
        for (build, name) in others.iter_mut().zip(&BUILDS[1..]) {
            let found = build.run(subject, launch);
            let both = || format!("    {name}: {found}\n    reference: {expected}");
            let difference = match (&expected, &found) {
                (Outcome::Finished(_, expected), Outcome::Finished(entry, found)) => first_difference(expected, found)
                    .map(|difference| format!("    {name}: in `{entry}`, {difference}")),
                (Outcome::Panicked(expected), Outcome::Panicked(found)) if is_same(expected, found) => None,
                (Outcome::Panicked(_), Outcome::Panicked(found)) => {
                    match self.run_alone(reference, subject, launch, found)? {
                        Outcome::Panicked(alone) if is_same(&alone, found) => None,
                        Outcome::Endless => None,
                        alone => Some(format!("{}\n    reference, with that thread alone: {alone}", both())),
                    }
                }
                // One thread may loop while another is yet to panic.
                (Outcome::Panicked(_), Outcome::Endless) => None,
                (Outcome::Refused(expected), Outcome::Refused(found)) if expected == found => None,
                _ => Some(both()),
            };
            if let Some(difference) = difference {
                return Ok(Err(difference));
            }
            endings.extend(found.ending());
        }
        Ok(Ok(endings[0]))
    }

    fn run_alone(
        &self,
        reference: &mut Build,
        subject: &Subject,
        launch: &Launch,
        blamed: &KernelPanic,
    ) -> Result<Outcome> {
        let KernelPanic { block, thread, .. } = blamed;
        (self.pick)(reference.module()?, [1, block.x, block.y, thread.x, thread.y])?;
        let outcome = reference.run(subject, launch);
        reference.loaded = None;
        Ok(outcome)
    }
}

fn is_same(a: &KernelPanic, b: &KernelPanic) -> bool {
    (a.location, a.block, a.thread) == (b.location, b.block, b.thread)
}

fn first_difference(expected: &[(usize, Vec<u8>)], found: &[(usize, Vec<u8>)]) -> Option<String> {
    let ((slice, expected), (_, found)) = expected.iter().zip(found).find(|(expected, found)| expected != found)?;
    let mut wrong = (0..found.len()).filter(|&byte| found[byte] != expected[byte]);
    let byte = wrong.next()?;
    let (found, expected, count) = (found[byte], expected[byte], 1 + wrong.count());
    Some(format!("byte {byte} of the buffer of s{slice} is {found:#x} and not {expected:#x}; {count} bytes differ"))
}
