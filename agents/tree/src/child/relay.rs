//! A relay's part: start its children, then pass rounds on.

use std::time::Duration;

use rankscope_proto::tree::{Plan, Reply};

use super::mailbox::{Mailbox, Started};
use crate::launch::Spawn;
use crate::parent::Branch;
use crate::{Clock, Error, Protocol};

pub fn run<P: Protocol>(
    mut branch: Branch<P>,
    children: Vec<Plan>,
    spawn: &dyn Spawn,
    clock: Clock,
    mailbox: &Mailbox,
    started: Started,
) -> Result<(), Error> {
    let outcome = branch.start(children, spawn, clock, mailbox.closed());
    started.answer(outcome.map(|()| branch.member()));
    while let Ok(Some((request, responder))) = mailbox.request(Duration::MAX) {
        let body = postcard::from_bytes(&request.body)?;
        let gathered =
            branch.round(body, request.patience, Clock::from_wire(request.clock), mailbox.closed())?;
        responder.answer(Reply {
            body: Some(postcard::to_vec(&gathered.reply)?),
            late: gathered.late.to_string(),
            member: (gathered.agents != request.agents).then(|| branch.member()),
            relay_cpu: gathered.relay_cpu,
            busiest_cpu: gathered.busiest_cpu,
        });
    }
    Ok(())
}
