use crate::sys;
use std::ffi::{CStr, CString};
use std::fmt;

/// The result of a call. A miss or a refused write is not an error.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A key, tag, path or option is out of range.
    InvalidArgument,
    /// The value is larger than [`max_value_size`](crate::Builder::max_value_size).
    TooLarge,
    /// The cache is full and may not evict, or the heap is full.
    NoMemory,
    /// A counter holds something other than an unsigned 64-bit number.
    NotANumber,
    /// The stored value is not of the type that was asked for, or a value could not
    /// be serialized.
    WrongType,
    /// The operating system refused.
    Io,
    /// The file is foreign, truncated, damaged or too new.
    BadFile,
    /// Another user owns the file, or can write to it.
    UnsafeFile,
    /// The file cannot be shared as was asked.
    Conflict,
    /// A signal handler made this call while it interrupted another.
    Reentered,
    /// The library closed the handle, as in the child of a signal handler's fork.
    Closed,
}

/// A failure, with a message that names its cause.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, String)>);

impl Error {
    /// Makes an error, as an implementation of [`FromValue`](crate::FromValue) may need to.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new((kind, message.to_string())))
    }

    /// Why the call failed.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    #[cold]
    fn from_status(status: sys::Status) -> Self {
        let kind = match status {
            7 => ErrorKind::InvalidArgument,
            8 => ErrorKind::TooLarge,
            9 => ErrorKind::NoMemory,
            10 => ErrorKind::NotANumber,
            12 => ErrorKind::BadFile,
            13 => ErrorKind::UnsafeFile,
            14 => ErrorKind::Conflict,
            16 => ErrorKind::Reentered,
            17 => ErrorKind::Closed,
            _ => ErrorKind::Io,
        };
        // SAFETY: the text ends with a NUL, and lasts until this thread's next call.
        let message = unsafe { CStr::from_ptr(sys::slabcache_message(status)) }.to_string_lossy();
        let words = message.split_inclusive([' ', '(', ')', ':', ',']);
        Self::new(kind, words.map(with_option_name).collect::<String>())
    }
}

/// The engine's messages know the options by the command's flags.
fn with_option_name(word: &str) -> String {
    let flag = word.trim_end_matches([' ', ')', ':', ',']);
    let name = match flag {
        "-m" => "memory_limit",
        "-I" => "max_value_size",
        "-f" => "growth_factor",
        "-n" => "min_chunk_size",
        "-M" => "Eviction::None",
        "--eviction" => "eviction",
        "--page-size" => "page_size",
        "--allow-other-users" => "allow_other_users",
        _ => flag,
    };
    [name, &word[flag.len()..]].concat()
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.1)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

/// Whether a call succeeded. It must follow the call at once, for the message's sake.
#[inline]
pub(crate) fn succeeded(status: sys::Status) -> Result<bool> {
    if status < sys::FIRST_ERROR { Ok(status == sys::OK) } else { Err(Error::from_status(status)) }
}

pub(crate) fn to_c_string(text: &[u8]) -> Result<CString> {
    CString::new(text)
        .map_err(|_| Error::new(ErrorKind::InvalidArgument, "a path or name cannot hold a NUL"))
}
