"""What a project keeps between conversations: memories, and notes that its notebooks share."""
