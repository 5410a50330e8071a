//! Runs the SIMD groups of a threadgroup in turn, from barrier to barrier.

use super::turns::Turns;
use super::undefined::{Origin, Twin, reaches};
use super::waits::Outstanding;
use super::{Barrier, Cause, Dispatch, Failure, Fault, Fill, Group, Memory, Observer, Registers, Site, Step, Threads};

/// After a long run of one SIMD group the others get a short one, in case it waits for them in a loop. An endless loop
/// then comes to the step limit almost as soon as if it ran alone.
const LONG_RUN: u64 = 1 << 18;
const SHORT_RUN: u64 = 1 << 11;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    Waiting(Barrier),
    Stopped,
}

struct Running<'a> {
    threads: Threads,
    group: Box<dyn Group + 'a>,
    state: State,
    steps: u64,
    twin: Option<Twin<'a>>,
    outstanding: Outstanding,
    /// As in its [`super::races::Clock`].
    barrier: u32,
    horizon: u64,
}

type Watcher<'a, 'o> = &'a mut Option<&'o mut dyn Observer>;

pub(super) struct Threadgroup<'a, 'm> {
    dispatch: &'a Dispatch<'a>,
    turns: &'a Turns,
    number: u32,
    memory: &'a mut Memory<'m>,
    groups: Vec<Running<'a>>,
    /// The SIMD groups that have come to a barrier which has not opened.
    arrivals: Vec<(usize, Barrier)>,
}

impl<'a, 'm> Threadgroup<'a, 'm> {
    pub fn new(dispatch: &'a Dispatch, turns: &'a Turns, number: u32, memory: &'a mut Memory<'m>) -> Self {
        let program = dispatch.program;
        memory.begin(number, dispatch.threadgroup_bytes, program.private_bytes());
        let spawn = |threads| Running {
            threads,
            group: program.spawn(threads, dispatch.start.map_or(Fill::Zero, Fill::Given)),
            state: State::Ready,
            steps: 0,
            twin: dispatch.checks.then(|| Twin::new(dispatch.model, program.spawn(threads, Fill::Garbage))),
            outstanding: Outstanding::default(),
            barrier: 0,
            horizon: 0,
        };
        let groups = dispatch.grid.threads_of(number).map(spawn).collect();
        Self { dispatch, turns, number, memory, groups, arrivals: Vec::new() }
    }

    pub fn steps(&self) -> u64 {
        self.groups.iter().map(|running| running.steps).sum()
    }

    pub fn last_registers(&self) -> Registers {
        let (model, last) = (self.dispatch.model, &self.groups[self.groups.len() - 1].group);
        let registers = (0..model.registers.count).filter_map(|index| last.register(index));
        let values = registers.flat_map(|contents| (0..model.lanes).map(move |lane| contents.in_lane(lane)));
        Registers { values: values.collect(), exec: last.exec() }
    }

    pub fn run(&mut self, observer: Watcher) -> Result<(), Box<Failure>> {
        let result = self.schedule(observer);
        // A race that is still in the log came first.
        let logged = self.memory.checks.as_mut().map_or(Ok(()), |checks| checks.ordering.flush());
        logged.map_err(|fault| self.failure(0, 0, fault)).and(result)
    }

    fn schedule(&mut self, observer: Watcher) -> Result<(), Box<Failure>> {
        let is_ready = |running: &Running| running.state == State::Ready;
        loop {
            let Some(first) = self.groups.iter().position(is_ready) else {
                if self.open_last_barrier()? {
                    continue;
                }
                observer.iter_mut().for_each(|observer| observer.progress(self.turns.oldest(), self.turns.total));
                return Ok(());
            };
            if self.advance(first, LONG_RUN, observer)? {
                continue;
            }
            for index in first + 1..self.groups.len() {
                if is_ready(&self.groups[index]) {
                    self.advance(index, SHORT_RUN, observer)?;
                }
            }
            self.turns.go_on(self.number).map_err(|fault| self.failure(first, 0, fault))?;
            observer.iter_mut().for_each(|observer| observer.progress(self.turns.oldest(), self.turns.total));
        }
    }

