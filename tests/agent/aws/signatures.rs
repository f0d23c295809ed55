use nodeup::aws::sigv4::{Credentials, Request, Signer, encode_query};
use std::time::{Duration, SystemTime};
use system_tests::lab::cloud::signature::Signing;

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    fn text(&mut self, pieces: &[&str]) -> String {
        (0..=self.below(8)).map(|_| self.pick(pieces)).collect()
    }
}

#[test]
fn signatures_are_those_of_the_aws_sdk() {
    let mut random = Random(7);
    let (word, any) = (
        ["a", "Z", "0", "/", "+", "="],
        ["a", "Z", "0", "-", "~", "_", ".", "/", "+", "=", "&", "%", " ", "é", "*", ":"],
    );
    for case in 0..2000 {
        let credentials = Credentials {
            access_key_id: random.text(&word[..3]),
            secret_access_key: random.text(&word),
            token: (case % 3 > 0).then(|| random.text(&word)),
        };
        let (service, region) = (random.pick(&["s3", "ssm", "ec2", "sts"]), random.pick(&["us-east-1", "cn-north-1"]));
        let (method, host) =
            (random.pick(&["GET", "POST"]), random.pick(&["a.example.com", "127.0.0.1:9000", "[::1]:81"]));
        let path = if service == "s3" {
            format!("/{}", random.text(&["a", "/", "%20", "%2B", "..", "~", "%C3%A9"]))
        } else {
            "/".into()
        };
        let query: Vec<_> = (0..random.below(4))
            .map(|_| (random.pick(&["Action", "a", "a-b", "a.1", "Z"]), random.text(&any)))
            .collect();
        let headers: Vec<_> = ["content-type", "x-k8s-aws-id"][..random.below(3)]
            .iter()
            .map(|name| (*name, random.text(&["a", " ", ";", "="])))
            .collect();
        let body = if method == "POST" { random.text(&any) } else { String::new() };
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(random.below(1 << 31) as u64);
        let expires = (service == "sts").then_some(60);

        let url = format!("https://{host}{path}?{}", encode_query(&query));
        let theirs = Signing {
            key: (&credentials.access_key_id, &credentials.secret_access_key, credentials.token.as_deref()),
            region,
            service,
            time,
            expires: expires.map(Duration::from_secs),
        };
        let borrowed: Vec<_> = headers.iter().map(|(name, value)| (*name, value.as_str())).collect();
        let theirs = theirs.signature(method, &url, &borrowed, body.as_bytes());

        let (signer, request) = (
            Signer { credentials: &credentials, region, service, time },
            Request { method, host, path: &path, query, headers, body: body.as_bytes() },
        );
        let ours = match expires {
            Some(seconds) => signer.query(request, seconds as u32),
            None => signer.headers(request).pop().unwrap().1,
        };
        assert!(ours.ends_with(&format!("Signature={theirs}")), "case {case}: {method} {url}");
    }
}
