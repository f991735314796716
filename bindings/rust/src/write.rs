use crate::error::succeeded;
use crate::options::{to_c_tags, to_ttl_ms};
use crate::value::{INTEGER, TEXT, type_name, wrong_type};
use crate::{Cache, Cas, Error, ErrorKind, Result, ToValue, WriteOptions, sys};
use std::time::Duration;

type Extension =
    unsafe extern "C" fn(sys::Handle, *const u8, usize, *const u8, usize) -> sys::Status;
type Step = unsafe extern "C" fn(sys::Handle, *const u8, usize, u64, &mut u64) -> sys::Status;
type StepFrom = unsafe extern "C" fn(
    sys::Handle,
    *const u8,
    usize,
    u64,
    u64,
    u32,
    i64,
    &mut u64,
) -> sys::Status;

/// Writing. A TTL is a [`Duration`], or `None` for never; see [`WriteOptions`].
impl Cache {
    /// Stores a copy of the value.
    #[inline]
    pub fn set<'a>(
        &self,
        key: impl AsRef<[u8]>,
        value: impl ToValue,
        options: impl Into<WriteOptions<'a>>,
    ) -> Result<()> {
        let (key, options) = (key.as_ref(), options.into());
        if !options.tags.is_empty() || options.ttl_ms == sys::KEEP_TTL {
            return self.store(key, &value, &options, sys::ALWAYS, 0).map(drop);
        }
        let raw = value.to_value()?;
        let (data, size) = (raw.bytes.as_ptr(), raw.bytes.len());
        // SAFETY: the key and the value are valid for the lengths given.
        let status = unsafe {
            sys::slabcache_set(
                self.handle,
                key.as_ptr(),
                key.len(),
                data,
                size,
                raw.flags,
                options.ttl_ms,
            )
        };
        succeeded(status).map(drop)
    }

    /// Stores only if the key is absent. Returns whether it stored.
    pub fn add<'a>(
        &self,
        key: impl AsRef<[u8]>,
        value: impl ToValue,
        options: impl Into<WriteOptions<'a>>,
    ) -> Result<bool> {
        self.store(key.as_ref(), &value, &options.into(), sys::IF_ABSENT, 0)
    }

    /// Stores only if the key is present. Returns whether it stored.
    pub fn replace<'a>(
        &self,
        key: impl AsRef<[u8]>,
        value: impl ToValue,
        options: impl Into<WriteOptions<'a>>,
    ) -> Result<bool> {
        self.store(key.as_ref(), &value, &options.into(), sys::IF_PRESENT, 0)
    }

    /// Stores only if the item still has the token from [`get_item`](Self::get_item).
    /// Returns whether it stored.
    pub fn compare_and_swap<'a>(
        &self,
        key: impl AsRef<[u8]>,
        value: impl ToValue,
        cas: Cas,
        options: impl Into<WriteOptions<'a>>,
    ) -> Result<bool> {
        self.store(key.as_ref(), &value, &options.into(), sys::IF_SAME_CAS, cas.0)
    }

    /// Sets each key in order, with their memory accesses overlapped. After an error,
    /// some may have been stored.
    pub fn set_many(
        &self,
        entries: &[(impl AsRef<[u8]>, impl ToValue)],
        ttl: impl Into<Option<Duration>>,
    ) -> Result<()> {
        let ttl_ms = to_ttl_ms(ttl.into());
        // In parts, so that few encoded values are held at once.
        for part in entries.chunks(64) {
            let values =
                part.iter().map(|(_, value)| value.to_value()).collect::<Result<Vec<_>>>()?;
            let mut assignments: Vec<_> = (part.iter().zip(&values))
                .map(|((key, _), raw)| sys::Assignment {
                    key: key.as_ref().into(),
                    value: (*raw.bytes).into(),
                    ttl_ms,
                    flags: raw.flags,
                    status: sys::OK,
                })
                .collect();
            // SAFETY: each assignment borrows its key and value.
            succeeded(unsafe {
                sys::slabcache_set_many(self.handle, assignments.as_mut_ptr(), assignments.len())
            })?;
        }
        Ok(())
    }

    /// Extends bytes, or text with text. Returns whether the key was present.
    pub fn append(&self, key: impl AsRef<[u8]>, more: impl ToValue) -> Result<bool> {
        self.extend(sys::slabcache_append, key.as_ref(), &more)
    }

    /// As [`append`](Self::append), at the start.
    pub fn prepend(&self, key: impl AsRef<[u8]>, more: impl ToValue) -> Result<bool> {
        self.extend(sys::slabcache_prepend, key.as_ref(), &more)
    }

    /// Raises a counter, which wraps. Returns it, or `None` if it is absent.
    pub fn incr(&self, key: impl AsRef<[u8]>, delta: u64) -> Result<Option<u64>> {
        self.step(sys::slabcache_incr, key.as_ref(), delta)
    }

    /// Lowers a counter, which stops at 0. Returns it, or `None` if it is absent.
    pub fn decr(&self, key: impl AsRef<[u8]>, delta: u64) -> Result<Option<u64>> {
        self.step(sys::slabcache_decr, key.as_ref(), delta)
    }

    /// As [`incr`](Self::incr), but an absent counter first starts as `initial`, with
    /// the TTL, in the same step.
    pub fn incr_from(
        &self,
        key: impl AsRef<[u8]>,
        delta: u64,
        initial: u64,
        ttl: impl Into<Option<Duration>>,
    ) -> Result<u64> {
        self.step_from(sys::slabcache_incr_from, key.as_ref(), delta, initial, ttl.into())
    }

    /// As [`incr_from`](Self::incr_from), but lowers the counter.
    pub fn decr_from(
        &self,
        key: impl AsRef<[u8]>,
        delta: u64,
        initial: u64,
        ttl: impl Into<Option<Duration>>,
    ) -> Result<u64> {
        self.step_from(sys::slabcache_decr_from, key.as_ref(), delta, initial, ttl.into())
    }

    /// Replaces the TTL. Returns whether the key was present.
    pub fn touch(&self, key: impl AsRef<[u8]>, ttl: impl Into<Option<Duration>>) -> Result<bool> {
        let (key, ttl_ms) = (key.as_ref(), to_ttl_ms(ttl.into()));
        // SAFETY: the key is valid for the length given.
        succeeded(unsafe { sys::slabcache_touch(self.handle, key.as_ptr(), key.len(), ttl_ms) })
    }

    pub(crate) fn store(
        &self,
        key: &[u8],
        value: &dyn ToValue,
        options: &WriteOptions<'_>,
        condition: u32,
        cas: u64,
    ) -> Result<bool> {
        if options.ttl_ms == sys::KEEP_TTL
            && (condition != sys::IF_SAME_CAS || !options.tags.is_empty())
        {
            let message = "WriteOptions::keep() is for compare_and_swap(), with no tags";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let (raw, tags) = (value.to_value()?, to_c_tags(&options.tags));
        let write = sys::Write {
            size: size_of::<sys::Write>(),
            parts: &(*raw.bytes).into(),
            part_count: 1,
            tags: tags.as_ptr(),
            tag_count: tags.len(),
            ttl_ms: options.ttl_ms,
            flags: raw.flags,
            condition,
            cas,
        };
        // SAFETY: the key, the part and the tags are valid for the lengths given.
        succeeded(unsafe { sys::slabcache_store(self.handle, key.as_ptr(), key.len(), &write) })
    }

    fn extend(&self, extend: Extension, key: &[u8], more: &dyn ToValue) -> Result<bool> {
        let more = more.to_value()?;
        if type_name(more.flags).is_some() && more.flags != TEXT {
            return Err(wrong_type("a value can be extended only with bytes or text"));
        }
        let Some(flags) = self.flags_of(key)? else { return Ok(false) };
        // The result keeps its type, so it has to stay readable as that.
        if type_name(flags).is_some() && (flags, more.flags) != (TEXT, TEXT) {
            return Err(wrong_type("only bytes can be extended, or text with text"));
        }
        // SAFETY: the key and the value are valid for the lengths given.
        succeeded(unsafe {
            extend(self.handle, key.as_ptr(), key.len(), more.bytes.as_ptr(), more.bytes.len())
        })
    }

    #[inline]
    fn step(&self, step: Step, key: &[u8], delta: u64) -> Result<Option<u64>> {
        let mut count = 0;
        // SAFETY: the key is valid for the length given.
        let status = unsafe { step(self.handle, key.as_ptr(), key.len(), delta, &mut count) };
        Ok(succeeded(status)?.then_some(count))
    }

    #[inline]
    fn step_from(
        &self,
        step: StepFrom,
        key: &[u8],
        delta: u64,
        initial: u64,
        ttl: Option<Duration>,
    ) -> Result<u64> {
        let (ttl_ms, mut count) = (to_ttl_ms(ttl), 0);
        // SAFETY: the key is valid for the length given.
        succeeded(unsafe {
            step(self.handle, key.as_ptr(), key.len(), delta, initial, INTEGER, ttl_ms, &mut count)
        })?;
        Ok(count)
    }
}

