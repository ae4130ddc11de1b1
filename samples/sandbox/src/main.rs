//! The `kelson-sandbox` program.

fn main() -> std::process::ExitCode {
    kelson_sandbox::main(|_| {})
}
