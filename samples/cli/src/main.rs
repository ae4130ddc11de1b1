//! The kelson command: Kelson's samples.

fn main() -> std::process::ExitCode {
    kelson_cli::main()
}
