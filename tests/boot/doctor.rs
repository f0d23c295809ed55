//! A first boot that fails, and what `nodeup doctor` says of each cause.
