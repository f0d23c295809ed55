//! Reads workloads, and holds them against each group.
