use crate::{assert_fails, milliseconds, open};
use slabcache::{Cache, Error, ErrorKind, Eviction, LoadOptions, Result};
use std::future::{pending, ready};
use std::sync::Barrier;
use std::time::Duration;
use std::{panic, thread};
use tokio::task::yield_now;
use tokio::time::sleep;

fn down() -> Result<u8> {
    Err(Error::new(ErrorKind::Io, "down"))
}

/// Whether a load of "key" would start at once.
fn is_free(cache: &Cache) -> bool {
    let mut is_free = true;
    let note_wait = |pause| {
        is_free = false;
        sleep(pause)
    };
    let options = LoadOptions::new(None).timeout(milliseconds(100));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime
        .block_on(cache.get_or_load_async("key", options, note_wait, ready(down())))
        .unwrap_err();
    is_free
}

#[test]
fn one_thread_loads() {
    let (cache, _) = open();
    let start = Barrier::new(8);
    let options = LoadOptions::new(milliseconds(50)).tag("tag");
    let loader = || {
        while cache.stats()?.get_misses < 8 {
            thread::yield_now();
        }
        cache.incr_from("loads", 1, 0, None)
    };
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                start.wait();
                assert_eq!(cache.get_or_load("key", options.clone(), loader), Ok(1));
            });
        }
    });
    assert_eq!(cache.get_item::<u8>("key").unwrap().unwrap().ttl, Some(milliseconds(50)));
    cache.invalidate("tag").unwrap();
    assert_eq!(cache.contains_key("key"), Ok(false));
}

#[test]
fn a_loader_that_fails_or_panics_frees_the_key() {
    let (cache, _) = open();
    let check_and_fail = || {
        thread::scope(|scope| assert!(!scope.spawn(|| is_free(&cache)).join().unwrap()));
        down()
    };
    assert_fails(cache.get_or_load("key", None, check_and_fail), ErrorKind::Io, "down");
    assert!(is_free(&cache));
    panic::catch_unwind(|| cache.get_or_load::<u8, Error>("key", None, || panic!())).unwrap_err();
    assert!(is_free(&cache));
}

#[test]
fn a_stale_value_is_served_during_a_reload_and_after_one_fails() {
    let (cache, clock) = open();
    let options = || LoadOptions::new(milliseconds(10)).stale(milliseconds(1000));
    assert_eq!(cache.get_or_load("key", options(), || Result::Ok(1)), Ok(1));
    clock.advance(milliseconds(11));
    let reload = || {
        assert_eq!(cache.get_or_load("key", options(), || Result::Ok(2)), Ok(1));
        down()
    };
    assert_eq!(cache.get_or_load("key", options(), reload), Ok(1));
    let delete_and_fail = || cache.delete("key").and(down());
    assert_fails(cache.get_or_load("key", options(), delete_and_fail), ErrorKind::Io, "down");
}

#[test]
fn a_value_that_cannot_be_stored_is_returned() {
    let builder = Cache::builder().memory_limit(1 << 20).max_value_size(1000);
    let cache = builder.eviction(Eviction::None).build().unwrap();
    assert_eq!(cache.get_or_load("key", None, || Result::Ok(vec![0; 1001])), Ok(vec![0; 1001]));
    assert_eq!(cache.get_or_load("key", None, || cache.clear().and(Ok(1))), Ok(1));
    assert!(is_free(&cache));
    for size in [1000, 100, 30, 8, 0] {
        (0..).find(|i| cache.set(format!("{size}:{i}"), vec![0; size], None).is_err());
    }
    assert_eq!(cache.get_or_load("other", None, || Result::Ok(2)), Ok(2));
}

#[tokio::test]
async fn a_loader_may_ask_for_its_own_key() {
    let (cache, _) = open();
    let no_wait = |_| -> std::future::Ready<()> { panic!("it waited for itself") };
    let loader = async {
        yield_now().await;
        cache.get_or_load_async("key", None, no_wait, ready(Result::Ok(1))).await
    };
    assert_eq!(cache.get_or_load_async("key", None, no_wait, loader).await, Ok(1));
    let options = || LoadOptions::new(None).timeout(Duration::MAX);
    let loader = || cache.get_or_load("other", options(), || Result::Ok(2));
    assert_eq!(cache.get_or_load("other", options(), loader), Ok(2));
}

#[tokio::test]
async fn a_task_waits_until_the_loader_is_cancelled() {
    let cache: &Cache = Box::leak(Box::new(open().0));
    let options = || LoadOptions::new(None).tag("tag").timeout(Duration::MAX);
    let first =
        tokio::spawn(cache.get_or_load_async("key", options(), sleep, pending::<Result<u8>>()));
    yield_now().await;
    let cancel_first = |_| {
        first.abort();
        yield_now()
    };
    assert_eq!(
        cache.get_or_load_async("key", options(), cancel_first, ready(Result::Ok(2))).await,
        Ok(2)
    );
    assert!(first.await.unwrap_err().is_cancelled());
    assert_eq!(cache.get("key"), Ok(Some(2)));
}
