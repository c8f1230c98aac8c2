//! Messages, collectives and one-sided calls, followed from posting to completion.

use std::collections::{BTreeSet, VecDeque};

use rankscope_contract::{self as contract, ANY, EPOCH, ListId, OWN_RANK, Record, Shared, WHOLE_LIST};
use rankscope_data::{
    Collective, Direction, Lifetime, Message, Pattern, Rank, Trace, WindowAction, WindowCall,
};
use rustc_hash::FxHashMap;

use super::lists::Lists;

/// Marks, as its posting call, an operation that turned out not to have happened.
const VOID: u32 = u32::MAX;

/// Most one-sided calls in a trace, each counted once for each peer.
const MOST_WINDOW_CALLS: usize = 1 << 22;

/// An index into the messages or the collectives.
#[derive(Clone, Copy)]
enum Operation {
    Message(u32),
    Collective(u32),
}

/// What a call or a request does. Only the Sendrecv family does two things.
#[derive(Clone, Copy, Default)]
struct Request {
    operations: [Option<Operation>; 2],
    cancelled: bool,
    poster: u32,
}

/// How many requests with one handle are searched for a thread's own.
const MOST_SHARING: usize = 64;

/// What a thread's current call is about.
#[derive(Default)]
pub struct Pending {
    /// Its own operations until they are posted, or those of the request that it just completed.
    current: Request,
    awaited: Vec<u64>,
    /// Tells the thread from others: one more than the index of its first call that posted a request.
    thread: u32,
}

impl Pending {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.current = Request::default();
        self.awaited.clear();
    }

    #[inline(always)]
    fn add(&mut self, operation: Operation) {
        let operations = &mut self.current.operations;
        operations[usize::from(operations[0].is_some())] = Some(operation);
    }
}

/// The peers of a window's epochs.
#[derive(Default)]
struct Epochs {
    posted: Vec<Rank>,
    started: Vec<Rank>,
    accessed: BTreeSet<Rank>,
}

pub struct Operations<'a> {
    lists: Lists<'a>,
    messages: Vec<Message>,
    collectives: Vec<Collective>,
    window_calls: Vec<WindowCall>,
    /// A queue, because libraries give one handle to all requests that are complete at once, and
    /// because another thread may get a handle before the call that freed it has returned.
    requests: FxHashMap<u64, VecDeque<Request>>,
    matched: FxHashMap<u64, Message>,
    epochs: FxHashMap<u64, Epochs>,
}

