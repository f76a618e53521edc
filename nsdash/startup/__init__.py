"""What a server or a command does before its real work: sets Django up, and checks, migrates or copies the database."""
