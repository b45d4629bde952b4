fn main() -> std::process::ExitCode {
    passwatch::main()
}
