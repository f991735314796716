use crate::sys;
use std::time::Duration;

/// Rounds up, since the engine takes 0 for "never".
#[inline]
pub(crate) fn to_milliseconds(time: Duration) -> i64 {
    let fraction = time.subsec_nanos().div_ceil(1_000_000);
    let total = time.as_secs().saturating_mul(1000).saturating_add(fraction.into());
    total.try_into().unwrap_or(i64::MAX)
}

#[inline]
pub(crate) fn to_ttl_ms(ttl: Option<Duration>) -> i64 {
    match ttl {
        None => 0,
        Some(Duration::ZERO) => -1,
        Some(ttl) => to_milliseconds(ttl),
    }
}

pub(crate) fn to_c_tags<'a>(tags: &[&'a [u8]]) -> Vec<sys::Bytes<'a>> {
    tags.iter().map(|&tag| tag.into()).collect()
}

/// The TTL and tags of a write.
///
/// Wherever these are taken, so is a [`Duration`], or `None` for an item that never
/// expires. A TTL is rounded up to milliseconds, and one of zero expires at once.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct WriteOptions<'a> {
    pub(crate) ttl_ms: i64,
    pub(crate) tags: Vec<&'a [u8]>,
}

impl<'a> WriteOptions<'a> {
    /// With this TTL, and no tags.
    #[inline]
    pub fn new(ttl: impl Into<Option<Duration>>) -> Self {
        Self { ttl_ms: to_ttl_ms(ttl.into()), tags: Vec::new() }
    }

    /// Keeps the item's deadline and tags. Only
    /// [`compare_and_swap`](crate::Cache::compare_and_swap) accepts this.
    pub fn keep() -> Self {
        Self { ttl_ms: sys::KEEP_TTL, tags: Vec::new() }
    }

    /// Adds one of up to 16 tags, by which [`invalidate`](crate::Cache::invalidate)
    /// can hide the item.
    pub fn tag(mut self, tag: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        self.tags.push(tag.as_ref());
        self
    }
}

impl From<Duration> for WriteOptions<'_> {
    #[inline]
    fn from(ttl: Duration) -> Self {
        Self::new(ttl)
    }
}

impl From<Option<Duration>> for WriteOptions<'_> {
    #[inline]
    fn from(ttl: Option<Duration>) -> Self {
        Self::new(ttl)
    }
}

/// How a value is loaded and kept. As with [`WriteOptions`], a TTL alone will do.
#[derive(Clone, Debug)]
#[must_use]
pub struct LoadOptions<'a> {
    pub(crate) write: WriteOptions<'a>,
    pub(crate) stale_ms: i64,
    pub(crate) timeout_ms: i64,
}

impl<'a> LoadOptions<'a> {
    /// With this TTL, and no tags or stale period.
    pub fn new(ttl: impl Into<Option<Duration>>) -> Self {
        Self { write: WriteOptions::new(ttl), stale_ms: 0, timeout_ms: 60_000 }
    }

    /// Adds a tag. If it is invalidated during the load, the result is not stored.
    pub fn tag(self, tag: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { write: self.write.tag(tag), ..self }
    }

    /// For this long past the TTL, callers get the old value while one reloads.
    pub fn stale(self, period: Duration) -> Self {
        Self { stale_ms: to_milliseconds(period), ..self }
    }

    /// After waiting this long, a caller loads for itself. The default is a minute.
    pub fn timeout(self, limit: Duration) -> Self {
        Self { timeout_ms: to_milliseconds(limit), ..self }
    }
}

impl From<Duration> for LoadOptions<'_> {
    fn from(ttl: Duration) -> Self {
        Self::new(ttl)
    }
}

impl From<Option<Duration>> for LoadOptions<'_> {
    fn from(ttl: Option<Duration>) -> Self {
        Self::new(ttl)
    }
}