/// Deleting.
impl Cache {
    /// Returns whether the key was present.
    pub fn delete(&self, key: impl AsRef<[u8]>) -> Result<bool> {
        let key = key.as_ref();
        // SAFETY: the key is valid for the length given.
        succeeded(unsafe { sys::slabcache_delete(self.handle, key.as_ptr(), key.len()) })
    }

    /// Deletes only if the item still has the token. Returns whether it deleted.
    pub fn compare_and_delete(&self, key: impl AsRef<[u8]>, cas: Cas) -> Result<bool> {
        let key = key.as_ref();
        // SAFETY: the key is valid for the length given.
        succeeded(unsafe { sys::slabcache_delete_cas(self.handle, key.as_ptr(), key.len(), cas.0) })
    }

    /// Visits every key. Returns how many it deleted.
    pub fn delete_prefix(&self, prefix: impl AsRef<[u8]>) -> Result<u64> {
        let (prefix, mut deleted) = (prefix.as_ref(), 0);
        // SAFETY: the prefix is valid for the length given.
        succeeded(unsafe {
            sys::slabcache_delete_prefix(self.handle, prefix.as_ptr(), prefix.len(), &mut deleted)
        })?;
        Ok(deleted)
    }

    /// Hides every item that has the tag, in constant time.
    pub fn invalidate(&self, tag: impl AsRef<[u8]>) -> Result<()> {
        let tag = tag.as_ref();
        // SAFETY: the tag is valid for the length given.
        succeeded(unsafe { sys::slabcache_invalidate(self.handle, tag.as_ptr(), tag.len()) })
            .map(drop)
    }

    /// Drops every item, in constant time.
    pub fn clear(&self) -> Result<()> {
        succeeded(sys::slabcache_flush_all(self.handle, 0)).map(drop)
    }
}
