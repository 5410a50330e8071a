//! Faults, which end a run early.

use super::Threads;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    NotModelled,
    BadAccess,
    Barrier,
    StepLimit,
    /// A trap, or a jump to where there is no instruction.
    Trap,
    Race,
    Undefined,
    MissingWait,
    Misaligned,
}

impl Cause {
    pub fn code(self) -> &'static str {
        match self {
            Self::NotModelled => "E0850",
            Self::BadAccess => "E0851",
            Self::Barrier => "E0852",
            Self::StepLimit => "E0853",
            Self::Trap => "E0854",
            Self::Race => "E0856",
            Self::Undefined => "E0857",
            Self::MissingWait => "E0858",
            Self::Misaligned => "E0859",
        }
    }
}

/// Why an instruction could not be run. It is boxed, as every step returns a `Result`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(pub(super) Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Details {
    pub cause: Cause,
    pub message: String,
    /// `None` blames the first active lane.
    pub lane: Option<usize>,
    /// For a fault that is found after its instruction.
    pub at: Option<Site>,
    pub other: Option<(Site, String)>,
}

impl Fault {
    #[cold]
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self(Box::new(Details { cause, message: message.into(), lane: None, at: None, other: None }))
    }

    /// `what` is an instruction, or a feature of one.
    pub fn not_modelled(what: impl std::fmt::Display) -> Self {
        Self::new(Cause::NotModelled, format!("{what} is not modelled"))
    }

    pub fn in_lane(mut self, lane: usize) -> Self {
        self.0.lane = Some(lane);
        self
    }

    /// `does` says what happens there: "reads it".
    pub(super) fn also(mut self, site: Site, does: impl Into<String>) -> Self {
        self.0.other = Some((site, does.into()));
        self
    }

    pub(super) fn located(self, pc: usize, threads: Threads, acting: u64) -> Failure {
        let Details { cause, message, lane, at, other } = *self.0;
        let lane = lane.unwrap_or(acting.trailing_zeros() as usize % 64);
        Failure { cause, message, at: at.unwrap_or(Site { pc, thread: Some((threads, lane)) }), other }
    }
}

/// An instruction, and the lane that ran it where that matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub pc: usize,
    pub thread: Option<(Threads, usize)>,
}

/// A fault, and where in the code and in the grid it happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
    pub at: Site,
    /// A second instruction that is involved, and what it does.
    pub other: Option<(Site, String)>,
}
