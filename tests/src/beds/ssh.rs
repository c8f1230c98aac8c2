//! OpenSSH on a test cluster.

use super::Cluster;

impl Cluster {
    /// Starts sshd on every host, with one key that is every host's and the user's.
    pub fn with_ssh(self) -> Self {
        let key = self.files.path().join("ssh_key").display().to_string();
        self.login.sh(&format!("ssh-keygen -q -t ed25519 -N '' -f '{key}'"));
        let known = self.files.write("known_hosts", format!("* {}", self.files.read("ssh_key.pub")));
        // The default key exchange takes a tenth of a second of CPU for each login.
        let client = format!(
            "IdentityFile {key}\nIdentitiesOnly yes\nIdentityAgent none\nKexAlgorithms curve25519-sha256\n\
             UserKnownHostsFile {}\nUpdateHostKeys no\n",
            known.display()
        );
        self.install("/etc/ssh/ssh_config", &client);
        // With PAM, an account without a password may still log in; the machine's own rules stay out.
        self.install(
            "/etc/pam.d/sshd",
            "auth required pam_deny.so\naccount required pam_permit.so\nsession required pam_permit.so\n",
        );
        let server = format!("HostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nUsePAM yes\n");
        let server = self.files.write("sshd_config", server);
        for host in self.hosts() {
            // It returns before it listens, and then writes its process id.
            host.sh(&format!(
                "mkdir /run/sshd
                 /usr/sbin/sshd -f '{}'
                 until [ -s /run/sshd.pid ]; do sleep 0.01; done",
                server.display()
            ));
        }
        self
    }
}
