//! Entries for functions whose arguments and result are all integers or pointers.
//!
//! Such a function leaves the vector registers free. The entry puts the return address and the
//! hook there and jumps, so the wrapper finds its stack arguments in place and adds one frame.

use std::ops::IndexMut;

use crate::slots::Hook;

pub trait Wrapper {
    /// # Safety
    /// The arguments are those of a call to the hook's target.
    unsafe fn wrap(arguments: impl Arguments, return_address: u64, hook: &Hook) -> usize;
}

/// The arguments of a call. The upper half of one that is narrower than a word is undefined.
pub trait Arguments: Copy + AsRef<[usize]> + IndexMut<usize, Output = usize> {
    /// # Safety
    /// `function` takes these arguments.
    unsafe fn pass_to(self, function: usize) -> usize;

    /// Leaves the call to another wrapper. As a wrapper's last act this is a jump, so its own
    /// quick path need not keep the arguments anywhere.
    ///
    /// # Safety
    /// As for [`Wrapper::wrap`].
    unsafe fn hand_to<W: Wrapper>(self, return_address: u64, hook: &Hook) -> usize;

    fn entry<W: Wrapper>() -> usize;
}

pub fn entry<W: Wrapper, A: Arguments>() -> usize {
    A::entry::<W>()
}

macro_rules! word {
    ($argument:ident) => {
        usize
    };
}

macro_rules! arities {
    ($($count:literal: $($argument:ident)*;)+) => {
        $(const _: () = {
            #[inline(never)]
            unsafe extern "C-unwind" fn body<W: Wrapper>($($argument: usize,)* from: f64, hook: f64) -> usize {
                // SAFETY: only a hook's stub leads here, from a slot of the hook's target.
                unsafe { W::wrap([$($argument),*], from.to_bits(), &*(hook.to_bits() as *const Hook)) }
            }

            #[unsafe(naked)]
            unsafe extern "C" fn enter<W: Wrapper>() {
                std::arch::naked_asm!(
                    ".cfi_startproc",
                    "endbr64",
                    "movq xmm0, qword ptr [rsp]",
                    "movq xmm1, r11",
                    "jmp {body}",
                    ".cfi_endproc",
                    body = sym body::<W>,
                )
            }

            impl Arguments for [usize; $count] {
                #[inline(always)]
                unsafe fn pass_to(self, function: usize) -> usize {
                    type Function = unsafe extern "C-unwind" fn($(word!($argument)),*) -> usize;
                    let [$($argument),*] = self;
                    // SAFETY: the caller vouches for the signature.
                    unsafe { std::mem::transmute::<usize, Function>(function)($($argument),*) }
                }

                #[inline(always)]
                unsafe fn hand_to<W: Wrapper>(self, return_address: u64, hook: &Hook) -> usize {
                    let ([$($argument),*], hook) = (self, std::ptr::from_ref(hook) as u64);
                    // SAFETY: the caller's promise is passed on.
                    unsafe { body::<W>($($argument,)* f64::from_bits(return_address), f64::from_bits(hook)) }
                }

                fn entry<W: Wrapper>() -> usize {
                    enter::<W> as *const () as usize
                }
            }
        };)+

        /// Like [`entry`], but compiles the wrapper for every number of arguments.
        pub fn entry_with_arity<W: Wrapper>(arity: usize) -> Option<usize> {
            match arity {
                $($count => Some(entry::<W, [usize; $count]>()),)+
                _ => None,
            }
        }
    };
}

arities! {
    0: ;
    1: a;
    2: a b;
    3: a b c;
    4: a b c d;
    5: a b c d e;
    6: a b c d e f;
    7: a b c d e f g;
    8: a b c d e f g h;
    9: a b c d e f g h i;
    10: a b c d e f g h i j;
    11: a b c d e f g h i j k;
    12: a b c d e f g h i j k l;
    13: a b c d e f g h i j k l m;
    14: a b c d e f g h i j k l m n;
}
