//! Says why this node is not Ready, and what to do.
