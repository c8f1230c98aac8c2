//! Proves from its stack that a stopped service thread is at rest in its event loop.

use gimli::{BaseAddresses, CfaRule, EhFrame, EhFrameHdr, NativeEndian, RegisterRule, UnwindSection};
use object::elf;
use rankscope_process::proc::Mapping;

use crate::glibc::{LIBC, LIBPTHREAD};
use crate::image::{ANY, Image};
use crate::memory::Memory;
use crate::service::{SERVICE_LIBRARIES, containing};
use crate::x86_64::{FRAME_POINTER, Frame, RETURN_ADDRESS, STACK_POINTER};

const EVENT_LIBRARIES: &[&str] = &["libevent"];
/// glibc's `poll` is up to this many frames deep. More are a libc function that polls for its own
/// ends, as the resolver does, and may hold a lock.
const WRAPPER_FRAMES: usize = 4;
/// An event loop is shallow.
const MOST_FRAMES: usize = 16;

/// The mapping of each frame, if the stack is a system call's wrapper, an event loop, and libc's
/// start of a thread. A signal handler, a callback or a constructor on it may hold any lock.
pub fn resting_stack<'a>(memory: &Memory, mappings: &'a [Mapping], top: Frame) -> Option<Vec<&'a Mapping>> {
    let in_libc = |mapping: &Mapping| mapping.is_named(LIBC) || mapping.is_named(LIBPTHREAD);
    let in_loop =
        |mapping: &Mapping| mapping.is_named(SERVICE_LIBRARIES) || mapping.is_named(EVENT_LIBRARIES);
    let mut stack = Vec::new();
    let mut next = Some(top);
    while let Some(frame) = next {
        let mapping = containing(mappings, frame.after_call.wrapping_sub(1))?;
        if stack.len() == MOST_FRAMES || !(in_libc(mapping) || in_loop(mapping)) {
            return None;
        }
        stack.push(mapping);
        next = caller(memory, &Image::of(memory, mappings, mapping).ok()?, frame)?;
    }
    let parts: Vec<_> = stack.chunk_by(|inner, outer| in_libc(inner) == in_libc(outer)).collect();
    let rests =
        matches!(parts[..], [wrapper, _, _] if in_libc(wrapper[0]) && wrapper.len() <= WRAPPER_FRAMES);
    rests.then_some(stack)
}

/// `Some(None)` at the stack's end, and `None` if the unwind tables do not tell.
fn caller(memory: &Memory, image: &Image, frame: Frame) -> Option<Option<Frame>> {
    let index_at = image.segments(elf::PT_GNU_EH_FRAME, ANY).next()?;
    let index = memory.bytes(index_at.start, index_at.end.wrapping_sub(index_at.start)).ok()?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(index_at.start);
    let index = EhFrameHdr::new(&index, NativeEndian).parse(&bases, 8).ok()?;
    let start = index.eh_frame_ptr().direct().ok()?;
    let end = image.segments(elf::PT_LOAD, ANY).find(|segment| segment.contains(&start))?.end;
    let tables = memory.bytes(start, end - start).ok()?;
    let mut context = gimli::UnwindContext::new();
    let (tables, bases) = (EhFrame::new(&tables, NativeEndian), bases.set_eh_frame(start));
    let address = frame.after_call - 1;
    let row = index.table()?.unwind_info_for_address(
        &tables,
        &bases,
        &mut context,
        address,
        EhFrame::cie_from_offset,
    );
    let row = row.ok()?;

    let stack_pointer = match *row.cfa() {
        CfaRule::RegisterAndOffset { register: STACK_POINTER, offset } => {
            frame.stack_pointer.checked_add_signed(offset)
        }
        CfaRule::RegisterAndOffset { register: FRAME_POINTER, offset } => {
            frame.frame_pointer.checked_add_signed(offset)
        }
        _ => None,
    }?;
    let saved = |offset| memory.value::<u64>(stack_pointer.checked_add_signed(offset)?).ok();
    let after_call = match row.register(RETURN_ADDRESS) {
        Some(RegisterRule::Offset(offset)) => saved(offset)?,
        Some(RegisterRule::Undefined) => return Some(None),
        _ => return None,
    };
    let frame_pointer = match row.register(FRAME_POINTER) {
        Some(RegisterRule::Offset(offset)) => saved(offset)?,
        _ => frame.frame_pointer,
    };
    Some(Some(Frame { after_call, stack_pointer, frame_pointer }))
}
