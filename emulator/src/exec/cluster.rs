//! One cluster of blocks, whose warps take turns.

use std::hash::{Hash, Hasher};

use super::barrier::Barriers;
use super::context::{ClusterState, Context, Position, WarpState, Workspace};
use super::launch::Plan;
use super::path::Stop;
use super::progress::{Activity, Fingerprint, Watch};
use super::random::Random;
use super::registers::{Mask, first};
use super::report::{Spot, coordinates};
use super::storage::Bytes;
use super::warp::Warp;
use crate::check::{Checks, Signals};
use crate::decode::{RESERVED_SHARED_ADDRESS, RESERVED_SHARED_BYTES};
use crate::memory::WRITTEN;
use crate::program::{DecodedInstruction, Site};
use crate::{Fault, FaultKind};

/// How many instructions a block may go on for after it has used an undefined value.
const SUSPICION_STEPS: u64 = 1 << 20;

/// So that looking for circles stays a small share of the time.
const STEPS_PER_HASHED_BYTE: u64 = 4;

/// What the warps of one block share.
#[derive(Default, Hash)]
pub(super) struct ThreadBlock {
    pub barriers: Barriers,
    /// How many warps have not exited.
    pub live_warps: u32,
}

/// The storage of a cluster, which is reused for one cluster after another.
pub(super) struct Cluster {
    /// Block by block. The index of a warp here is its slot.
    pub warps: Vec<(Warp, WarpState)>,
    /// The order in which they take turns.
    order: Vec<usize>,
    shared: Bytes,
    pub blocks: Vec<ThreadBlock>,
    pub state: ClusterState,
    pub checks: Option<Checks>,
    pub random: Option<Random>,
    /// The instructions of all its warps, and their number when it first used an undefined value.
    pub steps: u64,
    suspect_since: Option<u64>,
    pub watch: Watch,
    /// Whether it has come to an instruction that needs its [turn](super::turn).
    pub needs_turn: bool,
}

impl Cluster {
    pub fn new(plan: &Plan) -> Self {
        let per_block = plan.warps_per_block() as usize;
        let warps = (0..plan.cluster_blocks * per_block).map(|slot| {
            let (rank, warp) = (slot / per_block, (slot % per_block) as u32);
            let mut position = Position { warp, rank, slot, ..Position::default() };
            for lane in 0..32 {
                let thread = coordinates(u64::from(warp) * 32 + lane as u64, plan.shape.block);
                (0..3).for_each(|axis| position.threads[axis][lane] = thread[axis]);
            }
            (Warp::default(), WarpState { registers: plan.registers[rank].clone(), position, ..WarpState::default() })
        });
        Self {
            warps: warps.collect(),
            order: Vec::new(),
            shared: Bytes::new(plan.shared_len * plan.cluster_blocks as u64),
            blocks: (0..plan.cluster_blocks).map(|_| ThreadBlock::default()).collect(),
            state: ClusterState::default(),
            checks: plan.options.checks.then(|| Checks::new(plan)),
            random: None,
            steps: 0,
            suspect_since: None,
            watch: Watch::default(),
            needs_turn: false,
        }
    }

    pub fn start(&mut self, plan: &Plan, index: u64) {
        self.shared.reset();
        // NVIDIA's libraries count on the driver to clear the memory that it reserves.
        if let Some(slot) = plan.shared.iter().find(|slot| slot.name == RESERVED_SHARED_ADDRESS) {
            for start in (0..plan.cluster_blocks as u64).map(|rank| rank * plan.shared_len + slot.offset) {
                let range = start as usize..(start + RESERVED_SHARED_BYTES) as usize;
                let [bytes, states] = self.shared.halves();
                bytes[range.clone()].fill(0);
                states[range].fill(WRITTEN);
            }
        }
        self.state = ClusterState::default();
        self.order.clear();
        self.order.extend(0..self.warps.len());
        self.blocks.fill_with(|| ThreadBlock { barriers: Barriers::default(), live_warps: plan.warps_per_block() });
        let first_block = index * plan.cluster_blocks as u64;
        self.checks.iter_mut().for_each(|checks| checks.start(plan, first_block));
        self.random = plan.options.seed.map(|seed| Random::new(seed, index));
        (self.steps, self.needs_turn) = (0, false);
        self.watch.reset(0);
        for (number, warps) in (first_block..).zip(self.warps.chunks_mut(plan.warps_per_block() as usize)) {
            let block = plan.block_at(number);
            for (warp, state) in warps {
                let threads = (plan.threads_per_block() - 32 * state.position.warp).min(32);
                (state.position.block, state.position.block_index) = (block, number);
                warp.start(plan, state, Mask::MAX >> (32 - threads));
            }
        }
    }

