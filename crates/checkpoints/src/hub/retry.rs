//! Tries again what may soon work.

use std::thread;
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// With no progress between them. They wait 15 seconds in all, unless the Hub asks for more.
const RETRIES: u32 = 4;
/// The Hub counts requests in windows of five minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub(super) type Outcome<T> = std::result::Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// `wait` is what the Hub asked for.
    #[error("{cause}")]
    Passing { cause: String, wait: Option<Duration> },
    #[error("{0}")]
    Lasting(String),
    /// Of this machine: its disk, or a Ctrl-C.
    #[error(transparent)]
    Local(#[from] Error),
}

impl Failure {
    pub fn passing(cause: String) -> Self {
        Self::Passing { cause, wait: None }
    }
}

/// `attempt` sets its flag if it got further than any before, which starts the count afresh.
pub(super) fn persist<T>(mut attempt: impl FnMut(&mut bool) -> Outcome<T>) -> Outcome<T> {
    let mut retries = 0;
    loop {
        let mut has_advanced = false;
        let (cause, asked) = match attempt(&mut has_advanced) {
            Err(Failure::Passing { cause, wait }) => (cause, wait),
            outcome => return outcome,
        };
        if has_advanced {
            retries = 0;
            continue;
        }
        if retries == RETRIES {
            return Err(Failure::Lasting(format!(
                "{cause}, {} times; try again later",
                RETRIES + 1
            )));
        }
        let wait = asked.unwrap_or(Duration::from_secs(1 << retries)).min(LONGEST_WAIT);
        tracing::info!("{cause}; trying again in {} s", wait.as_secs());
        pause(wait)?;
        retries += 1;
    }
}

pub(super) fn pause(wait: Duration) -> Result<()> {
    let end = Instant::now() + wait;
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        check_interrupt()?;
        thread::sleep(left.min(Duration::from_millis(100)));
    }
    Ok(())
}

pub(super) fn check_interrupt() -> Result<()> {
    sworn_backend::Interrupt::check().map_err(|cause| Error::Model(cause.into()))
}
