//! memcached's engine as a library, with no daemon, socket or background thread.
//!
//! A [`Cache`] is bounded by bytes, and any number of threads may use it at once.
//! Give it a path, and every process that opens that path shares it, in any
//! language. It then survives a `kill -9`, and restarts warm.
//!
//! ```
//! use slabcache::Cache;
//! use std::time::Duration;
//!
//! let cache = Cache::builder().memory_limit(16 << 20).build()?;
//! cache.set("user:1", "Ada", Duration::from_secs(30))?;
//! assert_eq!(cache.get::<String>("user:1")?.as_deref(), Some("Ada"));
//! assert_eq!(cache.incr_from("visits", 1, 0, None)?, 1);
//! # Ok::<(), slabcache::Error>(())
//! ```
//!
//! A key or tag is 1 to 8,192 bytes. A value is anything that is [`ToValue`], and
//! every read copies it out.
//!
//! # Features
//!
//! - `serde` adds `Json<T>`.
//! - `system` links the library that pkg-config finds. Without it, the crate
//!   builds the library, which takes CMake and a C++20 compiler.

#![warn(missing_docs)]

mod cache;
mod error;
mod keys;
mod load;
mod options;
mod read;
mod stats;
mod sys;
mod value;
mod write;

pub use cache::{Builder, Cache, Changes, Eviction, ManualClock, Origin};
pub use error::{Error, ErrorKind, Result};
pub use keys::Keys;
pub use options::{LoadOptions, WriteOptions};
pub use read::{Cas, Item};
pub use stats::Stats;
#[cfg(feature = "serde")]
pub use value::Json;
pub use value::{FromValue, Raw, ToValue};
