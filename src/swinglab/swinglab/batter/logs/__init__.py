"""The batter's tables, as users save and read them."""
