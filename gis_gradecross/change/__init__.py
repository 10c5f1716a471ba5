"""What differs between two surveys of one crossing. No file is read or written here."""
