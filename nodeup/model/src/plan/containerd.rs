use super::{Plan, Service, program};
use crate::config::paths::{self, Layout};
use crate::config::{AssetName, Config, DEFAULT_SANDBOX_IMAGE, File, NodePath, Os, Stage, Unit, UnitName};
use crate::facts::{Extra, HostFacts};
use crate::template::Template;
use serde_json::json;

static SERVICE: Template = Template::unit(include_str!("../../../../templates/linux/containerd.service.hbs"));
static IMAGES: Template = Template::unit(include_str!("../../../../templates/linux/images.service.hbs"));

const EKS_PAUSE_IMAGE: &str = "localhost/kubernetes/pause:latest";

pub fn add(plan: &mut Plan, config: &Config, facts: &HostFacts) -> anyhow::Result<()> {
    let settings = &config.containerd;
    let toml_path = Layout::of(config.os).containerd_config;
    let mut toml = config.containerd_config.clone();
    let mut sandbox_image = settings.sandbox_image.as_deref();
    // A private VPC cannot reach the default's registry.
    let uses_images_own = facts.extras.contains(&Extra::EksPauseImage) && sandbox_image == Some(DEFAULT_SANDBOX_IMAGE);
    if uses_images_own {
        toml = toml.replace(DEFAULT_SANDBOX_IMAGE, EKS_PAUSE_IMAGE);
        sandbox_image = Some(EKS_PAUSE_IMAGE);
    }
    let toml = File::new(NodePath::fixed(toml_path), toml);
    plan.files.push(toml.secret_if(settings.secret).read_by(UnitName::containerd()));
    plan.probes.cri_socket = Some(settings.socket.clone());
    if config.os == Os::Windows {
        let service = Service::new(AssetName::Containerd, vec!["--config".into(), toml_path.into()]);
        return service.add(plan, config, Stage::Containerd, UnitName::containerd());
    }

    let service = SERVICE.render(&json!({
        "program": program(config, AssetName::Containerd),
        "config": toml_path,
        "path": paths::PROGRAM_FOLDERS.join(":"),
        "environment": config.proxy.as_ref().map(|_| paths::PROXY_ENVIRONMENT),
    }))?;
    plan.add_unit(Unit::enabled(UnitName::containerd(), Stage::Containerd, service))?;

    if settings.sandbox_image.is_some() || !settings.pre_pull.is_empty() {
        let service = IMAGES.render(&json!({
            "program": program(config, AssetName::Nodeup),
            "socket": settings.socket,
            "pin": sandbox_image,
            "archive": uses_images_own.then_some(Extra::EksPauseImage.marker_file()),
            "images": settings.pre_pull,
        }))?;
        plan.add_unit(Unit::enabled(UnitName::images(), Stage::Last, service))?;
    }
    Ok(())
}
