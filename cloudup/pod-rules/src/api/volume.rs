use super::*;

objects! {
    Volume {
        name: String,
        #[serde(rename = "downwardAPI")]
        downward_api: DownwardApi,
        projected: Projected,
        persistent_volume_claim: Presence,
        ephemeral: Presence,
    }
    DownwardApi {
        items: Vec<DownwardFile>,
    }
    DownwardFile {
        path: String,
        mode: i64,
        field_ref: Option<FieldRef>,
        resource_field_ref: Option<ResourceFieldRef>,
    }
    Projected {
        sources: Vec<Projection>,
    }
    Projection {
        #[serde(rename = "downwardAPI")]
        downward_api: Option<DownwardApi>,
        config_map: Option<KeyProjection>,
        secret: Option<KeyProjection>,
    }
    KeyProjection {
        name: String,
        items: Vec<KeyToPath>,
    }
    KeyToPath {
        key: String,
        path: String,
        mode: i64,
    }
}

impl Volume {
    /// Each file that holds a request or a limit.
    pub fn resource_files(&self) -> impl Iterator<Item = (&str, &ResourceFieldRef)> {
        let projected = self.projected.sources.iter().filter_map(|source| source.downward_api.as_ref());
        let files = projected.chain([&self.downward_api]).flat_map(|source| &source.items);
        files.filter_map(|file| Some((file.path.as_str(), file.resource_field_ref.as_ref()?)))
    }
}
