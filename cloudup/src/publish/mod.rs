//! Launch templates and the store, on AWS.
