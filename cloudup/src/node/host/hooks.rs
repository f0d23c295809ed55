//! kops' hooks, as systemd units.

use crate::model::values::image;
use crate::node::lint::HookLine;
use crate::node::lint::kops_agent::{self, KOPS_SERVICE};
use crate::node::lint::unit_file::{self, Directive};
use crate::node::{Additions, Context};
use crate::report::suggest::slip_for;
use crate::report::{Code, secrets};
use crate::spec::{FieldType, Flag, List, Map, Merged, Text, fields, is_for_nodes};
use nodeup_model::config::{File, NodePath, Stage, Unit, UnitName, paths};
use nodeup_model::template::Template;
use serde_json::{Value, json};

static SERVICE: Template = Template::unit(include_str!("../../../../templates/linux/hook.service.hbs"));

/// nodeup runs inside cloud-final.service, which itself comes after multi-user.target.
const AFTER_NODEUP: [&str; 2] = ["cloud-final.service", "cloud-init.target"];
const SECRET_VARIABLES: &str = "/etc/kubernetes/hooks";
/// The longest line that ctr reads.
const MAX_VARIABLE_BYTES: usize = (64 << 10) - 1;

fields! {
    pub struct Fields: topic(Host) {
        /// systemd units that start at every boot. Layers merge by name, and the later hook replaces the earlier one
        /// whole.
        hooks: List<Hook> = "hooks", adds_up, linux_only;
    }

    struct Hook {
        /// The unit's name; `.service` is added if it has no type.
        name: Text = "name" default "`kops-hook-N`, or `kops-hook-N-ig` on a group";
        /// The lines of the unit's `[Service]` section, in systemd's syntax; other sections may follow. Give this or
        /// `execContainer`.
        manifest: Text = "manifest";
        /// `manifest` is the whole unit, which may then be of any type.
        is_raw: Flag = "useRawManifest" default "`false`";
        /// Units that wait for this one. Before `kubelet.service` or `containerd.service`, a hook that fails also fails
        /// the apply.
        before: List<Text> = "before";
        /// Units for the hook's `Requires=`.
        requires: List<Text> = "requires";
        /// Turns off this hook, and an earlier layer's of the same name, but no unit of the image's.
        disabled: Flag = "disabled" default "`false`";
        /// The roles that get the hook; without `Node` among them it is left out.
        roles: List<Text> = "roles" default "all";
        /// Runs a privileged container to its end, on the host's network and with the host's files at `/rootfs`.
        container: Container = "execContainer";
    }

    struct Container {
        /// Required. The image, which is pulled through the mirrors.
        image: Text = "image";
        /// The program and its arguments, which arrive as typed.
        command: List<Text> = "command" default "the image's";
        /// The container's environment variables, each of one line. They are passed in a file that only root can read.
        environment: Map<Text> = "environment", secret;
    }
}

/// `socket` is containerd's.
pub fn add(context: &Context, socket: &NodePath, additions: &mut Additions) {
    let hooks = enabled_hooks(context);
    let triggered: Vec<_> = hooks.iter().filter_map(|(name, _)| service_started_by(name)).collect();
    for (name, hook) in hooks {
        additions.claims.extend(NodePath::fixed(paths::UNITS).join(name.as_str()).map(|path| hook.name.at(path)));
        let is_triggered = triggered.contains(&name);
        let unit = unit(context, name, &hook, socket, is_triggered, additions);
        additions.units.extend(unit);
    }
}

/// A later layer's hook replaces or disables an earlier one of the same name.
fn enabled_hooks<'a>(context: &Context<'a>) -> Vec<(UnitName, Hook<'a>)> {
    let Fields { hooks, .. } = context.fields();
    let mut by_name = Merged::new("hook");
    // kops names an unnamed hook by its position, and counts the cluster's and the group's apart.
    let (mut of_cluster, mut of_group) = (0, 0);
    for hook in hooks.items().into_iter().filter(|hook| is_for_nodes(&hook.roles)) {
        let (position, suffix) = if hook.is_from_group() { (&mut of_group, "-ig") } else { (&mut of_cluster, "") };
        let fallback = format!("kops-hook-{position}{suffix}");
        *position += 1;
        let Some(name) = name(&hook.name, &fallback) else { continue };
        let is_new = !by_name.items.iter().any(|(earlier, _)| *earlier == name);
        if hook.disabled.is_on() && is_new && !hook.manifest.is_set() && !hook.container.is_set() {
            let message =
                format!("no earlier hook is called {name}, and nodeup does not disable the image's own units");
            let help = format!("check the name, or add a hook that runs `systemctl mask --now {name}`");
            hook.disabled.warn(Code::UnhandledField, message, help);
        }
        by_name.add(name, hook);
    }
    by_name.items.into_iter().filter(|(_, hook)| !hook.disabled.is_on()).collect()
}

