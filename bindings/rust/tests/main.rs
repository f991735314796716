//! One program for all the tests, so that it is linked once.

mod loading;
mod operations;
mod vectors;

use slabcache::{Cache, ErrorKind, ManualClock, Result};
use std::time::Duration;

fn open() -> (Cache, ManualClock) {
    let clock = ManualClock::default();
    let builder = Cache::builder().memory_limit(16 << 20).clock(&clock);
    (builder.build().unwrap(), clock)
}

fn milliseconds(count: u64) -> Duration {
    Duration::from_millis(count)
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}
