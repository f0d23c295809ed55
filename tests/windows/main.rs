//! Windows nodes, as far as PowerShell and Wine can stand in for one. `run` runs these.

mod powershell;
