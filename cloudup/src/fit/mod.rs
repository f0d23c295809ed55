//! Which workloads run on which groups, how many to a node, and with what limits. The rules are in `pod-rules`.

mod answer;
mod devices;
mod fleet;
mod input;
pub mod report;

pub use fleet::Fleet;
pub use input::{Entry, Input};

use crate::node;
use crate::pipeline::Build;
use pod_rules::api::{Effect, Operator, RuntimeClass, Toleration};
use pod_rules::{ApiServer, Features};

/// More would need more memory, and then only wait for whoever reads the output.
const MAX_THREADS: usize = 4;

/// The cluster's, with the RuntimeClasses that `render` writes for its groups.
pub fn api_server(build: &Build) -> ApiServer {
    let features = Features::new(build.cluster.minor(), |gate| build.cluster.feature_gates.get(gate).copied());
    let classes = build.runtime_classes().into_iter().map(|class| (class.name.clone(), runtime_class(class)));
    ApiServer { features, runtime_classes: classes.collect() }
}

fn runtime_class(offered: &node::RuntimeClass) -> RuntimeClass {
    let mut class = RuntimeClass { handler: offered.handler.clone(), ..RuntimeClass::default() };
    class.metadata.name = offered.name.clone();
    class.scheduling.node_selector.insert(offered.label.clone(), "true".into());
    if let Some(key) = offered.tolerated_taint() {
        let toleration = Toleration {
            key: key.into(),
            operator: Operator::Exists,
            effect: Effect::NoSchedule,
            ..Toleration::default()
        };
        class.scheduling.tolerations.push(toleration);
    }
    class
}

fn thread_pool() -> Result<rayon::ThreadPool, rayon::ThreadPoolBuildError> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()
}