fn service_started_by(unit: &UnitName) -> Option<UnitName> {
    let stem = [".timer", ".path", ".socket"].iter().find_map(|suffix| unit.as_str().strip_suffix(suffix))?;
    format!("{stem}.service").parse().ok()
}

fn name(field: &Text, fallback: &str) -> Option<UnitName> {
    if field.word().is_none() {
        return format!("{fallback}.service").parse().ok();
    }
    let suffix = field.word().and_then(|typed| typed.rsplit_once('.')).map(|(_, suffix)| suffix);
    if let Some(meant) = suffix.and_then(|suffix| slip_for(suffix, ["service", "timer", "socket", "target"])) {
        let message = "this is no type of unit, so `.service` is added to it";
        field.warn(Code::InvalidUnitName, message, format!("did you mean `.{meant}`?"));
    }
    field.check(Code::InvalidUnitName, "a unit's name", |typed| {
        let has_type = typed.rsplit_once('.').is_some_and(|(_, suffix)| UnitName::SUFFIXES.contains(&suffix));
        format!("{typed}{}", if has_type { "" } else { ".service" }).parse::<UnitName>()
    })
}

fn unit(
    context: &Context,
    name: UnitName,
    hook: &Hook,
    socket: &NodePath,
    is_triggered: bool,
    additions: &mut Additions,
) -> Option<Unit> {
    let Hook { manifest, container, .. } = hook;
    let is_raw = hook.is_raw.is_on();
    if !is_well_formed(&name, hook) {
        return None;
    }
    let directives =
        if manifest.is_set() { unit_file::read(manifest, &name, (!is_raw).then_some("Service")) } else { Vec::new() };
    let line =
        |key: &str, value: &str, span| HookLine { unit: name.clone(), key: key.into(), value: value.into(), span };
    let orders = directives.iter().filter(|directive| ["After", "Before"].contains(&directive.key));
    additions
        .hook_lines
        .extend(orders.map(|order| line(order.key, &order.value, manifest.span_of(order.range.clone()))));
    additions
        .hook_lines
        .extend(hook.before.items().iter().filter_map(|item| Some(line("Before", item.word()?, item.span()))));
    let listed = |list: &List<Text>| list.items().iter().filter_map(other_unit).collect::<Vec<UnitName>>();
    let listed_before = listed(&hook.before);
    let mut listed_requires = listed(&hook.requires);
    if listed_requires.extract_if(.., |unit| unit.as_str() == KOPS_SERVICE).count() > 0 {
        kops_agent::warn_of_service(context, hook.requires.span());
    }
    let before = [listed_before.clone(), named_by(&directives, "Before")].concat();
    if listed_requires.iter().chain(&named_by(&directives, "Requires")).any(|unit| unit.as_str() == "docker.service") {
        let message = "this hook requires Docker, which nodeup does not install";
        hook.requires.warn(Code::InvalidUnit, message, "require containerd.service instead");
    }
    let mut wanted_by = named_by(&directives, "WantedBy");
    let required_by = named_by(&directives, "RequiredBy");
    let stage = if name.is_template() {
        Stage::OnDemand
    } else if before.contains(&UnitName::containerd()) {
        Stage::BeforeContainerd
    } else if before.contains(&UnitName::kubelet()) {
        Stage::BeforeKubelet
    } else if is_triggered && wanted_by.is_empty() {
        Stage::OnDemand
    } else {
        Stage::Last
    };
    if stage == Stage::BeforeContainerd && container.is_set() {
        let message = "a container cannot run before containerd";
        hook.before.error(Code::InvalidHook, message, "use a `manifest`, or run it before kubelet.service");
        return None;
    }
    let content = if is_raw {
        manifest.get()?.to_owned()
    } else {
        let environment = context.cluster.proxy.as_ref().map(|_| paths::PROXY_ENVIRONMENT);
        let container =
            if container.is_set() { container_settings(container, &name, socket, additions)? } else { Value::Null };
        let data = json!({
            "name": name, "before": listed_before,
            "requires": listed_requires,
            "readsEnvironment": context.is_kops_worker(), "environment": environment,
            "manifest": manifest.get().map(str::trim_end), "container": container,
        });
        context.render(&SERVICE, &data)?
    };
    let late = named_by(&directives, "After").into_iter().find(|unit| AFTER_NODEUP.contains(&unit.as_str()));
    if let Some(late) = late.as_ref().filter(|_| matches!(stage, Stage::BeforeContainerd | Stage::BeforeKubelet)) {
        let message = format!("this hook waits for {late}, which waits for nodeup, which waits for the hook");
        manifest.error(Code::InvalidHook, message, "remove that from After=, or remove the hook's Before=");
        return None;
    }
    // kops starts every hook at every boot, whether or not it has an [Install] section.
    if wanted_by.is_empty() && stage != Stage::OnDemand {
        wanted_by.push(if late.is_some() { UnitName::fixed("cloud-init.target") } else { UnitName::multi_user() });
    }
    Some(Unit { secret: secrets::holds_secret(&content), name, content, stage, wanted_by, required_by })
}

