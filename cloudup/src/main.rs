/// With glibc's allocator, a quarter of a render's time goes on small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Here, because the release archive's build gives this flag to no library.
    #[cfg(all(target_os = "linux", target_feature = "crt-static"))]
    nodeup::resolve_names_without_plugins();
    cloudup::commands::run()
}
