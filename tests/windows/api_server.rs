//! OpenSSL's own server on loopback, which has one Node and wants a client's certificate.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

pub struct ApiServer {
    process: Child,
    pub url: String,
    pub ca: String,
}

impl ApiServer {
    /// Leaves in `folder`, which is `C:\stand-in`, a kubeconfig such as the kubelet writes.
    pub fn start(folder: &Path, node: &str) -> Self {
        let openssl = |arguments: &str| {
            let mut command = Command::new("openssl");
            command.current_dir(folder).args(arguments.split_whitespace()).stderr(Stdio::null());
            command
        };
        fs::create_dir_all(folder.join("api/v1/nodes")).unwrap();
        let reply = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}";
        fs::write(folder.join("api/v1/nodes").join(node), reply).unwrap();
        let leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
        for (name, more) in [("ca", ""), ("server", leaf), ("client", leaf)] {
            let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key");
            assert!(
                openssl(&format!("req -x509 -subj /CN={name} {key} -out {name}.pem {more}"))
                    .status()
                    .unwrap()
                    .success()
            );
        }
        let mut server =
            openssl("s_server -HTTP -accept 127.0.0.1:0 -cert server.pem -key server.key -CAfile ca.pem -Verify 1");
        let mut process = server.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines().map_while(Result::ok);
        let url = lines.find_map(|line| Some(format!("https://{}", line.strip_prefix("ACCEPT ")?))).unwrap();
        let kubeconfig = format!(
            r"clusters:
- cluster:
    certificate-authority: C:\etc\kubernetes\pki\ca.crt
    server: {url}
users:
- user:
    client-certificate: \stand-in\client.pem
    client-key: C:\stand-in\client.key
"
        );
        fs::write(folder.join("kubeconfig"), kubeconfig).unwrap();
        Self { process, url, ca: fs::read_to_string(folder.join("ca.pem")).unwrap() }
    }
}

impl Drop for ApiServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
