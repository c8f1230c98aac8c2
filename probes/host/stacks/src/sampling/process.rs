//! Makes stacks of one process's registers, and keeps up with the libraries that it loads.

use std::io;
use std::sync::Arc;

use rankscope_data::{Activity, CodeAddress, MILLISECOND, Nanos, SECOND, Stack};

use super::now;
use crate::code::{AddressSpace, Modules, Owner};
use crate::perf::{Event, Record, Tick};
use crate::python::{self, Interpreter};
use crate::timeline::Placeholders;
use crate::unwind::{LiveMemory, Role, StackMemory, Unwinder, Unwound, classify, is_scripted};
use crate::x86_64::Registers;

pub struct Process {
    pub pid: u32,
    space: AddressSpace,
    maps_read: Nanos,
    has_mpi: bool,
    unwinder: Unwinder,
    /// The Python interpreter or why it cannot be read, and when that was tried.
    python: Option<(Result<Interpreter, String>, Nanos)>,
    /// Whether code is known to have been mapped since the maps were read.
    pub remapped: bool,
    /// Whether threads may have come or gone.
    pub threads_changed: bool,
}

impl Process {
    pub fn open(pid: u32, modules: &Modules) -> io::Result<Self> {
        let space = AddressSpace::of_process(pid, modules)?;
        let (has_mpi, unwinder) = (space.has(Owner::Mpi), Unwinder::default());
        Ok(Self {
            pid,
            space,
            maps_read: now(),
            has_mpi,
            unwinder,
            python: None,
            remapped: false,
            threads_changed: true,
        })
    }

    pub fn modules(&self) -> &Modules {
        self.space.modules()
    }

    /// Reads the maps again if they are older than `age`, and says whether it did.
    pub fn refresh(&mut self, age: Nanos) -> bool {
        let now = now();
        if now - self.maps_read < age {
            return false;
        }
        (self.maps_read, self.remapped) = (now, false);
        // The maps of a process that has ended are empty; its last ones stay useful.
        let Ok(space) = AddressSpace::of_process(self.pid, self.modules()) else { return false };
        (self.has_mpi, self.space) = (space.has(Owner::Mpi), space);
        true
    }

    pub fn locate(&mut self, address: u64) -> CodeAddress {
        if self.space.find(address).is_none() {
            self.refresh(MILLISECOND);
        }
        self.space.locate(address)
    }

    pub fn unwind_tick(&mut self, tick: &Tick, live: &mut LiveMemory) -> Unwound {
        self.unwind(tick.registers, &mut StackMemory::sampled(tick.registers.sp, tick.stack, live))
    }

    pub fn first_sample(&mut self, event: &mut Event) -> Option<Unwound> {
        let mut first = None;
        event.drain(|record| {
            if let (Record::Tick(tick), None) = (record, &first) {
                first = Some(self.unwind_tick(&tick, &mut LiveMemory::new(self.pid)));
            }
        });
        first
    }

    pub fn unwind_at_rest(&mut self, registers: Registers) -> Unwound {
        self.unwind(registers, &mut StackMemory::at_rest(&mut LiveMemory::new(self.pid)))
    }

    fn unwind(&mut self, registers: Registers, memory: &mut StackMemory) -> Unwound {
        if self.remapped || self.space.find(registers.pc).is_none() {
            self.refresh(if self.remapped { 20 * MILLISECOND } else { 200 * MILLISECOND });
        }
        let unwound = self.unwinder.unwind(&self.space, registers, memory);
        if unwound.strayed && self.refresh(SECOND) {
            return self.unwinder.unwind(&self.space, registers, memory);
        }
        unwound
    }

    pub fn stack(&self, unwound: &Unwound) -> Arc<Stack> {
        self.modules().intern(classify(&unwound.places))
    }

    /// The stack, with Python's frames, of a thread that has not moved since it was unwound.
    pub fn present_stack(&mut self, tid: u32, unwound: &Unwound) -> Arc<Stack> {
        match is_scripted(unwound).then(|| self.python_frames(tid)).flatten() {
            Some(frames) => self.modules().intern(python::under(&classify(&unwound.places), &frames)),
            None => self.stack(unwound),
        }
    }

    pub fn interpreter(&mut self) -> Option<&mut Interpreter> {
        // It may only have been starting.
        self.python.take_if(|(opened, tried)| opened.is_err() && now() - *tried > 2 * SECOND);
        self.python.get_or_insert_with(|| (Interpreter::open(self.pid), now())).0.as_mut().ok()
    }

    pub fn python_frames(&mut self, tid: u32) -> Option<Vec<CodeAddress>> {
        let modules = self.modules().clone();
        self.interpreter()?.frames(tid, &modules)
    }

    pub fn python_failure(&self) -> Option<&str> {
        self.python.as_ref()?.0.as_ref().err().map(String::as_str)
    }

    pub fn frameless(&self, activity: Activity) -> Arc<Stack> {
        self.modules().intern(Stack { activity, callee: None, frames: Vec::new(), region: None })
    }

    pub fn placeholders(&self, role: Role) -> Placeholders {
        let polling = match role {
            Role::OpenMpWorker => Activity::OpenMp,
            _ if self.has_mpi => Activity::Mpi,
            _ => Activity::User,
        };
        let asleep = if role == Role::OpenMpWorker { Activity::OpenMp } else { Activity::User };
        Placeholders {
            asleep: self.frameless(asleep),
            polling: self.frameless(polling),
            in_files: self.frameless(Activity::Io),
        }
    }
}
