//! What leaves tell each other between rounds. Mail goes up only as far as the nearest agent that
//! has all its addressees below it, waits there, and comes down with the next request.

use std::collections::BTreeMap;
use std::sync::Arc;

use rankscope_data::{Rank, RankSet};

use super::Order;
use crate::merge::{Least, Merge, mergeable};
use crate::waits::blame::{Charge, Complaint};
use crate::waits::channel::{Channel, Ends};
use crate::waits::collectives::{Arrivals, Reference};

mergeable! {
    pub struct Mail {
        pub ranks: BTreeMap<Rank, Inbox>,
        /// By communicator.
        pub groups: BTreeMap<u64, Group>,
    }
}

mergeable! {
    pub struct Inbox {
        /// The peers' ends of this rank's channels.
        pub ends: BTreeMap<Channel, Arc<Ends>>,
        pub complaints: BTreeMap<Complaint, Charge>,
    }
}

mergeable! {
    pub struct Group {
        pub members: Arc<RankSet>,
        pub reference: Option<Least<Reference>>,
        pub arrivals: Arrivals,
    }
}

impl Mail {
    pub(super) fn take_for(&mut self, ranks: &RankSet) -> Mail {
        let groups = self.groups.iter().filter(|(_, group)| !group.members.is_disjoint(ranks));
        Mail {
            groups: groups.map(|(&id, group)| (id, group.clone())).collect(),
            ranks: self.ranks.extract_if(.., |&rank, _| ranks.contains(rank)).collect(),
        }
    }
}

/// Holds the mail that need go no higher than this agent.
#[derive(Default)]
pub struct PostOffice {
    held: Mail,
}

impl PostOffice {
    pub fn hold_local(&mut self, mail: &mut Mail, ranks: &RankSet) {
        self.held = Mail {
            ranks: mail.ranks.extract_if(.., |&rank, _| ranks.contains(rank)).collect(),
            groups: mail.groups.extract_if(.., |_, group| group.members.is_subset(ranks)).collect(),
        };
    }

    /// The mail from above together with that held here. A survey starts afresh, since the rounds
    /// before it may have been abandoned.
    pub fn collect(&mut self, mut mail: Mail, order: &Order) -> Mail {
        let held = std::mem::take(&mut self.held);
        if !matches!(order, Order::Survey(_)) {
            mail.merge(held);
        }
        mail
    }
}
