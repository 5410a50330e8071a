fn main() -> std::io::Result<()> {
    gpuas_isagen::build("tesla", &["isa/tesla"])?;
    gpuas_isagen::build("maxwell", &["isa/sass", "isa/maxwell"])?;
    gpuas_isagen::build("volta", &["isa/sass", "isa/volta"])
}
