//! A node with hugepages and reservations, against `show` and `fit`.

mod pods;
