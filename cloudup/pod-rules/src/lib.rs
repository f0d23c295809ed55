//! What the API server, the scheduler and the kubelet make of a pod.