    fn failure(&self, index: usize, pc: usize, fault: Fault) -> Box<Failure> {
        let running = &self.groups[index];
        fault.located(pc, running.threads, running.group.acting()).into()
    }

    /// Runs one SIMD group for at most `steps` steps. True if it came to a barrier or stopped.
    fn advance(&mut self, index: usize, steps: u64, observer: Watcher) -> Result<bool, Box<Failure>> {
        let (dispatch, running) = (self.dispatch, &mut self.groups[index]);
        let (pc, limit) = (running.group.pc(), dispatch.step_limit);
        let until = if running.steps < limit { limit.min(running.steps + steps) } else { limit + 1 };
        let mut watcher = observer.as_mut().filter(|observer| observer.watches(&running.threads));
        self.memory.group = index;
        let step = if dispatch.checks || watcher.is_some() {
            running.run_closely(dispatch, self.memory, until, &mut watcher)
        } else {
            running.group.run(self.memory, &mut running.steps, until).map_err(|fault| (running.group.pc(), fault))
        };
        let step = step.map_err(|(pc, fault)| self.failure(index, pc, fault))?;
        if self.groups[index].steps > limit {
            let message = format!("the step limit of {limit} instructions has been passed");
            return Err(self.failure(index, pc, Fault::new(Cause::StepLimit, message)));
        }
        match step {
            Step::Next => return Ok(false),
            Step::Stop | Step::End => self.groups[index].state = State::Stopped,
            Step::Barrier(barrier) => self.arrive(index, barrier),
        }
        Ok(true)
    }

    fn arrive(&mut self, index: usize, barrier: Barrier) {
        if !barrier.only_arrives {
            self.groups[index].state = State::Waiting(barrier);
        }
        self.arrivals.push((index, barrier));
        let arrived = self.arrivals.iter().filter(|(_, other)| other.number == barrier.number).count();
        if barrier.threads.is_some_and(|threads| arrived * self.dispatch.model.lanes >= threads.into()) {
            self.open(barrier.number);
        }
    }

    /// Called when no SIMD group can run. Returns false if all have stopped.
    fn open_last_barrier(&mut self) -> Result<bool, Box<Failure>> {
        let waiting =
            |running: &Running| if let State::Waiting(barrier) = running.state { Some(barrier) } else { None };
        let Some(barrier) = self.groups.iter().find_map(waiting) else { return Ok(false) };
        let is_lenient = self.dispatch.model.has_lenient_barriers && !self.dispatch.checks;
        let is_absent = |running: &Running| match waiting(running) {
            Some(other) => other.number != barrier.number || other.pc != barrier.pc && !is_lenient,
            None => !is_lenient,
        };
        let absent = self.groups.iter().position(is_absent);
        let other = absent.and_then(|absent| waiting(&self.groups[absent]));
        let instead = match (absent, other, barrier.threads) {
            (Some(_), Some(_), _) => "some wait at another".into(),
            (Some(_), None, _) => "some have stopped".into(),
            (None, _, Some(threads)) if !is_lenient => format!("it waits for {threads}"),
            (None, ..) => {
                self.open(barrier.number);
                return Ok(true);
            }
        };
        let fault = Fault::new(Cause::Barrier, format!("not all threads reach this barrier: {instead}"));
        let elsewhere = |fault: Fault, other: Barrier| {
            fault.also(Site { pc: other.pc as usize, thread: None }, "is where they wait")
        };
        Err(self.failure(absent.unwrap_or(0), barrier.pc as usize, other.into_iter().fold(fault, elsewhere)))
    }

