//! Clusters on one machine: hosts in namespaces, with real sshd and real Slurm. They need root.
//!
//! A cluster has a host `login` and the nodes `node1`, `node2` and so on. All share the file system.
//!
//! | Network | Joins | Carries |
//! |---|---|---|
//! | `eth0`, 10.1.0.0/24 | All hosts; their names stand for it | ssh, Slurm and the agents |
//! | `ib0`, 10.2.0.0/24 | The nodes | MPI |
//! | `docker0`, 172.17.0.1 | Nothing: each host has this same address | Nothing |

mod cluster;
mod host;
mod job;
mod slurm;
mod ssh;

pub use cluster::Cluster;
pub use host::Host;
pub use job::{ClusterJob, ClusterLaunch, Starter};