    pub fn is_finished(&self) -> bool {
        self.state.exited.count_ones() as usize == self.blocks.len()
    }

    /// About how much host memory it takes.
    pub fn bytes(&self, plan: &Plan) -> u64 {
        plan.cluster_bytes + self.warps.iter().map(|(_, state)| 2 * state.local.bytes.len() as u64).sum::<u64>()
    }

    /// Gives each warp that can run one turn, and says whether any wrote global memory. Without `signals` the warps
    /// stop at instructions that need the cluster's turn.
    pub fn run_time_slice(
        &mut self,
        plan: &Plan,
        workspace: &mut Workspace,
        signals: Option<&mut Signals>,
    ) -> Result<bool, Box<Fault>> {
        let (mut activity, has_turn) = (self.watch.begin_slice(), signals.is_some());
        let result = self.run_warps(plan, workspace, signals, &mut activity);
        self.needs_turn |= activity.is_at_gate;
        let is_finished = self.is_finished();
        if let Some(Checks { suspicion: suspicion @ Some(_), .. }) = &mut self.checks {
            let is_overdue = self.steps - *self.suspect_since.get_or_insert(self.steps) > SUSPICION_STEPS;
            let is_due = match &result {
                Err(fault) => fault.kind != FaultKind::DataRace,
                Ok(()) => is_finished || (activity.is_at_gate && has_turn) || activity.polled_global || is_overdue,
            };
            suspicion.take_if(|_| is_due).map_or(Ok(()), Err)?;
        }
        result?;
        if is_finished {
            return Ok(activity.wrote_global);
        }
        if plan.block_step_limit.is_some_and(|limit| self.steps > limit) {
            return Err(self.runaway(plan, "its block has executed"));
        }
        if self.watch.note(&mut activity, self.steps, STEPS_PER_HASHED_BYTE * plan.state_bytes) {
            self.watch.look(self.steps, self.fingerprint());
        }
        Ok(activity.wrote_global)
    }

    fn run_warps(
        &mut self,
        plan: &Plan,
        workspace: &mut Workspace,
        mut signals: Option<&mut Signals>,
        activity: &mut Activity,
    ) -> Result<(), Box<Fault>> {
        self.random.iter_mut().for_each(|random| random.shuffle(&mut self.order));
        let mut has_moved = false;
        for position in 0..self.warps.len() {
            let index = self.order[position];
            let (warp, state) = &mut self.warps[index];
            if !warp.can_run() && !warp.is_blocked() {
                continue;
            }
            let (before, rank) = (state.steps, state.position.rank);
            let mut context = Context {
                plan,
                warp: state,
                shared: &mut self.shared,
                cluster: &mut self.state,
                activity,
                workspace,
                checks: self.checks.as_mut(),
                signals: signals.as_deref_mut(),
                random: self.random.as_mut(),
                step: DecodedInstruction::none(),
                first_site: 0,
                caller: None,
            };
            let mut result = warp.unblock(&mut context);
            if result.is_ok() && !warp.can_run() {
                continue;
            }
            has_moved = true;
            result = result.and_then(|()| warp.run(&mut context));
            let (has_exited, has_arrived) = (warp.alive == 0, warp.is_all_at_barrier());
            if result.is_ok() && has_exited && self.blocks[rank].live_warps == 1 {
                // These failures name their own places.
                result = context.end_block().map_err(|failure| Stop { failure, site: Site::default() });
            }
            self.steps += state.steps - before;
            result.map_err(|stop| self.report(plan, index, stop))?;
            if has_exited {
                self.blocks[rank].live_warps -= 1;
                self.open_barriers(plan, rank)?;
            } else if has_arrived {
                self.arrive(plan, index)?;
            }
            if self.state.has_arrivals {
                self.open_cluster_barrier();
            }
        }
        if self.is_finished() || self.warps.iter().any(|(warp, _)| warp.can_run() || (has_moved && warp.is_blocked())) {
            return Ok(());
        }
        // A wait within a warp is blamed first, since it holds up any barrier.
        let in_warp = self.warps.iter().enumerate().find_map(|(index, (warp, _))| Some((index, warp.stalled(plan)?)));
        let (index, stop) = in_warp.unwrap_or_else(|| self.stalled_barrier(plan));
        Err(self.report(plan, index, stop))
    }

