use crate::{USER, expand, merged};
use containerd_toml::{Release, check_override};

#[test]
fn credentials_are_hidden_and_never_quoted() {
    for toml in [
        "[$I.registry.configs.a.auth]\nusername = 'robot'\npassword = 'hunter2'",
        "$I.registry.configs.a.auth = {identitytoken = 'hunter2'}",
        "$I.registry.configs.a.auth.pasword = 'hunter2'",
        "$I.registry.configs.a.auth = 'hunter2'",
        "$I.registry.auths.a.auth = '''\nhunter2'''",
        "$I.registry.headers.Authorization = ['Basic hunter2']",
        "$I.registry.mirrors.a.endpoint = ['https://robot:hunter2@a']",
        "stream_processors.a.env = ['API_TOKEN=hunter2']",
        "plugins.mine.client_secret = 'hunter2'",
        "plugins.mine.options.passphrase = 'hunter2'",
        "plugins.mine.options.private_key = 'hunter2'",
        "plugins.mine.options.BasicAuth = 'hunter2'",
        "$I.registry.headers.Cookie = ['sid=hunter2']",
        "stream_processors.a.env = ['DB_PASS=hunter2']",
        "# password = 'hunter2'",
        "password = \"hunter2",
    ] {
        let overridden = check_override(Release::NEWEST, USER, &expand(toml));
        assert!(overridden.has_secrets(), "{toml}");
        for built in [overridden, merged("2.3", toml), merged("1.7", toml)] {
            let shown = format!("{} {:?}", built.redacted(), built.findings);
            assert!(!shown.contains("hunter2"), "{shown}");
        }
    }
}

#[test]
fn nothing_else_is_hidden() {
    let built = merged("2.3", "[$I.registry.configs.a.auth]\nusername = 'robot'\npassword = 'x'");
    assert_eq!(built.redacted(), built.text.replace(r#""x""#, r#""<hidden>""#));

    let built = merged("2.3", "$I.pinned_images.sandbox = 'a:5000/pause@sha256:00'");
    assert!(!built.has_secrets());
    assert_eq!(built.redacted(), built.text);
}
