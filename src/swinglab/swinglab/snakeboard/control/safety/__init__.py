"""What keeps the board from running away, whichever job it is doing."""