    /// The fault for a block that repeats the same states for ever.
    pub fn endless(&self, plan: &Plan) -> Box<Fault> {
        let waiting = self.warps.iter().enumerate().filter(|(_, (warp, _))| warp.alive != 0);
        let mut starved =
            waiting.filter_map(|(slot, (warp, state))| Some((slot, state.missing_bytes?, warp.running_path()?)));
        if let Some((slot, bytes, path)) = starved.next() {
            let how = if bytes > 0 { "more" } else { "fewer" };
            let message = format!(
                "wrong transaction count: the thread waits for ever at an `mbarrier` that expects {} bytes {how} than \
                 its copies have brought; give `expect_tx` the size of all the copies of the phase",
                bytes.abs()
            );
            return self.report(plan, slot, path.stop(plan, FaultKind::TransactionCount, first(path.mask), message));
        }
        let message = "deadlock: the thread repeats a loop without end, and no thread changes what it reads";
        self.stop_anywhere(plan, FaultKind::Deadlock, message.into())
    }

    /// The fault for a block that is past the default step limit.
    pub fn runaway(&self, plan: &Plan, what: &str) -> Box<Fault> {
        let limit = plan.block_step_limit.unwrap_or_default();
        let message = format!("step limit: {what} more than {limit} instructions; {}", super::warp::STEP_LIMIT_HELP);
        self.stop_anywhere(plan, FaultKind::StepLimit, message)
    }

    fn stop_anywhere(&self, plan: &Plan, kind: FaultKind, message: String) -> Box<Fault> {
        if let Some(suspicion) = self.checks.as_ref().and_then(|checks| checks.suspicion.clone()) {
            return suspicion;
        }
        let running = self.warps.iter().enumerate().find_map(|(index, (warp, _))| Some((index, warp.running_path()?)));
        let (index, path) = running.expect("a block that is not deadlocked has a warp that can run");
        self.report(plan, index, path.stop(plan, kind, first(path.mask), message))
    }

    fn fingerprint(&self) -> u64 {
        let mut hasher = Fingerprint::default();
        (self.shared.as_slice(), &self.blocks, self.state.transfers.count()).hash(&mut hasher);
        for (warp, state) in &self.warps {
            warp.fingerprint(&mut hasher);
            state.registers.fingerprint(&mut hasher);
            (&state.local, state.attendance).hash(&mut hasher);
        }
        hasher.finish()
    }

    pub fn report(&self, plan: &Plan, index: usize, Stop { failure, site }: Stop) -> Box<Fault> {
        let ((warp, state), lane) = (&self.warps[index], failure.lane);
        let site = plan.locate(site, warp.calls.located(plan, lane));
        plan.fault(
            *failure,
            Spot { block: state.position.block_index, thread: 32 * state.position.warp + lane as u32, site },
        )
    }
}
