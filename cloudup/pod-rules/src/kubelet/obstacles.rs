//! What the API server accepts and no kubelet can start.

use crate::api::PodSpec;

pub fn in_spec(spec: &PodSpec) -> Vec<String> {
    let is_missing = |name: &str| !name.is_empty() && super::downward::named_container(spec, name).is_none();
    let variables = spec.all_containers().flat_map(|container| &container.env);
    let in_env = variables.filter_map(|variable| Some(("variable", &variable.name, variable.resource_field_ref()?)));
    // The kubelet sets up only the volumes that some container mounts.
    let is_mounted = |name: &str| spec.all_containers().flat_map(|it| &it.volume_mounts).any(|it| it.name == name);
    let mounted = spec.volumes.iter().filter(|volume| is_mounted(&volume.name));
    let in_volumes = mounted.flat_map(|volume| volume.resource_files().map(|(_, it)| ("volume", &volume.name, it)));
    let dangling = in_env.chain(in_volumes).filter(|(_, _, reference)| is_missing(&reference.container_name));
    let describe = |(what, name, reference): (_, _, &crate::api::ResourceFieldRef)| {
        format!("the {what} {name} refers to the container {}, which the pod lacks", reference.container_name)
    };
    let mut obstacles: Vec<_> = dangling.map(describe).collect();
    obstacles.dedup();
    obstacles
}