impl<'a> Operations<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        Self {
            lists: Lists::new(shared),
            messages: Vec::new(),
            collectives: Vec::new(),
            window_calls: Vec::new(),
            requests: FxHashMap::default(),
            matched: FxHashMap::default(),
            epochs: FxHashMap::default(),
        }
    }

    /// Skips a record that makes no sense.
    #[inline(always)]
    pub fn read(&mut self, pending: &mut Pending, call: u32, record: Record) {
        self.try_read(pending, call, record);
    }

    #[inline(always)]
    fn try_read(&mut self, pending: &mut Pending, call: u32, record: Record) -> Option<()> {
        let lifetime = Lifetime { posted: call, completed: Some(call) };
        match record {
            Record::Message { direction, members, peer, tag, buffer } => {
                let communicator = self.lists.communicator(members)?;
                let peer = if peer == ANY { None } else { Some(self.lists.peer(communicator, peer)?) };
                let direction = match direction {
                    contract::Direction::Send => Direction::Send,
                    contract::Direction::Receive => Direction::Receive,
                    contract::Direction::Peek => Direction::Peek,
                };
                let tag = (tag != ANY).then_some(tag);
                self.add_message(
                    pending,
                    Message { direction, peer, tag, communicator, bytes: 0, buffer, lifetime },
                );
            }
            Record::Collective { pattern, members, root } => {
                let collective = self.collective(pattern, members, root, lifetime)?;
                pending.add(Operation::Collective(self.collectives.len() as u32));
                self.collectives.push(collective);
            }
            Record::Window { action, members, peer, window } => {
                self.add_window_calls(call, action, members, peer, window)?
            }
            Record::Size { bytes } => match pending.current.operations[0]? {
                Operation::Message(index) => self.messages[index as usize].bytes = bytes,
                Operation::Collective(index) => self.collectives[index as usize].bytes = bytes,
            },
            Record::Status { cancelled: true, .. } if pending.current.cancelled => self.void(pending),
            Record::Status { source, tag, bytes, .. } => {
                let index = self.incoming(pending.current)?;
                let message = &mut self.messages[index];
                message.peer = message.peer.or_else(|| self.lists.peer(message.communicator, source));
                message.tag = message.tag.or((tag != ANY).then_some(tag));
                message.bytes = bytes;
            }
            Record::Failed => self.void(pending),
            Record::Posted { request } => {
                if pending.thread == 0 {
                    pending.thread = call + 1;
                }
                let posted = Request { poster: pending.thread, ..std::mem::take(&mut pending.current) };
                self.change(posted, |lifetime| lifetime.completed = None);
                self.requests.entry(request).or_default().push_back(posted);
            }
            Record::Awaits { request } => pending.awaited.push(request),
            Record::Completed { request } => {
                pending.current = self.take(request, pending.thread).unwrap_or_default();
                self.change(pending.current, |lifetime| lifetime.completed = Some(call));
            }
            Record::Cancelled { request } => self.requests.get_mut(&request)?.front_mut()?.cancelled = true,
            Record::Released { request } => {
                let released = self.take(request, pending.thread).filter(|request| request.cancelled)?;
                self.change(released, |lifetime| lifetime.posted = VOID);
            }
            Record::Matched { message } => {
                _ = self.matched.insert(message, self.messages[self.incoming(pending.current)?])
            }
            Record::Claims { message } => {
                let found = self.matched.remove(&message)?;
                self.add_message(pending, Message { direction: Direction::Receive, lifetime, ..found });
            }
            Record::Enter { .. } | Record::Exit { .. } | Record::Run { .. } => {}
        }
        Some(())
    }

    #[inline(always)]
    fn add_message(&mut self, pending: &mut Pending, message: Message) {
        pending.add(Operation::Message(self.messages.len() as u32));
        self.messages.push(message);
    }

    /// The index of the request's receive or peek.
    #[inline(always)]
    fn incoming(&self, request: Request) -> Option<usize> {
        let Operation::Message(index) = request.operations[1].or(request.operations[0])? else { return None };
        Some(index as usize).filter(|&index| self.messages[index].direction != Direction::Send)
    }

    /// Of several requests with this handle, the thread's own is the one that it means.
    #[inline(always)]
    fn take(&mut self, request: u64, thread: u32) -> Option<Request> {
        let queue = self.requests.get_mut(&request)?;
        let own = queue.iter().take(MOST_SHARING).position(|request| request.poster == thread);
        queue.remove(own.unwrap_or(0))
    }

    #[inline(always)]
    fn change(&mut self, request: Request, change: impl Fn(&mut Lifetime)) {
        for operation in request.operations.into_iter().flatten() {
            change(match operation {
                Operation::Message(index) => &mut self.messages[index as usize].lifetime,
                Operation::Collective(index) => &mut self.collectives[index as usize].lifetime,
            });
        }
    }

    /// Takes back what has been said about the call so far.
    pub fn void(&mut self, pending: &mut Pending) {
        self.change(pending.current, |lifetime| lifetime.posted = VOID);
        pending.clear();
    }

    /// Ties the requests that an open call awaits to it.
    pub fn still_waiting(&mut self, pending: &Pending, call: u32) {
        for &request in &pending.awaited {
            let awaited = self.take(request, pending.thread).unwrap_or_default();
            self.change(awaited, |lifetime| lifetime.completed = Some(call));
        }
    }

    fn collective(
        &mut self,
        pattern: contract::Pattern,
        members: ListId,
        root: i32,
        lifetime: Lifetime,
    ) -> Option<Collective> {
        let communicator = self.lists.communicator(members)?;
        let root_rank = || {
            if root == OWN_RANK {
                self.lists.own_rank(communicator)
            } else {
                self.lists.peer(communicator, root)
            }
        };
        let pattern = match pattern {
            contract::Pattern::Barrier => Pattern::Barrier,
            contract::Pattern::AllToAll => Pattern::AllToAll,
            contract::Pattern::FromRoot => Pattern::FromRoot(root_rank()?),
            contract::Pattern::ToRoot => Pattern::ToRoot(root_rank()?),
            contract::Pattern::Scan => Pattern::Scan,
            contract::Pattern::Neighbours => Pattern::Neighbours,
            contract::Pattern::Fence => Pattern::Fence,
            contract::Pattern::File => Pattern::File,
        };
        let neighbours = if pattern == Pattern::Neighbours {
            Some(self.lists.neighbours(communicator, root as ListId)?)
        } else {
            None
        };
        Some(Collective { pattern, communicator, bytes: 0, neighbours, lifetime })
    }

    fn add_window_calls(
        &mut self,
        call: u32,
        action: contract::WindowAction,
        members: ListId,
        peer: i32,
        window: u64,
    ) -> Option<()> {
        let communicator = self.lists.communicator(members)?;
        let epochs = self.epochs.entry(window).or_default();
        let action = match action {
            contract::WindowAction::Post => WindowAction::Post,
            contract::WindowAction::Start => WindowAction::Start,
            contract::WindowAction::Complete => WindowAction::Complete,
            contract::WindowAction::Wait => WindowAction::Wait,
            contract::WindowAction::Lock => WindowAction::Lock,
            contract::WindowAction::Unlock => WindowAction::Unlock,
            contract::WindowAction::Flush => WindowAction::Flush,
            contract::WindowAction::Access => WindowAction::Access,
        };
        let peers = match (peer, action) {
            (WHOLE_LIST, _) => self.lists.peers(communicator).to_vec(),
            (EPOCH, WindowAction::Complete) => std::mem::take(&mut epochs.started),
            (EPOCH, WindowAction::Wait) => std::mem::take(&mut epochs.posted),
            (EPOCH, _) => std::mem::take(&mut epochs.accessed).into_iter().collect(),
            _ => vec![self.lists.peer(communicator, peer)?],
        };
        match action {
            WindowAction::Post => epochs.posted.clone_from(&peers),
            WindowAction::Start => epochs.started.clone_from(&peers),
            WindowAction::Access => epochs.accessed.extend(&peers),
            _ => peers.iter().for_each(|peer| _ = epochs.accessed.remove(peer)),
        }
        let room = MOST_WINDOW_CALLS - self.window_calls.len();
        self.window_calls.extend(peers.into_iter().take(room).map(|peer| WindowCall { action, peer, call }));
        Some(())
    }

    pub fn into_trace(mut self) -> Trace {
        self.messages.retain(|message| message.lifetime.posted != VOID);
        self.collectives.retain(|collective| collective.lifetime.posted != VOID);
        Trace {
            communicators: self.lists.communicators,
            messages: self.messages,
            collectives: self.collectives,
            window_calls: self.window_calls,
            ..Trace::default()
        }
    }
}
