use super::*;
use crate::ResourceList;

choice!(Protocol: TCP UDP SCTP);

objects! {
    Container {
        name: String,
        image: String,
        image_pull_policy: String,
        command: Vec<String>,
        args: Vec<String>,
        resources: Requirements,
        restart_policy: Option<RestartPolicy>,
        ports: Vec<Port>,
        env: Vec<EnvVar>,
        volume_mounts: Vec<VolumeMount>,
        security_context: ContainerSecurity,
        lifecycle: Presence,
        liveness_probe: Presence,
        readiness_probe: Presence,
        startup_probe: Presence,
    }
    Requirements {
        requests: ResourceList,
        limits: ResourceList,
        claims: Presence,
    }
    Port {
        name: String,
        container_port: i64,
        host_port: i64,
        #[serde(rename = "hostIP")]
        host_ip: String,
        protocol: Protocol,
    }
    EnvVar {
        name: String,
        value: String,
        value_from: Option<EnvSource>,
    }
    EnvSource {
        field_ref: Option<FieldRef>,
        resource_field_ref: Option<ResourceFieldRef>,
        config_map_key_ref: Presence,
        secret_key_ref: Presence,
        file_key_ref: Presence,
    }
    FieldRef {
        api_version: String,
        field_path: String,
    }
    ResourceFieldRef {
        container_name: String,
        resource: String,
        divisor: Amount,
    }
    VolumeMount {
        name: String,
        mount_path: String,
    }
}

impl Container {
    /// Makes an init container a sidecar.
    pub fn restarts_always(&self) -> bool {
        self.restart_policy == Some(RestartPolicy::Always)
    }
}

impl Port {
    pub fn protocol(&self) -> &str {
        if self.protocol == Protocol::Unset { "TCP" } else { self.protocol.as_str() }
    }
}

impl EnvVar {
    pub fn resource_field_ref(&self) -> Option<&ResourceFieldRef> {
        self.value_from.as_ref()?.resource_field_ref.as_ref()
    }
}
