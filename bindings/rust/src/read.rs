use crate::error::succeeded;
use crate::options::to_ttl_ms;
use crate::{Cache, Error, ErrorKind, FromValue, Raw, Result, sys};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::time::Duration;
use std::{ptr, slice};

/// Stands for one value of one key. See [`Cache::compare_and_swap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cas(pub u64);

/// A value, with what the cache knows of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Item<T> {
    /// The value.
    pub value: T,
    /// Its token.
    pub cas: Cas,
    /// The time left, or `None` if it never expires.
    pub ttl: Option<Duration>,
}

/// A [`sys::Allocator`] whose context is an empty `Vec<u8>`.
pub(crate) unsafe extern "C" fn reserve(
    vec: *mut c_void,
    size: usize,
    _: *const sys::Item,
) -> *mut u8 {
    // SAFETY: the caller of the library lends the vector for the call.
    let vec = unsafe { &mut *vec.cast::<Vec<u8>>() };
    match vec.try_reserve_exact(size) {
        Ok(()) => vec.as_mut_ptr(),
        Err(_) => ptr::null_mut(),
    }
}

/// As [`succeeded`], for a read with [`reserve`].
#[inline]
pub(crate) fn check_read(status: sys::Status) -> Result<bool> {
    if status == sys::BUFFER_TOO_SMALL {
        return Err(Error::new(ErrorKind::NoMemory, "the process is out of heap memory"));
    }
    succeeded(status)
}

/// # Safety
///
/// The library must have read the item into the vector.
#[inline]
pub(crate) unsafe fn into_raw(mut bytes: Vec<u8>, item: &sys::Item) -> Raw {
    // SAFETY: it wrote that many bytes.
    unsafe { bytes.set_len(item.size) };
    Raw { bytes, flags: item.flags }
}

pub(crate) fn decode<T: FromValue>(key: &[u8], raw: Raw) -> Result<T> {
    T::from_value(raw).map_err(|error| {
        let key = key.escape_ascii();
        Error::new(error.kind(), format_args!("cannot read the value of \"{key}\": {error}"))
    })
}

/// Reading.
impl Cache {
    /// Returns a copy of the value.
    pub fn get<T: FromValue>(&self, key: impl AsRef<[u8]>) -> Result<Option<T>> {
        Ok(self.get_item(key)?.map(|item| item.value))
    }

    /// Returns the value with its CAS token and TTL.
    pub fn get_item<T: FromValue>(&self, key: impl AsRef<[u8]>) -> Result<Option<Item<T>>> {
        let key = key.as_ref();
        let (mut bytes, mut item) = (Vec::new(), sys::Item::default());
        if !self.read_growing(key, &mut bytes, &mut item)? {
            return Ok(None);
        }
        Ok(Some(Item {
            value: decode(key, Raw { bytes, flags: item.flags })?,
            cas: Cas(item.cas),
            ttl: (item.ttl_ms > 0).then(|| Duration::from_millis(item.ttl_ms.unsigned_abs())),
        }))
    }

    /// Puts the stored bytes in the buffer, in place of what it held, and returns
    /// whether the key was present. It allocates only
    /// if the buffer is too small.
    #[inline]
    pub fn get_into(&self, key: impl AsRef<[u8]>, buffer: &mut Vec<u8>) -> Result<bool> {
        let key = key.as_ref();
        let mut item = sys::Item::default();
        buffer.clear();
        let (room, capacity) = (buffer.as_mut_ptr(), buffer.capacity());
        // SAFETY: the key and the room are valid for the lengths given.
        match unsafe {
            sys::slabcache_get(self.handle, key.as_ptr(), key.len(), room, capacity, &mut item)
        } {
            sys::OK => {
                // SAFETY: the library wrote that many bytes.
                unsafe { buffer.set_len(item.size) };
                Ok(true)
            }
            sys::BUFFER_TOO_SMALL => self.read_growing(key, buffer, &mut item),
            status => succeeded(status),
        }
    }

    /// Fills the buffer with the stored bytes from `offset` on. Returns how many it
    /// copied, which is fewer if the value ends sooner. The rest costs nothing.
    pub fn get_range(
        &self,
        key: impl AsRef<[u8]>,
        offset: u64,
        buffer: &mut [u8],
    ) -> Result<Option<usize>> {
        let key = key.as_ref();
        let (room, size, mut copied) = (buffer.as_mut_ptr(), buffer.len(), 0);
        // SAFETY: the key and the room are valid for the lengths given.
        let status = unsafe {
            sys::slabcache_get_range(
                self.handle,
                key.as_ptr(),
                key.len(),
                offset,
                room,
                size,
                &mut copied,
                None,
            )
        };
        Ok(succeeded(status)?.then_some(copied))
    }

