//! What all agents of one analysis share: its keys, and how long they wait for each other.

use std::time::Duration;

use rankscope_proto::tree::Charter;
use tonic::transport::{Certificate, ClientTlsConfig, Identity, ServerTlsConfig};

use crate::{Error, Options, clock};

/// The name in the certificate. Hosts' names prove nothing here; holding the key does.
const NAME: &str = "agent.rankscope.invalid";

/// A charter with new keys, which exist only in the memory of this analysis's processes.
pub fn draw_up(options: &Options) -> Result<Charter, Error> {
    let keys = rcgen::generate_simple_self_signed([NAME.to_owned()])?;
    Ok(Charter {
        certificate: keys.cert.pem(),
        key: keys.signing_key.serialize_pem(),
        launcher: postcard::to_vec(&options.launcher)?,
        silence: options.silence.as_nanos() as u64,
        test_clocks: clock::parse_test_clocks(&options.test_clocks)?,
    })
}

pub fn client_tls(charter: &Charter) -> ClientTlsConfig {
    ClientTlsConfig::new()
        .domain_name(NAME)
        .identity(Identity::from_pem(&charter.certificate, &charter.key))
        .ca_certificate(Certificate::from_pem(&charter.certificate))
}

pub fn server_tls(charter: &Charter) -> ServerTlsConfig {
    ServerTlsConfig::new()
        .identity(Identity::from_pem(&charter.certificate, &charter.key))
        .client_ca_root(Certificate::from_pem(&charter.certificate))
        .timeout(Timing::of(charter).first_contact)
}

/// The tree's time limits, which must stay in proportion to each other.
#[derive(Clone, Copy)]
pub struct Timing {
    /// Between a parent's keep-alives.
    pub keep_alive: Duration,
    /// Until a child that does not answer one is lost.
    pub silence: Duration,
    /// For reaching a lost relay's child.
    pub adoption: Duration,
    /// For reaching an agent that has just started.
    pub first_contact: Duration,
    /// Until a child gives up on a silent parent, and again until it gives up on being adopted.
    /// Longer than a grandparent needs to notice the loss and adopt.
    pub orphanhood: Duration,
}

impl Timing {
    pub fn of(charter: &Charter) -> Self {
        let silence = Duration::from_nanos(charter.silence);
        Self {
            keep_alive: silence / 3,
            silence,
            adoption: silence / 2,
            first_contact: silence * 2,
            orphanhood: silence * 2,
        }
    }
}

#[cfg(test)]
mod tests {
    use rankscope_proto::tree::agent_client::AgentClient;
    use rankscope_proto::tree::{Nothing, Orders};
    use tonic::transport::Endpoint;

    use super::*;
    use crate::child::{Agent, Reach};

    fn is_served(url: String, tls: Option<ClientTlsConfig>) -> bool {
        let call = async {
            let mut endpoint = Endpoint::from_shared(url)?;
            if let Some(tls) = tls {
                endpoint = endpoint.tls_config(tls)?;
            }
            anyhow::Ok(AgentClient::new(endpoint.connect().await?).identify(Nothing {}).await?)
        };
        crate::network_thread().unwrap().block_on(call).is_ok()
    }

    #[test]
    fn an_agent_serves_only_holders_of_its_analysiss_key() {
        let [ours, theirs] = [(); 2].map(|()| draw_up(&Options::default()).unwrap());
        let orders = Orders { agent: 1, host: None, charter: Some(ours.clone()) };
        let agent = Agent::listen(orders, Reach::Loopback).unwrap();
        let url = |scheme: &str| format!("{scheme}://{}", agent.addresses[0]);
        // These clients trust the agent, so a refusal is the agent's.
        let trusting =
            ClientTlsConfig::new().domain_name(NAME).ca_certificate(Certificate::from_pem(&ours.certificate));
        let stranger = trusting.clone().identity(Identity::from_pem(&theirs.certificate, &theirs.key));

        assert!(!is_served(url("http"), None));
        assert!(!is_served(url("https"), Some(trusting)));
        assert!(!is_served(url("https"), Some(stranger)));
        assert!(is_served(url("https"), Some(client_tls(&ours))));
    }
}
