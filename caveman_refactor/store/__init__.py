"""What is kept in .caveman/, and the only code that writes to the user's files."""