    /// Returns the value and replaces its TTL, in one step.
    pub fn get_and_touch<T: FromValue>(
        &self,
        key: impl AsRef<[u8]>,
        ttl: impl Into<Option<Duration>>,
    ) -> Result<Option<T>> {
        let (key, ttl_ms) = (key.as_ref(), to_ttl_ms(ttl.into()));
        let (mut bytes, mut item) = (Vec::<u8>::new(), sys::Item::default());
        let context = (&raw mut bytes).cast();
        // SAFETY: the key is valid for the length given, and the context is what reserve() takes.
        let status = unsafe {
            sys::slabcache_get_and_touch_into(
                self.handle,
                key.as_ptr(),
                key.len(),
                ttl_ms,
                reserve,
                context,
                &mut item,
            )
        };
        // SAFETY: after a hit, the item has been read.
        check_read(status)?.then(|| decode(key, unsafe { into_raw(bytes, &item) })).transpose()
    }

    /// Returns the value of each key, in order. The lookups overlap, which pays in a
    /// cache that is larger than the CPU's.
    pub fn get_many<T: FromValue>(&self, keys: &[impl AsRef<[u8]>]) -> Result<Vec<Option<T>>> {
        let keys: Vec<&[u8]> = keys.iter().map(AsRef::as_ref).collect();
        let mut buffers = vec![Vec::<u8>::new(); keys.len()];
        let mut lookups: Vec<_> = (keys.iter().zip(&mut buffers))
            .map(|(&key, buffer)| sys::Lookup {
                key: key.into(),
                buffer: ptr::from_mut(buffer).cast(),
                capacity: 0,
                item: sys::Item::default(),
                status: sys::OK,
            })
            .collect();
        // SAFETY: each lookup has a key, and a context of its own for reserve().
        succeeded(unsafe {
            sys::slabcache_get_many_into(self.handle, lookups.as_mut_ptr(), lookups.len(), reserve)
        })?;
        let mut values = Vec::with_capacity(keys.len());
        for ((key, bytes), lookup) in keys.iter().zip(buffers).zip(&lookups) {
            // SAFETY: after a hit, the item has been read.
            let raw = check_read(lookup.status)?.then(|| unsafe { into_raw(bytes, &lookup.item) });
            values.push(raw.map(|raw| decode(key, raw)).transpose()?);
        }
        Ok(values)
    }

    /// Calls `visit` with the index and the stored bytes of each key that is present,
    /// in order. This is the fastest read: the lookups overlap, and no value is allocated.
    pub fn get_each(
        &self,
        keys: &[impl AsRef<[u8]>],
        mut visit: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        const BATCH_SIZE: usize = 32;
        // Not a power of two, so that the slots fall in different sets of a CPU cache.
        const SLOT_SIZE: usize = 704;
        let mut slots = [const { MaybeUninit::<[u8; SLOT_SIZE]>::uninit() }; BATCH_SIZE];
        let (mut lookups, mut large) = (Vec::with_capacity(BATCH_SIZE), Vec::new());
        for (first, batch) in (0..).step_by(BATCH_SIZE).zip(keys.chunks(BATCH_SIZE)) {
            lookups.clear();
            lookups.extend(batch.iter().zip(&mut slots).map(|(key, slot)| sys::Lookup {
                key: key.as_ref().into(),
                buffer: slot.as_mut_ptr().cast(),
                capacity: SLOT_SIZE,
                item: sys::Item::default(),
                status: sys::OK,
            }));
            // SAFETY: each lookup has a key, and a slot of its capacity.
            succeeded(unsafe {
                sys::slabcache_get_many(self.handle, lookups.as_mut_ptr(), lookups.len())
            })?;
            for (index, lookup) in (first..).zip(&lookups) {
                if succeeded(lookup.status)? {
                    // SAFETY: the library wrote that many bytes to the slot.
                    visit(index, unsafe {
                        slice::from_raw_parts(lookup.buffer.cast(), lookup.item.size)
                    });
                } else if lookup.status == sys::BUFFER_TOO_SMALL
                    && self.get_into(&keys[index], &mut large)?
                {
                    visit(index, &large);
                }
            }
        }
        Ok(())
    }

    /// Whether the key is present. The value is not copied.
    pub fn contains_key(&self, key: impl AsRef<[u8]>) -> Result<bool> {
        Ok(self.get_range(key, 0, &mut [])?.is_some())
    }

    pub(crate) fn flags_of(&self, key: &[u8]) -> Result<Option<u32>> {
        let mut item = sys::Item::default();
        // SAFETY: the key is valid for the length given, and there is no room to write to.
        let status = unsafe {
            sys::slabcache_get(self.handle, key.as_ptr(), key.len(), ptr::null_mut(), 0, &mut item)
        };
        Ok((status == sys::BUFFER_TOO_SMALL || succeeded(status)?).then_some(item.flags))
    }

    /// Reads into an empty buffer.
    #[inline]
    fn read_growing(&self, key: &[u8], buffer: &mut Vec<u8>, item: &mut sys::Item) -> Result<bool> {
        let (context, mut copied) = (ptr::from_mut(buffer).cast(), 0);
        // SAFETY: the key is valid for the length given, and the context is what reserve() takes.
        let is_found = check_read(unsafe {
            sys::slabcache_get_into(
                self.handle,
                key.as_ptr(),
                key.len(),
                0,
                usize::MAX,
                reserve,
                context,
                &mut copied,
                item,
            )
        })?;
        // SAFETY: the library wrote that many bytes, which is 0 after a miss.
        unsafe { buffer.set_len(copied) };
        Ok(is_found)
    }
}
