//! Every POSIX and stdio function that is wrapped, and what its arguments mean.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::LazyLock;

use Bytes::{Character, Counted, Items, Line, Nothing, Returned, Text};
use File::{Descriptor, Input, Opened, OpenedStream, Output, Path, Stream};

/// Where a call has its file. Numbers are the indexes of arguments.
#[derive(Clone, Copy)]
pub enum File {
    Descriptor(usize),
    Stream(usize),
    Input,
    Output,
    /// In its result.
    Opened,
    OpenedStream,
    /// It works on a path, which is not read.
    Path,
}

/// How to tell the bytes that a call has moved.
#[derive(Clone, Copy)]
pub enum Bytes {
    Nothing,
    /// The result, as an `ssize_t` and as an `int`.
    Returned,
    Counted,
    /// The result, times this argument.
    Items(usize),
    /// One, unless the result is `EOF`.
    Character,
    /// The string that is the result.
    Line,
    /// The string that is the first argument, and so many more.
    Text(u64),
}

#[derive(Clone, Copy)]
pub struct Meaning {
    pub file: File,
    pub bytes: Bytes,
    /// What the call closes or replaces.
    pub ends: Option<File>,
    /// For a function that takes any number of arguments: how many are fixed, and its twin that
    /// takes the rest as a `va_list`.
    pub twin: Option<(usize, &'static CStr)>,
}

const fn plain(file: File, bytes: Bytes) -> Meaning {
    Meaning { file, bytes, ends: None, twin: None }
}

const fn ending(file: File, ends: File) -> Meaning {
    Meaning { ends: Some(ends), ..plain(file, Nothing) }
}

const fn variadic(file: File, bytes: Bytes, fixed: usize, twin: &'static CStr) -> Meaning {
    Meaning { twin: Some((fixed, twin)), ..plain(file, bytes) }
}

pub const ROWS: usize = 38;

/// A name stands for its forms that end in `64` and `_unlocked` too.
pub static FUNCTIONS: [(&str, Meaning); ROWS] = [
    ("read write readv writev __read_chk sendfile", plain(Descriptor(0), Returned)),
    ("pread pwrite preadv pwritev preadv2 pwritev2 preadv64v2 pwritev64v2", plain(Descriptor(0), Returned)),
    ("__pread_chk __pread64_chk", plain(Descriptor(0), Returned)),
    ("copy_file_range", plain(Descriptor(2), Returned)),
    ("lseek fsync fdatasync syncfs sync_file_range ftruncate fstat", plain(Descriptor(0), Nothing)),
    ("fallocate posix_fallocate flock lockf", plain(Descriptor(0), Nothing)),
    ("open openat creat mkstemp __open_2 __open64_2 __openat_2 __openat64_2", plain(Opened, Nothing)),
    ("close", ending(Descriptor(0), Descriptor(0))),
    ("dup2 dup3", ending(Descriptor(0), Descriptor(1))),
    ("stat lstat fstatat statx unlink remove rename mkdir truncate sync", plain(Path, Nothing)),
    ("fopen tmpfile", plain(OpenedStream, Nothing)),
    ("freopen", ending(OpenedStream, Stream(2))),
    ("fclose pclose", ending(Stream(0), Stream(0))),
    ("fflush fseek fseeko rewind __uflow __overflow", plain(Stream(0), Nothing)),
    ("fread fwrite", plain(Stream(3), Items(1))),
    ("__fread_chk __fread_unlocked_chk", plain(Stream(4), Items(2))),
    ("fgets", plain(Stream(2), Line)),
    ("__fgets_chk __fgets_unlocked_chk", plain(Stream(3), Line)),
    ("getline", plain(Stream(2), Returned)),
    ("getdelim __getdelim", plain(Stream(3), Returned)),
    ("fputs", plain(Stream(1), Text(0))),
    ("puts", plain(Output, Text(1))),
    ("fgetc getc _IO_getc", plain(Stream(0), Character)),
    ("fputc putc _IO_putc", plain(Stream(1), Character)),
    ("putchar", plain(Output, Character)),
    ("vfprintf __vfprintf_chk", plain(Stream(0), Counted)),
    ("vprintf __vprintf_chk", plain(Output, Counted)),
    ("vfscanf __isoc99_vfscanf __isoc23_vfscanf", plain(Stream(0), Nothing)),
    ("fprintf", variadic(Stream(0), Counted, 2, c"vfprintf")),
    ("__fprintf_chk", variadic(Stream(0), Counted, 3, c"__vfprintf_chk")),
    ("printf", variadic(Output, Counted, 1, c"vprintf")),
    ("__printf_chk", variadic(Output, Counted, 2, c"__vprintf_chk")),
    ("fscanf", variadic(Stream(0), Nothing, 2, c"vfscanf")),
    ("__isoc99_fscanf", variadic(Stream(0), Nothing, 2, c"__isoc99_vfscanf")),
    ("__isoc23_fscanf", variadic(Stream(0), Nothing, 2, c"__isoc23_vfscanf")),
    ("scanf", variadic(Input, Nothing, 1, c"vscanf")),
    ("__isoc99_scanf", variadic(Input, Nothing, 1, c"__isoc99_vscanf")),
    ("__isoc23_scanf", variadic(Input, Nothing, 1, c"__isoc23_vscanf")),
];

/// The name as the source has it, and the index of its row.
pub fn find(symbol: &str) -> Option<(&'static str, usize)> {
    let symbol = symbol.strip_suffix("64").or(symbol.strip_suffix("_unlocked")).unwrap_or(symbol);
    let (name, row) = NAMES.get_key_value(symbol)?;
    let name = ["__isoc99_", "__isoc23_", "_IO_", "__"]
        .iter()
        .fold(*name, |name, start| name.trim_start_matches(start));
    let name = ["_chk", "_2", "_unlocked", "64"].iter().fold(name, |name, end| name.trim_end_matches(end));
    Some((name, *row))
}

static NAMES: LazyLock<BTreeMap<&str, usize>> = LazyLock::new(|| {
    let rows = FUNCTIONS.iter().enumerate();
    rows.flat_map(|(row, (names, _))| names.split(' ').map(move |name| (name, row))).collect()
});
