//! The connection to one child, and what is known of its clock.

use std::sync::Mutex;
use std::time::Duration;

use rankscope_proto::tree::{Charter, Member, Nothing, Parent};
use tokio::sync::{Notify, SetOnce};
use tonic::{Status, Streaming};

use super::dial::{Client, dial};
use crate::clock::{Estimate, Face, Sample};
use crate::error::root_cause;
use crate::{Clock, lock};

/// Of this many readings of the child's clock in a row, the quickest counts.
const READINGS: usize = 5;

/// The pause between two series of readings doubles from the first of these to the second.
const PAUSES: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(8));

/// What a parent needs to make a link.
pub struct Credentials {
    pub parent: Parent,
    pub charter: Charter,
    pub face: Face,
}

pub struct Link {
    client: Client,
    /// Absent if the child reads the very same clock.
    estimate: Option<Mutex<Estimate>>,
    clock: Mutex<Clock>,
    /// Tells the link's keeper that a call has failed.
    pub failed: Notify,
    /// Set once the child is gone and its children have been seen to.
    pub settled: SetOnce<()>,
}

/// While this is open, the child has a parent.
pub type Hold = Streaming<Nothing>;

impl Link {
    pub async fn open(
        member: &Member,
        is_near: bool,
        own: &Credentials,
        patience: Duration,
    ) -> Result<(Self, Hold), String> {
        let (mut client, identity) = dial(member, is_near, &own.charter, patience).await?;
        let hold = client.hold(own.parent).await.map_err(|status| describe(&status))?.into_inner();
        let estimate = (identity.clock_name != own.face.name).then(Mutex::default);
        let link = Self {
            client,
            estimate,
            clock: Mutex::default(),
            failed: Notify::new(),
            settled: SetOnce::new(),
        };
        link.read_clock(&own.face).await.map_err(|status| describe(&status))?;
        Ok((link, hold))
    }

    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// From the child's clock to the parent's.
    pub fn clock(&self) -> Clock {
        *lock(&self.clock)
    }

    /// Keeps the clock's estimate fresh until the child is gone.
    pub async fn keep(&self, mut hold: Hold, face: &Face) {
        let follow_clock = async {
            let mut pause = PAUSES.0;
            while self.estimate.is_some() && self.read_clock_after(pause, face).await.is_ok() {
                pause = PAUSES.1.min(pause * 2);
            }
            std::future::pending().await
        };
        tokio::select! {
            _ = hold.message() => {}
            () = self.failed.notified() => {}
            () = follow_clock => {}
        }
    }

    async fn read_clock_after(&self, pause: Duration, face: &Face) -> Result<(), Status> {
        tokio::time::sleep(pause).await;
        self.read_clock(face).await
    }

    async fn read_clock(&self, face: &Face) -> Result<(), Status> {
        let Some(estimate) = &self.estimate else { return Ok(()) };
        let mut client = self.client();
        let mut samples = Vec::new();
        for _ in 0..READINGS {
            let asked = face.read();
            let child = client.identify(Nothing {}).await?.into_inner().time;
            samples.push(Sample { asked, child, answered: face.read() });
        }
        if let Some(quickest) = samples.into_iter().min_by_key(|sample| sample.error()) {
            *lock(&self.clock) = lock(estimate).refine(quickest);
        }
        Ok(())
    }
}

/// What the child said, or else what happened to the connection.
pub fn describe(status: &Status) -> String {
    std::error::Error::source(status).map_or_else(|| status.message().to_owned(), root_cause)
}