/// systemd ignores an order against a unit that does not exist.
fn other_unit(item: &Text) -> Option<UnitName> {
    let name: UnitName = item.parse(Code::InvalidUnitName, "a unit's name")?;
    let stem = name.as_str().strip_suffix(".service");
    if let Some(meant) = stem.and_then(|stem| slip_for(stem, ["kubelet", "containerd"])) {
        item.warn(Code::InvalidUnitName, format!("nodeup writes no {name}"), format!("did you mean {meant}.service?"));
    }
    Some(name)
}

fn is_well_formed(name: &UnitName, hook: &Hook) -> bool {
    let Hook { manifest, container, is_raw, .. } = hook;
    let ignored = [&*hook.before, &*hook.requires, &**container].into_iter().find(|field| field.is_set());
    let (span, message, help) = if manifest.is_set() && container.is_set() {
        (container.span(), "a hook has a `manifest` or an `execContainer`, not both".into(), "split it into two hooks")
    } else if !manifest.is_set() && !container.is_set() {
        (hook.span(), format!("the hook {name} does nothing"), "add a `manifest` or an `execContainer`")
    } else if is_raw.is_on()
        && let Some(field) = ignored
    {
        let message = format!("with `useRawManifest`, `{}` would be ignored", field.name());
        (field.span(), message, "put it into the manifest's own sections")
    } else if !is_raw.is_on() && !name.as_str().ends_with(".service") {
        (hook.name.span(), format!("{name} is not a service"), "set `useRawManifest: true` and give the whole unit")
    } else {
        return true;
    };
    hook.report.error(span, Code::InvalidHook, message, help);
    false
}

fn named_by(directives: &[Directive], key: &str) -> Vec<UnitName> {
    let values = directives.iter().filter(|directive| directive.key == key);
    values.flat_map(|directive| directive.value.split_whitespace()).filter_map(|name| name.parse().ok()).collect()
}

fn container_settings(
    container: &Container,
    unit: &UnitName,
    socket: &NodePath,
    additions: &mut Additions,
) -> Option<Value> {
    // Any user can read a command line, so the variables go in a file. ctr's format for it has no escapes.
    let mut lines = String::new();
    for (name, value) in container.environment.entries() {
        if name.is_empty() || name.contains(['=', '\0', '\n', '\r']) {
            value.key_error(Code::InvalidHook, format!("`{name}` is not a variable's name"), "write NAME: value");
        }
        let variable = format!("{name}={}", value.argument(Code::InvalidHook).unwrap_or_default());
        if variable.contains(['\n', '\r']) || variable.len() > MAX_VARIABLE_BYTES {
            let help =
                "write it on one line, as in base64; or make it a fileAsset, which the container finds below /rootfs";
            value.error(Code::InvalidHook, "a container's variable must be one line, of less than 64 KiB", help);
        }
        lines += &format!("{variable}\n");
    }
    let mut environment = Vec::new();
    if !lines.is_empty() {
        let path = NodePath::fixed(SECRET_VARIABLES).join(&format!("{unit}.env")).ok()?;
        environment.push(format!("--env-file={path}"));
        additions.files.push(File::new(path, lines).secret_if(true).read_by(unit.clone()));
    }
    let command: Vec<_> =
        container.command.items().iter().filter_map(|word| word.argument(Code::InvalidHook)).collect();
    let words: Vec<_> =
        unit.as_str().split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let id = format!("{:.70}", words.join("-")).trim_end_matches('-').to_owned();
    let image = image::read(container.image.required("name the image to run"))?;
    additions.images.insert(image.clone());
    Some(json!({"image": image, "id": id, "socket": socket, "environment": environment, "command": command}))
}