    fn open(&mut self, number: u8) {
        let members: Vec<_> = self.arrivals.extract_if(.., |(_, barrier)| barrier.number == number).collect();
        let votes = members.iter().map(|(_, barrier)| u32::from(barrier.votes)).sum();
        let threads = members.iter().map(|&(index, _)| self.groups[index].group.exec().count_ones()).sum();
        let horizon = members.iter().map(|&(index, _)| self.groups[index].horizon).max().unwrap_or(0);
        let time = self.memory.checks.as_mut().map_or(0, |checks| checks.ordering.tick());
        for (index, _) in members.into_iter().filter(|(_, barrier)| !barrier.only_arrives) {
            let running = &mut self.groups[index];
            (running.state, running.barrier, running.horizon) = (State::Ready, time, horizon);
            running.group.leave_barrier(votes, threads);
            running.twin.iter_mut().for_each(|twin| twin.group.leave_barrier(votes, threads));
        }
    }
}

impl Running<'_> {
    /// As [`Group::run`], with the checks or an observer. The error has its pc.
    fn run_closely(
        &mut self,
        dispatch: &Dispatch,
        memory: &mut Memory,
        until: u64,
        observer: &mut Option<&mut &mut dyn Observer>,
    ) -> Result<Step, (usize, Fault)> {
        if let Some(clock) = memory.checks.as_mut().map(|checks| &mut checks.ordering.clock) {
            (clock.group, clock.barrier, clock.horizon) =
                (clock.first_group + self.threads.index, self.barrier, self.horizon);
        }
        let mut step = Step::Next;
        while step == Step::Next && self.steps < until {
            let pc = self.group.pc();
            if let Some(observer) = observer {
                observer.before(&self.threads, &*self.group);
                memory.journal = Some(Vec::new());
            }
            let result = self.checked_step(dispatch, memory);
            if let Some(observer) = observer {
                let written = memory.journal.take().unwrap_or_default();
                if result != Ok(Step::End) {
                    observer.after(&self.threads, pc, &*self.group, &written);
                }
            }
            step = result.map_err(|fault| (pc, fault))?;
            self.steps += u64::from(step != Step::End);
        }
        self.horizon = memory.checks.as_ref().map_or(0, |checks| checks.ordering.clock.horizon);
        Ok(step)
    }

    #[inline]
    fn checked_step(&mut self, dispatch: &Dispatch, memory: &mut Memory) -> Result<Step, Fault> {
        let (pc, acting, Dispatch { model, machine, program, .. }) = (self.group.pc(), self.group.acting(), dispatch);
        let (Some(twin), Some(checks), Some(facts)) = (&mut self.twin, &mut memory.checks, program.facts(pc)) else {
            return self.group.step(memory);
        };
        (checks.ordering.clock.pc, checks.loaded) = (pc as u32, None);
        checks.trail.clear();
        self.outstanding.step(model, *machine, facts, pc, acting)?;
        let origin = twin.origin_of_sources(&*self.group, facts, acting);
        let step = step_both(&mut *self.group, &mut *twin.group, memory, acting);
        let step = step.map_err(|fault| origin.explain(fault, model, *machine))?;
        let loaded = memory.checks.as_ref().and_then(|checks| checks.loaded);
        twin.pass_on(facts, loaded.map_or(origin, |space| Origin::Load { space, pc: pc as u32 }));
        Ok(step)
    }
}

#[inline]
fn step_both(group: &mut dyn Group, twin: &mut dyn Group, memory: &mut Memory, acting: u64) -> Result<Step, Fault> {
    let differing = acting ^ twin.acting();
    let step = group.step(memory)?;
    memory.checks.iter_mut().for_each(|checks| checks.is_twin = true);
    let other = twin.step(memory);
    memory.checks.iter_mut().for_each(|checks| checks.is_twin = false);
    let first = |lanes: u64| if lanes == 0 { acting } else { lanes }.trailing_zeros() as usize % 64;
    match other {
        Err(fault) if fault.0.cause == Cause::Undefined => Err(fault),
        Err(fault) if matches!(fault.0.cause, Cause::BadAccess | Cause::Misaligned) => {
            Err(reaches("an address", fault.0.lane.unwrap_or(first(0))))
        }
        Ok(other) if other == step && group.pc() == twin.pc() && group.exec() == twin.exec() => {
            memory.checks.as_ref().map_or(Ok(()), |checks| checks.trail.end()).map(|()| step)
        }
        _ => Err(reaches("a branch", first(differing | group.exec() ^ twin.exec()))),
    }
}
