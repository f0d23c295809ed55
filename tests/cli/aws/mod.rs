//! What `cloudup` makes for AWS without calling it.
