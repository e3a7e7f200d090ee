"""The `hornwork` command. Each subcommand parses its arguments, calls the API and prints."""
