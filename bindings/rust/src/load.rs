//! Get-or-load. The engine says who loads, how long to pause and when to give up.
//! The loader is called from here, so that no panic crosses the library.

use crate::options::to_c_tags;
use crate::read::{check_read, decode, into_raw, reserve};
use crate::{Cache, Error, ErrorKind, FromValue, LoadOptions, Raw, ToValue, sys};
use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

/// Loading.
impl Cache {
    /// Returns the value, or else loads and stores it. One caller in all threads and
    /// processes loads, while the rest wait.
    ///
    /// If the loader fails or panics, all who were waiting load at once. After an
    /// error, a [stale](LoadOptions::stale) value is returned if there is one. A value
    /// that does not fit, or that a write or an invalidation has overtaken, is returned
    /// and not stored.
    pub fn get_or_load<'a, T, E>(
        &self,
        key: impl AsRef<[u8]>,
        options: impl Into<LoadOptions<'a>>,
        loader: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E>
    where
        T: ToValue + FromValue,
        E: From<Error>,
    {
        let mut load = Load::new(self, key.as_ref(), options.into());
        loop {
            match load.begin()? {
                Next::Return(raw) => return Ok(decode(load.key, raw)?),
                Next::Pause(pause) => thread::sleep(pause),
                Next::Load => break,
            }
        }
        let result = load.as_holder(loader);
        load.finish(result)
    }

    /// As [`get_or_load`](Self::get_or_load), under any runtime, whose `sleep` it takes,
    /// such as `tokio::time::sleep`. Dropping the future lets the next caller load.
    pub async fn get_or_load_async<'a, T, E, S>(
        &self,
        key: impl AsRef<[u8]>,
        options: impl Into<LoadOptions<'a>>,
        mut sleep: impl FnMut(Duration) -> S,
        loader: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E>
    where
        T: ToValue + FromValue,
        E: From<Error>,
        S: Future,
    {
        let mut load = Load::new(self, key.as_ref(), options.into());
        loop {
            let next = load.begin()?;
            match next {
                Next::Return(raw) => return Ok(decode(load.key, raw)?),
                Next::Pause(pause) => _ = sleep(pause).await,
                Next::Load => break,
            }
        }
        let mut loader = pin!(loader);
        let result = poll_fn(|context| load.as_holder(|| loader.as_mut().poll(context))).await;
        load.finish(result)
    }
}

thread_local! {
    /// The leases of the loaders that the running code was called from. A loader
    /// that asks for its own key must not wait for itself.
    static HELD_LEASES: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

enum Next {
    Return(Raw),
    Pause(Duration),
    Load,
}

/// One caller's part in a load. Dropping it gives up any lease.
struct Load<'a, 'tags> {
    cache: &'a Cache,
    key: &'a [u8],
    options: LoadOptions<'tags>,
    waiting_since: Option<Instant>,
    /// Its own, or the one that it is waiting for, or 0.
    lease: u64,
    holds_lease: bool,
    stale: Option<Raw>,
}

impl<'a, 'tags> Load<'a, 'tags> {
    fn new(cache: &'a Cache, key: &'a [u8], options: LoadOptions<'tags>) -> Self {
        Self { cache, key, options, waiting_since: None, lease: 0, holds_lease: false, stale: None }
    }

    fn begin(&mut self) -> Result<Next, Error> {
        let (mut bytes, mut item) = (Vec::<u8>::new(), sys::Item::default());
        let (tags, mut value) = (to_c_tags(&self.options.write.tags), ptr::null_mut());
        let options = sys::LoadOptions {
            size: size_of::<sys::LoadOptions>(),
            lease_ms: self.options.timeout_ms,
            wait_ms: 0,
            stale_ms: self.options.stale_ms,
            tags: tags.as_ptr(),
            tag_count: tags.len(),
            allocator: reserve,
            allocator_context: (&raw mut bytes).cast(),
        };
        let (handle, key) = (self.cache.handle, self.key);
        // SAFETY: the key and tags are valid for the lengths given, and the context is what
        // reserve() takes.
        let status = unsafe {
            sys::slabcache_load_begin_with_options(
                handle,
                key.as_ptr(),
                key.len(),
                &options,
                &mut value,
                &mut item,
                &mut self.lease,
            )
        };
        match check_read(status) {
            // With no room for a lease, each caller loads for itself.
            Err(error) if error.kind() == ErrorKind::NoMemory => return Ok(Next::Load),
            result => result?,
        };
        // SAFETY: there is a value only if the item has been read.
        let raw = (!value.is_null()).then(|| unsafe { into_raw(bytes, &item) });
        Ok(match (status, raw) {
            (sys::BUSY, _) => self.pause().map_or(Next::Load, Next::Pause),
            (sys::OK, Some(raw)) => Next::Return(raw),
            (_, stale) => {
                (self.holds_lease, self.stale) = (status == sys::LEASED, stale);
                Next::Load
            }
        })
    }

    /// `None` once the lease is not worth waiting for.
    fn pause(&mut self) -> Option<Duration> {
        let waited = self.waiting_since.get_or_insert_with(Instant::now).elapsed();
        let waited_us = waited.as_micros().try_into().unwrap_or(i64::MAX);
        let pause_us = sys::slabcache_load_pause_us(waited_us, self.options.timeout_ms);
        let is_own =
            HELD_LEASES.try_with(|leases| leases.borrow().contains(&self.lease)) == Ok(true);
        (pause_us > 0 && !is_own).then(|| Duration::from_micros(pause_us.unsigned_abs()))
    }

    // The list is gone in some destructors of a thread that is ending.
    fn as_holder<R>(&self, loader: impl FnOnce() -> R) -> R {
        struct Release;
        impl Drop for Release {
            fn drop(&mut self) {
                _ = HELD_LEASES.try_with(|leases| leases.borrow_mut().pop());
            }
        }
        let lease = if self.holds_lease { self.lease } else { 0 };
        _ = HELD_LEASES.try_with(|leases| leases.borrow_mut().push(lease));
        let _release = Release;
        loader()
    }

    fn finish<T: ToValue + FromValue, E: From<Error>>(
        mut self,
        result: Result<T, E>,
    ) -> Result<T, E> {
        let value = match result {
            Ok(value) => value,
            Err(error) => {
                let stale = if self.abandon() { self.stale.take() } else { None };
                return stale.and_then(|raw| T::from_value(raw).ok()).ok_or(error);
            }
        };
        if self.holds_lease {
            let (raw, options) = (value.to_value()?, &self.options.write);
            match self.cache.store(self.key, &raw, options, sys::IF_LEASE_HELD, self.lease) {
                Ok(_) => self.holds_lease = false,
                Err(error) if matches!(error.kind(), ErrorKind::TooLarge | ErrorKind::NoMemory) => {
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(value)
    }

    /// Gives up any lease, and returns whether it still stood.
    fn abandon(&mut self) -> bool {
        let (handle, key) = (self.cache.handle, self.key);
        // SAFETY: the key is valid for the length given.
        let abandon =
            |lease| unsafe { sys::slabcache_load_abandon(handle, key.as_ptr(), key.len(), lease) };
        mem::take(&mut self.holds_lease) && abandon(self.lease) == sys::OK
    }
}

impl Drop for Load<'_, '_> {
    fn drop(&mut self) {
        self.abandon();
    }
}
